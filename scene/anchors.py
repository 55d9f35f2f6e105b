"""Noticing that Blender has moved a splat's points.

Apply, Join, Set Origin and Edit Mode change positions, and leave shapes and harmonics as they were. So each point keeps
an anchor: the position that its shape was made for, and a checksum of that shape. Anchors are part of the file, so they
also tell after an undo, or after a save without the add-on.
"""

import uuid
from collections.abc import Iterator

import bpy
import numpy as np

from ..core.support.arrays import Array
from ..core.transform import affine_motions
from . import attributes
from .attributes import ANCHOR, ROTATION, SCALE

_COUNT, _REVISION = "splatelier_anchored", "splatelier_revision"


def current_anchors(data: bpy.types.PointCloud) -> Array:
    """(n, 4), as the points stand now."""
    words = [column for name in (SCALE, ROTATION) for column in attributes.get(data, name).view(np.uint32).T]
    checksums = sum(words[1:], words[0]) & 0xFFFFF  # few enough bits for a float
    return np.column_stack([attributes.get(data, "position"), checksums.astype(np.float32)])


def set_anchors(data: bpy.types.PointCloud) -> None:
    attributes.put(data, ANCHOR, "QUATERNION", current_anchors(data))  # the one type of four floats that is no colour
    data[_COUNT], data[_REVISION] = len(data.points), uuid.uuid4().hex


def is_anchored(data: bpy.types.PointCloud) -> bool:
    anchors = attributes.get(data, ANCHOR)
    return anchored_count(data) == len(anchors) and np.array_equal(anchors, current_anchors(data), equal_nan=True)


def anchored_count(data: bpy.types.PointCloud) -> int:
    """Join puts the points that it adds after these."""
    return int(data.get(_COUNT, len(data.points)))


def revision(data: bpy.types.PointCloud) -> str:
    return str(data.get(_REVISION, ""))


def motions(anchors: Array, current: Array, rows: Array, guess: Array) -> Iterator[tuple[Array, Array]]:
    """Groups among `rows`, and their matrices. Whoever changed a point's shape too has turned it already."""
    rows = rows[anchors[rows, 3] == current[rows, 3]]
    for group, matrix in affine_motions(anchors[rows, :3], current[rows, :3], guess):
        yield rows[group], matrix
