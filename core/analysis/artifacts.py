"""Floaters and needles, and the settings that they suggest for painting."""

import math
from typing import NamedTuple

import numpy as np

from ..points.floaters import outlier_distances
from ..splats import Splats
from ..support.arrays import Array
from .statistics import sorted_scales

NEEDLE_RATIO = 10  # of the longest axis to the middle one. A round figure: less counts more splats as needles
# Tukey's fence on the log distances, in interquartile ranges above the upper quartile: between his 1.5 for outliers
# and his 3 for far ones.
_FENCE = 2.0
_MIN_PERCENTILE = 95  # heuristic: if over a twentieth lie so far out, they are taken for part of the scene
_MIN_NODES, _MAX_NODES = 4096, 3_000_000  # from a 64 x 64 picture to about 2.7 GB of graph


class Artifacts(NamedTuple):
    """One value for each splat."""

    distances: Array  # from the mean of its neighbours
    widths: Array  # its middle axis
    lengths: Array
    is_floater: Array
    is_needle: Array


def find_artifacts(splats: Splats) -> Artifacts:
    distances, (_, widths, lengths) = outlier_distances(splats.means), sorted_scales(splats)
    # On an even surface the distances are rounding errors, so one within the splats' own size is as good as none.
    floor = np.median(widths)
    lower, upper = np.log(np.quantile(distances, [0.25, 0.75]) + 1e-30)
    fence = max(math.exp(min(upper + _FENCE * (upper - lower), 80)), 4 * floor)
    return Artifacts(distances, widths, lengths, distances > fence, lengths > NEEDLE_RATIO * widths)


def suggested_percentile(artifacts: Artifacts) -> float:
    """The filter then leaves out just the floaters."""
    return max(_MIN_PERCENTILE, math.floor(10_000 * (1 - artifacts.is_floater.mean())) / 100)


def suggested_samples(splats: Splats, artifacts: Artifacts) -> int:
    """One for each splat, and enough more that a large, solid one is painted about as finely as the usual one."""
    areas = (artifacts.widths.astype(float) * artifacts.lengths)[~artifacts.is_floater]
    wanted = len(splats) + (splats.opacities[~artifacts.is_floater] * (areas / np.median(areas) - 1).clip(0, 8)).sum()
    return int(round(max(0, min(max(wanted, _MIN_NODES - len(splats)), _MAX_NODES - len(splats))), -2))
