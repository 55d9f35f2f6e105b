"""Reading a mesh as it renders, with its colours, and with UVs that can hold paint. The mesh is not changed."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import bpy
import numpy as np

from ..core.errors import SplatelierError, note
from ..core.meshes.layout import has_squeezed_faces, layout_fault
from ..core.meshes.mesh import Mesh, areas_of
from ..core.origin import without_translation
from ..core.support.arrays import Array, floats
from ..core.support.fingerprint import fingerprint
from .mesh_colours import baked_colours
from .mesh_paint import remove_paint
from .objects import is_splat, only_selected
from .staging import triangles_of
from .views import to_world

PAINT_UVS = "Paint"
MOST_TRIANGLES = 5_000_000
_MARGIN = 0.003  # between islands, as a share of the image


class PaintLayout(NamedTuple):
    name: str  # of the UV map
    uvs: Array  # (triangles, 3, 2), as the modifiers leave them
    new: Array | None  # (corners of the mesh itself, 2), if it does not have this map yet


def is_mesh(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and not is_splat(obj)


def topology_of(obj: bpy.types.Object) -> str:
    """UVs fit a mesh while this stays."""
    obj.data.loops.foreach_get("vertex_index", corners := np.empty(len(obj.data.loops), np.int32))
    return fingerprint(corners)


def read_mesh(context: bpy.types.Context, obj: bpy.types.Object, samples: int) -> Mesh:
    with _twin(context, obj) as twin:
        _apply_modifiers(context, twin)
        return _read(context, twin, obj.name, to_world(obj), samples)


def read_for_painting(context: bpy.types.Context, obj: bpy.types.Object, samples: int) -> tuple[Mesh, PaintLayout]:
    """Its own UVs are used if they can hold paint; else it is to get a further map."""
    with _twin(context, obj) as twin:
        if not areas_of(triangles_of(twin.data, to_world(obj))).any():
            raise SplatelierError(
                f"{obj.name} has no faces to paint" + ": apply its modifiers first" * bool(obj.modifiers)
            )
        remove_paint(twin)
        matrix, maps = to_world(obj), twin.data.uv_layers
        name, new = _usable_map(twin.data, matrix), None
        if name is None:
            if maps and PAINT_UVS not in maps:
                fault = _fault(twin.data, matrix, maps.active.name)
                note(f"The UVs of {obj.name} {fault}, so its paint gets a UV map of its own")
            name = _unwrap(context, twin, obj.name)
            new = _uvs_of(twin.data, name)
        _apply_modifiers(context, twin)
        if (
            name not in twin.data.uv_layers
            or not areas_of(uvs := _at_corners(twin.data, _uvs_of(twin.data, name))).any()
        ):
            raise SplatelierError(f"The modifiers of {obj.name} drop its UVs: apply them first")
        mesh = _read(context, twin, obj.name, matrix, samples)
        if obj.modifiers and has_squeezed_faces(mesh.corners, uvs):
            raise SplatelierError(
                f"The modifiers of {obj.name} add faces that have no room in its UVs: apply them first"
            )
        if obj.modifiers and layout_fault(mesh.corners, uvs):
            note(
                f"The modifiers of {obj.name} repeat its UVs, so the copies share their paint. Apply them to paint each"
            )
        return mesh, PaintLayout(name, uvs, new)


@contextmanager
def _twin(context: bpy.types.Context, obj: bpy.types.Object) -> Iterator[bpy.types.Object]:
    """A passing copy, with data of its own."""
    before, twin = set(bpy.data.meshes), obj.copy()
    try:
        twin.data = obj.data.copy()
        context.scene.collection.objects.link(twin)
        for modifier in twin.modifiers:  # as it renders
            modifier.show_viewport = modifier.show_render
            if modifier.type in ("SUBSURF", "MULTIRES"):
                modifier.levels = modifier.render_levels
        twin.hide_viewport = twin.hide_render = twin.hide_select = False
        yield twin
    finally:
        bpy.data.batch_remove([twin, *(set(bpy.data.meshes) - before)])


def _apply_modifiers(context: bpy.types.Context, twin: bpy.types.Object) -> None:
    evaluated = twin.evaluated_get(depsgraph := context.evaluated_depsgraph_get())
    materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
    data = bpy.data.meshes.new_from_object(evaluated, preserve_all_data_layers=True, depsgraph=depsgraph)
    twin.modifiers.clear()
    twin.data = data
    for slot, material in zip(twin.material_slots, materials, strict=False):
        slot.link, slot.material = "DATA", material


def _read(context: bpy.types.Context, twin: bpy.types.Object, name: str, matrix: Array, samples: int) -> Mesh:
    data, linear = twin.data, without_translation(matrix)
    if len(data.loop_triangles) > MOST_TRIANGLES:
        raise SplatelierError(f"{name} has {len(data.loop_triangles):,} triangles, and the limit is {MOST_TRIANGLES:,}")
    if not 0 < areas_of(corners := triangles_of(data, linear)).sum() < math.inf:
        raise SplatelierError(f"{name} has no faces with any area")
    uv_map = _usable_map(data, matrix) or _unwrap(context, twin, name)
    data.corner_normals.foreach_get("vector", (normals := np.empty((len(data.loops), 3), np.float32)).reshape(-1))
    return Mesh(
        floats(corners),
        floats(_at_corners(data, normals @ np.linalg.pinv(linear[:3, :3]))),
        _at_corners(data, _uvs_of(data, uv_map)),
        baked_colours(context, twin, uv_map, int(np.clip(2.5 * samples**0.5, 256, 4096))),
        matrix[:3, 3],
    )


def _uvs_of(data: bpy.types.Mesh, name: str) -> Array:
    data.uv_layers[name].uv.foreach_get("vector", (uvs := np.empty((len(data.loops), 2), np.float32)).reshape(-1))
    return uvs


def _at_corners(data: bpy.types.Mesh, values: Array) -> Array:
    data.loop_triangles.foreach_get("loops", loops := np.empty(3 * len(data.loop_triangles), np.int32))
    return values[loops.reshape(-1, 3)]


def _fault(data: bpy.types.Mesh, matrix: Array, name: str) -> str:
    return layout_fault(triangles_of(data, without_translation(matrix)), _at_corners(data, _uvs_of(data, name)))


def _usable_map(data: bpy.types.Mesh, matrix: Array) -> str | None:
    """Ours, else the one that renders, else any."""
    maps = sorted(data.uv_layers, key=lambda one: (not one.name.startswith(PAINT_UVS), not one.active_render))
    return next((one.name for one in maps if not _fault(data, matrix, one.name)), None)


def _unwrap(context: bpy.types.Context, twin: bpy.types.Object, name: str) -> str:
    """Into a new map, whose name is returned."""
    if (layer := twin.data.uv_layers.new(name=PAINT_UVS)) is None:
        raise SplatelierError(f"{name} needs another UV map, and has as many as Blender allows: remove one")
    twin.data.uv_layers.active, made, objects = layer, str(layer.name), context.view_layer.objects
    with ExitStack() as undo:
        undo.callback(setattr, objects, "active", objects.active)
        undo.enter_context(only_selected(context, twin))
        objects.active = twin
        undo.enter_context(context.temp_override(active_object=twin, object=twin))
        bpy.ops.object.mode_set(mode="EDIT")
        undo.callback(bpy.ops.object.mode_set, mode="OBJECT")
        bpy.ops.mesh.reveal()
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(margin_method="FRACTION", island_margin=_MARGIN, correct_aspect=False)
    return made
