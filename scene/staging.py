"""What a preview draws: the scene's splats where they stand, and the triangles that hide them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ..core.support.arrays import Array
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
            triangles.append(triangles_of(obj.data, matrix.astype(np.float32)))
    return list(places.values()), np.concatenate(triangles)


def names_in_viewport(context: bpy.types.Context) -> list[str]:
    shown = (obj for obj in context.view_layer.objects if obj and obj.visible_get())
    return [obj.name_full for obj in shown if obj.display_type not in _OUTLINES]


@contextmanager
def as_rendered(context: bpy.types.Context) -> Iterator[None]:
    """Show what only the viewport hides, since Blender evaluates nothing else for us."""

    def show(owner: bpy.types.Object | bpy.types.Collection | bpy.types.LayerCollection) -> None:
        if owner.hide_viewport and not owner.id_data.library:
            undo.callback(setattr, owner, "hide_viewport", True)
            owner.hide_viewport = False

    def show_within(layer: bpy.types.LayerCollection) -> None:
        for child in layer.children:
            if not (child.exclude or child.collection.hide_render):
                show(child.collection)
                show(child)
                show_within(child)

    with ExitStack() as undo:
        show_within(context.view_layer.layer_collection)
        for obj in set(_rendered_objects(context.scene.collection)) & set(context.view_layer.objects):
            show(obj)
            if obj.hide_get():
                undo.callback(obj.hide_set, True)
                obj.hide_set(False)
        yield


def _rendered_objects(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_render:
        yield from (obj for obj in collection.objects if not obj.hide_render)
        for child in collection.children:
            yield from _rendered_objects(child)


def triangles_of(mesh: bpy.types.Mesh, matrix: Array) -> Array:
    corners = np.empty((len(mesh.loop_triangles), 3), np.int32)
    if len(corners) == 0:
        return np.empty((0, 3, 3), np.float32)
    mesh.loop_triangles.foreach_get("vertices", corners.reshape(-1))
    return (attributes.get(mesh, "position") @ matrix[:3, :3].T + matrix[:3, 3])[corners]


def may_change_with_time(obj: bpy.types.Object) -> bool:
    """Whether its points, as against its place, can differ from frame to frame."""
    ours = (find_modifier(obj, MIX), find_modifier(obj, DISPLAY))
    inputs = ours[0].node_group.interface.items_tree if ours[0] else ()
    masked = any(getattr(one, "socket_type", "") == "NodeSocketObject" for one in inputs)
    return masked or bool(obj.animation_data) or any(modifier not in ours for modifier in obj.modifiers)
