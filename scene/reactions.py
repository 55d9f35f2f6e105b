"""What follows when the user changes a property, makes another object active, undoes or loads."""

from typing import Any

import bpy
from bpy.app.handlers import persistent

from . import live, live_undo
from .choice import active_object, follow_active_object, is_quiet, resume_following, show_pictures, show_settings
from .focus import remember_active
from .layers import active_layer, refresh
from .library import add_to_library
from .mesh_paint import build_material, paint_of


def setting_changed(settings: Any, context: bpy.types.Context) -> None:
    if not is_quiet():
        follow_active_object(context)
        live.restyle_soon(context, settings.id_data)


def style_picked(state: Any, context: bpy.types.Context) -> None:
    if state.style and not is_quiet():
        add_to_library(state.id_data, state.style)
    _pictures_changed(state.id_data, context, "style")


def weight_changed(state: Any, context: bpy.types.Context) -> None:
    _pictures_changed(state.id_data, context, "style_weight")


def blend_changed(group: Any, context: bpy.types.Context) -> None:
    _pictures_changed(group.id_data, context, "blend")


def _pictures_changed(scene: bpy.types.Scene, context: bpy.types.Context, field: str) -> None:
    if scene == context.scene and not is_quiet():
        follow_active_object(context, but=field)
        scene.splatelier.is_picked = True
        live.restyle_soon(context, active_object(context))


def live_toggled(state: Any, context: bpy.types.Context) -> None:
    if state.live:
        follow_active_object(context)
        live.restyle_soon(context, active_object(context))
    else:
        live.drop_waiting()
        live_undo.unmark()


def show_layer_settings(state: Any, context: bpy.types.Context) -> None:
    obj = state.id_data
    if (layer := active_layer(obj)) and layer.made_with:
        show_settings(obj, layer)
        if obj == active_object(context):
            show_pictures(context)


def rebuild_mix(mask: Any, context: bpy.types.Context) -> None:
    refresh(mask.id_data)


def relight(settings: Any, context: bpy.types.Context) -> None:
    if not is_quiet() and (paint := paint_of(settings.id_data)):
        build_material(paint, settings.lit)


def redraw_viewports(_: Any, context: bpy.types.Context) -> None:
    for area in context.screen.areas if context.screen else ():
        if area.type == "VIEW_3D":
            area.tag_redraw()


@persistent
def _follow(*_: object) -> None:
    """An object that is active only by `temp_override` may be a passing helper of ours."""
    if active_object(bpy.context) == bpy.context.view_layer.objects.active:
        follow_active_object(bpy.context)
        remember_active(bpy.context)


@persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode == "VIEWPORT":  # a render updates on a thread of its own
        _follow()


@persistent
def _drop_restyles(*_: object) -> None:
    live.drop_all()
    live_undo.forget_changes()


@persistent
def _before_undo(*_: object) -> None:
    if not live_undo.is_stepping():
        _drop_restyles()
        live_undo.before_undo()


@persistent
def _after_undo(*_: object) -> None:
    _follow()
    if not live_undo.is_stepping():
        live_undo.after_undo()


@persistent
def _after_redo(*_: object) -> None:
    _follow()
    if live_undo.is_stepping():
        return
    if bpy.context.scene.splatelier.live_step > 0 and not bpy.ops.ed.redo.poll():  # undone before it was painted
        live_undo.reopen_change()
        live.restyle_soon(bpy.context, active_object(bpy.context))
    else:
        live_undo.after_redo()


@persistent
def _after_load(*_: object) -> None:
    live_undo.unmark()
    resume_following(bpy.context)


HANDLERS = {
    "depsgraph_update_post": _after_update,
    "save_pre": _follow,
    "load_pre": _drop_restyles,
    "load_post": _after_load,
    "undo_pre": _before_undo,
    "undo_post": _after_undo,
    "redo_post": _after_redo,
}


def unregister() -> None:
    _drop_restyles()
    live_undo.cancel_stepping()
