"""A surface's nodes at ever coarser levels, as a picture's pyramid has its pixels.

Lengths are in pixels of the style picture, whose size on the surface may differ from node to node. Level 0 is the nodes
themselves. Level 1 pools them in voxels of four pixels, and each further level doubles that.
"""

from dataclasses import dataclass

import numpy as np

from ...points.neighbours import Neighbours
from ...points.voxels import group, voxel_keys
from ...support.arrays import Array, floats
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..graph import Sparse, SparseRows, pooling

LEVELS = 7
_AROUND = 9  # coarser nodes that a node may be interpolated from: on a plane, its parent and the ring around that
_FALLOFF = 1.5  # of their weights, in squared voxels: about the blur of bilinear upsampling
_MIN_WEIGHT = 0.03  # of the parent's: a lighter one is not worth its look-up


def voxel_pixels(level: int) -> int:
    return 2 << level


@dataclass(frozen=True)
class Nodes:
    points: Array  # (n, 3)
    sizes: Array  # of a pixel at each
    weights: Array  # how much each counts


class Pyramid:
    def __init__(self, nodes: Nodes) -> None:
        self.levels, self.parents = [nodes], list[Array]()
        self._pooling, self._interpolation = list[Sparse](), list[Sparse]()
        for level in range(1, LEVELS):
            finer, side = self.levels[-1], np.float32(voxel_pixels(level))
            parents, firsts = group(voxel_keys(finer.points, side * finer.sizes))
            means = pooling(parents, finer.weights)
            coarse = Nodes(means @ finer.points, finer.sizes[firsts], floats(np.bincount(parents, finer.weights)))
            around = Neighbours(coarse.points).nearest(coarse.points, _AROUND)
            trust = floats(np.sqrt(coarse.weights))
            arguments = (finer.points, parents, around, coarse.points, side * coarse.sizes, trust)
            self._interpolation.append(Sparse.stacked(parallel_for(_interpolation_rows, len(parents), *arguments)))
            self.levels.append(coarse)
            self.parents.append(parents)
            self._pooling.append(means)

    def down(self, values: Array, level: int) -> Array:
        """From `level` to the next coarser."""
        return self._pooling[level] @ values

    def up(self, values: Array, level: int) -> Array:
        """To `level` from the next coarser."""
        return self._interpolation[level] @ values

    def smooth(self, values: Array, level: int, through: int) -> Array:
        """Down to the level `through`, and up again."""
        return values if level >= through else self.up(self.smooth(self.down(values, level), level + 1, through), level)

    def pooled(self, values: Array, level: int = 0) -> dict[int, Array]:
        """On their own level and on each coarser one."""
        levels = {level: values}
        for finer in range(level, LEVELS - 1):
            levels[finer + 1] = self.down(levels[finer], finer)
        return levels


@kernel
def _interpolation_rows(
    start: int, stop: int, points: Array, parents: Array, around: Array, coarse: Array, sides: Array, trust: Array
) -> SparseRows:
    """Row i weighs the coarser nodes j around its parent by trust_j exp(-_FALLOFF |p_i - p_j|^2 / side_j^2).

    `points` is (n, 3) and `parents` (n,); `around` is (m, k), `coarse` (m, 3), and `sides` and `trust` are (m,).
    """
    counts, end = np.empty(stop - start, np.int32), 0
    columns = np.empty((stop - start) * around.shape[1], np.int32)
    weights = np.empty(len(columns), np.float32)
    for i in range(start, stop):
        first, total = end, np.float32(0)
        for j in around[parents[i]]:
            x, y, z = points[i, 0] - coarse[j, 0], points[i, 1] - coarse[j, 1], points[i, 2] - coarse[j, 2]
            weight = trust[j] * np.exp(np.float32(-_FALLOFF) * min((x * x + y * y + z * z) / sides[j] ** 2, 30))
            if end == first or weight > _MIN_WEIGHT * weights[first]:
                columns[end], weights[end], end, total = j, weight, end + 1, total + weight
        for entry in range(first, end):
            weights[entry] /= total
        counts[i - start] = end - first
    return SparseRows(counts, columns[:end], weights[:end])
