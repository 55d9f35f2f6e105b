"""Taking a layer on to the finished painting."""

import math
from dataclasses import replace
from typing import Any

import bpy

from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import refining
from ..core.stylize.recipe import check_refinable
from ..core.stylize.settings import MAX_EFFORT, MIN_EFFORT, RefineSettings, StylizeSettings
from ..scene.carriers import add_further_views, coat_views, get_carrier, get_paint, is_refined, set_paint
from ..scene.choice import chosen_styles, follow_active_object
from ..scene.engine_access import engine
from ..scene.layers import active_layer, find_layer, record_recipe, refresh, settings_of, styles_of
from ..scene.live import drop_request, is_painted_as
from ..scene.masks import REACH
from ..scene.mesh_paint import paint_of
from ..scene.meshes import is_mesh
from ..scene.objects import SplatReference, original_splats, own_data, splats_to_paint
from ..scene.settings import properties_of, settings_from
from ..scene.views import seen_from_property
from .base import Job, Steps, Stoppable, StopsJob
from .meshes import OnSurface, paint_mesh
from .painting import chosen_views, layer_recipe, paint_layer, read_pictures
from .stylize import NeedsEngine

# Between two updates of the viewport. Each costs Blender about a fifth of that.
_SECONDS, _SECONDS_PER_MILLION = 1.5, 2.0


class Refine(OnSurface, NeedsEngine, Stoppable, Job):
    """Take the active layer on to the finished painting. Esc stops early and keeps it; pressing again goes further"""

    bl_idname, bl_label = "splatelier.refine", "Refine"
    __annotations__ = {
        **properties_of(RefineSettings, options={"SKIP_SAVE"}),
        "seen_from": seen_from_property(options={"SKIP_SAVE"}),
        **OnSurface.OF_MESHES,
    }
    _is_watched = False

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._is_watched = True
        return super().invoke(context, event)

    def work(self) -> Steps:
        follow_active_object(bpy.context)
        obj = bpy.context.active_object
        if not is_mesh(obj):
            check_refinable(original_splats(obj))
        layer = paint_of(obj) or active_layer(obj)
        wanted = settings_from(RefineSettings, obj.splatelier.refine, self)
        settings, styles = settings_from(StylizeSettings, obj.splatelier.settings), chosen_styles(bpy.context.scene)
        # A script refines the paint as it is. An artist who has changed the sidebar since means what it shows.
        is_current = bool(layer and layer.made_with) and (
            not self._is_watched or not styles or is_painted_as(layer, settings, styles)
        )
        if is_current:
            settings, styles = settings_of(layer).instant(), styles_of(layer.styles)
        pictures = read_pictures(styles)
        if is_mesh(obj):
            yield from paint_mesh(obj, self, pictures, replace(settings, refine=True, effort=wanted.effort))
            return
        key, reference = layer and layer.key, SplatReference(obj)
        drop_request(obj, layer)
        views = yield from chosen_views(obj, self)
        obj = reference.unchanged()
        layer = _found(obj, key) if key else None
        # A new coat would undo what has been refined, so the views lay one only until then.
        has_refined = any(is_refined(obj, one) for one in obj.splatelier.layers if is_current or one != layer)
        if not (is_current and has_refined) or REACH + key in obj.data.attributes:
            obj, layer = yield from paint_layer(
                obj, layer, pictures, settings, coat_views(obj) if has_refined else views
            )
        if not has_refined:
            obj.splatelier.further_views = ""
        yield from _refine(obj, layer, views, wanted.effort, self._is_watched)


def _found(obj: bpy.types.Object, key: str) -> Any:
    if (layer := find_layer(obj, key)) is None:
        raise SplatelierError(f"The layer of {obj.name} that was being refined is gone")
    return layer


def _refine(obj: bpy.types.Object, layer: Any, views: list[Camera], effort: float, is_watched: bool) -> Steps:
    """Each update leaves a whole layer, so whatever ends the job keeps the paint so far."""
    own_data(obj)
    carrier, made_with = get_carrier(obj), settings_of(layer)
    reference, key, carrier_key = SplatReference(obj), layer.key, obj.splatelier.carrier_key
    before = made_with.effort * made_with.refine
    recipe = layer_recipe(obj, layer, read_pictures(styles_of(layer.styles)), replace(made_with, effort=effort), views)
    seconds = _SECONDS + _SECONDS_PER_MILLION * len(carrier) / 1e6 if is_watched else math.inf

    def show(so_far: refining.SoFar) -> None:
        layer = _found(obj := reference.unchanged(), key)
        if obj.splatelier.carrier_key != carrier_key or not layer.made_with:
            raise SplatelierError(f"The layers of {obj.name} were changed meanwhile, so the result no longer fits them")
        total = min(max(round(before + effort * so_far["share"], 2), MIN_EFFORT), MAX_EFFORT)
        set_paint(obj, key, so_far["paint"])
        add_further_views(obj, views)
        record_recipe(layer, replace(made_with, refine=True, effort=total), styles_of(layer.styles))
        refresh(obj)

    worker = engine()
    try:
        yield from worker.submit(refining.begin, splats_to_paint(obj), carrier, get_paint(obj, layer), recipe, before)
        Stoppable.goes_on, so_far = True, None
        while so_far is None or (Stoppable.goes_on and so_far["share"] < 1):
            ticket = worker.submit(refining.refine_for, seconds=seconds)
            ticket.fraction, ticket.message = so_far["share"] if so_far else 0, "Refining"
            if so_far:  # while the engine is already at work again
                show(so_far)
            so_far = yield from ticket
        show(so_far)
    finally:
        Stoppable.goes_on = False
        worker.submit(refining.end)


class StopRefining(StopsJob):
    """Stop now, and keep the paint as it is"""

    bl_idname, job = "splatelier.stop_refining", Refine


CLASSES = (Refine, StopRefining)
