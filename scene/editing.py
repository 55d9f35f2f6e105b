"""Changing a splat object: baking its transform, cropping it, and marking and removing points."""

from dataclasses import replace

import bpy
import numpy as np

from ..core.axes import upright
from ..core.errors import SplatelierError
from ..core.render.framing import centre_of, subject_points
from ..core.splats import Splats
from ..core.support.arrays import Array
from ..core.transform import georeferenced, transformed
from . import attributes
from .animation import is_animated
from .file_info import origin_of, set_file_info
from .modifiers import DISPLAY, find_modifier, switched_off
from .objects import only_selected, original_splats, own_data, present_splats, shown_splats, splats_to_paint


def splats_for_export(context: bpy.types.Context, obj: bpy.types.Object, up_axis: str) -> Splats:
    """What the user sees, with their own transform baked in, in a file's frame whose up is `up_axis`."""
    context.view_layer.update()
    to_file = np.eye(4)
    to_file[:3, :3] = upright(up_axis).T
    splats = transformed(shown_splats(context, obj), to_file @ np.array(obj.matrix_world))
    origin = to_file[:3, :3] @ upright(obj.splatelier.up_axis) @ origin_of(obj)
    return georeferenced(replace(splats, meta=splats.meta | {"up": up_axis}), origin)


def splats_to_copy(context: bpy.types.Context, obj: bpy.types.Object) -> Splats:
    """What the user sees, in the object's coordinates, with its axis that is nearest to the world's up as theirs."""
    splats = shown_splats(context, obj)
    return replace(splats, meta=splats.meta | {"up": splats_to_paint(obj).meta["up"]})


def replace_with_copy(context: bpy.types.Context, obj: bpy.types.Object, splats: Splats, ending: str) -> None:
    """A new object takes the place of `obj`, which is hidden."""
    copy = present_splats(context, [(f"{obj.name} {ending}", splats, obj.splatelier.up_axis)])
    copy.matrix_world, copy.splatelier.baked_turn = obj.matrix_world, obj.splatelier.baked_turn
    set_file_info(copy, origin=origin_of(obj).tolist())
    hide(obj)


def hide(obj: bpy.types.Object) -> None:
    obj.hide_render = True
    obj.hide_set(True)


def selection_of(obj: bpy.types.Object) -> Array:
    """Blender keeps no attribute while all points are selected."""
    has_own = attributes.SELECTION in obj.data.attributes
    return attributes.get(obj.data, attributes.SELECTION) if has_own else np.ones(len(obj.data.points), bool)


def apply_transform(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    """Blender's own Apply, which following.py completes; but refused where it would do harm."""
    if obj.matrix_basis.determinant() == 0:
        raise SplatelierError(f"{obj.name} has a scale of zero, which would flatten it for good")
    if is_animated(obj, "location", "rotation_", "scale", "delta_"):
        raise SplatelierError(f"The transform of {obj.name} is animated, so it would be applied twice")
    own_data(obj)
    with only_selected(context, obj):
        bpy.ops.object.transform_apply()


def _subject_in_world(obj: bpy.types.Object) -> Array:
    bpy.context.view_layer.update()
    matrix = np.array(obj.matrix_world)
    return subject_points(original_splats(obj, bare=True)) @ matrix[:3, :3].T + matrix[:3, 3]


def subject_width(obj: bpy.types.Object) -> float:
    return float(np.ptp(_subject_in_world(obj), axis=0).max())


def add_shape(
    context: bpy.types.Context, obj: bpy.types.Object, shape: str, name: str, share: float
) -> bpy.types.Object:
    """A "BOX" or "SPHERE" empty around `share` of the subject's width. It moves with the splat."""
    points = _subject_in_world(obj)
    half = share * np.ptp(points, axis=0) / 2
    empty = bpy.data.objects.new(name, None)
    empty.empty_display_type, empty.show_in_front = "CUBE" if shape == "BOX" else "SPHERE", True
    empty.location, empty.scale = centre_of(points), half if shape == "BOX" else [half.max()] * 3
    empty.parent, empty.matrix_parent_inverse = obj, obj.matrix_world.inverted_safe()
    context.collection.objects.link(empty)
    return empty


def remove_points(context: bpy.types.Context, obj: bpy.types.Object, doomed: Array) -> None:
    """Through Edit Mode, so that every attribute follows, the user's own included."""
    if doomed.all():
        raise SplatelierError("That would remove every splat")
    attributes.put(own_data(obj), attributes.SELECTION, "BOOLEAN", doomed)
    with only_selected(context, obj), switched_off(find_modifier(obj, DISPLAY)):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.pointcloud.delete()
        bpy.ops.object.mode_set(mode="OBJECT")
