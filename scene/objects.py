"""Splat objects: making one, and reading what it holds and what it shows."""

import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.lib.recfunctions import unstructured_to_structured

from ..core.axes import nearest_axis, upright
from ..core.errors import SplatelierError
from ..core.formats import ply
from ..core.splats import Splats
from ..core.support.fingerprint import fingerprint
from ..core.transform import localized
from . import attributes
from .anchors import set_anchors
from .display import build_display
from .file_info import file_info, meta_of, origin_of, set_file_info, sources_of
from .modifiers import DISPLAY, find_modifier, switched_off
from .viewing import show_in_colour

FORMAT_VERSION = 2  # of everything that we keep in a .blend file; docs/architecture.md lays it out


def is_splat(obj: bpy.types.Object | None) -> bool:
    if obj is None or obj.type not in ("POINTCLOUD", "MESH"):
        return False
    return _is_raw_ply(obj.data) or (obj.type == "POINTCLOUD" and attributes.has_splats(obj.data))


def _is_raw_ply(data: bpy.types.ID) -> bool:
    """Before 5.3, Blender's own PLY importer makes a mesh whose attributes are the file's properties."""
    return "f_dc_0" in data.attributes and "rot_0" in data.attributes


def add_splat(context: bpy.types.Context, splats: Splats, name: str, up_axis: str) -> bpy.types.Object:
    """A new object in the active collection, standing upright. A georeferenced one lines up with its neighbours."""
    shared = (origin_of(obj) for obj in context.scene.objects if splats.origin.any() and origin_of(obj).any())
    origin = next(filter(splats.can_count_from, shared), splats.origin)
    if hasattr(cloud := bpy.data.pointclouds.new(name), "resize"):
        cloud.resize(len(splats))
        obj = bpy.data.objects.new(name, cloud)
        context.collection.objects.link(obj)
    else:
        bpy.data.pointclouds.remove(cloud)
        obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        obj.data.vertices.add(len(splats))
        context.collection.objects.link(obj)
        _convert_to_points(context, obj)
    _fill(obj, localized(splats, origin))
    if origin.any():
        set_file_info(obj, origin=origin.tolist())
    set_up_axis(obj, up_axis)
    return obj


def present_splats(context: bpy.types.Context, named: list[tuple[str, Splats, str]]) -> bpy.types.Object:
    """Add splats by name and up axis, ready to work on. Returns the last, which is active."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    select_only(context, added := [add_splat(context, splats, name, axis) for name, splats, axis in named])
    context.view_layer.objects.active = added[-1]
    show_in_colour(context)
    return added[-1]


def adopt(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    """Give a splat from Blender's own importer what ours have. It stays where it is."""
    if _is_raw_ply(obj.data):
        splats = original_splats(obj)
        if obj.type == "MESH":
            _convert_to_points(context, obj)
        for name in _raw_names(obj.data):
            attributes.discard(obj.data, name)
        _fill(obj, splats)
    elif attributes.ID not in obj.data.attributes:
        number_points(obj)
        obj.splatelier.version = FORMAT_VERSION
    if find_modifier(obj, DISPLAY) is None:
        build_display(obj)


def remove_splat(obj: bpy.types.Object) -> None:
    """An unpainted splat, with its points and node groups."""
    bpy.data.batch_remove([obj, obj.data, *(one.node_group for one in obj.modifiers if one.type == "NODES")])


def select_only(context: bpy.types.Context, objects: list[bpy.types.Object]) -> None:
    for obj in filter(None, context.view_layer.objects):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)


@contextmanager
def only_selected(context: bpy.types.Context, obj: bpy.types.Object) -> Iterator[None]:
    """For Blender's operators that act on all that is selected."""
    before = [one for one in context.view_layer.objects if one and one.select_get()]
    select_only(context, [obj])
    try:
        yield
    finally:
        select_only(context, before)


def as_only_object(obj: bpy.types.Object) -> dict[str, Any]:
    """For `temp_override`."""
    return {"active_object": obj, "object": obj, "selected_editable_objects": [obj], "selected_objects": [obj]}


def _convert_to_points(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    mesh = obj.data
    with only_selected(context, obj), context.temp_override(**as_only_object(obj)):
        bpy.ops.object.convert(target="POINTCLOUD")
    if mesh.users == 0:
        bpy.data.meshes.remove(mesh)


def _fill(obj: bpy.types.Object, splats: Splats) -> None:
    names = {_short(name): name for name in splats.extras}
    attributes.put_splats(
        obj.data, replace(splats, extras={short: splats.extras[name] for short, name in names.items()})
    )
    number_points(obj)
    extras = {short: (name, splats.extras[name].dtype.str) for short, name in names.items()}
    obj.splatelier.version = FORMAT_VERSION
    set_file_info(obj, meta=splats.meta, extras=extras, sources=list(splats.sources))
    set_anchors(obj.data)
    build_display(obj)


def _short(name: str) -> str:
    """Blender cuts an attribute's name at 64 bytes."""
    return name if len(name) <= 48 else f"{name[:40]}{zlib.crc32(name.encode()):08x}"


def number_points(obj: bpy.types.Object) -> None:
    """Ids start at random, so that points joined in from another splat are known as strangers."""
    attributes.put(obj.data, attributes.ID, "INT", 1 + secrets.randbelow(1 << 30) + np.arange(len(obj.data.points)))


def set_up_axis(obj: bpy.types.Object, axis: str) -> None:
    """Turn the object so that the file's `axis` points where its former up axis did."""
    baked = np.array(obj.splatelier.baked_turn.to_matrix())
    turn = baked @ upright(obj.splatelier.up_axis).T @ upright(axis) @ baked.T
    obj.matrix_basis = obj.matrix_basis @ Matrix(turn).to_4x4()
    obj.splatelier.up_axis = axis


def original_splats(obj: bpy.types.Object, bare: bool = False) -> Splats:
    """The object's own points, before any modifier, in its own coordinates."""
    return _read(obj, obj.data, bare)


def splats_to_paint(obj: bpy.types.Object) -> Splats:
    """Shapes and base colours, with the object's axis that is nearest to the world's up as theirs."""
    bpy.context.view_layer.update()
    up = np.array(obj.matrix_world.normalized())[2, :3]
    splats = original_splats(obj, bare=True)
    return replace(splats, meta={"up": nearest_axis(up), "antialiased": splats.antialiased})


def shown_splats(context: bpy.types.Context, obj: bpy.types.Object) -> Splats:
    """The splats as they stand before Display, in the object's coordinates."""
    display = find_modifier(obj, DISPLAY)
    if not any(one.show_viewport for one in obj.modifiers if one != display):
        return original_splats(obj)
    with switched_off(display):
        evaluated = obj.evaluated_get(context.evaluated_depsgraph_get())
        if not evaluated.is_evaluated:
            raise SplatelierError(f"{obj.name} is disabled in viewports, so Blender does not run its modifiers")
        if len(evaluated.data.attributes["position"].data if "position" in evaluated.data.attributes else ()) == 0:
            return original_splats(obj)[:0]
        return _read(obj, evaluated.data, bare=False)


class SplatReference:
    """Finds an object again after the user has had time to delete or edit it, or to undo."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self._name, self._uid, self._state = obj.name, obj.session_uid, self._fingerprint(obj)

    def unchanged(self) -> bpy.types.Object:
        obj = next((one for one in bpy.context.view_layer.objects if one and one.session_uid == self._uid), None)
        if obj is None or not is_splat(obj) or obj.mode != "OBJECT" or self._fingerprint(obj) != self._state:
            raise SplatelierError(f"{self._name} was edited or removed meanwhile, so the result no longer fits it")
        return obj

    @staticmethod
    def _fingerprint(obj: bpy.types.Object) -> str:
        names = ("position", attributes.SCALE, attributes.ROTATION, attributes.BASE)
        return fingerprint(*(attributes.get(obj.data, name) for name in names if name in obj.data.attributes))


def own_data(obj: bpy.types.Object) -> bpy.types.PointCloud:
    """The object's points, copied first if a linked duplicate shares them. Edit Mode allows no copy."""
    if obj.data.users - obj.data.use_fake_user > 1 and obj.mode != "EDIT":
        obj.data = obj.data.copy()
    return obj.data


def _raw_names(data: bpy.types.ID) -> list[str]:
    return [
        one.name
        for one in data.attributes
        if (one.data_type, one.domain) == ("FLOAT", "POINT") and one.name != "radius"
    ]


def _read(obj: bpy.types.Object, data: bpy.types.ID, bare: bool) -> Splats:
    if obj.splatelier.version > FORMAT_VERSION:
        raise SplatelierError(f"{obj.name} was saved by a newer Splatelier: update the add-on")
    if _is_raw_ply(data):
        columns = dict(zip("xyz", attributes.get(data, "position").T, strict=True))
        columns |= {name: attributes.get(data, name) for name in _raw_names(data)}
        table = np.column_stack(list(columns.values()))
        return ply.decode(unstructured_to_structured(table, names=list(columns)), list(columns))
    if not attributes.has_splats(data):
        raise SplatelierError(f"A modifier on {obj.name} has removed its splat attributes")
    splats, info = attributes.get_splats(data, bare), file_info(obj)
    extras = {}
    for short, values in splats.extras.items():
        name, kind = info.get("extras", {}).get(short, (short, values.dtype))
        extras[name] = values.astype(kind, copy=False)
    return replace(splats, extras=extras, meta=meta_of(obj), sources=sources_of(obj))
