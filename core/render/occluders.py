"""The depth of a scene's meshes, behind which splats are hidden."""

import numpy as np

from ..camera import Camera
from ..support.arrays import Array
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for


def mesh_depth(triangles: Array, camera: Camera) -> Array:
    """(height, width) depths of (n, 3, 3) triangles in the world; infinite where there is none."""
    local = triangles.reshape(-1, 3) @ camera.view[:3, :3].T + camera.view[:3, 3]
    w = np.ones(len(local)) if camera.orthographic else local[:, 2]
    # Homogeneous pixel coordinates need no clipping where a triangle passes behind the eye.
    corners = np.column_stack(
        [camera.fx * local[:, 0] + camera.cx * w, camera.fy * local[:, 1] + camera.cy * w, w, local[:, 2]]
    )
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    parallel_for(
        _rasterize,
        camera.height,
        corners.reshape(-1, 3, 4),
        float(camera.near),
        depth,
        block=max(64, camera.height // 8),
    )
    return depth


@inlined
def _edge(a: Array, b: Array) -> tuple[float, float, float]:
    """a x b: its dot product with a pixel (x, y, 1) is that pixel's barycentric weight, up to a common factor."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _span(a: Array, b: Array, c: Array, axis: int, first: int, stop: int) -> tuple[int, int]:
    """The pixels that a triangle may cover along an axis; all, if a corner is behind the eye."""
    if not min(a[2], b[2], c[2]) > 0:
        return first, stop
    p, q, r = a[axis] / a[2], b[axis] / b[2], c[axis] / c[2]
    return int(min(max(min(p, q, r), first), stop)), int(min(max(max(p, q, r) + 1, first), stop))


@kernel
def _rasterize(start: int, stop: int, triangles: Array, near: float, depth: Array) -> None:
    """The z-buffer `depth` (height, width), on the rows from `start` to `stop`.

    `triangles` is (n, 3, 4): each corner's homogeneous pixel (u w, v w, w) and its depth in the camera's frame. With
    the edge functions p, q, r of one sign, depth = (p z_a + q z_b + r z_c) / (p + q + r).
    """
    for i in range(len(triangles)):
        a, b, c = triangles[i, 0], triangles[i, 1], triangles[i, 2]
        if not max(a[3], b[3], c[3]) > near:
            continue
        (top, bottom), (left, right) = _span(a, b, c, 1, start, stop), _span(a, b, c, 0, 0, depth.shape[1])
        e, f, g = _edge(b, c), _edge(c, a), _edge(a, b)
        for row in range(top, bottom):
            for column in range(left, right):
                x, y = column + 0.5, row + 0.5
                p, q, r = e[0] * x + e[1] * y + e[2], f[0] * x + f[1] * y + f[2], g[0] * x + g[1] * y + g[2]
                if min(p, q, r) >= 0 or max(p, q, r) <= 0:
                    z = (p * a[3] + q * b[3] + r * c[3]) / (p + q + r)
                    if near < z < depth[row, column]:
                        depth[row, column] = z
