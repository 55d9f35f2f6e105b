"""Adding, ordering, removing and baking layers."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from ..scene import layers
from ..scene.objects import adopt
from .base import OnFocusedSplat, Operator


class OnLayer(OnFocusedSplat):
    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        return super().poll(context) and layers.active_layer(cls.target(context)) is not None


class AddLayer(OnFocusedSplat, Operator):
    """Add an empty layer, which the next Stylize paints"""

    bl_idname, bl_label = "splatelier.add_layer", "Add Layer"

    def run(self, context: bpy.types.Context) -> None:
        adopt(context, self.target(context))
        layers.add_layer(self.target(context), "Layer")


class RemoveLayer(OnLayer, Operator):
    """Remove the active layer"""

    bl_idname, bl_label = "splatelier.remove_layer", "Remove Layer"

    def run(self, context: bpy.types.Context) -> None:
        layers.remove_layer(self.target(context))


class DuplicateLayer(OnLayer, Operator):
    """Copy the active layer, with its paint and its mask"""

    bl_idname, bl_label = "splatelier.duplicate_layer", "Duplicate Layer"

    def run(self, context: bpy.types.Context) -> None:
        layers.duplicate_layer(self.target(context))


class MoveLayer(OnLayer, Operator):
    """Move the active layer. Upper layers cover lower ones"""

    bl_idname, bl_label = "splatelier.move_layer", "Move Layer"
    __annotations__ = {"direction": EnumProperty(name="Direction", items=[("UP", "Up", ""), ("DOWN", "Down", "")])}

    def run(self, context: bpy.types.Context) -> None:
        obj = self.target(context)
        layers.move_layer(obj, obj.splatelier.active_layer_index + (1 if self.direction == "UP" else -1))


class BakeLayers(OnLayer, Operator):
    """Make what the layers show the splat's own colours, and remove all layers"""

    bl_idname, bl_label = "splatelier.bake_layers", "Bake Layers"

    def run(self, context: bpy.types.Context) -> None:
        layers.bake_layers(self.target(context))


CLASSES = (AddLayer, RemoveLayer, DuplicateLayer, MoveLayer, BakeLayers)
