"""Painting. The engine keeps one easel, so that a further style costs only the decoder."""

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


def try_styles(
    progress: Progress, splats: Splats, pictures: list[Array], settings: StylizeSettings, camera: Camera
) -> list[Array]:
    """An RGBA thumbnail for each picture."""
    from ....render.renderer import render
    from ....stylize.pipeline import stylize

    views = []
    for index, picture in enumerate(pictures):
        step = part(progress, index / len(pictures), (index + 1) / len(pictures))
        views.append(to_bytes(render(stylize(splats, picture, settings, step, easel=easel()), camera).straight()))
    return views


def draw_stage(progress: Progress, splats: Splats, settings: StylizeSettings, stage: str) -> Splats:
    from ....stylize import stages

    return stages.draw_stage(stage, splats, easel().surface(splats, settings, progress), settings.stroke_angle)
