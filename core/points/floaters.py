"""Find floaters: splats that lie far from the mean of their neighbours."""

import numpy as np

from ..support.arrays import Array, floats
from ..support.kernels import kernel
from ..support.parallel import parallel_for
from .neighbours import Neighbours
from .ordering import spatial_order

NEIGHBOURS = 25  # as in the program of arXiv 2508.05813's authors
_BLOCK = 1 << 18  # queries in one search: 26 MB of indices


def outlier_distances(points: Array) -> Array:
    order = spatial_order(points)
    ordered = floats(points.take(order, axis=0))
    distances = np.empty(len(points), np.float32)
    tree = Neighbours(ordered)
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        neighbours = tree.nearest(ordered[rows], NEIGHBOURS)
        distances[order[rows]] = distances_from_mean(ordered, ordered[rows], neighbours)
    return distances


def distances_from_mean(points: Array, queries: Array, neighbours: Array) -> Array:
    return np.concatenate(parallel_for(_distances_from_mean, len(neighbours), points, queries, neighbours))


def keep_mask(points: Array, percentile: float) -> Array:
    """True for the points whose distance is at or below that percentile."""
    if percentile >= 100 or len(points) == 0:
        return np.ones(len(points), bool)
    return within_percentile(outlier_distances(points), percentile)


def within_percentile(distances: Array, percentile: float) -> Array:
    return distances <= np.percentile(distances, percentile)


@kernel
def _distances_from_mean(start: int, stop: int, points: Array, queries: Array, neighbours: Array) -> Array:
    """|mean_j(points[j]) - queries[i]|, over the j in neighbours[i], for rows `start` to `stop`.

    `points` is (m, 3) and `queries` (n, 3), in any one frame; `neighbours` is (n, k).
    """
    distances = np.empty(stop - start, np.float32)
    for i in range(start, stop):
        x = y = z = 0.0
        for j in neighbours[i]:
            x += points[j, 0] - queries[i, 0]
            y += points[j, 1] - queries[i, 1]
            z += points[j, 2] - queries[i, 2]
        distances[i - start] = np.sqrt(x * x + y * y + z * z) / neighbours.shape[1]
    return distances
