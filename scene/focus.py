"""The splat whose layers the sidebar shows while a camera, a light or one of its masks is active."""

import bpy

from .masks import masks_of
from .objects import is_splat

_last_uid: list[int] = []


def focused_splat(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object; else the splat that it shapes or belongs to; else the one that was active last."""
    if is_splat(active := context.active_object):
        return active
    splats = [obj for obj in context.view_layer.objects if obj and obj.type == "POINTCLOUD" and is_splat(obj)]

    def claim(obj: bpy.types.Object) -> tuple[bool, ...]:
        is_parent = active is not None and active.parent == obj
        return (
            shapes_it(active, obj),
            is_parent,
            obj.session_uid in _last_uid,
            obj.visible_get(),
            bool(obj.splatelier.layers),
        )

    return max(splats, key=claim, default=None)


def shapes_it(shape: bpy.types.Object | None, obj: bpy.types.Object) -> bool:
    return shape is not None and shape in (obj.splatelier.crop_object, *(mask.shape for mask in masks_of(obj)))


def remember_active(context: bpy.types.Context) -> None:
    if is_splat(active := context.view_layer.objects.active):
        _last_uid[:] = [active.session_uid]
