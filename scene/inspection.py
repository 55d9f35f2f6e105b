"""An inspection's maps, as attributes of the points, and its summary."""

import json
from typing import Any

import bpy

from ..core.analysis.settings import MAPS
from ..core.errors import SplatelierError
from ..core.support.arrays import Array
from . import attributes
from .attributes import INSPECTED, SHOWN_MAP
from .display import build_display
from .objects import own_data


def keep_inspection(obj: bpy.types.Object, figures: dict[str, Any], maps: dict[str, Array], page: str) -> None:
    for name in MAPS:
        attributes.discard(own_data(obj), INSPECTED + name)
    for name, values in maps.items():
        attributes.put(obj.data, INSPECTED + name, "FLOAT", values)
    summary = {name: figures[name] for name in ("count", "floaters", "needles", "suggested")}
    obj.splatelier.inspection = json.dumps(summary | {"page": page})


def summary_of(obj: bpy.types.Object) -> dict[str, Any]:
    return dict(json.loads(obj.splatelier.inspection or "{}"))


def has_map(obj: bpy.types.Object, name: str) -> bool:
    return INSPECTED + name in obj.data.attributes


def map_values(obj: bpy.types.Object, name: str) -> Array:
    if not has_map(obj, name):
        raise SplatelierError(
            f"{obj.name} has no {name} map: inspect it{' with its capture' * (name == 'variance')} first"
        )
    return attributes.get(obj.data, INSPECTED + name)


def shown_map(obj: bpy.types.Object) -> str:
    return str(obj.splatelier.shown_map) if SHOWN_MAP in obj.data.attributes else "none"


def show_map(obj: bpy.types.Object, name: str) -> None:
    """Or "none". Only the viewport shows it."""
    if name == "none":
        attributes.discard(own_data(obj), SHOWN_MAP)
    else:
        attributes.put(own_data(obj), SHOWN_MAP, "FLOAT", map_values(obj, name))
    obj.splatelier.shown_map = name
    build_display(obj)
