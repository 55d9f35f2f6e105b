"""Nearest neighbours."""

import numpy as np
from pykdtree.kdtree import KDTree

from ..support.arrays import Array, floats, lengths

_MAX_COORDINATE = np.float32(1e18)  # beyond it a squared distance overflows, and the tree answers with no index


class Neighbours:
    """A k-d tree. Queries in `spatial_order` run about twice as fast as shuffled ones."""

    def __init__(self, points: Array) -> None:
        self.count = len(points)
        self._tree = KDTree(floats(points).clip(-_MAX_COORDINATE, _MAX_COORDINATE), leafsize=24)

    def nearest(self, queries: Array, count: int = 1) -> Array:
        """(queries, count) indices, nearest first; fewer columns if there are fewer points."""
        count = min(count, self.count)
        if len(queries) == 0:
            return np.empty((0, count), np.int32)
        return (
            self._tree.query(floats(queries).clip(-_MAX_COORDINATE, _MAX_COORDINATE), count, sqr_dists=True)[1]
            .view(np.int32)
            .reshape(-1, count)
        )


def neighbour_distances(points: Array, count: int) -> Array:
    """(points, count): how far each point's nearest others are; fewer columns if there are fewer others."""
    return lengths(points[Neighbours(points).nearest(points, count + 1)[:, 1:]] - points[:, None])
