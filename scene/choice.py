"""The pictures in the sidebar. They belong to the scene, and follow the active splat's active layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import bpy

from ..core.stylize.settings import StylizeSettings
from .layers import Styles, active_layer, set_styles, settings_of, styles_of
from .mesh_paint import paint_of

_NO_OBJECT = -1  # as `chosen_for`, whose default of 0 means that the scene has never followed one
_quiet: list[bool] = []


@contextmanager
def quietly() -> Iterator[None]:
    """For changes that we make ourselves, which are not the user's choice."""
    _quiet.append(True)
    try:
        yield
    finally:
        _quiet.pop()


def is_quiet() -> bool:
    return bool(_quiet)


def active_object(context: bpy.types.Context) -> bpy.types.Object | None:
    """A timer's or a handler's context may have no `active_object`."""
    return getattr(context, "active_object", None) or context.view_layer.objects.active


def chosen_styles(scene: bpy.types.Scene) -> Styles:
    """The weight of a lone picture is hidden, and does not count."""
    state = scene.splatelier
    if state.style is None:
        return []
    blend = styles_of(state.blend)
    return [(state.style, state.style_weight if blend else 1.0), *blend]


def own_styles(obj: bpy.types.Object | None) -> Styles:
    """Those that painted the active layer, or the mesh."""
    layer = obj and (active_layer(obj) or paint_of(obj))
    return styles_of(layer.styles) if layer and layer.made_with else []


def follow_active_object(context: bpy.types.Context, but: str = "") -> None:
    """Blender tells of a script's switch only at the next update, so `but` spares a field that was set since."""
    if not context.scene.library and context.scene.splatelier.chosen_for != _uid(context):
        show_pictures(context, but)


def show_pictures(context: bpy.types.Context, but: str = "") -> None:
    """Of the active object's active layer. If that is not painted, the choice stays."""
    state = context.scene.splatelier
    state.chosen_for, state.is_picked = _uid(context), False
    if not (styles := own_styles(active_object(context))):
        return
    with quietly():
        for field, value in zip(("style", "style_weight"), styles[0], strict=True):
            if field != but:
                setattr(state, field, value)
        if but != "blend":
            set_styles(state.blend, styles[1:])


def show_settings(obj: bpy.types.Object, layer: Any) -> None:
    with quietly():
        for name, value in asdict(settings_of(layer)).items():
            if name not in StylizeSettings.OF_LATER_STEPS:
                setattr(obj.splatelier.settings, name, value)


def resume_following(context: bpy.types.Context) -> None:
    """After loading, when every object has a new session_uid. A choice that was saved for the active one stays."""
    was_saved = context.scene.splatelier.chosen_for != 0
    for scene in bpy.data.scenes:
        if not scene.library:
            scene.splatelier.chosen_for = _uid(context) if was_saved and scene == context.scene else 0
    follow_active_object(context)


def _uid(context: bpy.types.Context) -> int:
    """Unlike a name it outlasts renaming, and unlike a pointer it does not keep a deleted object in the file."""
    obj = active_object(context)
    return int(obj.session_uid) if obj else _NO_OBJECT
