"""Photographing the scene, to train a splat of it."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.arrays import lengths
from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.harmonics import sphere_points
from .cameras import object_camera, render_size
from .objects import is_splat

Viewpoint: TypeAlias = Matrix | str  # where a camera of the rig stands, or the name of one of the user's
_ANGLE = math.radians(40)
_SOLIDS = ("MESH", "CURVE", "CURVES", "SURFACE", "META", "FONT")


def user_viewpoints(context: bpy.types.Context) -> list[Viewpoint]:
    names = [obj.name for obj in context.view_layer.objects if obj.type == "CAMERA" and obj.data.type == "PERSP"]
    if len(names) < 3:
        raise SplatelierError(f"Training needs at least 3 perspective cameras, and the scene has {len(names)}")
    return [*sorted(names)]


def rig_viewpoints(context: bpy.types.Context, count: int) -> list[Viewpoint]:
    """All around the selected objects, or the whole scene, but not from behind a floor or a wall."""
    depsgraph = context.evaluated_depsgraph_get()
    owned = [
        ((one.parent if one.is_instance else one.object).original, one.matrix_world @ Vector(corner))
        for one in depsgraph.object_instances
        if one.object.type in _SOLIDS and not is_splat(one.object.original) and not one.object.original.hide_render
        for corner in one.object.bound_box
    ]
    if not owned:
        raise SplatelierError("The scene has no visible mesh to make a splat of")
    owned = [pair for pair in owned if pair[0].select_get()] or owned
    subject, corners = {obj for obj, _ in owned}, np.array([corner for _, corner in owned])
    centre = Vector((corners.min(axis=0) + corners.max(axis=0)) / 2)
    radius = float(lengths(corners - centre).max()) or 1.0
    distance = radius / math.sin(_ANGLE / 2)

    def is_clear(outward: Vector) -> bool:
        """By most of five rays, since one cannot tell a floor from the face that rests on it."""
        eye, turn, clear = centre + distance * outward, outward.to_track_quat("Z", "Y"), 0
        for x, y in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
            ray = centre + turn @ Vector((x, y, 0)) * 0.8 * radius - eye
            hit = context.scene.ray_cast(depsgraph, eye, ray.normalized(), distance=ray.length)
            clear += not hit[0] or hit[4].original in subject or hit[4].hide_render
        return clear >= 3

    def clear_directions(tried: int) -> list[Vector]:
        return list(filter(is_clear, map(Vector, sphere_points(tried))))

    if len(some := clear_directions(400)) < 8:
        raise SplatelierError("Other objects hide the selected ones from all sides: train from your own cameras")
    return [
        Matrix.LocRotScale(centre + distance * outward, outward.to_track_quat("Z", "Y"), None)
        for outward in clear_directions(round(count * 400 / len(some)))
    ]


@contextmanager
def _changed(owner: Any, **values: Any) -> Iterator[None]:
    """Set in order, and put back in the same order, since a format decides what else is allowed."""
    before = {name: getattr(owner, name) for name in values if hasattr(owner, name)}
    try:
        for name in before:
            setattr(owner, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


def photograph(context: bpy.types.Context, viewpoint: Viewpoint, longest_side: int, path: Path) -> Camera:
    """Render one sharp RGBA picture with the scene's own engine, and leave the scene as it was."""
    scene, size = context.scene, render_size(context.scene)
    with ExitStack() as stack:
        if isinstance(viewpoint, str):
            if (obj := scene.objects.get(viewpoint)) is None:
                raise SplatelierError(f"The camera {viewpoint} was removed or renamed meanwhile")
        else:
            obj, size = _rig_camera(scene, viewpoint), (min(size),) * 2
            stack.callback(bpy.data.batch_remove, [obj, obj.data])
        width, height = (max(8, round(side * min(1, longest_side / max(size)))) for side in size)
        off = ("use_compositing", "use_sequencer", "use_border", "use_motion_blur", "use_stamp", "use_multiview")
        changes = [
            (scene, {"camera": obj}),
            (obj.data.dof, {"use_dof": False}),
            *((marker, {"camera": None}) for marker in scene.timeline_markers),
            (scene.render, {"resolution_x": width, "resolution_y": height, "resolution_percentage": 100}),
            (scene.render, {"film_transparent": True, "filepath": str(path), **dict.fromkeys(off, False)}),
            (
                scene.render.image_settings,
                {"media_type": "IMAGE", "file_format": "PNG", "color_mode": "RGBA", "color_depth": "8"},
            ),
        ]
        for owner, values in changes:
            stack.enter_context(_changed(owner, **values))
        try:
            bpy.ops.render.render(write_still=True)
        except RuntimeError as error:
            raise SplatelierError(f"Blender could not render {path.name}: {str(error).strip()}") from error
        return object_camera(context, obj)


def _rig_camera(scene: bpy.types.Scene, placed: Matrix) -> bpy.types.Object:
    data = bpy.data.cameras.new("Splat Rig")
    data.angle, data.clip_start, data.clip_end = _ANGLE, 0.01, 1000 * max(1, placed.translation.length)
    scene.collection.objects.link(obj := bpy.data.objects.new(data.name, data))
    obj.matrix_world = placed
    return obj
