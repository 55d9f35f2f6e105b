"""An order in which points that are close in space are close in memory."""

import numpy as np

from ..support.arrays import Array
from ..support.parallel import parallel_for

_SPREAD = sum(((np.arange(1024, dtype=np.int64) >> bit) & 1) << 3 * bit for bit in range(10))  # 2 zeros after each bit


def stable_order(keys: Array) -> Array:
    """Of keys under 2 ** 31. With the index in the low bits, a plain sort is an argsort, and much faster."""
    return np.sort(keys.astype(np.int64, copy=False) << 32 | np.arange(len(keys))) & 0xFFFFFFFF


def spatial_order(points: Array) -> Array:
    """The indices that sort points by a 30-bit Morton code, whose cells grow with distance from the median."""
    if len(points) == 0:
        return np.empty(0, np.int64)
    low, middle, high = np.quantile(points[:: 1 + len(points) // 4096], [0.25, 0.5, 0.75], axis=0).astype(np.float32)
    scale = max(float((high - low).max()), 1e-30)

    def codes(start: int, stop: int) -> Array:
        code = np.arange(start, stop, dtype=np.int64)  # packed as in stable_order
        for axis in range(3):
            offset = points[start:stop, axis] - middle[axis]
            cell = (512 + 511.5 * (offset / (np.abs(offset) + scale))).astype(np.intp)
            code |= np.take(_SPREAD, cell, mode="clip") << 32 + axis
        return code

    return np.sort(np.concatenate(parallel_for(codes, len(points), block=65536))) & 0xFFFFFFFF
