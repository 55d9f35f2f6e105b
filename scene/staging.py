"""What a preview draws: the scene's splats where they stand, and the triangles that hide them."""

from collections.abc import Iterator

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.errors import note
from . import attributes
from .modifiers import DISPLAY, MIX, find_modifier
from .objects import is_splat

_OUTLINES = ("WIRE", "BOUNDS")


def stage(context: bpy.types.Context, for_render: bool) -> tuple[list[tuple[bpy.types.Object, Array]], Array]:
    """Each visible splat or instance of one with its matrix, and (n, 3, 3) triangles in the world."""
    places, triangles = {}, [np.empty((0, 3, 3), np.float32)]
    rendered = set(_rendered_objects(context.scene.collection))
    for instance in context.evaluated_depsgraph_get().object_instances:
        obj, matrix = instance.object, np.array(instance.matrix_world)
        owner = (instance.parent if instance.is_instance else obj).original
        if for_render and (obj.original.hide_render or owner not in rendered):
            continue
        is_solid = obj.visible_camera and owner.visible_camera if for_render else obj.display_type not in _OUTLINES
        if is_splat(obj.original):  # listed twice if Display makes a mesh of it
            places[obj.original.name_full, matrix.tobytes()] = obj.original, matrix
        elif obj.type == "MESH" and is_solid:
            triangles.append(_triangles(obj.data, matrix.astype(np.float32)))
    missed = {obj for obj in rendered if is_splat(obj)} - {obj for obj, _ in places.values()}
    for obj in missed & set(context.view_layer.objects) if for_render else ():
        note(f"{obj.name} is hidden in the viewport, so it is left out of the preview")
    return list(places.values()), np.concatenate(triangles)


def _rendered_objects(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_render:
        yield from (obj for obj in collection.objects if not obj.hide_render)
        for child in collection.children:
            yield from _rendered_objects(child)


def _triangles(mesh: bpy.types.Mesh, matrix: Array) -> Array:
    corners = np.empty((len(mesh.loop_triangles), 3), np.int32)
    if len(corners) == 0:
        return np.empty((0, 3, 3), np.float32)
    mesh.loop_triangles.foreach_get("vertices", corners.reshape(-1))
    return (attributes.get(mesh, "position") @ matrix[:3, :3].T + matrix[:3, 3])[corners]


def may_change_with_time(obj: bpy.types.Object) -> bool:
    """Whether its points, as against its place, can differ from frame to frame."""
    ours = (find_modifier(obj, MIX), find_modifier(obj, DISPLAY))
    masked = any(layer.mask_object for layer in obj.splatelier.layers)
    return masked or bool(obj.animation_data) or any(modifier not in ours for modifier in obj.modifiers)
