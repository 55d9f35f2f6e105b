"""Refine. Blender asks for a few seconds at a time, so that it can show the paint grow and stop."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

from ....camera import Camera
from ....carrier import Carrier, Paint
from ....splats import Splats
from ....stylize.recipe import Recipe
from ....stylize.settings import StylizeSettings
from ....support.arrays import Array
from ....support.progress import Progress
from .painting import easel

if TYPE_CHECKING:
    from ....stylize.refine.refinement import Refinement

_running: "list[Refinement]" = []


class SoFar(TypedDict):
    paint: Paint
    share: float  # of the run that is done


def choose_views(
    progress: Progress, splats: Splats, settings: StylizeSettings, named: list[Camera] | None, to_world: Array
) -> list[Camera]:
    """From the `named` cameras, else as the settings say."""
    from ....views.named import usable_views

    return (
        usable_views(named, splats)
        if named
        else easel().views(splats, replace(settings, refine=True), progress, to_world) or []
    )


def begin(
    progress: Progress, splats: Splats, carrier: Carrier, paint: Paint, recipe: Recipe, effort_so_far: float
) -> None:
    _running[:] = [easel().refinement(splats, carrier, paint, recipe, effort_so_far)]


def refine_for(progress: Progress, seconds: float) -> SoFar:
    _running[0].run(progress, seconds)
    return SoFar(paint=_running[0].paint(), share=_running[0].share)


def end(progress: Progress) -> None:
    _running.clear()
