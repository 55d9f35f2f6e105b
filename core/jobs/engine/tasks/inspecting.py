"""Finding a splat's weak points."""

from typing import Any, TypedDict

from ....analysis.settings import AnalysisSettings
from ....splats import Splats
from ....support.arrays import Array
from ....support.progress import Progress


class Findings(TypedDict):
    figures: dict[str, Any]
    maps: dict[str, Array]


def inspect(progress: Progress, splats: Splats, settings: AnalysisSettings, name: str, folder: str) -> Findings:
    from ....analysis.job import analyze

    found = analyze(splats, settings, progress, folder=folder, name=name)
    return Findings(figures=found.figures, maps=found.maps)


def find_floaters(progress: Progress, points: Array, percentile: float) -> Array:
    from ....points.floaters import keep_mask

    progress(0.3, "Finding floaters")
    return ~keep_mask(points, percentile)
