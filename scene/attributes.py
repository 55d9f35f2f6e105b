"""Splats as point attributes, under the names of Blender 5.3's native splat."""

from typing import Any

import bpy
import numpy as np

from ..core.harmonics import COUNTS
from ..core.rotations import normalised
from ..core.splats import Splats
from ..core.support.arrays import Array

BASE, HARMONIC, SCALE, ROTATION = "radiance:base", "radiance:sh_", "scale", "rotation"
ID = "splat_id"
ANCHOR = "splat_anchor"  # see anchors.py
SELECTION = ".selection"  # Edit Mode's
MARKED = "floater"  # shown in a warning colour until the user removes or keeps them
INSPECTED = "inspect:"  # the prefix of an inspection's maps
SHOWN_MAP = INSPECTED + "shown"  # a copy of the one that the viewport is coloured by
EXTRA = "file:"  # the prefix of a file's further properties
_BITS = "bits:"  # and of a double's exact copy: Blender has only float32

# Each attribute type's key for foreach_get, values per point, and dtype.
_LAYOUTS: dict[str, tuple[str, int, Any]] = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "BOOLEAN": ("value", 1, np.bool_),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT4": ("vector", 4, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
}


def get(data: bpy.types.ID, name: str, out: Array | None = None) -> Array:
    attribute = data.attributes[name]
    key, width, dtype = _LAYOUTS[attribute.data_type]
    values = np.empty((len(attribute.data), width), dtype) if out is None else out
    attribute.data.foreach_get(key, values.reshape(-1))
    return values[:, 0] if width == 1 else values


def put(data: bpy.types.ID, name: str, kind: str, values: Array) -> None:
    if name in data.attributes and data.attributes[name].data_type != kind:
        discard(data, name)
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, "POINT")
    key, _, dtype = _LAYOUTS[kind]
    attribute.data.foreach_set(key, np.ascontiguousarray(values, dtype).reshape(-1))
    data.update_tag()


def discard(data: bpy.types.ID, name: str) -> None:
    if name in data.attributes:
        data.attributes.remove(data.attributes[name])


def has_splats(data: bpy.types.ID) -> bool:
    return all(name in data.attributes for name in (BASE, SCALE, ROTATION))


def harmonic_count(data: bpy.types.ID) -> int:
    return max(count for count in COUNTS if count == 0 or f"{HARMONIC}{count - 1}" in data.attributes)


def put_splats(data: bpy.types.ID, splats: Splats) -> None:
    """`data` must already have one point per splat."""
    put(data, "position", "FLOAT_VECTOR", splats.means)
    put(data, SCALE, "FLOAT_VECTOR", splats.scales)
    put(data, ROTATION, "QUATERNION", splats.quats)
    put(data, BASE, "FLOAT_COLOR", np.column_stack([splats.dc, splats.opacities]))
    for index, plane in enumerate(splats.harmonics):
        put(data, f"{HARMONIC}{index}", "FLOAT_VECTOR", plane)
    for name, values in splats.extras.items():
        put(data, EXTRA + name, "FLOAT" if values.dtype.kind == "f" else "INT", values)
        if values.dtype == np.float64:
            put(data, _BITS + name, "INT32_2D", np.ascontiguousarray(values).view(np.int32))


def get_splats(data: bpy.types.ID, bare: bool = False) -> Splats:
    """If `bare`, without harmonics and extras."""
    base = get(data, BASE)
    harmonics = np.empty((0 if bare else harmonic_count(data), len(base), 3), np.float32)
    for index, plane in enumerate(harmonics):
        get(data, f"{HARMONIC}{index}", plane)
    names = [] if bare else [one.name for one in data.attributes if one.name.startswith(EXTRA)]
    return Splats(
        get(data, "position"),
        get(data, SCALE),
        normalised(get(data, ROTATION)),
        base[:, 3].copy(),
        base[:, :3].copy(),
        harmonics,
        {name: _extra(data, name) for name in (one.removeprefix(EXTRA) for one in names)},
    )


def _extra(data: bpy.types.ID, name: str) -> Array:
    values = get(data, EXTRA + name)
    if _BITS + name not in data.attributes:
        return values
    exact = get(data, _BITS + name).view(np.float64)[:, 0]
    return np.where(exact.astype(np.float32) == values, exact, values)  # unless the user has changed it
