"""Standing a splat upright, baking its transform, cropping it and removing floaters."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ..core.axes import AXES
from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import inspecting
from ..scene import attributes
from ..scene.editing import add_shape, apply_transform, remove_points
from ..scene.engine_access import engine
from ..scene.masks import field_values, shape_field, shown_size
from ..scene.objects import SplatReference, adopt, original_splats, own_data, select_only, set_up_axis
from .base import Job, OnFocusedSplat, OnSplat, Operator, Steps

UP_AXES = [(axis, axis, f"The file's {axis} axis points up") for axis in AXES]
_SHAPES = [("BOX", "Box", ""), ("SPHERE", "Sphere", "")]


class SelectSplat(OnFocusedSplat, Operator):
    """Make the splat the active object again, to paint it"""

    bl_idname, bl_label, changes_it = "splatelier.select_splat", "Select Splat", False

    def run(self, context: bpy.types.Context) -> None:
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        select_only(context, [obj := self.target(context)])
        context.view_layer.objects.active = obj


class SetUpAxis(OnSplat, Operator):
    """Say which of the file's axes points up"""

    bl_idname, bl_label = "splatelier.set_up_axis", "Set Up Axis"
    __annotations__ = {"axis": EnumProperty(name="Axis", items=UP_AXES)}

    def run(self, context: bpy.types.Context) -> None:
        set_up_axis(context.active_object, self.axis)


class ApplyTransform(OnSplat, Operator):
    """Bake the transform into positions, shapes and harmonics"""

    bl_idname, bl_label = "splatelier.apply_transform", "Apply Splat Transform"

    def run(self, context: bpy.types.Context) -> None:
        adopt(context, context.active_object)
        apply_transform(context, context.active_object)


class AddCropShape(OnSplat, Operator):
    """Add a shape to move and scale around what you want to keep"""

    bl_idname, bl_label = "splatelier.add_crop_shape", "Add Crop Shape"
    __annotations__ = {"shape": EnumProperty(name="Shape", items=_SHAPES)}

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        obj.splatelier.crop_object = add_shape(context, obj, self.shape, f"{obj.name} Crop", 1.0)


class Crop(OnSplat, Operator):
    """Remove the splats outside the crop shape"""

    bl_idname, bl_label = "splatelier.crop", "Crop"
    __annotations__ = {
        "shaper": StringProperty(
            name="Object", description="In place of the splat's own crop shape", options={"SKIP_SAVE"}
        ),
        "shape": EnumProperty(
            name="Shape", items=[("AUTO", "As Shown", ""), *_SHAPES, ("MESH", "Mesh", "")], options={"SKIP_SAVE"}
        ),
        "invert": BoolProperty(name="Invert", description="Remove the inside instead", options={"SKIP_SAVE"}),
    }

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        shaper = bpy.data.objects.get(self.shaper) if self.shaper else obj.splatelier.crop_object
        if shaper is None or not shaper.users_scene:
            raise SplatelierError(
                f"There is no object named {self.shaper}" if self.shaper else "Add a crop shape first"
            )
        shown = "SPHERE" if shaper.type == "EMPTY" and shaper.empty_display_type == "SPHERE" else "BOX"
        shape = shown if self.shape == "AUTO" else self.shape
        doomed = (
            field_values(context, obj, lambda tree: shape_field(tree, shape, shown_size(shaper), obj, shaper, 0.0))
            >= 0.5
        ) == self.invert
        adopt(context, obj)
        remove_points(context, obj, doomed)
        self.report({"INFO"}, f"Removed {doomed.sum():,} of {len(doomed):,} splats")


class RemoveFloaters(OnSplat, Job):
    """Find the splats that lie farthest from their neighbours, and show or remove them"""

    bl_idname, bl_label = "splatelier.remove_floaters", "Remove Floaters"
    __annotations__ = {
        "action": EnumProperty(
            name="Action",
            items=[
                ("REMOVE", "Remove", "Remove those that are shown; if none are, find them first"),
                ("SHOW", "Show", "Colour those that would go"),
                ("KEEP", "Keep", "Stop showing them"),
            ],
            options={"SKIP_SAVE"},
        ),
        "percentile": FloatProperty(
            name="Percentile", description="The share to keep", min=1, max=100, options={"SKIP_SAVE"}
        ),
    }

    def work(self) -> Steps:
        obj, given = bpy.context.active_object, self.properties.is_property_set("percentile")
        if self.action == "SHOW" or (
            self.action == "REMOVE" and (given or attributes.MARKED not in obj.data.attributes)
        ):
            reference = SplatReference(obj)
            percentile = self.percentile if given else obj.splatelier.settings.filter_percentile
            floaters = yield from engine().submit(
                inspecting.find_floaters, points=original_splats(obj, bare=True).means, percentile=percentile
            )
            obj = reference.unchanged()
            adopt(bpy.context, obj)
            attributes.put(own_data(obj), attributes.MARKED, "BOOLEAN", floaters)
        if self.action != "KEEP":
            floaters = attributes.get(obj.data, attributes.MARKED)
            verb = "Removed" if self.action == "REMOVE" else "Showing"
            self.report({"INFO"}, f"{verb} {floaters.sum():,} floaters of {len(floaters):,} splats")
        if self.action == "REMOVE":
            remove_points(bpy.context, obj, floaters)
        if self.action != "SHOW":
            attributes.discard(obj.data, attributes.MARKED)


CLASSES = (SelectSplat, SetUpAxis, ApplyTransform, AddCropShape, Crop, RemoveFloaters)
