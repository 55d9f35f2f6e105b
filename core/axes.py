"""Which way is up in a file, and the turn that stands it upright in Blender."""

import numpy as np

from .splats import Splats
from .support.arrays import Array

DEFAULT_UP = "-Y"  # COLMAP's frame, which most trainers keep

# For each file axis that may be up: the file's axes that become Blender's X, Y and Z.
_UPRIGHT = {
    "-Y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "+Y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "+Z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-Z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "+X": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-X": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}
AXES = tuple(_UPRIGHT)


def up_axis(splats: Splats) -> str:
    return str(splats.meta.get("up", DEFAULT_UP))


def nearest_axis(direction: Array) -> str:
    return max(AXES, key=lambda axis: upright(axis)[2] @ direction)


def upright(axis: str) -> Array:
    """The 3 x 3 turn that takes `axis` to +Z. Its last row is that axis."""
    return np.array(_UPRIGHT[axis], float)
