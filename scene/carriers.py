"""An object's carrier: a hidden mesh of loose vertices, with one colour attribute per layer.

Each original point keeps the range of its children, so paint follows it when it is moved, copied or deleted.
"""

from typing import NamedTuple

import bpy
import numpy as np

from ..core.carrier import Carrier
from ..core.harmonics import to_dc
from ..core.joining import join
from ..core.origin import without_translation
from ..core.splats import Splats
from ..core.support.arrays import Array
from ..core.transform import transformed
from . import attributes
from .objects import own_data

FIRST, COUNT = "carrier:first", "carrier:count"  # on the original
PARENT, PAINT = "parent", "paint:"  # on the carrier


def set_carrier(obj: bpy.types.Object, carrier: Carrier, key: str) -> None:
    """Replace the carrier, and with it every layer's paint."""
    _set_ranges(own_data(obj), np.bincount(carrier.parents, minlength=len(obj.data.points)))
    mesh = _new_mesh(obj, carrier.parents)
    if carrier.children is not None:
        attributes.put_splats(mesh, carrier.children)
    _replace(obj, mesh)
    obj.splatelier.carrier_key = key


def _set_ranges(data: bpy.types.PointCloud, counts: Array) -> None:
    attributes.put(data, FIRST, "INT", np.cumsum(counts) - counts)
    attributes.put(data, COUNT, "INT", counts)


def _new_mesh(obj: bpy.types.Object, parents: Array) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(f".{obj.name} Carrier")
    mesh.vertices.add(len(parents))
    attributes.put(mesh, PARENT, "INT", attributes.get(obj.data, attributes.ID)[parents])
    return mesh


class CarrierPart(NamedTuple):
    points: Array  # rows of the original
    mesh: bpy.types.Mesh | None  # the carrier that their ranges refer to
    paints: dict[str, str]  # its attributes of paint, and their names to be


def _gathered(data: bpy.types.PointCloud, part: CarrierPart) -> tuple[Array, Array]:
    """How many rows of the part's carrier each of its points has, and those rows. A stranger has none."""
    if part.mesh is None or FIRST not in data.attributes:
        return np.zeros(len(part.points), int), np.empty(0, int)
    firsts, counts, ids = (attributes.get(data, name)[part.points] for name in (FIRST, COUNT, attributes.ID))
    counts = counts * (attributes.get(part.mesh, PARENT).take(firsts, mode="clip") == ids)
    return counts, np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def gather_carrier(obj: bpy.types.Object, parts: list[CarrierPart]) -> None:
    """A new carrier, in which each point has rows of its own, copied from those that it had. `parts` are in order."""
    _set_ranges(obj.data, _gather_rows(obj, parts))


def _gather_rows(obj: bpy.types.Object, parts: list[CarrierPart]) -> Array:
    """Returns each point's count of rows. The original's ranges are still the old ones."""
    counts, picked = np.zeros(len(obj.data.points), int), list[tuple[CarrierPart, Array]]()
    for part in parts:
        counts[part.points], rows = _gathered(obj.data, part)
        picked += [(part, rows)] * bool(len(rows))
    mesh, start = _new_mesh(obj, np.repeat(np.arange(len(counts)), counts)), 0
    if any(attributes.has_splats(part.mesh) for part, _ in picked):
        attributes.put_splats(mesh, join([_children(part.mesh, rows) for part, rows in picked]))
    for part, rows in picked:
        for old, new in part.paints.items():
            paint = np.zeros((counts.sum(), 3), np.float32)
            paint[start : start + len(rows)] = attributes.get(part.mesh, old)[rows]
            attributes.put(mesh, new, "FLOAT_VECTOR", paint)
        start += len(rows)
    _replace(obj, mesh)
    obj.splatelier.carrier_key = ""
    return counts


def _children(mesh: bpy.types.Mesh, rows: Array) -> Splats:
    """Without a coat, each row is a parent that stays whole."""
    has_coat = attributes.has_splats(mesh)
    return attributes.get_splats(mesh)[rows] if has_coat else Splats.plain(np.zeros((len(rows), 3)), 0, 0, 1, 0.5)


def turn_discs(users: list[bpy.types.Object], points: Array, matrix: Array) -> None:
    """The discs of some points, in each of the objects that share those."""
    data, linear = users[0].data, without_translation(matrix)  # discs keep offsets, not positions
    painted = [obj for obj in users if obj.splatelier.carrier]
    if not painted or np.allclose(linear, np.eye(4), rtol=0, atol=1e-6):
        return
    if len(points) < len(data.points) and not all(map(carrier_fits, painted)):  # a copied point shares its rows
        for obj in painted:
            mesh = obj.splatelier.carrier.data
            paints = {name: name for name in mesh.attributes.keys() if name.startswith(PAINT)}  # noqa: SIM118
            counts = _gather_rows(obj, [CarrierPart(np.arange(len(data.points)), mesh, paints)])
        _set_ranges(data, counts)
    for obj in painted:
        if attributes.has_splats(obj.splatelier.carrier.data):
            discs = attributes.get_splats(mesh := own_carrier(obj))
            rows = _gathered(data, CarrierPart(points, mesh, {}))[1]
            turned = transformed(discs[rows], linear)
            discs.means[rows], discs.scales[rows], discs.quats[rows] = turned.means, turned.scales, turned.quats
            attributes.put_splats(mesh, discs)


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
    if carrier := obj.splatelier.carrier:  # appending without the add-on puts it in the scene
        carrier.hide_viewport = carrier.hide_render = carrier.hide_select = True
