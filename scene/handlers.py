"""What we put right after Blender has loaded or changed something."""

from pathlib import Path

import bpy

from . import snapshots, undo
from .animation import restore_input_paths
from .appending import tidy_appended
from .attributes import ANCHOR
from .display import build_display, is_for_another_blender
from .file_info import note_relative_paths
from .following import follow_edits, unanchored
from .masks import mask_frame, masks_of
from .migration import upgrade
from .modifiers import MIX, find_modifier, get_input, set_input
from .objects import is_splat
from .viewing import see_through_splats, show_in_colour


def _local_splats() -> list[bpy.types.Object]:
    return [obj for obj in bpy.data.objects if obj.type == "POINTCLOUD" and not obj.library]


def _keep_whole(changed: list[bpy.types.ID]) -> bool:
    """Returns whether anything was mended."""
    objects = {one.session_uid for one in changed if isinstance(one, bpy.types.Object) and one.type == "POINTCLOUD"}
    if clouds := unanchored(changed):
        if not undo.may_mend():
            return False
        follow_edits(clouds)
    for obj in _local_splats() if objects or clouds else ():
        if obj.session_uid in objects or obj.data in clouds:
            _keep_mask_frames(obj)
            if ANCHOR in obj.data.attributes and obj.data.points:
                snapshots.take(obj)
    return bool(clouds)


def _keep_mask_frames(obj: bpy.types.Object) -> None:
    """Duplicating a splat points its masks' frames at the copy, even if their shapes stay on the original."""
    for mask in masks_of(obj) if (mix := find_modifier(obj, MIX)) else ():
        if mask.shape and get_input(mix, mask.frame_input) != mask_frame(obj, mask):
            set_input(mix, mask.frame_input, mask_frame(obj, mask))


def _take_in_all() -> None:
    for obj in filter(is_for_another_blender, splats := _local_splats()):
        build_display(obj)
    for obj in splats:
        restore_input_paths(obj)
        upgrade(obj)
    _keep_whole([*splats, *(obj.data for obj in splats)])


@bpy.app.handlers.persistent
def after_load(*_: object) -> None:
    snapshots.forget_all()
    undo.cancel_timers()
    _take_in_all()


@bpy.app.handlers.persistent
def after_import(imported: bpy.types.BlendImportContext, *_: object) -> None:
    if any(isinstance(item.id, bpy.types.Object) and is_splat(item.id) for item in imported.import_items):
        for obj in _local_splats():
            upgrade(obj)
        tidy_appended(imported.import_items)
        show_in_colour(bpy.context)
        _take_in_all()


@bpy.app.handlers.persistent
def after_change(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _keep_whole([update.id.original for update in depsgraph.updates]):
        undo.after_mending()


@bpy.app.handlers.persistent
def before_render(scene: bpy.types.Scene, *_: object) -> None:
    """No event tells that a splat was linked into another scene."""
    if any(map(is_splat, scene.objects)):
        see_through_splats(scene, unless_chosen=True)


@bpy.app.handlers.persistent
def before_save(path: str, *_: object) -> None:
    for obj in _local_splats() if path else ():
        note_relative_paths(obj, Path(path))


@bpy.app.handlers.persistent
def before_undo(*_: object) -> None:
    undo.before_step()


@bpy.app.handlers.persistent
def after_undo(*_: object) -> None:
    undo.after_step(bpy.ops.ed.undo)


@bpy.app.handlers.persistent
def after_redo(*_: object) -> None:
    undo.after_step(bpy.ops.ed.redo)


HANDLERS = {
    "undo_pre": before_undo,
    "undo_post": after_undo,
    "redo_post": after_redo,
    "save_pre": before_save,
    "render_init": before_render,
    "load_post": after_load,
    "blend_import_post": after_import,
    "depsgraph_update_post": after_change,
}


def register() -> None:
    if hasattr(bpy.data, "objects"):
        _take_in_all()
    elif not bpy.app.background:  # Blender hides the open file while it enables an add-on
        bpy.app.timers.register(_take_in_all)


def unregister() -> None:
    undo.cancel_timers()
