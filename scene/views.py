"""Where the artist says that a splat will be seen from."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty

from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.support.arrays import Array
from .cameras import object_camera, viewport_camera

_SOURCES = [
    ("AUTOMATIC", "All Around", "All around an object, or from the free space inside a room or a street"),
    ("CAMERAS", "Scene's Cameras", "Every camera of the scene, where it stands now"),
    ("ANIMATION", "Camera Animation", "The scene's active camera, over the frame range"),
    ("VIEWPORT", "Viewport", "What the viewport shows now"),
    ("FILE", "File", "A capture, or a JSON list of views"),
]
_MAX_FRAMES = 120  # each costs an evaluation of the scene, and Refine keeps fewer still


def seen_from_property(**options: Any) -> Any:
    description = "Strokes have a size on the screen, so Stylize and Refine follow where the splat will be seen from"
    return EnumProperty(name="Seen From", description=description, items=_SOURCES, **{"options": set(), **options})


def scene_views(context: bpy.types.Context, obj: bpy.types.Object, source: str) -> list[Camera] | None:
    """In the object's coordinates. None for the sources that lie outside the scene."""
    if source == "ANIMATION":
        return _animation(context, obj)
    if source == "CAMERAS":
        if not (cameras := [one for one in context.view_layer.objects if one and one.type == "CAMERA"]):
            raise SplatelierError("The scene has no camera to paint for")
        return [_local(object_camera(context, camera), obj) for camera in cameras]
    if source == "VIEWPORT":
        if (view := viewport_camera(context)) is None:
            raise SplatelierError("There is no viewport to paint for: choose other views")
        return [_local(view, obj)]
    return None


def views_in_world(context: bpy.types.Context, obj: bpy.types.Object, source: str) -> list[Camera] | None:
    """For the object as it stands now."""
    views, back = scene_views(context, obj, source), np.linalg.pinv(to_world(obj))
    return views and [replace(view, view=view.view @ back) for view in views]


def _animation(context: bpy.types.Context, obj: bpy.types.Object) -> list[Camera]:
    """The splat may move too, and markers may switch cameras."""
    scene, views = context.scene, []
    if scene.camera is None:
        raise SplatelierError("The scene has no active camera to paint for")
    now = scene.frame_current, scene.frame_subframe
    try:
        for frame in np.unique(np.linspace(scene.frame_start, scene.frame_end, _MAX_FRAMES).round()):
            scene.frame_set(int(frame))
            views.append(_local(object_camera(context, scene.camera), obj))
    finally:
        scene.frame_set(now[0], subframe=now[1])
    return views


def to_world(obj: bpy.types.Object) -> Array:
    """As the object stands now, even if a script has only just turned it."""
    return np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world)


def _local(camera: Camera, obj: bpy.types.Object) -> Camera:
    return replace(camera, view=camera.view @ to_world(obj))
