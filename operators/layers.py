"""Adding, ordering, masking, removing and baking layers."""

from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty

from ..core.errors import SplatelierError
from ..scene import attributes, layers
from ..scene.editing import add_shape, subject_width
from ..scene.masks import SELECTED
from ..scene.modifiers import MIX, own_modifier, set_input
from ..scene.objects import adopt, own_data
from ..scene.properties import MASKS
from .base import OnSplat, Operator


class OnLayer(OnSplat):
    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        return super().poll(context) and layers.active_layer(context.active_object) is not None


class AddLayer(OnSplat, Operator):
    """Add an empty layer, which the next Stylize paints"""

    bl_idname, bl_label = "splatelier.add_layer", "Add Layer"

    def run(self, context: bpy.types.Context) -> None:
        adopt(context, context.active_object)
        layers.add_layer(context.active_object, "Layer")


class RemoveLayer(OnLayer, Operator):
    """Remove the active layer"""

    bl_idname, bl_label = "splatelier.remove_layer", "Remove Layer"

    def run(self, context: bpy.types.Context) -> None:
        layers.remove_layer(context.active_object)


class DuplicateLayer(OnLayer, Operator):
    """Copy the active layer, with its paint and its mask"""

    bl_idname, bl_label = "splatelier.duplicate_layer", "Duplicate Layer"

    def run(self, context: bpy.types.Context) -> None:
        layers.duplicate_layer(context.active_object)


class MoveLayer(OnLayer, Operator):
    """Move the active layer. Upper layers cover lower ones"""

    bl_idname, bl_label = "splatelier.move_layer", "Move Layer"
    __annotations__ = {"direction": EnumProperty(name="Direction", items=[("UP", "Up", ""), ("DOWN", "Down", "")])}

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        layers.move_layer(obj, obj.splatelier.active_layer_index + (1 if self.direction == "UP" else -1))


class BakeLayers(OnLayer, Operator):
    """Make what the layers show the splat's own colours, and remove all layers"""

    bl_idname, bl_label = "splatelier.bake_layers", "Bake Layers"

    def run(self, context: bpy.types.Context) -> None:
        layers.bake_layers(context.active_object)


class SetMask(Operator):
    """Limit the active layer to a part of the splat"""

    bl_idname, bl_label = "splatelier.set_mask", "Set Mask"
    __annotations__ = {"kind": EnumProperty(name="Mask", items=MASKS)}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        """In Edit Mode too, where points are selected."""
        obj = context.active_object
        return bool(obj and not obj.library and layers.active_layer(obj))

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        layer = layers.active_layer(obj)
        if layer.mask_object and not layer.mask_object.users_scene:  # deleted, and kept alive by this layer alone
            layer.mask_object = None
        if self.kind == "SELECTION":
            _keep_selection(obj, layer)
        elif self.kind in ("BOX", "SPHERE") and layer.mask_object is None:
            layer.mask_object = add_shape(context, obj, self.kind, f"{layer.name} Mask", 0.5)
            set_input(own_modifier(obj, MIX), layer.softness_input, subject_width(obj) / 20)
        elif self.kind in ("BOX", "SPHERE") and layer.mask_object.type == "EMPTY":
            layer.mask_object.empty_display_type = "CUBE" if self.kind == "BOX" else "SPHERE"
        elif self.kind == "MESH" and not (layer.mask_object and layer.mask_object.type == "MESH"):
            layer.mask_object = mesh = next((one for one in context.selected_objects if one.type == "MESH"), None)
            if mesh:
                mesh.display_type, mesh.hide_render = "WIRE", True
                self.report({"INFO"}, f"{mesh.name} is now a wire that does not render, so as not to hide the splat")
        layer.mask = self.kind


def _keep_selection(obj: bpy.types.Object, layer: Any) -> None:
    selected = np.ones(len(obj.data.points))  # Blender keeps no attribute while all are selected
    if attributes.SELECTION in obj.data.attributes:
        selected = attributes.get(obj.data, attributes.SELECTION)
    if not selected.any():
        raise SplatelierError("Select some points in Edit Mode first")
    attributes.put(obj.data if obj.mode == "EDIT" else own_data(obj), SELECTED + layer.key, "FLOAT", selected)


CLASSES = (AddLayer, RemoveLayer, DuplicateLayer, MoveLayer, BakeLayers, SetMask)
