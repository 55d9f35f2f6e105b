"""Photographing the scene, to train a splat of it. This changes the scene: a background Blender does it to a copy."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.harmonics import sphere_points
from ..core.support.arrays import Array, lengths
from ..core.support.progress import Progress
from .cameras import object_camera, render_size
from .photo_shoot import PhotoShoot
from .staging import stage
from .subject import isolate_subject

_ANGLE = math.radians(40)
_MOST_SAMPLES = 32  # training averages the noise of all the views that see a point


def shoot_photos(context: bpy.types.Context, views: int | None, longest_side: int, folder: Path) -> PhotoShoot:
    selected = [obj.name_full for obj in context.view_layer.objects if obj and obj.select_get()]
    return PhotoShoot(
        context, photograph, views=views, selected=selected, longest_side=longest_side, folder=str(folder)
    )


def photograph(
    context: bpy.types.Context,
    progress: Progress,
    views: int | None,
    selected: list[str],
    longest_side: int,
    folder: str,
) -> dict[str, Any]:
    """Render `views` pictures around the subject or, for None, one from each of the scene's cameras.

    Returns the cameras by their picture's path within `folder`, and the triangles that they see.
    """
    scene, size = context.scene, render_size(context.scene)
    if views is None:
        objects = _user_cameras(context)
    else:
        objects, size = _rig_cameras(scene, isolate_subject(context, set(selected)), views), (min(size),) * 2
    set_output(scene, [max(8, round(side * min(1, longest_side / max(size)))) for side in size])
    _limit_samples(scene, context.view_layer)
    spare_denoiser(scene)
    scene.timeline_markers.clear()  # or they choose the camera
    cameras: dict[str, Camera] = {}
    for index, obj in enumerate(objects):
        progress(index / len(objects), f"Rendering view {index + 1} of {len(objects)}")
        name = f"images/{index:04}.png"
        render_picture(context, obj, Path(folder, name))
        cameras[name] = object_camera(context, obj)
    return {"cameras": cameras, "triangles": stage(context, for_render=True)[1]}


def _user_cameras(context: bpy.types.Context) -> list[bpy.types.Object]:
    cameras = [obj for obj in context.view_layer.objects if obj.type == "CAMERA" and obj.data.type == "PERSP"]
    if len(cameras) < 3:
        raise SplatelierError(f"Training needs at least 3 perspective cameras, and the scene has {len(cameras)}")
    return sorted(cameras, key=lambda obj: obj.name)


def _rig_cameras(scene: bpy.types.Scene, corners: Array, count: int) -> list[bpy.types.Object]:
    """All around the corners' bounding sphere, which fills each picture."""
    centre = Vector((corners.min(axis=0) + corners.max(axis=0)) / 2)
    distance = (float(lengths(corners - centre).max()) or 1.0) / math.sin(_ANGLE / 2)
    data, cameras = bpy.data.cameras.new("Splat Rig"), []
    data.angle, data.clip_start, data.clip_end = _ANGLE, distance / 100, distance * 100
    for outward in map(Vector, sphere_points(count)):
        scene.collection.objects.link(obj := bpy.data.objects.new(data.name, data))
        obj.matrix_world = Matrix.LocRotScale(centre + distance * outward, outward.to_track_quat("Z", "Y"), None)
        cameras.append(obj)
    return cameras


def set_output(scene: bpy.types.Scene, size: Sequence[int]) -> None:
    """Plain, sharp RGBA pictures."""
    render, file = scene.render, scene.render.image_settings
    render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 100
    render.film_transparent = render.use_persistent_data = True
    for name in ("compositing", "sequencer", "border", "motion_blur", "stamp", "multiview"):
        setattr(render, f"use_{name}", False)
    if hasattr(file, "media_type"):
        file.media_type = "IMAGE"
    file.file_format, file.color_mode, file.color_depth = "PNG", "RGBA", "8"


def _limit_samples(scene: bpy.types.Scene, layer: bpy.types.ViewLayer) -> None:
    scene.eevee.taa_render_samples = min(scene.eevee.taa_render_samples, _MOST_SAMPLES)
    layer.samples = min(layer.samples, _MOST_SAMPLES)
    if scene.render.engine == "CYCLES":
        scene.cycles.samples = min(scene.cycles.samples, _MOST_SAMPLES)


def spare_denoiser(scene: bpy.types.Scene) -> None:
    if scene.render.engine == "CYCLES":
        import _cycles

        if scene.cycles.denoiser != "OPTIX" and not _cycles.with_openimagedenoise:  # as in Debian: it would fail
            scene.cycles.use_denoising = False


def render_picture(context: bpy.types.Context, camera: bpy.types.Object, path: Path) -> None:
    scene = context.scene
    scene.camera, scene.render.filepath, camera.data.dof.use_dof = camera, str(path), False
    for layer in scene.view_layers:
        layer.use = layer == context.view_layer
    try:
        bpy.ops.render.render(write_still=True, scene=scene.name)
    except RuntimeError as error:
        raise SplatelierError(f"Blender could not render {path.name}: {str(error).strip()}") from error
