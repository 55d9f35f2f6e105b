"""Nearest neighbours, and the ordering that keeps them close in memory."""

import numpy as np
from pykdtree.kdtree import KDTree

from .arrays import Array, floats, in_blocks
from .kernels import inlined, kernel


class Neighbours:
    """A search tree. Queries in `spatial_order` run about twice as fast as shuffled ones."""

    def __init__(self, points: Array) -> None:
        self.count = len(points)
        self._tree = KDTree(floats(points), leafsize=24)

    def nearest(self, queries: Array, count: int = 1) -> Array:
        """(queries, count) indices, nearest first; fewer columns if there are fewer points."""
        count = min(count, self.count)
        if len(queries) == 0:
            return np.empty((0, count), np.int32)
        return self._tree.query(floats(queries), count, sqr_dists=True)[1].view(np.int32).reshape(-1, count)


def spatial_order(points: Array) -> Array:
    """The indices that sort points along a Z-order curve."""
    sample = points[:: max(1, len(points) // 4096)]
    low, high = np.quantile(sample, [0.001, 0.999], axis=0)  # far strays must not coarsen the grid
    codes = np.empty(len(points), np.int64)
    in_blocks(_z_codes, len(points), floats(points), floats(low), 1023 / max((high - low).max(), 1e-30), codes)
    codes.sort()
    return codes & 0xFFFFFFFF


@inlined
def interleaved(value: int) -> int:
    """The low 21 bits, with two zero bits after each."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@kernel
def _z_codes(start: int, stop: int, points: Array, low: Array, cells_per_unit: float, codes: Array) -> None:
    for i in range(start, stop):
        code = 0
        for axis in range(3):
            code |= interleaved(int(min(max((points[i, axis] - low[axis]) * cells_per_unit, 0), 1023))) << axis
        codes[i] = code << 32 | i  # with the index in the low bits, a plain sort is a stable argsort
