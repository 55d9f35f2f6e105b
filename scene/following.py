"""Making shapes, harmonics, paint and masks follow the points that Blender has moved."""

from collections.abc import Iterable
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ..core.support.arrays import Array
from ..core.transform import transformed
from . import attributes, snapshots
from .anchors import current_anchors, is_anchored, motions, set_anchors
from .carriers import COAT_VIEWS, FURTHER_VIEWS, store_views, stored_views, turn_discs
from .display import build_display
from .file_info import meta_of, set_file_info
from .joining import joined_parts, merge, remove_leftovers
from .layers import refresh
from .mask_shapes import place_shape
from .masks import masks_of


def unanchored(changed: Iterable[bpy.types.ID]) -> list[bpy.types.PointCloud]:
    """Those of the point clouds whose points have left their anchors. One that has none gets them.

    Edit Mode's own undo would not restore a carrier, so its edits wait until it is left.
    """
    clouds = [
        data
        for data in set(changed)
        if _is_editable_splat(data) and (users := _users(data)) and all(obj.mode == "OBJECT" for obj in users)
    ]
    for data in clouds:
        if attributes.ANCHOR not in data.attributes:
            set_anchors(data)
    return [data for data in clouds if not is_anchored(data)]


def follow_edits(clouds: list[bpy.types.PointCloud]) -> None:
    splats = [obj for obj in bpy.data.objects if obj.type == "POINTCLOUD" and obj.users_scene and not obj.library]
    before, applied = {obj: snapshots.last_of(obj) for obj in splats}, dict[bpy.types.Object, Array]()
    for data in clouds:
        if (matrix := _follow(data, users := _users(data))) is not None:
            applied |= {obj: matrix for obj in users if (was := before.get(obj)) and _stayed_in_place(obj, was, matrix)}
    for obj, was in before.items():
        placements = {one.key: one.placement for layer in (was.layers if was else ()) for one in layer.masks}
        for mask in masks_of(obj):  # a duplicate's shape is placed on the original, which may have changed
            if mask.shape and (placement := placements.get(mask.key)) and {obj, mask.shape.parent} & applied.keys():
                place_shape(obj, mask, placement.moved(applied.get(obj, np.eye(4))))


def _users(data: bpy.types.PointCloud) -> list[bpy.types.Object]:
    return [obj for obj in bpy.data.objects if obj.data == data and not obj.library]


def _is_editable_splat(data: bpy.types.ID) -> bool:
    return isinstance(data, bpy.types.PointCloud) and not data.library and attributes.has_splats(data)


def _stayed_in_place(obj: bpy.types.Object, was: snapshots.Snapshot, matrix: Array) -> bool:
    """As after Apply and Set Origin, and not after an edit."""
    return np.allclose(np.array(obj.matrix_world) @ matrix, was.matrix, atol=1e-4 * np.abs(was.matrix).max())


def _follow(data: bpy.types.PointCloud, users: list[bpy.types.Object]) -> Array | None:
    """Returns the matrix, if one has moved all the points that it had."""
    anchors, current, obj = attributes.get(data, attributes.ANCHOR), current_anchors(data), users[0]
    parts, was = joined_parts(obj, anchors, current), snapshots.last_of(obj)
    rest = np.delete(np.arange(len(anchors)), np.concatenate([np.empty(0, int), *(part.rows for part in parts)]))
    guess = np.linalg.pinv(np.array(obj.matrix_world)) @ was.matrix if was else np.eye(4)
    runs = [(rest, guess), *((part.rows, part.matrix) for part in parts)]
    groups = [group for run in runs for group in motions(anchors, current, *run)]
    if parts:
        merge(obj, parts)
        remove_leftovers(parts)
    for rows, matrix in groups:
        _turn(data, users, rows, matrix)
    set_anchors(data)
    for user in users if parts or groups else ():
        if user.splatelier.layers:
            refresh(user)
        if parts and user.modifiers:
            build_display(user)
    if parts:
        return np.eye(4)
    return groups[0][1] if groups and len(groups[0][0]) == len(anchors) else None


def _turn(data: bpy.types.PointCloud, users: list[bpy.types.Object], rows: Array, matrix: Array) -> None:
    """Everything of these points but their positions."""
    splats = attributes.get_splats(data)
    if len(rows) == len(splats):
        moved = transformed(replace(splats, meta=meta_of(users[0])), matrix)
        splats = replace(moved, means=splats.means)
        for obj in users:
            set_file_info(obj, meta=moved.meta)
            inverse = np.linalg.pinv(matrix)
            for name in (COAT_VIEWS, FURTHER_VIEWS):
                store_views(obj, name, [replace(one, view=one.view @ inverse) for one in stored_views(obj, name)])
            obj.splatelier.baked_turn = Matrix(matrix).decompose()[1] @ obj.splatelier.baked_turn
    else:
        moved = transformed(splats[rows], matrix)
        splats.scales[rows], splats.quats[rows], splats.dc[rows] = moved.scales, moved.quats, moved.dc
        splats.harmonics[:, rows] = moved.harmonics
    attributes.put_splats(data, splats)
    turn_discs(users, rows, matrix)
