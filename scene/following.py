"""Making shapes, harmonics, paint and masks follow the points that Blender has moved."""

from collections.abc import Iterable
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ..core.support.arrays import Array
from ..core.transform import transformed
from . import attributes, snapshots
from .anchors import anchored_count, current_anchors, motions, set_anchors
from .carriers import turn_discs
from .display import build_display
from .file_info import meta_of, set_file_info
from .joining import joined_parts, merge
from .layers import find_layer, refresh
from .mask_shapes import place_shape


def follow_edits(changed: Iterable[bpy.types.ID]) -> None:
    """For point clouds that may have changed. Edit Mode's undo would not restore a carrier, so its edits wait."""
    clouds = [data for data in set(changed) if _is_editable_splat(data)]
    splats = [obj for obj in bpy.data.objects if clouds and obj.type == "POINTCLOUD" and not obj.library]
    before, applied = {obj: snapshots.last_of(obj) for obj in splats}, dict[bpy.types.Object, Array]()
    for data in clouds:
        users = [obj for obj in splats if obj.data == data]
        if users and all(obj.mode == "OBJECT" for obj in users) and (matrix := _follow(data, users)) is not None:
            applied |= {obj: matrix for obj in users if (was := before[obj]) and _stayed_in_place(obj, was, matrix)}
    for obj, was in before.items() if applied else ():
        for mask in was.layers if was else ():  # a duplicate's mask is placed on the original, which may have changed
            layer = find_layer(obj, mask.key)
            if (
                layer
                and layer.mask_object
                and mask.placement
                and (obj in applied or layer.mask_object.parent in applied)
            ):
                place_shape(obj, layer, mask.placement.moved(applied.get(obj, np.eye(4))))


def _is_editable_splat(data: bpy.types.ID) -> bool:
    return isinstance(data, bpy.types.PointCloud) and not data.library and attributes.has_splats(data)


def _stayed_in_place(obj: bpy.types.Object, was: snapshots.Snapshot, matrix: Array) -> bool:
    """As after Apply and Set Origin, and not after an edit."""
    return np.allclose(np.array(obj.matrix_world) @ matrix, was.matrix, atol=1e-4 * np.abs(was.matrix).max())


def _follow(data: bpy.types.PointCloud, users: list[bpy.types.Object]) -> Array | None:
    """Returns the matrix, if one has moved all the points."""
    if attributes.ANCHOR not in data.attributes:
        set_anchors(data)
        return None
    anchors, current, obj = attributes.get(data, attributes.ANCHOR), current_anchors(data), users[0]
    if np.array_equal(anchors, current, equal_nan=True) and anchored_count(data) == len(anchors):
        return None
    parts, was = joined_parts(obj, anchors, current), snapshots.last_of(obj)
    rest = np.delete(np.arange(len(anchors)), np.concatenate([np.empty(0, int), *(part.rows for part in parts)]))
    guess = np.linalg.pinv(np.array(obj.matrix_world)) @ was.matrix if was else np.eye(4)
    runs = [(rest, guess), *((part.rows, part.matrix) for part in parts)]
    groups = [group for run in runs for group in motions(anchors, current, *run)]
    if parts:
        merge(obj, parts)
    for rows, matrix in groups:
        _turn(data, users, rows, matrix)
    set_anchors(data)
    for user in users if parts or groups else ():
        if user.splatelier.layers:
            refresh(user)
        if parts and user.modifiers:
            build_display(user)
    return groups[0][1] if groups and len(groups[0][0]) == len(anchors) else None


def _turn(data: bpy.types.PointCloud, users: list[bpy.types.Object], rows: Array, matrix: Array) -> None:
    """Everything of these points but their positions."""
    splats = attributes.get_splats(data)
    if len(rows) == len(splats):
        moved = transformed(replace(splats, meta=meta_of(users[0])), matrix)
        splats = replace(moved, means=splats.means)
        for obj in users:
            set_file_info(obj, meta=moved.meta)
            obj.splatelier.baked_turn = Matrix(matrix).decompose()[1] @ obj.splatelier.baked_turn
    else:
        moved = transformed(splats[rows], matrix)
        splats.scales[rows], splats.quats[rows], splats.dc[rows] = moved.scales, moved.quats, moved.dc
        splats.harmonics[:, rows] = moved.harmonics
    attributes.put_splats(data, splats)
    turn_discs(users, rows, matrix)
