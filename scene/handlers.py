"""What we put right after Blender has loaded or changed something."""

from pathlib import Path

import bpy

from .display import build_display, is_for_another_blender
from .file_info import note_photos
from .masks import mask_frame
from .modifiers import MIX, find_modifier, get_input, set_input


@bpy.app.handlers.persistent
def rebuild_displays(*_: object) -> None:
    """For a file that was saved by a Blender on the other side of native splats."""
    for obj in bpy.data.objects:
        if not obj.library and obj.type == "POINTCLOUD" and is_for_another_blender(obj):
            build_display(obj)


@bpy.app.handlers.persistent
def keep_mask_frames(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Duplicating a splat points its masks' frames at the copy, even if their shapes stay on the original."""
    for obj in [update.id.original for update in depsgraph.updates if isinstance(update.id, bpy.types.Object)]:
        if not obj.library and (mix := find_modifier(obj, MIX)):
            for layer in obj.splatelier.layers:
                if layer.mask_object and get_input(mix, layer.mask_frame_input) != mask_frame(obj, layer):
                    set_input(mix, layer.mask_frame_input, mask_frame(obj, layer))


@bpy.app.handlers.persistent
def keep_photos_relative(path: str, *_: object) -> None:
    for obj in bpy.data.objects:
        if path and not obj.library:
            note_photos(obj, Path(path))


_HANDLERS = {
    "save_pre": keep_photos_relative,
    "load_post": rebuild_displays,
    "blend_import_post": rebuild_displays,
    "depsgraph_update_post": keep_mask_frames,
}


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
