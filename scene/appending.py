"""Tidying up after Append, which puts into the scene every object that a splat refers to."""

from typing import Any

import bpy

from .mask_shapes import attach_shape, placement_of
from .masks import mask_frame, masks_of
from .objects import is_splat


def tidy_appended(items: Any) -> None:
    """`items` are a BlendImportContext's."""
    came = [item.id for item in items if item.id and not item.id.library]
    asked = {item.id for item in items if "INDIRECT_USAGE" not in item.import_info}
    asked |= {obj for one in came if isinstance(one, bpy.types.Collection | bpy.types.Scene) for obj in one.objects}
    splats = [one for one in came if isinstance(one, bpy.types.Object) and is_splat(one)]
    for carrier in filter(None, (obj.splatelier.carrier for obj in splats)):
        for collection in carrier.users_collection:
            collection.objects.unlink(carrier)
    wanted, frames, borrowed = [obj for obj in splats if obj in asked], set(), []
    bpy.context.view_layer.update()
    for obj in wanted:
        for mask in masks_of(obj):
            if (frame := mask_frame(obj, mask)) in splats and frame not in asked:
                borrowed.append((obj, mask, placement_of(obj, mask)))
                frames.add(frame)
    for obj, mask, placement in borrowed:  # a duplicate's mask is a child of the original
        attach_shape(obj, mask, mask.shape, placement)
    for frame in frames - {obj.parent for obj in wanted}:
        came = _remove_with_its_own(frame, [one for one in came if one not in asked])


def _remove_with_its_own(obj: bpy.types.Object, came: list[bpy.types.ID]) -> list[bpy.types.ID]:
    """And what came only because it did. Returns the rest."""
    doomed, users = {obj}, bpy.data.user_map(subset=came)
    shapes = {child for child in obj.children if child in users}
    while more := {one for one, own in users.items() if one not in doomed and own and (own <= doomed or one in shapes)}:
        doomed |= more
    rest = [one for one in came if one not in doomed]
    bpy.data.batch_remove(list(doomed))
    return rest
