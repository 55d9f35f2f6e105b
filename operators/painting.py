"""Painting a layer: the steps that Stylize, Live and Refine share."""

import json
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import bpy

from ..core.camera import Camera
from ..core.carrier import Carrier, Paint
from ..core.errors import SplatelierError, note
from ..core.jobs.engine.tasks import painting, refining
from ..core.splats import Splats
from ..core.stylize.recipe import Recipe
from ..core.stylize.settings import StylizeSettings
from ..scene import attributes
from ..scene.carriers import (
    FURTHER_VIEWS,
    carrier_fits,
    coat_views,
    get_carrier,
    get_paint,
    set_carrier,
    set_paint,
    stored_views,
)
from ..scene.choice import active_object, follow_active_object, show_pictures
from ..scene.engine_access import engine
from ..scene.file_info import origin_of
from ..scene.layers import (
    Styles,
    active_layer,
    add_layer,
    find_layer,
    is_repeatable,
    record_recipe,
    refresh,
    settings_of,
    styles_of,
)
from ..scene.masks import REACH, mask_values
from ..scene.objects import SplatReference, adopt, own_data, splats_to_paint
from ..scene.styles import picture_of, style_image
from ..scene.views import scene_views, to_world
from .base import Pending

Pictures = list[tuple[str, Any, float]]  # each one's name, pixels and weight
Painting = Generator[Pending, Any, tuple[bpy.types.Object, Any]]  # returns the object and the layer, found anew


def layer_recipe(
    obj: bpy.types.Object, layer: Any, pictures: Pictures, settings: StylizeSettings, views: list[Camera] | None
) -> Recipe:
    mask, (_, pixels, weights) = mask_values(bpy.context, obj, layer), map(list, zip(*pictures, strict=True))
    return Recipe(
        pixels, weights, settings, mask if mask is not None and mask.any() else None, views, to_world=to_world(obj)
    )


def source_of_views(obj: bpy.types.Object, operator: Any) -> str:
    is_given = operator.properties.is_property_set("seen_from")
    source = operator.seen_from if is_given else "FILE" if operator.views else obj.splatelier.refine.seen_from
    if operator.views and source != "FILE":
        raise SplatelierError(f"Pass a file of views or seen_from={source!r}, and not both")
    return str(source)


def views_file(obj: bpy.types.Object, operator: Any) -> str:
    if not (path := bpy.path.abspath(operator.views or obj.splatelier.refine.views)):
        raise SplatelierError("Choose a file of views first")
    return str(path)


def chosen_views(obj: bpy.types.Object, operator: Any) -> Generator[Pending, Any, list[Camera]]:
    """As the operator's `seen_from` and `views` say, or else the sidebar's."""
    source, splats, path = source_of_views(obj, operator), splats_to_paint(obj), ""
    if source == "FILE":
        splats, path = splats.with_origin(origin_of(obj)), views_file(obj, operator)
    named, settings = scene_views(bpy.context, obj, source), StylizeSettings(views=path)
    return (yield from engine().submit(refining.choose_views, splats, settings, named, to_world(obj)))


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
    if (carrier := result["carrier"]) and known and _must_keep_coat(obj := reference.unchanged(), key, recipe):
        paint = yield from engine().submit(painting.carry, splats, carrier, result["paint"], get_carrier(obj))
        result = painting.Painted(paint=paint, key=known, carrier=None)
    elif carrier:
        others = yield from _repaint_others(reference, splats, recipe, key, carrier)
        old_carrier = reference.unchanged().splatelier.carrier_key and old_carrier  # reading it may have regathered it
    obj = reference.unchanged()
    missed = result["carrier"] and {one.key for one in obj.splatelier.layers if one.made_with} - {key} != set(others)
    if missed or obj.splatelier.carrier_key != old_carrier or (key and not find_layer(obj, key)):
        raise SplatelierError(f"The layers of {obj.name} were changed meanwhile, so the result no longer fits them")
    adopt(bpy.context, obj)
    if result["carrier"]:
        set_carrier(obj, result["carrier"], result["key"], recipe.views)
    for other_key, (settings, paint) in others.items():
        set_paint(obj, other_key, paint)
        if _is_carried(other := find_layer(obj, other_key), settings):
            other.made_with = json.dumps(json.loads(other.made_with) | {"budget": settings.budget})
        else:
            record_recipe(other, settings, styles_of(other.styles))
    layer = find_layer(obj, key) or add_layer(obj, "Layer")
    set_paint(obj, layer.key, result["paint"])
    if REACH + layer.key in obj.data.attributes:
        attributes.discard(own_data(obj), REACH + layer.key)
    return obj, layer


def _is_carried(layer: Any, settings: StylizeSettings) -> bool:
    """Whether its paint goes over to a new coat as it is, and is not painted again."""
    return not is_repeatable(layer) and settings.preset == settings_of(layer).preset


def _must_keep_coat(obj: bpy.types.Object, but: str | None, recipe: Recipe) -> bool:
    """If a layer could not be painted again, and nothing asks for a new coat."""
    kept = [
        settings_of(one) for one in obj.splatelier.layers if one.made_with and one.key != but and not is_repeatable(one)
    ]
    is_asked = any(getattr(one, name) != getattr(recipe.settings, name) for one in kept for name in one.OF_CARRIER)
    return bool(kept) and not is_asked and not (recipe.views and not coat_views(obj))


def _repaint_others(
    reference: SplatReference, splats: Splats, new: Recipe, but: str | None, carrier: Carrier
) -> Generator[Pending, Any, dict[str, tuple[StylizeSettings, Paint]]]:
    """A new carrier needs every layer painted again, and perhaps refined, each as it was made.

    One that cannot be has its paint carried over.
    """
    shared, results = {name: getattr(new.settings, name) for name in (*StylizeSettings.OF_CARRIER, "device")}, {}
    for key in [layer.key for layer in reference.unchanged().splatelier.layers if layer.made_with and layer.key != but]:
        obj = reference.unchanged()
        if layer := find_layer(obj, key):
            own = replace(settings_of(layer), **shared)
            if _is_carried(layer, own):
                source = get_carrier(obj)
                results[key] = (
                    own,
                    (yield from engine().submit(painting.carry, splats, source, get_paint(obj, layer), carrier)),
                )
                continue
            if not (styles := styles_of(layer.styles)):
                raise SplatelierError(f"The layer {layer.name} must be painted again, but its picture was deleted")
            recipe = layer_recipe(obj, layer, read_pictures(styles), own, new.views)
            if own.refine:
                note(f"The splat or its budget has changed, so the layer {layer.name} is refined again")
                recipe = replace(recipe, further_views=stored_views(obj, FURTHER_VIEWS))
            result = yield from engine().submit(painting.paint, splats=splats, recipe=recipe, known_carrier=carrier.key)
            results[key] = own, result["paint"]
    return results
