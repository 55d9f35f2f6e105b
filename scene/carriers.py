"""An object's carrier: a hidden mesh of loose vertices, with the colours of each layer and perhaps its shapes.

Each original point keeps the range of its children, so paint follows it when it is moved, copied or deleted.
"""

import json
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..core.camera import Camera
from ..core.carrier import Carrier, Paint
from ..core.harmonics import to_colour, to_dc
from ..core.joining import join
from ..core.origin import without_translation
from ..core.rotations import normalised
from ..core.splats import Splats
from ..core.support.arrays import Array
from ..core.transform import transformed
from . import attributes
from .objects import own_data

FIRST, COUNT = "carrier:first", "carrier:count"  # on the original
PARENT, PAINT = "parent", "paint:"  # on the carrier
# Beside a refined layer's colours: for each array of its shapes, the attribute's prefix and type.
SHAPE = {
    "means": ("offset:", "FLOAT_VECTOR"),
    "scales": ("scale:", "FLOAT_VECTOR"),
    "quats": ("rotation:", "QUATERNION"),
    "opacities": ("opacity:", "FLOAT"),
}
COAT_VIEWS, FURTHER_VIEWS = "coat_views", "further_views"  # on the object
_MAX_FURTHER_VIEWS = 192
_OF_A_LAYER = {PAINT: "FLOAT_VECTOR", **dict(SHAPE.values())}


def set_carrier(obj: bpy.types.Object, carrier: Carrier, key: str, views: list[Camera] | None) -> None:
    """Replace the carrier, and with it every layer's paint. `views` are those that it was laid for."""
    _set_ranges(own_data(obj), np.bincount(carrier.parents, minlength=len(obj.data.points)))
    mesh = _new_mesh(obj, carrier.parents)
    if carrier.children is not None:
        attributes.put_splats(mesh, carrier.children)
    _replace(obj, mesh)
    obj.splatelier.carrier_key = key
    store_views(obj, COAT_VIEWS, views)


def coat_views(obj: bpy.types.Object) -> list[Camera] | None:
    return stored_views(obj, COAT_VIEWS) or None


def stored_views(obj: bpy.types.Object, name: str) -> list[Camera]:
    """In the object's coordinates."""
    return list(map(Camera.from_record, json.loads(getattr(obj.splatelier, name) or "[]")))


def store_views(obj: bpy.types.Object, name: str, views: list[Camera] | None) -> None:
    setattr(obj.splatelier, name, json.dumps([view.record() for view in views]) if views else "")


def add_further_views(obj: bpy.types.Object, views: list[Camera]) -> None:
    """A new carrier has its layers refined again, for these as well as for the coat's."""
    further = stored_views(obj, FURTHER_VIEWS)
    known = [view.record() for view in stored_views(obj, COAT_VIEWS) + further]
    further += [view for view in views if view.record() not in known]
    store_views(obj, FURTHER_VIEWS, further[-_MAX_FURTHER_VIEWS:])


def get_carrier(obj: bpy.types.Object) -> Carrier:
    """The stored one. If points have been deleted or copied, its rows are first put in their order again."""
    if not carrier_fits(obj):
        gather_carrier(obj, [_whole_carrier(obj)])
    counts, mesh = attributes.get(obj.data, COUNT), obj.splatelier.carrier.data
    parents = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return Carrier(parents, attributes.get_splats(mesh) if attributes.has_splats(mesh) else None)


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
    layers: dict[str, str]  # the keys of its painted layers, and their keys to be


def _whole_carrier(obj: bpy.types.Object) -> CarrierPart:
    keys = [layer.key for layer in obj.splatelier.layers]
    return CarrierPart(np.arange(len(obj.data.points)), obj.splatelier.carrier.data, dict(zip(keys, keys, strict=True)))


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
        for old, new in part.layers.items():
            for prefix, kind in _attributes_of(part.mesh, old).items():
                own = attributes.get(part.mesh, prefix + old)
                values = np.zeros((counts.sum(), *own.shape[1:]), np.float32)
                values[start : start + len(rows)] = own[rows]
                attributes.put(mesh, prefix + new, kind, normalised(values) if kind == "QUATERNION" else values)
        start += len(rows)
    _replace(obj, mesh)
    obj.splatelier.carrier_key = ""
    return counts


def _children(mesh: bpy.types.Mesh, rows: Array) -> Splats:
    """Without a coat, each row is a parent that stays whole."""
    has_coat = attributes.has_splats(mesh)
    return attributes.get_splats(mesh)[rows] if has_coat else Splats.plain(np.zeros((len(rows), 3)), 0, 0, 1, 0.5)


def turn_discs(users: list[bpy.types.Object], points: Array, matrix: Array) -> None:
    """The discs and the refined shapes of some points, in each of the objects that share those."""
    data, linear = users[0].data, without_translation(matrix)  # discs keep offsets, not positions
    painted = [obj for obj in users if obj.splatelier.carrier]
    if not painted or np.allclose(linear, np.eye(4), rtol=0, atol=1e-6):
        return
    if len(points) < len(data.points) and not all(map(carrier_fits, painted)):  # a copied point shares its rows
        for obj in painted:
            counts = _gather_rows(obj, [_whole_carrier(obj)])
        _set_ranges(data, counts)
    for obj in painted:
        rows = _gathered(data, CarrierPart(points, mesh := own_carrier(obj), {}))[1]
        if attributes.has_splats(mesh):
            attributes.put_splats(mesh, _turned(attributes.get_splats(mesh), rows, linear))
        for key in (layer.key for layer in obj.splatelier.layers if is_refined(obj, layer)):
            _put_shapes(mesh, key, _turned(_get_shapes(mesh, key), rows, linear))


def _turned(shapes: Splats, rows: Array, linear: Array) -> Splats:
    turned = transformed(shapes[rows], linear)
    shapes.means[rows], shapes.scales[rows], shapes.quats[rows] = turned.means, turned.scales, turned.quats
    return shapes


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
    obj.splatelier.carrier_key = obj.splatelier.coat_views = obj.splatelier.further_views = ""
    for name in (FIRST, COUNT) if obj.data.users == 1 else ():
        attributes.discard(obj.data, name)


def own_carrier(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The carrier's data, copied first if a duplicate of the object shares it."""
    carrier = obj.splatelier.carrier
    if carrier.library or _is_shared(obj):
        _replace(obj, carrier.data.copy())
    return obj.splatelier.carrier.data


def is_refined(obj: bpy.types.Object, layer: Any) -> bool:
    carrier = obj.splatelier.carrier
    return bool(carrier and len(_attributes_of(carrier.data, layer.key)) == len(_OF_A_LAYER))


def get_paint(obj: bpy.types.Object, layer: Any) -> Paint:
    mesh = obj.splatelier.carrier.data
    shapes = _get_shapes(mesh, layer.key) if is_refined(obj, layer) else None
    return Paint(to_colour(attributes.get(mesh, PAINT + layer.key)), shapes)


def set_paint(obj: bpy.types.Object, layer_key: str, paint: Paint) -> None:
    attributes.put(mesh := own_carrier(obj), PAINT + layer_key, "FLOAT_VECTOR", to_dc(paint.colours))
    if paint.shapes is not None:
        return _put_shapes(mesh, layer_key, paint.shapes)
    for prefix, _ in SHAPE.values():
        attributes.discard(mesh, prefix + layer_key)
    return None


def copy_paint(obj: bpy.types.Object, source_key: str, target_key: str) -> None:
    for prefix, kind in _attributes_of(mesh := own_carrier(obj), source_key).items():
        attributes.put(mesh, prefix + target_key, kind, attributes.get(mesh, prefix + source_key))


def discard_paint(obj: bpy.types.Object, layer_key: str) -> None:
    for prefix in _OF_A_LAYER:
        attributes.discard(own_carrier(obj), prefix + layer_key)


def _attributes_of(mesh: bpy.types.Mesh, layer_key: str) -> dict[str, str]:
    """The prefixes and types of those that a layer has."""
    return {prefix: kind for prefix, kind in _OF_A_LAYER.items() if prefix + layer_key in mesh.attributes}


def _get_shapes(mesh: bpy.types.Mesh, layer_key: str) -> Splats:
    arrays = {name: attributes.get(mesh, prefix + layer_key) for name, (prefix, _) in SHAPE.items()}
    return Splats.plain(**arrays, colours=0.5)


def _put_shapes(mesh: bpy.types.Mesh, layer_key: str, shapes: Splats) -> None:
    for name, (prefix, kind) in SHAPE.items():
        attributes.put(mesh, prefix + layer_key, kind, getattr(shapes, name))


def _is_shared(obj: bpy.types.Object) -> bool:
    return any(other.splatelier.carrier == obj.splatelier.carrier for other in bpy.data.objects if other != obj)


def _replace(obj: bpy.types.Object, mesh: bpy.types.Mesh | None) -> None:
    old = obj.splatelier.carrier
    if old and not old.library and not _is_shared(obj):
        bpy.data.batch_remove([old, old.data])
    obj.splatelier.carrier = mesh and bpy.data.objects.new(mesh.name, mesh)
    if carrier := obj.splatelier.carrier:  # appending without the add-on puts it in the scene
        carrier.hide_viewport = carrier.hide_render = carrier.hide_select = True
