"""An object's keyframes and drivers, by the start of their data path."""

import re
from typing import Any

import bpy
from bpy_extras.anim_utils import action_get_channelbag_for_slot


def _curve_lists(obj: bpy.types.Object) -> list[Any]:
    if (data := obj.animation_data) is None:
        return []
    channels = (
        action_get_channelbag_for_slot(data.action, data.action_slot) if data.action and data.action_slot else None
    )
    return [data.drivers, *([channels.fcurves] if channels else [])]


def restore_input_paths(obj: bpy.types.Object) -> None:
    """In a Blender whose modifiers have no `properties`, the curves that a newer one saved would drive nothing."""
    if any(one.type == "NODES" and not hasattr(one, "properties") for one in obj.modifiers):
        for curve in (curve for curves in _curve_lists(obj) for curve in curves if ".properties." in curve.data_path):
            curve.data_path = re.sub(r"\.properties\.inputs\.(\w+)\.value$", r'["\1"]', curve.data_path)


def is_animated(obj: bpy.types.Object, *paths: str) -> bool:
    return any(curve.data_path.startswith(paths) for curves in _curve_lists(obj) for curve in curves)


def forget_animation(obj: bpy.types.Object, path: str) -> None:
    """Left behind, the curves would take hold of the next thing of that name."""
    if not is_animated(obj, path):
        return
    if (action := obj.animation_data.action) and action.users > 1:
        obj.animation_data.action = action.copy()
    for curves in _curve_lists(obj):
        for curve in [curve for curve in curves if curve.data_path.startswith(path)]:
            curves.remove(curve)
