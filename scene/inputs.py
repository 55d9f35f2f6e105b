"""The values of layers and masks that live on the Mix modifier, so that they animate without the add-on.

Each table goes from the field that holds an input's identifier to the input.
"""

from typing import Any, NamedTuple

import bpy

from .animation import forget_animation
from .modifiers import get_input, input_property, input_socket, new_input, set_input


class Input(NamedTuple):
    name: str
    kind: str
    first: Any = None  # its value at first; an object has none
    details: dict[str, Any] = {"hide_in_modifier": True}


def _slider(name: str, first: float, least: float, most: float, description: str) -> Input:
    return Input(
        name, "Float", first, {"subtype": "FACTOR", "min_value": least, "max_value": most, "description": description}
    )


OF_GRADE = {
    "brightness_input": _slider("Brightness", 0.0, -1, 1, "Makes the paint lighter or darker"),
    "contrast_input": _slider("Contrast", 1.0, 0, 3, "Spreads the paint's tones from middle grey"),
    "saturation_input": _slider("Saturation", 1.0, 0, 3, "How strong the paint's colours are. At 0 it is grey"),
    "keep_light_input": _slider(
        "Keep Light", 0.0, 0, 1, "How much of the original's light and dark takes the place of the paint's"
    ),
}
OF_LAYER = {
    "visible_input": Input("Visible", "Bool", True, {"description": "Show this layer"}),
    "strength_input": _slider("Strength", 1.0, 0, 1, "How much of this layer's paint shows"),
    **OF_GRADE,
}
OF_MASK = {
    "shape_input": Input("Mask", "Object"),
    "frame_input": Input("Mask Frame", "Object"),
    "softness_input": Input(
        "Soft Edge",
        "Float",
        0.0,
        {"subtype": "DISTANCE", "min_value": 0, "description": "The width of the mask's edge"},
    ),
}
Table = dict[str, Input]


def ensure_inputs(mix: bpy.types.NodesModifier, owner: Any, table: Table, label: str, anew: bool) -> None:
    for field, (name, kind, first, details) in table.items():
        if anew or not getattr(owner, field):
            setattr(owner, field, new_input(mix, name, kind, first, **details))
        if (socket := input_socket(mix, getattr(owner, field))).name != f"{label} {name}":
            socket.name = f"{label} {name}"


def remove_inputs(mix: bpy.types.NodesModifier, owner: Any, table: Table) -> None:
    for identifier in (getattr(owner, field) for field in table):
        holder, name = input_property(mix, identifier)
        forget_animation(mix.id_data, holder.path_from_id(name) if name == "value" else mix.path_from_id() + name)
        mix.node_group.interface.remove(input_socket(mix, identifier))


def values_of(mix: bpy.types.NodesModifier, owner: Any, table: Table) -> dict[str, Any]:
    """All but the objects."""
    return {field: get_input(mix, getattr(owner, field)) for field, one in table.items() if one.first is not None}


def set_values(mix: bpy.types.NodesModifier, owner: Any, values: dict[str, Any]) -> None:
    for field, value in values.items():
        set_input(mix, getattr(owner, field), value)
