"""Live: the restyles that changes have asked for, and the timer that starts them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.errors import SplatelierError
from ..core.stylize.settings import StylizeSettings
from . import live_undo
from .choice import active_object, chosen_styles, own_styles
from .layers import Styles, active_layer, find_layer, settings_of, styles_of
from .objects import is_splat
from .settings import settings_from
from .styles import picture_of

_PAUSE = 0.1  # seconds: longer than the gaps in a slider's movement, and too short to feel like a delay


@dataclass(eq=False)
class Request:
    """The sidebar as it stood after a change. It holds no Blender data, which may be gone when its turn comes."""

    object_uid: int
    layer_key: str | None  # None if the splat had no layer yet
    settings: StylizeSettings
    weighted_uids: list[tuple[int, float]]
    is_undone: bool = False

    def target(self, view_layer: bpy.types.ViewLayer) -> tuple[bpy.types.Object, Any] | None:
        """The object and its layer, if they can still be painted."""
        obj: Any = next((one for one in view_layer.objects if one and one.session_uid == self.object_uid), None)
        if not is_splat(obj) or obj.mode != "OBJECT" or obj.library or obj.data.library:
            return None
        layer = find_layer(obj, self.layer_key) if self.layer_key else active_layer(obj)
        return None if self.layer_key and layer is None else (obj, layer)

    def styles(self) -> Styles:
        images = {image.session_uid: image for image in bpy.data.images}
        return [(images[uid], weight) for uid, weight in self.weighted_uids if uid in images]


def is_painted_as(layer: Any, settings: StylizeSettings, wanted: Styles) -> bool:
    """Pixels are compared, because a layer keeps its own packed copy of the user's image."""
    if layer is None or not layer.made_with or settings_of(layer).instant() != settings:
        return False
    own = styles_of(layer.styles)
    with suppress(SplatelierError):  # the restyle reports a picture that cannot be read
        return len(wanted) == len(own) and all(
            weight == own_weight and np.array_equal(picture_of(image), picture_of(own_image))
            for (image, weight), (own_image, own_weight) in zip(wanted, own, strict=True)
        )
    return False


waiting: list[Request] = []  # the oldest first, and at most one for each layer
_started: list[Request] = []  # the latest
_mouse_was_up: list[bool] = []  # at the last tick


def restyle_soon(context: bpy.types.Context, obj: Any) -> None:
    """After a change to the object's settings, or to the pictures while it is active."""
    if not (context.scene.splatelier.live and is_splat(obj)):
        return
    layer, chosen = active_layer(obj), chosen_styles(context.scene)
    drop_request(obj, layer)
    if styles := (chosen if obj == active_object(context) else own_styles(obj) or chosen):
        settings = settings_from(StylizeSettings, obj.splatelier.settings)
        uids = [(image.session_uid, weight) for image, weight in styles]
        waiting.append(Request(obj.session_uid, layer and layer.key, settings, uids))
        live_undo.mark_change(context.scene)
        _stop_timer()
        bpy.app.timers.register(_tick, first_interval=_PAUSE)


def drop_request(obj: bpy.types.Object, layer: Any) -> None:
    keys = (None, layer and layer.key)
    waiting[:] = [one for one in waiting if not (one.object_uid == obj.session_uid and one.layer_key in keys)]


def take_request() -> Request:
    _started[:] = [waiting.pop(0)]
    return _started[0]


def drop_waiting() -> None:
    waiting.clear()
    _stop_timer()


def drop_all() -> None:
    """The running restyle too, for when the change that it paints is taken back."""
    drop_waiting()
    while _started:
        _started.pop().is_undone = True


def is_dragging() -> bool:
    return "FINISHED" in bpy.ops.splatelier.mouse_is_held("INVOKE_DEFAULT")


def _stop_timer() -> None:
    _mouse_was_up.clear()
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)


def _tick() -> float | None:
    """Offers the oldest request to the operator, which leaves it waiting while another job runs."""
    windows = bpy.context.window_manager.windows
    with bpy.context.temp_override(window=windows[0]):
        dragging = is_dragging()
    if dragging:
        _mouse_was_up.clear()
    elif _mouse_was_up:
        live_undo.unmark()
    else:  # a slider pushes its undo step when it is let go, and that event may still be in the queue
        _mouse_was_up.append(True)
        return 0.0
    if waiting:
        window = next((one for one in windows if waiting[0].target(one.view_layer)), None)
        if window and waiting[0].styles():
            with bpy.context.temp_override(window=window):
                bpy.ops.splatelier.restyle("INVOKE_DEFAULT")
        else:
            del waiting[0]
    return _PAUSE if waiting or dragging else None
