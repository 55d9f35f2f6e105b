"""The columns of `projected`, the table of splats as one camera sees them. A row is 16 float32, one cache line.

    PROJ_U, PROJ_V   the centre, in pixels
    PROJ_CONIC       a, b, c of the exponent a dx^2 + b dx dy + c dy^2, which is -d^T Sigma2D^-1 d / 2
    PROJ_OPACITY     alpha at the centre
    PROJ_RADIUS      half the width and height of the box in which alpha >= MIN_ALPHA, in pixels
    PROJ_COLOUR      red, green and blue
    PROJ_DEPTH       z in the camera's frame
    PROJ_NORMAL      a unit normal in the camera's frame, and a plane's distance

`projected_grads` has the same layout, and holds the gradient of the loss L, summed over the pixels:

    PROJ_U, PROJ_V   dL/du, dL/dv
    PROJ_CONIC       2 dL/dSigma2D: xx, xy and yy
    PROJ_OPACITY     dL/d(log opacity)
    PROJ_ABS_GRAD    the sums of |dL/du| and |dL/dv| over the pixels, as in AbsGS
    PROJ_COLOUR on   dL/d(each blended channel). Training keeps a plane's gradient in the world's frame

A weighted sum (train/gradients.py) and the surfels (stylize/brush/surfels.py) have no use for PROJ_NORMAL's four
columns, and give them names of their own.
"""

PROJ_U, PROJ_V, PROJ_CONIC, PROJ_OPACITY, PROJ_RADIUS = 0, 1, 2, 5, 6
PROJ_COLOUR, PROJ_DEPTH, PROJ_NORMAL, PROJ_COLUMNS = 8, 11, 12, 16
PROJ_ABS_GRAD = PROJ_RADIUS
