"""Painting. The engine keeps one easel, so that a further style is quick."""

from functools import cache
from typing import TYPE_CHECKING, TypedDict

from ....camera import Camera
from ....carrier import Carrier, Paint
from ....render.outputs import to_bytes
from ....splats import Splats
from ....stylize.recipe import Recipe
from ....stylize.settings import StylizeSettings
from ....support.arrays import Array
from ....support.progress import Progress, part

if TYPE_CHECKING:
    from ....stylize.pipeline import Easel


class Painted(TypedDict):
    paint: Paint
    key: str  # of the carrier
    carrier: Carrier | None  # only if the caller does not have it


@cache
def easel() -> "Easel":
    from ....stylize.pipeline import Easel

    return Easel()


def paint(progress: Progress, splats: Splats, recipe: Recipe, known_carrier: str) -> Painted:
    carrier, made = easel().paint(splats, recipe, progress)
    return Painted(paint=made, key=carrier.key, carrier=None if known_carrier == carrier.key else carrier)


def carry(progress: Progress, splats: Splats, source: Carrier, paint: Paint, target: Carrier) -> Paint:
    from ....stylize.handover import carried

    return carried(splats, source, paint, target)


def try_styles(progress: Progress, splats: Splats, recipes: list[Recipe], camera: Camera) -> list[Array]:
    """An RGBA thumbnail for each."""
    from ....render.renderer import render

    thumbnails = []
    for index, recipe in enumerate(recipes):
        carrier, made = easel().paint(splats, recipe, part(progress, index / len(recipes), (index + 1) / len(recipes)))
        thumbnails.append(to_bytes(render(carrier.painted(splats, made, recipe.settings.sheen), camera).straight()))
    return thumbnails


def draw_stage(
    progress: Progress,
    splats: Splats,
    settings: StylizeSettings,
    stage: str,
    views: list[Camera] | None,
    to_world: Array,
) -> Splats:
    from ....stylize import stages

    return stages.draw_stage(
        stage, splats, easel().surface(splats, settings, progress, views, to_world), settings.stroke_angle
    )
