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
from .inputs import OF_LAYER, OF_MASK, ensure_inputs, remove_inputs, set_values, values_of
from .masks import MASK, REACH, active_mask, fields_of, mask_frame
from .mix import build_mix
from .modifiers import MIX, find_modifier, own_modifier, set_input
from .objects import FORMAT_VERSION, number_points, own_data

Styles = list[tuple[bpy.types.Image, float]]  # pictures with their weights


def active_layer(obj: bpy.types.Object) -> Any:
    layers, index = obj.splatelier.layers, obj.splatelier.active_layer_index
    return layers[index] if index < len(layers) else None


def find_layer(obj: bpy.types.Object, key: str | None) -> Any:
    return next((layer for layer in obj.splatelier.layers if layer.key == key), None)


def add_layer(obj: bpy.types.Object, name: str) -> Any:
    """An unpainted layer on top of the others, which becomes the active one."""
    layer = obj.splatelier.layers.add()
    layer.name, layer.key = name, _new_key()
    obj.splatelier.active_layer_index = len(obj.splatelier.layers) - 1
    refresh(obj)
    return layer


def active_or_new_layer(obj: bpy.types.Object) -> Any:
    return active_layer(obj) or add_layer(obj, "Layer")


def _new_key() -> str:
    return uuid.uuid4().hex[:8]


def add_mask(obj: bpy.types.Object, layer: Any, **fields: Any) -> Any:
    """After the layer's others. It becomes the active one."""
    mask = layer.masks.add()
    mask.key, layer.active_mask_index, obj.splatelier.version = _new_key(), len(layer.masks) - 1, FORMAT_VERSION
    for name, value in fields.items():
        setattr(mask, name, value)
    refresh(obj)
    return mask


def remove_mask(obj: bpy.types.Object, layer: Any) -> None:
    """The active one. Its shape stays in the scene."""
    refresh(obj)
    remove_inputs(own_modifier(obj, MIX), mask := active_mask(layer), OF_MASK)
    attributes.discard(own_data(obj), MASK + mask.key)
    layer.masks.remove(list(layer.masks).index(mask))
    layer.active_mask_index = max(layer.active_mask_index - 1, 0)
    refresh(obj)


def remove_masks(obj: bpy.types.Object, layer: Any) -> None:
    while layer.masks:
        remove_mask(obj, layer)


def refresh(obj: bpy.types.Object) -> None:
    """Bring the Mix modifier in line with the layers; it is made anew if the user has removed it."""
    is_new, modifier = find_modifier(obj, MIX) is None, own_modifier(obj, MIX)
    if is_new:
        forget_animation(obj, modifier.path_from_id())
    for layer in obj.splatelier.layers:
        ensure_inputs(modifier, layer, OF_LAYER, layer.name, is_new)
        for number, mask in enumerate(layer.masks, 1):
            ensure_inputs(modifier, mask, OF_MASK, f"{layer.name} {number}", is_new)
            set_input(modifier, mask.shape_input, mask.shape)
            set_input(modifier, mask.frame_input, mask_frame(obj, mask))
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
    _copy_attribute(obj, REACH + key, REACH + copy.key)
    set_values(modifier, copy, values_of(modifier, source, OF_LAYER))
    set_styles(copy.styles, styles_of(source.styles))
    copy.made_with = source.made_with
    for old in source.masks:
        mask = add_mask(obj, copy, **fields_of(old), shape=old.shape)
        set_values(modifier, mask, values_of(modifier, old, OF_MASK))
        _copy_attribute(obj, MASK + old.key, MASK + mask.key)
    move_layer(obj, index + 1)


def _copy_attribute(obj: bpy.types.Object, source: str, target: str) -> None:
    if source in obj.data.attributes:
        attributes.put(own_data(obj), target, "FLOAT", attributes.get(obj.data, source))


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
    remove_masks(obj, layer)
    remove_inputs(own_modifier(obj, MIX), layer, OF_LAYER)
    if layer.made_with:
        discard_paint(obj, layer.key)
    _discard_attributes(obj, layer)
    state.layers.remove(state.active_layer_index)
    state.active_layer_index = max(state.active_layer_index - 1, 0)
    return refresh(obj)


def _discard_attributes(obj: bpy.types.Object, layer: Any) -> None:
    for name in (REACH + layer.key, *(MASK + mask.key for mask in layer.masks)):
        attributes.discard(own_data(obj), name)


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
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.object.modifier_apply(modifier=modifier.name)
    remove_all_layers(obj)
    number_points(obj)
    build_display(obj)
