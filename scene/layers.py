"""An object's layers. Each is one colour per carrier point, with the settings and pictures that made it."""

import json
import uuid
from dataclasses import asdict
from typing import Any

import bpy

from ..core.stylize.settings import StylizeSettings
from .modifiers import MIX, new_input, own_modifier


def active_layer(obj: bpy.types.Object) -> Any:
    layers, index = obj.splatelier.layers, obj.splatelier.active_layer_index
    return layers[index] if index < len(layers) else None


def add_layer(obj: bpy.types.Object, name: str) -> Any:
    """An unpainted layer on top of the others, which becomes the active one."""
    modifier, layer = own_modifier(obj, MIX), obj.splatelier.layers.add()
    layer.name, layer.key = name, uuid.uuid4().hex[:8]
    layer.visible_input = new_input(modifier, f"{name} Visible", "Bool", True)
    layer.strength_input = new_input(
        modifier, f"{name} Strength", "Float", 1.0, subtype="FACTOR", min_value=0, max_value=1,
        description="How much of this layer's paint shows",
    )  # fmt: skip
    obj.splatelier.active_layer_index = len(obj.splatelier.layers) - 1
    return layer


def record_recipe(layer: Any, settings: StylizeSettings, image: bpy.types.Image) -> None:
    layer.made_with, layer.is_painted, layer.name = json.dumps(asdict(settings)), True, image.name
    layer.styles.clear()
    layer.styles.add().image = image
