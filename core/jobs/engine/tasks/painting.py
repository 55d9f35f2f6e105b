"""Painting. The engine keeps one easel, so that a further style costs only the decoder."""

from functools import cache
from typing import TYPE_CHECKING, TypedDict

from ....camera import Camera
from ....carrier import Carrier
from ....render.outputs import to_bytes
from ....splats import Splats
from ....stylize.recipe import Recipe
from ....stylize.settings import StylizeSettings
from ....support.arrays import Array
from ....support.progress import Progress, part

if TYPE_CHECKING:
    from ....stylize.pipeline import Easel


class Paint(TypedDict):
    colours: Array  # (carrier points, 3)
    key: str  # of the carrier
    carrier: Carrier | None  # only if the caller does not have it


@cache
def _easel() -> "Easel":
    from ....stylize.pipeline import Easel

    return Easel()


def paint(progress: Progress, splats: Splats, recipe: Recipe, known_carrier: str) -> Paint:
    carrier, colours = _easel().paint(splats, recipe, progress)
    return Paint(colours=colours, key=carrier.key, carrier=None if known_carrier == carrier.key else carrier)


def try_styles(
    progress: Progress, splats: Splats, pictures: list[Array], settings: StylizeSettings, camera: Camera
) -> list[Array]:
    """An RGBA thumbnail for each picture."""
    from ....render.renderer import render
    from ....stylize.pipeline import stylize

    views = []
    for index, picture in enumerate(pictures):
        step = part(progress, index / len(pictures), (index + 1) / len(pictures))
        views.append(to_bytes(render(stylize(splats, picture, settings, step, easel=_easel()), camera).straight()))
    return views


def draw_stage(progress: Progress, splats: Splats, settings: StylizeSettings, stage: str) -> Splats:
    from ....stylize import stages

    return stages.draw_stage(stage, splats, _easel().surface(splats, settings, progress), settings.stroke_angle)
