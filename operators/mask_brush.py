"""Brushing a mask on, in the viewport or from a script."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, CollectionProperty, EnumProperty

from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import rendering
from ..core.mask_brush import BrushSettings, Stroke
from ..core.support.arrays import Array
from ..scene import attributes, layers
from ..scene.brushing import brushing
from ..scene.cameras import object_camera, viewport_camera
from ..scene.engine_access import engine
from ..scene.masks import MASK, STORED, active_mask, stored_values
from ..scene.objects import adopt, original_splats, own_data
from ..scene.reactions import redraw_viewports
from ..scene.settings import properties_of, settings_from
from ..scene.staging import stage
from ..scene.views import to_world
from .base import Job, OnFocusedSplat, Operator
from .render import VIEWS
from .stylize import NeedsEngine

_HINT = "Drag: brush the mask    Ctrl: erase    [ ]: radius    Esc or right click: finish"
_RESIZES = {"LEFT_BRACKET": 0.8, "RIGHT_BRACKET": 1.25}


def _seen_pixels(context: bpy.types.Context, obj: bpy.types.Object, camera: Camera) -> Array:
    """Other splats and the scene's meshes hide its points too."""
    Job.check_free()
    places, triangles = stage(context, for_render=False)
    scene = [(obj, to_world(obj)), *(place for place in places if place[0] != obj)]
    return (
        engine()
        .submit(rendering.find_seen, [(original_splats(one, bare=True), at) for one, at in scene], triangles, camera)
        .wait()
    )


def _new_stroke(obj: bpy.types.Object, pixels: Array, erases: bool) -> Stroke:
    mask = active_mask(layers.active_layer(obj))
    return Stroke(stored_values(obj, mask) if mask and mask.kind in STORED else np.zeros(len(pixels)), pixels, erases)


def _keep_stroke(context: bpy.types.Context, obj: bpy.types.Object, stroke: Stroke) -> None:
    """In the active mask, if that is a stored one, and else in a new one."""
    adopt(context, obj)
    layer = layers.active_or_new_layer(obj)
    if not ((mask := active_mask(layer)) and mask.kind in STORED):
        mask = layers.add_mask(obj, layer, kind="BRUSH")
    attributes.put(own_data(obj), MASK + mask.key, "FLOAT", stroke.values)


class MaskStroke(OnFocusedSplat, Operator):
    """Brush one stroke into the active mask, on the surface that is seen"""

    bl_idname, bl_label, bl_options = "splatelier.mask_stroke", "Mask Stroke", {"UNDO", "INTERNAL"}
    __annotations__ = {
        "path": CollectionProperty(type=bpy.types.OperatorMousePath, options={"SKIP_SAVE"}),
        "erase": BoolProperty(name="Erase", options={"SKIP_SAVE"}),
        "view": EnumProperty(name="From", items=VIEWS),
        **properties_of(BrushSettings, options={"SKIP_SAVE"}),
    }

    def run(self, context: bpy.types.Context) -> None:
        obj, own = self.target(context), context.scene.camera
        if not (camera := viewport_camera(context) if self.view == "VIEWPORT" else own and object_camera(context, own)):
            raise SplatelierError(f"There is no {self.view.lower()} to brush from")
        stroke = _new_stroke(obj, _seen_pixels(context, obj, camera), self.erase)
        for point in self.path:
            stroke.extend(
                point.loc[0],
                camera.height - point.loc[1],
                settings_from(BrushSettings, context.scene.splatelier.brush, self),
            )
        _keep_stroke(context, obj, stroke)


class _Brush(Operator):
    """It keeps no Blender data between events, since the user may undo. Each stroke is an undo step."""

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if brushing.is_on:  # its button ends it too
            brushing.is_on = False
            return {"CANCELLED"}
        brushing.is_on, self._seen = True, dict[Any, Array]()
        context.workspace.status_text_set(_HINT)
        context.window_manager.modal_handler_add(self)
        redraw_viewports(None, context)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        outcome = {"CANCELLED"}
        try:
            if not (brushing.is_on and self.poll(context)):
                return outcome | {"PASS_THROUGH"}
            return (outcome := self.guarded(lambda: self._handle(context, event)))
        finally:
            if "CANCELLED" in outcome:
                self.cancel(context)

    def cancel(self, context: bpy.types.Context) -> None:
        brushing.is_on, brushing.stroke, brushing.cursor = False, None, None
        if context.workspace:
            context.workspace.status_text_set(None)
        redraw_viewports(None, context)

    def _handle(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        place, brush, is_press = _viewport_under(context, event), context.scene.splatelier.brush, event.value == "PRESS"
        if brushing.cursor != (cursor := (event.mouse_x, event.mouse_y) if place or brushing.stroke else None):
            brushing.cursor = cursor
            redraw_viewports(None, context)
        if is_press and (event.type == "ESC" or (place and event.type in ("RIGHTMOUSE", "RET"))):
            return {"CANCELLED"}
        if place and is_press and event.type in _RESIZES:
            brush.radius = round(brush.radius * _RESIZES[event.type] + _RESIZES[event.type] * 2 - 2)
        elif place and is_press and event.type == "LEFTMOUSE" and not event.alt:  # with Alt, it may navigate
            self._begin_stroke(context, *place, erases=event.ctrl)
        elif brushing.stroke is None:
            if event.type not in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE", "LEFTMOUSE", "LEFT_CTRL", "RIGHT_CTRL", "TIMER"):
                self._seen.clear()  # the user may be changing the scene
            return {"PASS_THROUGH"}
        if stroke := brushing.stroke:
            stroke.extend(
                event.mouse_x - self._corner[0], self._corner[1] - event.mouse_y, settings_from(BrushSettings, brush)
            )
            brushing.dabs += 1
            if (event.type, event.value) == ("LEFTMOUSE", "RELEASE"):
                brushing.stroke = None
                _keep_stroke(context, self.target(context), stroke)
                bpy.ops.ed.undo_push(message=MaskStroke.bl_label)
        redraw_viewports(None, context)
        return {"RUNNING_MODAL"}

    def _begin_stroke(self, context: bpy.types.Context, area: Any, region: Any, erases: bool) -> None:
        with context.temp_override(area=area):
            obj, camera = self.target(context), viewport_camera(context)
        assert camera
        view = repr(camera.record()), to_world(obj).tobytes(), obj.session_uid, len(obj.data.points)
        if view not in self._seen:
            self._seen = {view: _seen_pixels(context, obj, camera)}
        self._corner, brushing.stroke = (region.x, region.y + region.height), _new_stroke(obj, self._seen[view], erases)


def _viewport_under(context: bpy.types.Context, event: bpy.types.Event) -> tuple[Any, Any] | None:
    """Its area and main region, unless a sidebar or a header lies over that."""
    for area in (one for one in context.window.screen.areas if one.type == "VIEW_3D"):
        under = [
            one
            for one in area.regions
            if 0 <= event.mouse_x - one.x < one.width and 0 <= event.mouse_y - one.y < one.height
        ]
        if [one.type for one in under] == ["WINDOW"]:
            return area, under[0]
    return None


class BrushMask(OnFocusedSplat, NeedsEngine, _Brush):
    """Brush the mask on in the viewport, on the surface that you see. Ctrl erases, and Esc finishes"""

    bl_idname, bl_label, bl_options = "splatelier.brush_mask", "Brush Mask", set()

    def run(self, context: bpy.types.Context) -> None:
        raise SplatelierError("The brush needs a mouse: a script calls mask_stroke")


CLASSES = (MaskStroke, BrushMask)
