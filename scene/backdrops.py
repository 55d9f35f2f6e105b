"""Rendering a scene's meshes and its world, to go with its splats. This changes the scene: use it on a copy."""

from pathlib import Path

import bpy

from ..core.camera import Camera
from ..core.support.progress import Progress
from .cameras import camera_matrix, render_size, set_lens
from .objects import is_splat
from .photo_rig import render_picture, set_output, spare_denoiser

_UNSEEN = ("CAMERA", "LIGHT", "LIGHT_PROBE", "EMPTY", "ARMATURE", "LATTICE", "SPEAKER")
_WORLD_SAMPLES, _PLAIN_SIDE = 8, 4
Shot = tuple[int, Camera | None]  # a frame, and the camera if it is not the scene's


def has_backdrop(scene: bpy.types.Scene) -> bool:
    return _has_world(scene) or _has_solids(scene)


def _has_world(scene: bpy.types.Scene) -> bool:
    return bool(scene.world and not scene.render.film_transparent)


def _has_solids(scene: bpy.types.Scene) -> bool:
    drawn = (obj for obj in scene.objects if not obj.hide_render or obj.animation_data)
    return any(obj.instance_collection or not (obj.type in _UNSEEN or is_splat(obj)) for obj in drawn)


def render_backdrops(
    context: bpy.types.Context, progress: Progress, shots: list[Shot], folder: str, shown: list[str] | None
) -> list[list[str]]:
    """For each shot, the files of its meshes and of its world, or "". `shown` names the objects, if not F12's."""
    scene, files = context.scene, [["", ""] for _ in shots]
    size, has_world = render_size(scene), _has_world(scene)
    for obj in bpy.data.objects:
        if is_splat(obj):
            obj.modifiers.clear()
        if is_splat(obj) or (shown is not None and obj.name_full in scene.objects):
            obj.hide_render = is_splat(obj) or obj.name_full not in (shown or ())
    spare_denoiser(scene)

    def render_each(index: int, what: str, is_plain: bool = False) -> None:
        for number, (frame, camera) in enumerate(shots):
            progress((index + number / len(shots)) / 2, f"Rendering the {what}, {number + 1} of {len(shots)}")
            scene.frame_set(frame)
            own = size if camera is None else (camera.width, camera.height)
            set_output(scene, [_PLAIN_SIDE] * 2 if is_plain else own)
            scene.render.film_transparent, files[number][index] = index == 0, str(Path(folder, f"{what}{number}.png"))
            render_picture(
                context, scene.camera if camera is None else _stand_in(scene, camera), Path(files[number][index])
            )

    if _has_solids(scene):
        render_each(0, "meshes")
    if has_world:
        _leave_only_the_world(context)
        render_each(1, "world", is_plain=not scene.world.node_tree or len(scene.world.node_tree.links) <= 1)
    return files


def _stand_in(scene: bpy.types.Scene, camera: Camera) -> bpy.types.Object:
    scene.timeline_markers.clear()  # or they choose the camera
    scene.collection.objects.link(obj := bpy.data.objects.new("Camera", data := bpy.data.cameras.new("Camera")))
    behind = max(0.0, -camera.near)  # an orthographic viewport sees behind its eye
    set_lens(data, camera)
    data.clip_start, data.clip_end, obj.matrix_world = (
        camera.near + behind,
        min(camera.far + behind, 1e9),
        camera_matrix(camera),
    )
    obj.location += obj.matrix_world.col[2].xyz * behind
    scene.render.pixel_aspect_x, scene.render.pixel_aspect_y = (
        max(1, camera.fy / camera.fx),
        max(1, camera.fx / camera.fy),
    )
    return obj


def _leave_only_the_world(context: bpy.types.Context) -> None:
    """Cycles draws it as EEVEE does, and starts far sooner."""
    scene, layer = context.scene, context.view_layer
    scene.render.dither_intensity = 0
    if scene.render.engine.startswith(("CYCLES", "BLENDER_EEVEE")):
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", _WORLD_SAMPLES, False
        layer.samples, layer.use_solid, layer.use_strand, layer.use_volumes = 0, False, False, False
    else:
        for obj in scene.objects:
            obj.hide_render = True
