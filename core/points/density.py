"""A cloud cut into blocks of about equal count, and the blocks ranked into thirds by how densely their points lie."""

import heapq

import numpy as np

from ..support.arrays import Array, lengths
from .neighbours import Neighbours

STRATA = ("dense", "middle", "sparse")
NEIGHBOURS = 8
_BLOCKS, _LEAST_POINTS, _MOST_POINTS = 129, 32, 50_000


def radii_of(points: Array) -> Array:
    """How far each point's eighth neighbour is. Never zero."""
    radii = lengths(points[Neighbours(points).nearest(points, NEIGHBOURS + 1)[:, -1]] - points).astype(float)
    return np.maximum(radii, 1e-3 * np.median(radii[radii > 0]) if radii.any() else 1.0)


class Blocks:
    """The blocks are fitted to the points within the 1st and 99th percentiles, and reach out to hold any point."""

    def __init__(self, points: Array) -> None:
        sample = points[np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]]
        densities = NEIGHBOURS / (4 / 3 * np.pi * radii_of(sample) ** 3) * len(points) / len(sample)
        low, high = np.quantile(sample, [0.01, 0.99], axis=0, method="nearest")
        inside = np.flatnonzero(((sample >= low) & (sample <= high)).all(axis=1))
        self._cuts: list[tuple[int, int, float]] = []  # a block, an axis, and the place beyond which a new one begins
        members = self._cut(sample, inside if len(inside) else np.arange(len(sample)))
        self.densities = np.array([np.median(densities[rows]) for rows in members])  # points in a unit cube
        margins = 2 * (NEIGHBOURS * len(points) / len(sample) / self.densities) ** (1 / 3)
        boxes = np.array([np.quantile(sample[rows], [0.02, 0.98], axis=0) for rows in members])
        self._boxes = boxes + margins[:, None, None] * [[-1], [1]]
        self.strata = np.argsort(np.argsort(-self.densities, kind="stable")) * 3 // len(members)

    def __len__(self) -> int:
        return len(self.densities)

    def _cut(self, points: Array, rows: Array) -> list[Array]:
        members, waiting = [rows], [(-len(rows), 0)]
        while waiting and len(members) < _BLOCKS:
            rows = members[block := heapq.heappop(waiting)[1]]
            values = points[rows, axis := int(np.ptp(points[rows], axis=0).argmax())]
            beyond = values > (place := float(np.median(values)))
            if min(beyond.sum(), (~beyond).sum()) >= _LEAST_POINTS:
                self._cuts.append((block, axis, place))
                members[block] = rows[~beyond]
                members.append(rows[beyond])
                for own in (block, len(members) - 1):
                    heapq.heappush(waiting, (-len(members[own]), own))
        return members

    def members(self, points: Array) -> list[Array]:
        """For each block, the indices of these points that lie in it."""
        members = [np.arange(len(points))]
        for block, axis, place in self._cuts:
            beyond = points[:, axis][rows := members[block]] > place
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
        """Far from its block's own points, a place is sparse, however dense those are."""
        found = np.empty(len(points), np.int8)
        for rows, stratum, (low, high) in zip(self.members(points), self.strata, self._boxes, strict=True):
            own = points.take(rows, axis=0)
            found[rows] = np.where(((own >= low) & (own <= high)).all(axis=1), stratum, STRATA.index("sparse"))
        return found

    def trust(self) -> Array:
        """For each block, the weight that the density-aware scheme gives to shapes."""
        return (self.densities / np.median(self.densities)).clip(0.1, 1)
