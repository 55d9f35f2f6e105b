"""An object's carrier: a hidden mesh of loose vertices, with one colour attribute per layer.

Each original point keeps the range of its children, so paint follows it when it is moved, copied or deleted.
"""

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.carrier import Carrier
from ..core.harmonics import to_dc
from . import attributes
from .objects import own_data

FIRST, COUNT = "carrier:first", "carrier:count"  # on the original
PARENT, PAINT = "parent", "paint:"  # on the carrier


def set_carrier(obj: bpy.types.Object, carrier: Carrier, key: str) -> None:
    """Replace the carrier, and with it every layer's paint."""
    counts = np.bincount(carrier.parents, minlength=len(own_data(obj).points))
    attributes.put(obj.data, FIRST, "INT", np.cumsum(counts) - counts)
    attributes.put(obj.data, COUNT, "INT", counts)
    mesh = bpy.data.meshes.new(f".{obj.name} Carrier")
    mesh.vertices.add(len(carrier))
    attributes.put(mesh, PARENT, "INT", attributes.get(obj.data, attributes.ID)[carrier.parents])
    if carrier.children is not None:
        attributes.put_splats(mesh, carrier.children)
    _replace(obj, mesh)
    obj.splatelier.carrier_key = key


def carrier_fits(obj: bpy.types.Object) -> bool:
    """Whether every point of the original still has its own children, in their first order."""
    carrier = obj.splatelier.carrier
    if not carrier or not {FIRST, COUNT, attributes.ID} <= set(obj.data.attributes.keys()):
        return False
    counts, parents = attributes.get(obj.data, COUNT), attributes.get(carrier.data, PARENT)
    return bool(
        counts.sum() == len(parents)
        and np.array_equal(np.repeat(attributes.get(obj.data, attributes.ID), counts), parents)
    )


def drop_carrier(obj: bpy.types.Object) -> None:
    _replace(obj, None)
    obj.splatelier.carrier_key = ""
    for name in (FIRST, COUNT) if obj.data.users == 1 else ():
        attributes.discard(obj.data, name)


def own_carrier(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The carrier's data, copied first if a duplicate of the object shares it."""
    carrier = obj.splatelier.carrier
    if carrier.library or _is_shared(obj):
        _replace(obj, carrier.data.copy())
    return obj.splatelier.carrier.data


def set_paint(obj: bpy.types.Object, layer_key: str, colours: Array) -> None:
    attributes.put(own_carrier(obj), PAINT + layer_key, "FLOAT_VECTOR", to_dc(colours))


def _is_shared(obj: bpy.types.Object) -> bool:
    return any(other.splatelier.carrier == obj.splatelier.carrier for other in bpy.data.objects if other != obj)


def _replace(obj: bpy.types.Object, mesh: bpy.types.Mesh | None) -> None:
    old = obj.splatelier.carrier
    if old and not old.library and not _is_shared(obj):
        bpy.data.batch_remove([old, old.data])
    obj.splatelier.carrier = mesh and bpy.data.objects.new(mesh.name, mesh)
    if carrier := obj.splatelier.carrier:  # appending puts it in the scene
        carrier.hide_viewport = carrier.hide_render = carrier.hide_select = True
