"""An object's layers. Each is paint on the carrier, with the settings and pictures that made it."""

import json
import uuid
from dataclasses import asdict
from typing import Any

import bpy

from ..core.errors import SplatelierError
from ..core.stylize.settings import StylizeSettings
from . import attributes
from .animation import forget_animation
from .carriers import copy_paint, discard_paint, drop_carrier
from .display import build_display
from .masks import REACH, SELECTED, mask_frame
from .mix import build_mix
from .modifiers import MIX, find_modifier, get_input, input_socket, new_input, own_modifier, set_input
from .objects import FORMAT_VERSION, number_points, own_data

Styles = list[tuple[bpy.types.Image, float]]  # pictures with their weights

# The layer's field that holds an input's identifier -> that input's name, type, first value and details.
_INPUTS: dict[str, tuple[str, str, Any, dict[str, Any]]] = {
    "visible_input": ("Visible", "Bool", True, {"description": "Show this layer"}),
    "strength_input": (
        "Strength",
        "Float",
        1.0,
        {"subtype": "FACTOR", "min_value": 0, "max_value": 1, "description": "How much of this layer's paint shows"},
    ),
    "mask_object_input": ("Mask", "Object", None, {"hide_in_modifier": True}),
    "mask_frame_input": ("Mask Frame", "Object", None, {"hide_in_modifier": True}),
    "softness_input": (
        "Softness",
        "Float",
        0.0,
        {"subtype": "DISTANCE", "min_value": 0, "description": "The width of the mask's edge"},
    ),
}

# What a copy of a layer takes over, beside its paint, its pictures and its mask's shape.
COPIED_FIELDS = ("made_with", "mask", "mask_attribute", "invert_mask")
COPIED_INPUTS = ("visible_input", "strength_input", "softness_input")


def active_layer(obj: bpy.types.Object) -> Any:
    layers, index = obj.splatelier.layers, obj.splatelier.active_layer_index
    return layers[index] if index < len(layers) else None


def find_layer(obj: bpy.types.Object, key: str | None) -> Any:
    return next((layer for layer in obj.splatelier.layers if layer.key == key), None)


def add_layer(obj: bpy.types.Object, name: str) -> Any:
    """An unpainted layer on top of the others, which becomes the active one."""
    layer = obj.splatelier.layers.add()
    layer.name, layer.key = name, uuid.uuid4().hex[:8]
    obj.splatelier.active_layer_index = len(obj.splatelier.layers) - 1
    refresh(obj)
    return layer


def refresh(obj: bpy.types.Object) -> None:
    """Bring the Mix modifier in line with the layers; it is made anew if the user has removed it."""
    is_new, modifier = find_modifier(obj, MIX) is None, own_modifier(obj, MIX)
    if is_new:
        forget_animation(obj, modifier.path_from_id())
    for layer in obj.splatelier.layers:
        for field, (name, kind, value, details) in _INPUTS.items():
            if is_new or not getattr(layer, field):
                setattr(layer, field, new_input(modifier, name, kind, value, **details))
            if (socket := input_socket(modifier, getattr(layer, field))).name != f"{layer.name} {name}":
                socket.name = f"{layer.name} {name}"
        set_input(modifier, layer.mask_object_input, layer.mask_object)
        set_input(modifier, layer.mask_frame_input, mask_frame(obj, layer))
    build_mix(obj)


def settings_of(layer: Any) -> StylizeSettings:
    return StylizeSettings(**json.loads(layer.made_with))


def is_repeatable(layer: Any) -> bool:
    """Whether its recipe gives its paint again. Before Brush Width, a network painted the default preset."""
    settings = settings_of(layer)
    return "brush_width" in json.loads(layer.made_with) or settings.preset != StylizeSettings.preset or settings.refine


def record_recipe(layer: Any, settings: StylizeSettings, styles: Styles) -> None:
    """A layer is named after its pictures, until the user names it."""
    if layer.name == _automatic_name(layer):
        layer.name = " + ".join(image.name for image, _ in styles)
    layer.made_with = json.dumps(asdict(settings))
    layer.id_data.splatelier.version = FORMAT_VERSION
    set_styles(layer.styles, styles)


def _automatic_name(layer: Any) -> str:
    return " + ".join(style.image.name for style in layer.styles if style.image) or "Layer"


def styles_of(collection: Any) -> Styles:
    return [(style.image, style.weight) for style in collection if style.image]


def set_styles(collection: Any, styles: Styles) -> None:
    collection.clear()
    for image, weight in styles:
        style = collection.add()
        style.image, style.weight = image, weight


def duplicate_layer(obj: bpy.types.Object) -> None:
    index, key = obj.splatelier.active_layer_index, active_layer(obj).key
    copy = add_layer(obj, f"{active_layer(obj).name} Copy")
    source, modifier = find_layer(obj, key), own_modifier(obj, MIX)
    if source.made_with:
        copy_paint(obj, key, copy.key)
    for prefix in (SELECTED, REACH):
        if prefix + key in obj.data.attributes:
            attributes.put(own_data(obj), prefix + copy.key, "FLOAT", attributes.get(obj.data, prefix + key))
    for field in COPIED_INPUTS:
        set_input(modifier, getattr(copy, field), get_input(modifier, getattr(source, field)))
    set_styles(copy.styles, styles_of(source.styles))
    for field in (*COPIED_FIELDS, "mask_object"):
        setattr(copy, field, getattr(source, field))
    move_layer(obj, index + 1)


def move_layer(obj: bpy.types.Object, index: int) -> None:
    index = min(max(index, 0), len(obj.splatelier.layers) - 1)
    obj.splatelier.layers.move(obj.splatelier.active_layer_index, index)
    obj.splatelier.active_layer_index = index
    refresh(obj)


def remove_layer(obj: bpy.types.Object) -> None:
    state, layer = obj.splatelier, active_layer(obj)
    if len(state.layers) == 1:
        return remove_all_layers(obj)
    refresh(obj)
    modifier = own_modifier(obj, MIX)
    for identifier in (getattr(layer, field) for field in _INPUTS):
        modifier.node_group.interface.remove(input_socket(modifier, identifier))
    if layer.made_with:
        discard_paint(obj, layer.key)
    _discard_attributes(obj, layer)
    state.layers.remove(state.active_layer_index)
    state.active_layer_index = max(state.active_layer_index - 1, 0)
    return refresh(obj)


def _discard_attributes(obj: bpy.types.Object, layer: Any) -> None:
    for prefix in (SELECTED, REACH):
        attributes.discard(own_data(obj), prefix + layer.key)


def remove_all_layers(obj: bpy.types.Object) -> None:
    if modifier := find_modifier(obj, MIX):
        obj.modifiers.remove(modifier)
    for layer in obj.splatelier.layers:
        _discard_attributes(obj, layer)
    obj.splatelier.layers.clear()
    obj.splatelier.active_layer_index = 0
    drop_carrier(obj)


def bake_layers(obj: bpy.types.Object) -> None:
    """What the layers show becomes the original."""
    refresh(obj)
    modifier = own_modifier(obj, MIX)
    if obj.modifiers[0] != modifier or not modifier.show_viewport:
        raise SplatelierError(f"To bake, {modifier.name} must be shown and come first: apply the modifiers above it")
    own_data(obj)
    bpy.ops.object.modifier_apply(modifier=modifier.name)
    remove_all_layers(obj)
    number_points(obj)
    build_display(obj)
