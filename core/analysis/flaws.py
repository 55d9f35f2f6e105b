"""Floaters and needles, and the settings that they suggest for painting."""

import math
from typing import NamedTuple

import numpy as np

from ..points.floaters import outlier_distances
from ..splats import Splats
from ..support.arrays import Array
from .statistics import sorted_scales

NEEDLE_RATIO = 10  # of the longest axis to the middle one
_FENCE = 2.0  # a floater's distance lies this many interquartile ranges above the upper quartile, in logarithms
_LEAST_PERCENTILE, _MOST_NODES, _LEAST_NODES = 95, 3_000_000, 4096


class Flaws(NamedTuple):
    """One value for each splat."""

    distances: Array  # from the mean of its neighbours
    widths: Array  # its middle axis
    lengths: Array
    is_floater: Array
    is_needle: Array


def find_flaws(splats: Splats) -> Flaws:
    distances, (_, widths, lengths) = outlier_distances(splats.means), sorted_scales(splats)
    # On an even surface the distances are rounding errors, so one within the splats' own size is as good as none.
    floor = np.median(widths)
    lower, upper = np.log(np.quantile(distances, [0.25, 0.75]) + 1e-30)
    fence = max(math.exp(min(upper + _FENCE * (upper - lower), 80)), 4 * floor)
    return Flaws(distances, widths, lengths, distances > fence, lengths > NEEDLE_RATIO * widths)


def suggested_percentile(flaws: Flaws) -> float:
    """The filter then leaves out just the floaters."""
    return max(_LEAST_PERCENTILE, math.floor(10_000 * (1 - flaws.is_floater.mean())) / 100)


def suggested_samples(splats: Splats, flaws: Flaws) -> int:
    """One for each splat, and enough more that a large, solid one is painted about as finely as the usual one."""
    areas = (flaws.widths.astype(float) * flaws.lengths)[~flaws.is_floater]
    wanted = len(splats) + (splats.opacities[~flaws.is_floater] * (areas / np.median(areas) - 1).clip(0, 8)).sum()
    return int(round(max(0, min(max(wanted, _LEAST_NODES - len(splats)), _MOST_NODES - len(splats))), -2))
