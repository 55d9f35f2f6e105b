"""Blender's cameras and viewports as the renderer's."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ..core.camera import FROM_OPENGL, Camera
from ..core.errors import SplatelierError
from ..core.placement import Placement
from ..core.render.framing import framed
from ..core.splats import Splats
from .file_info import origin_of

_THUMBNAIL = 384


def render_size(scene: bpy.types.Scene) -> tuple[int, int]:
    render, share = scene.render, scene.render.resolution_percentage
    return max(1, render.resolution_x * share // 100), max(1, render.resolution_y * share // 100)


def object_camera(context: bpy.types.Context, obj: bpy.types.Object) -> Camera:
    if obj.type != "CAMERA" or obj.data.type not in ("PERSP", "ORTHO"):
        raise SplatelierError(f"{obj.name} is neither a perspective nor an orthographic camera")
    depsgraph = context.evaluated_depsgraph_get()
    render = context.scene.render
    width, height = render_size(context.scene)
    obj = obj.evaluated_get(depsgraph)
    projection = obj.calc_matrix_camera(
        depsgraph, x=width, y=height, scale_x=render.pixel_aspect_x, scale_y=render.pixel_aspect_y
    )
    view = obj.matrix_world.normalized().inverted_safe()
    return _camera(projection, view, width, height, obj.data.clip_start, obj.data.clip_end)


def add_cameras(
    context: bpy.types.Context, parent: bpy.types.Object, cameras: dict[str, Camera], size: float
) -> list[bpy.types.Object]:
    """In a collection of their own, as children of `parent`. `cameras` are in the coordinates of its file."""
    to_local = -origin_of(parent)
    context.scene.collection.children.link(collection := bpy.data.collections.new(f"{parent.name} Cameras"))
    for name, camera in cameras.items():
        data = bpy.data.cameras.new(name)
        set_lens(data, camera)
        data.display_size, data.clip_start, data.clip_end = size, size, 1e5 * size
        collection.objects.link(obj := bpy.data.objects.new(name, data))
        obj.parent = parent
        obj.matrix_basis = camera_matrix(camera.moved(to_local))
    return list(collection.objects)


def set_lens(data: bpy.types.Camera, camera: Camera) -> None:
    data.sensor_fit, data.lens = "HORIZONTAL", camera.fx * data.sensor_width / camera.width
    data.shift_x = 0.5 - camera.cx / camera.width
    data.shift_y = (camera.cy - camera.height / 2) / camera.width * camera.fx / camera.fy
    if camera.orthographic:
        data.type, data.ortho_scale = "ORTHO", camera.width / camera.fx


def camera_matrix(camera: Camera) -> Matrix:
    return Matrix(np.linalg.inv(camera.view) @ FROM_OPENGL)


def viewport_camera(context: bpy.types.Context) -> Camera | None:
    """Of the viewport that the user is in, else of the largest."""
    areas = [area for area in (context.screen.areas if context.screen else ()) if area.type == "VIEW_3D"]
    if not areas or bpy.app.background:
        return None
    area = context.area if context.area in areas else max(areas, key=lambda one: one.width * one.height)
    space, region = area.spaces.active, next(one for one in area.regions if one.type == "WINDOW")
    view = space.region_3d
    near = space.clip_start if view.is_perspective else -space.clip_end
    return _camera(view.window_matrix, view.view_matrix, region.width, region.height, near, space.clip_end)


def thumbnail_camera(context: bpy.types.Context, obj: bpy.types.Object, splats: Splats) -> Camera:
    """In the object's coordinates: the middle of the viewport if there is one, else a view of the whole subject."""
    if (camera := viewport_camera(context)) is None:
        return framed(splats, 40, _THUMBNAIL, _THUMBNAIL, np.array(Placement.of(splats, np.array(obj.matrix_world)).up))
    zoom, view = _THUMBNAIL / min(camera.width, camera.height), camera.view @ np.array(obj.matrix_world)
    cx, cy = (
        (centre - side / 2) * zoom + _THUMBNAIL / 2
        for centre, side in ((camera.cx, camera.width), (camera.cy, camera.height))
    )
    return replace(
        camera, view=view, width=_THUMBNAIL, height=_THUMBNAIL, fx=camera.fx * zoom, fy=camera.fy * zoom, cx=cx, cy=cy
    )


def _camera(projection: Matrix, view: Matrix, width: int, height: int, near: float, far: float) -> Camera:
    p, orthographic = np.array(projection), projection[3][3] == 1
    shift_x, shift_y = p[:2, 3] if orthographic else -p[:2, 2]
    focal, centre = (p[0, 0] * width / 2, p[1, 1] * height / 2), ((1 + shift_x) * width / 2, (1 - shift_y) * height / 2)
    return Camera(FROM_OPENGL @ np.array(view), width, height, *focal, *centre, orthographic, near, far)
