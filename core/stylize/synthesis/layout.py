"""All that patch synthesis needs of a surface before it has seen a style."""

import numpy as np

from ...support.arrays import Array, floats
from .patches import lay_patches
from .pyramid import Nodes, Pyramid

PICTURE_SIDE = 340  # the most pixels that are matched along a picture's short side
_LEAST_SIDE = 64  # two of the coarsest patches
_MAX_CELL = 4  # pixels: one node to each of the finest voxels


class Layout:
    """`nodes` have the sizes of their cells. The picture's short side spans `side` of those; or, if `is_absolute`, so
    many units wherever the cells can show that.
    """

    def __init__(self, nodes: Nodes, normals: Array, fuzz: Array, up: Array, side: float, is_absolute: bool) -> None:
        self.side, self.fuzz = round(min(max(side, _LEAST_SIDE), PICTURE_SIDE)), fuzz
        self.widening = _LEAST_SIDE / side if is_absolute else 0  # over 1, the nodes are too few for that side
        self.zoom = max(side / PICTURE_SIDE, 1)  # cells across a pixel
        sizes = np.maximum(nodes.sizes / _MAX_CELL, self.zoom) if is_absolute else nodes.sizes * self.zoom
        self.pyramid = Pyramid(Nodes(nodes.points, floats(sizes), nodes.weights))
        self.patches = lay_patches(self.pyramid, normals, floats(up))
