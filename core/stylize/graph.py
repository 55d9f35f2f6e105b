"""A surface graph: nodes that stand in for pixels, and the sparse matrices that stand in for pixel offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..points.ordering import stable_order
from ..support.arrays import Array, floats
from ..support.kernels import kernel
from ..support.parallel import parallel_for

LEVELS = 4  # both networks pool three times
TAPS = 9  # of a 3 x 3 kernel, row by row from the top left


class SparseRows(NamedTuple):
    """Consecutive rows of a sparse matrix."""

    counts: Array  # (rows,): the entries in each
    columns: Array  # (entries,)
    weights: Array  # (entries,)


@dataclass(frozen=True)
class Sparse:
    """A CSR matrix: row r sums `weights * x[columns]` over `starts[r]:starts[r + 1]`."""

    starts: Array
    columns: Array
    weights: Array

    @classmethod
    def stacked(cls, blocks: Sequence[SparseRows]) -> "Sparse":
        counts, columns, weights = (np.concatenate(part) for part in zip(*blocks, strict=True))
        starts = np.zeros(len(counts) + 1, np.int32)
        np.cumsum(counts, out=starts[1:])
        return cls(starts, columns, weights)

    @classmethod
    def gather(cls, columns: Array) -> "Sparse":
        """Each row is one row of x."""
        return cls(
            np.arange(len(columns) + 1, dtype=np.int32),
            columns.astype(np.int32, copy=False),
            np.ones(len(columns), np.float32),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __matmul__(self, x: Array) -> Array:
        """For (n,) or (n, channels)."""
        rows = floats(x).reshape(len(x), -1)
        product = np.empty((len(self), rows.shape[1]), np.float32)
        parallel_for(_multiply, len(self), self.starts, self.columns, self.weights, rows, product)
        return product.reshape(len(self), *x.shape[1:])


@kernel
def _multiply(start: int, stop: int, starts: Array, columns: Array, weights: Array, x: Array, product: Array) -> None:
    """Rows of a CSR matrix times `x` (n, channels)."""
    for row in range(start, stop):
        for channel in range(x.shape[1]):
            total = np.float32(0)
            for entry in range(starts[row], starts[row + 1]):
                total += weights[entry] * x[columns[entry], channel]
            product[row, channel] = total


@dataclass(frozen=True)
class Level:
    taps: Sparse  # row 9 n + t gives what node n sees at tap t of a 3 x 3 kernel
    parents: Array | None  # each node's node on the next coarser level


Graph = list[Level]


def pooling(parents: Array, weights: Array | None = None) -> Sparse:
    """The matrix that averages each coarse node's children."""
    weights, children = np.ones(len(parents)) if weights is None else weights, stable_order(parents).astype(np.int32)
    shares = floats(weights / np.bincount(parents, weights)[parents])
    return Sparse.stacked([SparseRows(np.bincount(parents), children, shares[children])])


def interpolation(taps: Sparse, parents: Array) -> Sparse:
    """The matrix that copies from the parents and then blurs by 1-2-1: on a pixel grid, bilinear upsampling."""
    return Sparse.stacked(
        parallel_for(_interpolation_rows, len(parents), taps.starts, taps.columns, taps.weights, parents)
    )


@kernel
def _interpolation_rows(
    start: int, stop: int, starts: Array, columns: Array, weights: Array, parents: Array
) -> SparseRows:
    """Row n gives sum_t b_t sum_j taps[9 n + t, j] x[parents[j]], where b = [1 2 1]^T [1 2 1] / 16.

    `starts`, `columns` and `weights` are the (9 nodes, nodes) taps; `parents` is (nodes,). Equal columns are merged.
    """
    capacity = starts[TAPS * stop] - starts[TAPS * start]
    counts, sources, merged = (
        np.empty(stop - start, np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.float32),
    )
    end = 0
    for node in range(start, stop):
        first = end
        for tap in range(TAPS):
            blur = (2 - abs(tap // 3 - 1)) * (2 - abs(tap % 3 - 1)) / 16
            for entry in range(starts[TAPS * node + tap], starts[TAPS * node + tap + 1]):
                sources[end], merged[end], slot = parents[columns[entry]], 0, first
                while sources[slot] != sources[end]:
                    slot += 1
                merged[slot] += blur * weights[entry]
                end = max(end, slot + 1)
        counts[node - start] = end - first
    return SparseRows(counts, sources[:end].copy(), merged[:end].copy())
