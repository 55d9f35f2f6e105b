"""Adding, changing, ordering and removing a layer's masks."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty

from ..core.errors import SplatelierError
from ..scene import attributes, layers
from ..scene.editing import add_shape, selection_of, subject_width
from ..scene.masks import MASK, active_mask
from ..scene.modifiers import MIX, own_modifier, set_input
from ..scene.objects import adopt, own_data
from ..scene.properties import MASKS, OPERATIONS
from .base import OnFocusedSplat, Operator
from .layers import OnLayer

_EITHER_MODE = ("OBJECT", "EDIT")  # points are selected in Edit Mode


class ShapesMask(OnFocusedSplat, Operator):
    """For the operators that give a mask its kind."""

    modes = _EITHER_MODE
    PROPERTIES = {
        "shaper": StringProperty(name="Object", description="In place of a new shape", options={"SKIP_SAVE"}),
        "attribute": StringProperty(name="Attribute", options={"SKIP_SAVE"}),
        "softness": FloatProperty(name="Soft Edge", min=0, subtype="DISTANCE", options={"SKIP_SAVE"}),
    }

    def checked_layer(self, context: bpy.types.Context) -> Any:
        obj = self.target(context)
        if self.shaper and self.shaper not in bpy.data.objects:
            raise SplatelierError(f"There is no object named {self.shaper}")
        if self.shaper and self.kind == "MESH" and bpy.data.objects[self.shaper].type != "MESH":
            raise SplatelierError(f"{self.shaper} is no mesh")
        if self.attribute and self.attribute not in obj.data.attributes:
            raise SplatelierError(f"{obj.name} has no attribute named {self.attribute}")
        if self.kind == "SELECTION" and not selection_of(obj).any():
            raise SplatelierError("Select some points in Edit Mode first")
        adopt(context, obj)
        return layers.active_or_new_layer(obj)

    def shape(self, context: bpy.types.Context, layer: Any, mask: Any) -> None:
        obj, softness = layer.id_data, self.softness if self.properties.is_property_set("softness") else None
        if self.shaper or (mask.shape and not mask.shape.users_scene):  # deleted, and kept alive by this mask alone
            mask.shape = bpy.data.objects.get(self.shaper)
        if self.kind == "SELECTION":
            attributes.put(own_data(obj), MASK + mask.key, "FLOAT", selection_of(obj))
        elif self.kind in ("BOX", "SPHERE") and mask.shape is None:
            mask.shape = add_shape(context, obj, self.kind, f"{layer.name} Mask", 0.5)
            softness = subject_width(obj) / 20 if softness is None else softness
        elif self.kind in ("BOX", "SPHERE") and mask.shape.type == "EMPTY":
            mask.shape.empty_display_type = "CUBE" if self.kind == "BOX" else "SPHERE"
        elif self.kind == "MESH" and not (mask.shape and mask.shape.type == "MESH"):
            mask.shape = next((one for one in context.selected_objects if one.type == "MESH"), None)
        if (mesh := mask.shape) and mesh.type == "MESH" and not mesh.hide_render:
            mesh.display_type, mesh.hide_render = "WIRE", True
            self.report({"INFO"}, f"{mesh.name} is now a wire that does not render, so as not to hide the splat")
        mask.kind, mask.attribute = self.kind, self.attribute or mask.attribute
        if softness is not None:
            set_input(own_modifier(obj, MIX), mask.softness_input, softness)


class AddMask(ShapesMask):
    """Limit the active layer by one more mask"""

    bl_idname, bl_label = "splatelier.add_mask", "Add Mask"
    __annotations__ = {
        "kind": EnumProperty(name="Mask", items=MASKS, default="BOX"),
        "operation": EnumProperty(name="Combine", items=OPERATIONS, options={"SKIP_SAVE"}),
        **ShapesMask.PROPERTIES,
    }

    def run(self, context: bpy.types.Context) -> None:
        layer = self.checked_layer(context)
        self.shape(context, layer, layers.add_mask(layer.id_data, layer, operation=self.operation))


class SetMask(ShapesMask):
    """Make the active mask anew"""

    bl_idname, bl_label = "splatelier.set_mask", "Set Mask"
    __annotations__ = {
        "kind": EnumProperty(name="Mask", items=[("NONE", "Everywhere", "Remove every mask", "NONE", 0), *MASKS]),
        **ShapesMask.PROPERTIES,
    }

    def run(self, context: bpy.types.Context) -> None:
        layer = self.checked_layer(context)
        if self.kind == "NONE":
            layers.remove_masks(layer.id_data, layer)
        else:
            self.shape(context, layer, active_mask(layer) or layers.add_mask(layer.id_data, layer))


class OnMask(OnLayer):
    modes = _EITHER_MODE

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        return super().poll(context) and active_mask(layers.active_layer(cls.target(context))) is not None


class RemoveMask(OnMask, Operator):
    """Remove the active mask. Its shape stays in the scene"""

    bl_idname, bl_label = "splatelier.remove_mask", "Remove Mask"

    def run(self, context: bpy.types.Context) -> None:
        layers.remove_mask(obj := self.target(context), layers.active_layer(obj))


class MoveMask(OnMask, Operator):
    """Move the active mask. Each acts on the result of those above it"""

    bl_idname, bl_label = "splatelier.move_mask", "Move Mask"
    __annotations__ = {"direction": EnumProperty(name="Direction", items=[("UP", "Up", ""), ("DOWN", "Down", "")])}

    def run(self, context: bpy.types.Context) -> None:
        layer = layers.active_layer(obj := self.target(context))
        index = min(max(layer.active_mask_index + (-1 if self.direction == "UP" else 1), 0), len(layer.masks) - 1)
        layer.masks.move(layer.active_mask_index, index)
        layer.active_mask_index = index
        layers.refresh(obj)


CLASSES = (AddMask, SetMask, RemoveMask, MoveMask)
