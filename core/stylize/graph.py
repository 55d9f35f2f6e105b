"""A surface graph: nodes that stand in for pixels, and the sparse matrices that stand in for pixel offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array
from ..support.kernels import kernel
from ..support.parallel import parallel_for

LEVELS = 4
TAPS = 9


@dataclass(frozen=True)
class Sparse:
    """A sparse matrix by rows: row r sums `weights * x[columns]` over `starts[r]:starts[r + 1]`."""

    starts: Array
    columns: Array
    weights: Array

    @classmethod
    def stacked(cls, blocks: Sequence[tuple[Array, Array, Array]]) -> "Sparse":
        """From blocks of rows, each as (entries per row, columns, weights)."""
        counts, columns, weights = (np.concatenate(part) for part in zip(*blocks, strict=True))
        starts = np.zeros(len(counts) + 1, np.int32)
        np.cumsum(counts, out=starts[1:])
        return cls(starts, columns, weights)

    @classmethod
    def picking(cls, columns: Array) -> "Sparse":
        """Each row is one row of x."""
        return cls(
            np.arange(len(columns) + 1, dtype=np.int32),
            columns.astype(np.int32, copy=False),
            np.ones(len(columns), np.float32),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1


@dataclass(frozen=True)
class Level:
    taps: Sparse  # row 9 n + t gives what node n sees at tap t of a 3 x 3 kernel
    parents: Array | None  # each node's node on the next coarser level


Graph = list[Level]


def pooling(parents: Array) -> Sparse:
    """The matrix that averages each coarse node's children."""
    counts = np.bincount(parents)
    children = np.argsort(parents, kind="stable").astype(np.int32)
    return Sparse.stacked([(counts, children, (1 / counts[parents[children]]).astype(np.float32))])


def interpolation(taps: Sparse, parents: Array) -> Sparse:
    """The matrix that copies from the parents and then blurs by 1-2-1: on a pixel grid, bilinear upsampling."""
    return Sparse.stacked(parallel_for(_blurred_copy, len(parents), taps.starts, taps.columns, taps.weights, parents))


@kernel
def _blurred_copy(
    start: int, stop: int, starts: Array, columns: Array, weights: Array, parents: Array
) -> tuple[Array, Array, Array]:
    room = starts[TAPS * stop] - starts[TAPS * start]
    counts, sources, shares = np.empty(stop - start, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    end = 0
    for node in range(start, stop):
        first = end
        for tap in range(TAPS):
            blur = (2 - abs(tap // 3 - 1)) * (2 - abs(tap % 3 - 1)) / 16
            for entry in range(starts[TAPS * node + tap], starts[TAPS * node + tap + 1]):
                sources[end], shares[end], slot = parents[columns[entry]], 0, first
                while sources[slot] != sources[end]:
                    slot += 1
                shares[slot] += blur * weights[entry]
                end = max(end, slot + 1)
        counts[node - start] = end - first
    return counts, sources[:end].copy(), shares[:end].copy()
