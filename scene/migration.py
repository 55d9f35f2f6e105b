"""Bringing a splat that was saved in an older layout up to date."""

from types import SimpleNamespace

import bpy

from .inputs import OF_MASK, remove_inputs
from .layers import refresh
from .modifiers import MIX, find_modifier, own_modifier
from .objects import FORMAT_VERSION

_KINDS = ("NONE", "SELECTION", "BOX", "SPHERE", "MESH", "ATTRIBUTE")  # by the number that layout 1 stores
_MOVED = {
    "mask_object": "shape",
    "mask_attribute": "attribute",
    "invert_mask": "invert",
    "mask_object_input": "shape_input",
    "mask_frame_input": "frame_input",
    "softness_input": "softness_input",
}


def upgrade(obj: bpy.types.Object) -> None:
    """In layout 1 a layer holds its one mask itself. The mask keeps that key and those inputs, with their keyframes."""
    old, mix = [layer for layer in obj.splatelier.layers if "softness_input" in layer], find_modifier(obj, MIX)
    for layer in old:
        values = {new: layer.pop(name, None) for name, new in _MOVED.items()}
        if kind := layer.pop("mask", 0):
            mask = layer.masks.add()
            mask["key"], mask["kind"] = layer.key, mask.bl_rna.properties["kind"].enum_items[_KINDS[kind]].value
            for name, value in values.items():
                if isinstance(value, str | int | bpy.types.Object):  # an empty pointer is none of these
                    mask[name] = value  # by key, since an attribute's callback would find the layer half done
        elif mix:
            remove_inputs(own_modifier(obj, MIX), SimpleNamespace(**values), OF_MASK)
    if old:
        obj.splatelier.version = FORMAT_VERSION
    if old and mix:
        refresh(obj)
