"""A cloud cut into blocks of about equal count by a k-d tree, and the blocks ranked into terciles of density."""

import heapq

import numpy as np

from ..support.arrays import Array, lengths
from .neighbours import Neighbours

STRATA = ("dense", "middle", "sparse")
NEIGHBOURS = 8  # density = k / (4/3 pi r_k^3). More give a smoother estimate, and blur its edges
_BLOCKS = 129  # as in Wang et al.: 43 to a tercile
_MIN_POINTS = 32  # in a block, so that its median density rests on several neighbourhoods
_MAX_POINTS = 50_000  # that the blocks are fitted to: nearly 400 for each


def knn_radii(points: Array) -> Array:
    """How far each point's eighth neighbour is. Never zero."""
    radii = lengths(points[Neighbours(points).nearest(points, NEIGHBOURS + 1)[:, -1]] - points).astype(float)
    return np.maximum(radii, 1e-3 * np.median(radii[radii > 0]) if radii.any() else 1.0)


class Blocks:
    """The blocks are fitted to the points within the 1st and 99th percentiles, and reach out to hold any point."""

    def __init__(self, points: Array) -> None:
        sample = points[np.random.default_rng(0).permutation(len(points))[:_MAX_POINTS]]
        densities = NEIGHBOURS / (4 / 3 * np.pi * knn_radii(sample) ** 3) * len(points) / len(sample)
        low, high = np.quantile(sample, [0.01, 0.99], axis=0, method="nearest")
        inside = np.flatnonzero(((sample >= low) & (sample <= high)).all(axis=1))
        self._splits: list[tuple[int, int, float]] = []  # a block, an axis, and where on it a new block begins
        members = self._split(sample, inside if len(inside) else np.arange(len(sample)))
        self.densities = np.array([np.median(densities[rows]) for rows in members])  # points in a unit cube
        margins = 2 * (NEIGHBOURS * len(points) / len(sample) / self.densities) ** (1 / 3)
        boxes = np.array([np.quantile(sample[rows], [0.02, 0.98], axis=0) for rows in members])
        self._boxes = boxes + margins[:, None, None] * [[-1], [1]]
        self.strata = np.argsort(np.argsort(-self.densities, kind="stable")) * 3 // len(members)

    def __len__(self) -> int:
        return len(self.densities)

    def _split(self, points: Array, rows: Array) -> list[Array]:
        members, heap = [rows], [(-len(rows), 0)]
        while heap and len(members) < _BLOCKS:
            rows = members[block := heapq.heappop(heap)[1]]
            values = points[rows, axis := int(np.ptp(points[rows], axis=0).argmax())]
            beyond = values > (threshold := float(np.median(values)))
            if min(beyond.sum(), (~beyond).sum()) >= _MIN_POINTS:
                self._splits.append((block, axis, threshold))
                members[block] = rows[~beyond]
                members.append(rows[beyond])
                for own in (block, len(members) - 1):
                    heapq.heappush(heap, (-len(members[own]), own))
        return members

    def members(self, points: Array) -> list[Array]:
        """For each block, the indices of these points that lie in it."""
        members = [np.arange(len(points))]
        for block, axis, threshold in self._splits:
            beyond = points[:, axis][rows := members[block]] > threshold
            members[block] = rows[~beyond]
            members.append(rows[beyond])
        return members

    def at(self, points: Array, values: Array) -> Array:
        """From a value for each block to one for each point."""
        found = np.empty(len(points), values.dtype)
        for rows, value in zip(self.members(points), values, strict=True):
            found[rows] = value
        return found

    def strata_at(self, points: Array) -> Array:
        """Far from its block's own points, a position is sparse, however dense those are."""
        found = np.empty(len(points), np.int8)
        for rows, stratum, (low, high) in zip(self.members(points), self.strata, self._boxes, strict=True):
            own = points.take(rows, axis=0)
            found[rows] = np.where(((own >= low) & (own <= high)).all(axis=1), stratum, STRATA.index("sparse"))
        return found

    def shape_weights(self) -> Array:
        """For each block, the density-aware scheme's weight on shapes: clamp(density / median density, 0.1, 1)."""
        return (self.densities / np.median(self.densities)).clip(0.1, 1)
