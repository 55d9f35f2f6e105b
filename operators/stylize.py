"""The main job, and a look at its stages."""

from collections.abc import Generator, Hashable
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..core.camera import Camera
from ..core.carrier import Paint
from ..core.errors import SplatelierError, note
from ..core.jobs.engine.tasks import painting, refining
from ..core.splats import Splats
from ..core.stylize.recipe import Recipe
from ..core.stylize.settings import StylizeSettings
from ..core.stylize.style_picture import read_style
from ..scene import attributes
from ..scene.carriers import FURTHER_VIEWS, carrier_fits, coat_views, is_refined, set_carrier, set_paint, stored_views
from ..scene.choice import active_object, chosen_styles, follow_active_object, show_pictures
from ..scene.editing import subject_width
from ..scene.engine_access import engine, engine_python
from ..scene.file_info import origin_of
from ..scene.layers import Styles, active_layer, add_layer, find_layer, record_recipe, refresh, settings_of, styles_of
from ..scene.library import add_to_library
from ..scene.live import drop_request
from ..scene.masks import REACH, mask_values
from ..scene.objects import SplatReference, add_splat, adopt, own_data, splats_to_paint
from ..scene.reactions import show_layer_settings
from ..scene.settings import path_property, properties_of, settings_from
from ..scene.styles import note_source, picture_of, style_image
from ..scene.views import scene_views, seen_from_property, to_world
from .base import Job, OnSplat, Pending, Steps, path_of

Pictures = list[tuple[str, Any, float]]  # each one's name, pixels and weight
Painting = Generator[Pending, Any, tuple[bpy.types.Object, Any]]  # returns the object and the layer, found anew


def layer_recipe(
    obj: bpy.types.Object, layer: Any, pictures: Pictures, settings: StylizeSettings, views: list[Camera] | None
) -> Recipe:
    mask, (_, pixels, weights) = mask_values(bpy.context, obj, layer), map(list, zip(*pictures, strict=True))
    return Recipe(
        pixels, weights, settings, mask if mask is not None and mask.any() else None, views, to_world=to_world(obj)
    )


def _source_of_views(obj: bpy.types.Object, operator: Any) -> str:
    is_given = operator.properties.is_property_set("seen_from")
    source = operator.seen_from if is_given else "FILE" if operator.views else obj.splatelier.refine.seen_from
    if operator.views and source != "FILE":
        raise SplatelierError(f"Pass a file of views or seen_from={source!r}, and not both")
    return str(source)


def chosen_views(obj: bpy.types.Object, operator: Any) -> Generator[Pending, Any, list[Camera]]:
    """As the operator's `seen_from` and `views` say, or else the sidebar's."""
    source, splats, path = _source_of_views(obj, operator), splats_to_paint(obj), ""
    if source == "FILE":
        if not (path := bpy.path.abspath(operator.views or obj.splatelier.refine.views)):
            raise SplatelierError("Choose a file of views first")
        splats = splats.with_origin(origin_of(obj))
    named, settings = scene_views(bpy.context, obj, source), StylizeSettings(views=path)
    return (yield from engine().submit(refining.choose_views, splats, settings, named, to_world(obj)))


class NeedsEngine:
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if engine_python() is None:
            bpy.ops.splatelier.offer_engine("INVOKE_DEFAULT")
            return {"CANCELLED"}
        return set(super().invoke(context, event))  # type: ignore[misc]


class Stylize(OnSplat, NeedsEngine, Job):
    """Paint the active layer of the splat in the chosen style"""

    bl_idname, bl_label = "splatelier.stylize", "Stylize"
    __annotations__ = {
        "style": path_property("A picture file, or an image's name"),
        "new_layer": BoolProperty(name="New Layer", options={"SKIP_SAVE"}),
        **properties_of(StylizeSettings, without=("refine", "effort"), options={"SKIP_SAVE"}),
        "seen_from": seen_from_property(options={"SKIP_SAVE"}),
    }

    def subject(self) -> Hashable:
        obj = bpy.context.active_object
        return None if self.new_layer else layer_subject(obj, active_layer(obj))

    def work(self) -> Steps:
        follow_active_object(bpy.context)
        obj, is_file = bpy.context.active_object, self.style and self.style not in bpy.data.images
        layer = None if self.new_layer else active_layer(obj)
        settings, pictures = settings_from(StylizeSettings, obj.splatelier.settings, self), self._styles()
        if not self.new_layer:
            drop_request(obj, layer)
        reference, key, views = SplatReference(obj), layer and layer.key, None
        if any(is_refined(obj, one) for one in obj.splatelier.layers if one != layer):
            views = coat_views(obj)  # a new coat would undo what has been refined
        elif _source_of_views(obj, self) != "AUTOMATIC":
            views = yield from chosen_views(obj, self)
            obj = reference.unchanged()
            if key and not (layer := find_layer(obj, key)):
                raise SplatelierError(f"The layer of {obj.name} that was to be painted is gone")
        obj, layer = yield from paint_layer(obj, layer, pictures, settings, views)
        if self.style and layer == active_layer(obj):  # the panel did not choose it, so it must catch up
            show_layer_settings(obj.splatelier, bpy.context)
        if is_file:
            add_to_library(bpy.context.scene, layer.styles[0].image)
            note_source(layer.styles[0].image, path_of(self.style))

    def _styles(self) -> Pictures:
        if self.style and self.style not in bpy.data.images:
            return [(path_of(self.style).stem, read_style(path_of(self.style)), 1.0)]
        return read_pictures([(bpy.data.images[self.style], 1.0)] if self.style else chosen_styles(bpy.context.scene))


def layer_subject(obj: bpy.types.Object, layer: Any) -> Hashable:
    """A splat with no layer yet stands for its first one."""
    return obj.session_uid, layer and layer.key


def read_pictures(styles: Styles) -> Pictures:
    if not styles:
        raise SplatelierError("Choose a style picture first")
    return [(bpy.path.display_name_from_filepath(image.name), picture_of(image), weight) for image, weight in styles]


def paint_layer(
    obj: bpy.types.Object, layer: Any, pictures: Pictures, settings: StylizeSettings, views: list[Camera] | None
) -> Painting:
    """Paint a layer, or a new one, on a coat that follows `views`; and record how."""
    obj, layer = yield from _paint(obj, layer, layer_recipe(obj, layer, pictures, settings, views))
    record_recipe(layer, settings, [(style_image(pixels, name), weight) for name, pixels, weight in pictures])
    refresh(obj)
    follow_active_object(context := bpy.context)
    if obj == active_object(context) and layer == active_layer(obj) and not context.scene.splatelier.is_picked:
        show_pictures(context)  # the user may have left and come back, to the pictures of the old paint
    return obj, layer


def _paint(obj: bpy.types.Object, layer: Any, recipe: Recipe) -> Painting:
    reference, splats = SplatReference(obj), splats_to_paint(obj)
    key, old_carrier, others = layer and layer.key, obj.splatelier.carrier_key, {}
    known = old_carrier if carrier_fits(obj) else ""
    result = yield from engine().submit(painting.paint, splats=splats, recipe=recipe, known_carrier=known)
    if result["carrier"]:
        others = yield from _repaint_others(reference, splats, recipe, key, result["key"])
    obj = reference.unchanged()
    missed = result["carrier"] and {one.key for one in obj.splatelier.layers if one.made_with} - {key} != set(others)
    if missed or obj.splatelier.carrier_key != old_carrier or (key and not find_layer(obj, key)):
        raise SplatelierError(f"The layers of {obj.name} were changed meanwhile, so the result no longer fits them")
    adopt(bpy.context, obj)
    if result["carrier"]:
        set_carrier(obj, result["carrier"], result["key"], recipe.views)
    for other_key, (settings, paint) in others.items():
        set_paint(obj, other_key, paint)
        record_recipe(other := find_layer(obj, other_key), settings, styles_of(other.styles))
    layer = find_layer(obj, key) or add_layer(obj, "Layer")
    set_paint(obj, layer.key, result["paint"])
    if REACH + layer.key in obj.data.attributes:
        attributes.discard(own_data(obj), REACH + layer.key)
    return obj, layer


def _repaint_others(
    reference: SplatReference, splats: Splats, new: Recipe, but: str | None, carrier_key: str
) -> Generator[Pending, Any, dict[str, tuple[StylizeSettings, Paint]]]:
    """A new carrier needs every layer painted again, and perhaps refined, each as it was made."""
    shared, results = {name: getattr(new.settings, name) for name in (*StylizeSettings.OF_CARRIER, "device")}, {}
    for key in [layer.key for layer in reference.unchanged().splatelier.layers if layer.made_with and layer.key != but]:
        obj = reference.unchanged()
        if layer := find_layer(obj, key):
            if not (styles := styles_of(layer.styles)):
                raise SplatelierError(f"The layer {layer.name} must be painted again, but its picture was deleted")
            own = replace(settings_of(layer), **shared)
            recipe = layer_recipe(obj, layer, read_pictures(styles), own, new.views)
            if own.refine:
                note(f"The splat or its budget has changed, so the layer {layer.name} is refined again")
                recipe = replace(recipe, further_views=stored_views(obj, FURTHER_VIEWS))
            result = yield from engine().submit(painting.paint, splats=splats, recipe=recipe, known_carrier=carrier_key)
            results[key] = own, result["paint"]
    return results


class ShowStage(OnSplat, Job):
    """Add an object beside the splat that shows one stage of the work"""

    bl_idname, bl_label, changes_it = "splatelier.show_stage", "Show Stage", False
    __annotations__ = {
        "stage": EnumProperty(
            name="Stage",
            items=[
                ("FILTER", "Filtered Points", "The splats' centres, with the floaters in pink"),
                ("SAMPLES", "Samples", "The points that are painted"),
                ("GRAPH", "Graph", "The patches, or a coarse level of the graph, with the stroke direction in orange"),
            ],
        )
    }

    def work(self) -> Steps:
        obj = bpy.context.active_object
        reference, settings = SplatReference(obj), settings_from(StylizeSettings, obj.splatelier.settings)
        drawing = yield from engine().submit(
            painting.draw_stage, splats_to_paint(obj), settings, self.stage, coat_views(obj), to_world(obj)
        )
        obj = reference.unchanged()
        shown = add_splat(bpy.context, drawing, f"{obj.name} {self.stage.title()}", obj.splatelier.up_axis)
        shown.matrix_world = obj.matrix_world
        shown.location.x += 1.1 * subject_width(obj)
        shown.select_set(False)


CLASSES = (Stylize, ShowStage)
