"""What follows when the user changes a property: Live restyling, and a layer's settings coming back to the panel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import bpy

from .layers import active_layer, refresh, set_styles, settings_of, styles_of

_PAUSE = 0.1  # seconds for which a slider must rest
_quiet: list[bool] = []


@contextmanager
def quietly() -> Iterator[None]:
    """For changes that we make ourselves, which must not start a restyle."""
    _quiet.append(True)
    try:
        yield
    finally:
        _quiet.pop()


def is_quiet() -> bool:
    return bool(_quiet)


def restyle_soon(_: Any, context: bpy.types.Context) -> None:
    if context.scene.splatelier.live and not _quiet:
        cancel_restyle()
        bpy.app.timers.register(_restyle, first_interval=_PAUSE)


def cancel_restyle() -> None:
    if bpy.app.timers.is_registered(_restyle):
        bpy.app.timers.unregister(_restyle)


def _restyle() -> float | None:
    """A running restyle is stale, and is replaced; any other job is waited for."""
    windows = bpy.context.window_manager.windows
    running = {
        one.bl_idname for window in windows for one in window.modal_operators if one.bl_idname.startswith("SPLATELIER")
    }
    if running - {"SPLATELIER_OT_stylize"}:
        return 0.5
    with bpy.context.temp_override(window=windows[0]):
        if bpy.context.scene.splatelier.style and bpy.ops.splatelier.stylize.poll():
            bpy.ops.splatelier.stylize("INVOKE_DEFAULT", True)
    return None


def show_layer_settings(state: Any, context: bpy.types.Context) -> None:
    layer, scene = active_layer(state.id_data), context.scene.splatelier
    if layer is None or not layer.made_with or not (styles := styles_of(layer.styles)):
        return
    with quietly():
        for name, value in asdict(settings_of(layer)).items():
            setattr(state.settings, name, value)
        scene.style, scene.style_weight = styles[0]
        set_styles(scene.blend, styles[1:])


def rebuild_mix(layer: Any, context: bpy.types.Context) -> None:
    refresh(layer.id_data)
