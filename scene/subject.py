"""Leaving only the subject of Train > Objects in sight of the camera. This rearranges the scene: use it on a copy."""

from collections import defaultdict
from collections.abc import Iterator

import bpy
import numpy as np

from ..core.errors import SplatelierError
from ..core.support.arrays import Array
from . import attributes
from .objects import is_splat

_SOLIDS = ("MESH", "CURVE", "CURVES", "SURFACE", "META", "FONT")
_UNSEEN = ("CAMERA", "LIGHT", "LIGHT_PROBE")


def isolate_subject(context: bpy.types.Context, selected: set[str]) -> Array:
    """The selected objects or, with no solid among them, all; never a splat. Returns their (n, 3) box corners."""
    rendered = _flatten(context)
    boxes, sources = defaultdict(list), defaultdict(set)  # by the object that draws them
    for one in context.evaluated_depsgraph_get().object_instances:
        owner, source = (one.parent if one.is_instance else one.object).original, one.object.original
        if one.is_instance and source != owner:
            sources[owner].add(source)
        if one.object.type in _SOLIDS and source.visible_camera and not is_splat(source):
            boxes[owner].append(_corners(one))
    subject = {obj for obj in rendered if obj.visible_camera and not is_splat(obj)}
    if any(obj in boxes and obj.name_full in selected for obj in subject):
        subject = {obj for obj in subject if obj.name_full in selected}
    if not subject & boxes.keys():
        raise SplatelierError("The scene has no visible mesh to make a splat of")
    corners = np.concatenate([box for obj in subject for box in boxes[obj]])
    needed = subject.union(*(sources[obj] for obj in subject))
    for obj in rendered - subject:
        if obj.type not in _UNSEEN and not _is_template(obj):
            _hide(context.scene, obj, sources[obj], needed)
    for obj in filter(is_splat, bpy.data.objects):  # within instances too
        obj.visible_camera = False
        obj.hide_render |= not _lights_unseen(context.scene) or _is_splat_of(obj, corners)
    return corners


def _flatten(context: bpy.types.Context) -> set[bpy.types.Object]:
    """Link what is rendered straight to the scene, so that an object can leave it yet stay in instanced collections."""
    scene, layer = context.scene, context.view_layer
    rendered = set(_rendered(layer.layer_collection))
    flags = [(obj, obj.holdout_get(view_layer=layer), obj.indirect_only_get(view_layer=layer)) for obj in rendered]
    for obj, holdout, indirect in flags:
        obj.is_holdout |= holdout
        obj.visible_camera &= not indirect
    while background := scene.background_set:
        rendered |= set(_rendered(background.view_layers[0].layer_collection))
        scene.background_set = background.background_set
    for child in list(scene.collection.children):
        scene.collection.children.unlink(child)
    for obj in list(scene.collection.objects):
        scene.collection.objects.unlink(obj)
    for obj in rendered:
        scene.collection.objects.link(obj)
        obj.hide_viewport = False  # bounds and depth come from the viewport's geometry
    return rendered


def _rendered(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    if not layer.collection.hide_render:
        if not layer.exclude:
            yield from (obj for obj in layer.collection.objects if not obj.hide_render)
        for child in layer.children:
            yield from _rendered(child)


def _corners(instance: bpy.types.DepsgraphObjectInstance) -> Array:
    matrix = np.array(instance.matrix_world)
    return np.array(instance.object.bound_box) @ matrix[:3, :3].T + matrix[:3, 3]


def _is_template(obj: bpy.types.Object) -> bool:
    """Blender draws such a child only as its parent's instances."""
    return bool(obj.parent and obj.parent.instance_type in ("VERTS", "FACES"))


def _lights_unseen(scene: bpy.types.Scene) -> bool:
    """Whether the engine can hide an object from the camera alone."""
    return str(scene.render.engine).startswith(("CYCLES", "BLENDER_EEVEE"))


def _hide(
    scene: bpy.types.Scene, obj: bpy.types.Object, sources: set[bpy.types.Object], needed: set[bpy.types.Object]
) -> None:
    """From the camera alone if the engine can. `obj` instances `sources`, and `needed` must stay in sight."""
    by_source = scene.render.engine != "CYCLES"  # EEVEE's instances take their visibility from their source alone
    if not _lights_unseen(scene) or obj.type == "GREASEPENCIL" or (by_source and sources & needed):
        scene.collection.objects.unlink(obj)
        return
    if obj in needed:  # the subject's instances of it would be hidden too
        scene.collection.objects.unlink(obj)
        scene.collection.objects.link(obj := obj.copy())
    for hidden in (obj, *(sources if by_source else ())):
        hidden.visible_camera = False


def _is_splat_of(obj: bpy.types.Object, corners: Array) -> bool:
    """An earlier result wraps the subject, and would keep all light from it."""
    matrix, low, high = np.array(obj.matrix_world), corners.min(axis=0), corners.max(axis=0)
    centres = attributes.get(obj.data, "position") @ matrix[:3, :3].T + matrix[:3, 3]
    slack = 0.1 * (high - low).max()  # training leaves splats a little off the surface, and some floaters
    return bool(((centres > low - slack) & (centres < high + slack)).all(axis=1).sum() > 0.9 * len(centres))
