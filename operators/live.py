"""The operators that Live's timer calls."""

from collections.abc import Hashable

import bpy

from ..core.errors import SplatelierError
from ..core.stylize.settings import StylizeSettings
from ..scene import live, live_undo
from ..scene.carriers import coat_views
from ..scene.choice import show_settings
from ..scene.layers import active_layer, settings_of
from ..scene.settings import settings_from
from .base import Breath, Job, Steps
from .painting import paint_layer, read_pictures
from .stylize import Stylize, layer_subject


class Restyle(Job):
    """Paint the change that has waited longest"""

    bl_idname, bl_label, bl_options = "splatelier.restyle", Stylize.bl_label, {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(live.waiting and live.waiting[0].target(context.view_layer))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return {"CANCELLED"} if Job.blocks(self.subject()) else super().invoke(context, event)

    def subject(self) -> Hashable:
        target = live.waiting[0].target(bpy.context.view_layer)
        return target and layer_subject(*target)

    def is_stale(self) -> bool:
        return bool(super().is_stale() or self._request.is_undone)

    def work(self) -> Steps:
        self._request = request = live.take_request()
        if not (target := request.target(bpy.context.view_layer)) or live.is_painted_as(
            target[1], request.settings, request.styles()
        ):
            _settle_without_a_step()
            return
        yield Breath(0, "Starting")  # Blender shows a modal operator's errors, but only prints those under a timer
        if not (target := request.target(bpy.context.view_layer)):
            raise SplatelierError("The layer that Live was to paint is gone")
        obj, layer = target
        before = layer and layer.made_with and settings_of(layer).instant()
        obj, layer = yield from paint_layer(
            obj, layer, read_pictures(request.styles()), request.settings, coat_views(obj)
        )
        is_newest = not any(one.object_uid == obj.session_uid for one in live.waiting)
        shown = settings_from(StylizeSettings, obj.splatelier.settings)
        if is_newest and layer == active_layer(obj) and shown == before:
            show_settings(obj, layer)  # the user left the layer and came back, to the settings of the old paint
        _push_undo_step(bpy.context.scene)


def _settle_without_a_step() -> None:
    if not live.waiting:
        live_undo.unmark()
        live_undo.forget_changes()


def _push_undo_step(scene: bpy.types.Scene) -> None:
    if live.is_dragging():  # the slider's own step will hold this paint
        _settle_without_a_step()
        return
    if live.waiting:  # a later change is not painted yet, so this step too lies in between
        live_undo.mark_change(scene)
    else:
        live_undo.close_changes(scene)
    bpy.ops.ed.undo_push(message=Restyle.bl_label)


class MouseIsHeld(bpy.types.Operator):
    """Finishes only while the left button is down. Nothing but an operator is told the state of the mouse"""

    bl_idname, bl_label, bl_options = "splatelier.mouse_is_held", "Mouse Is Held", {"INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return {"FINISHED" if (event.type, event.value) == ("LEFTMOUSE", "PRESS") else "CANCELLED"}


CLASSES = (Restyle, MouseIsHeld)
