"""Points on grids, and finding one by its position.

A chart is a square grid across one axis: chart 3 k + a lies across axis a, with cells 2 ** k wide. A column of a chart
may hold several points, one for each surfel that it pierces. The lattice's frame has the splat's axes, its origin at
the subject's centre, and the cells of the finest charts as its unit.
"""

import math
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ...points.voxels import HASH_MULTIPLIER
from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ..normals import dot

_EMPTY = -1
# Cells over which one surfel ceases to hide another, since a viewer may stand between them. Heuristic: with more, the
# walls of a room count less.
_OCCLUSION_RANGE = 400
_FROM_BELOW = 0.2  # heuristic: how much a view from below counts
_MERGE_DISTANCE = 3.0  # cells within which two charts' surfels are one surface: the least gap within a chart too


@dataclass(frozen=True)
class Lattice:
    points: Array  # (n, 3), each in the middle of its column
    normals: Array  # on the positive side of the chart's axis
    charts: Array
    opacities: Array  # 0..1: the surfel's accumulated alpha

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> "Lattice":
        return Lattice(*(getattr(self, one.name).take(rows, axis=0) for one in fields(self)))

    @property
    def cell_sizes(self) -> Array:
        return np.exp2(self.charts // 3, dtype=np.float32)

    def columns(self) -> "ColumnHash":
        return _build_hash(self.points, self.charts)

    def representatives(self) -> Array:
        """For each point, itself; or, where another chart found the same surface more strongly, the point there."""
        return _representatives(self.columns(), self.normals, self.charts, self.opacities)

    def visibility(self, up: Array) -> Array:
        """0..1: the transmittance along each point's column, from the better side."""
        return _visibility(self.columns(), self.charts, self.opacities, up)


def compact_roots(representatives: Array) -> tuple[Array, Array]:
    """The points that represent themselves, and for each point its representative's index among those."""
    is_root = representatives == np.arange(len(representatives))
    return np.flatnonzero(is_root), (np.cumsum(is_root, dtype=np.int32) - 1)[representatives]


class ColumnHash(NamedTuple):
    """A spatial hash of blocks of 8 x 8 columns, with linear probing. Each column is a linked list of points."""

    keys: Array  # (slots,), a power of two: each slot's key, or _EMPTY
    blocks: Array  # (slots,): its row of `heads`
    heads: Array  # (blocks, 64): each column's last point, or -1
    links: Array  # (n,): the point before each in its column, or -1
    points: Array  # (n, 3)


@inlined
def on_chart(x: float, y: float, z: float, chart: int) -> tuple[Any, Any, Any]:
    """From the lattice's frame to chart 3 k + a's: (u, v, depth) = (p[a + 1], p[a + 2], p[a]) / 2^k, cyclically."""
    scale, axis = np.float32(1) / np.float32(1 << chart // 3), chart % 3
    u, v, depth = (y, z, x) if axis == 0 else (z, x, y) if axis == 1 else (x, y, z)
    return u * scale, v * scale, depth * scale


@inlined
def _slot(keys: Array, chart: int, u: int, v: int) -> tuple[Any, Any]:
    """The slot where a column's block is or would be, and its key: chart << 48 | (u >> 3) << 24 | v >> 3."""
    key = np.int64(chart) << 48 | (u >> 3 & 0xFFFFFF) << 24 | v >> 3 & 0xFFFFFF
    slot = (key ^ key >> 21) * HASH_MULTIPLIER >> 32 & len(keys) - 1
    while keys[slot] != key and keys[slot] != _EMPTY:
        slot = slot + 1 & len(keys) - 1
    return slot, key


@inlined
def find(columns: ColumnHash, chart: int, u: int, v: int, depth: float, max_distance: float) -> int:
    """The point of column (u, v) that is nearest to `depth`, within `max_distance` cells; -1 if there is none."""
    slot, key = _slot(columns.keys, chart, u, v)
    best, scale = -1, np.float32(1) / np.float32(1 << chart // 3)
    point = columns.heads[columns.blocks[slot], (v & 7) << 3 | u & 7] if columns.keys[slot] == key else -1
    while point >= 0:
        distance = abs(columns.points[point, chart % 3] * scale - depth)
        if distance < max_distance:
            best, max_distance = point, distance
        point = columns.links[point]
    return best


@inlined
def find_at(columns: ColumnHash, chart: int, x: float, y: float, z: float, max_distance: float) -> int:
    """`find`, for a position in the lattice's frame. `max_distance` is in the chart's cells."""
    u, v, depth = on_chart(x, y, z, chart)
    return find(columns, chart, math.floor(u), math.floor(v), depth, max_distance)


@inlined
def nearby_chart(chart: int, attempt: int) -> int:
    """Attempts 0 to 8 give the chart itself, the other two of its size, then finer and coarser ones; perhaps < 0."""
    return 3 * (chart // 3 + (0, -1, 1)[attempt // 3]) + (chart + attempt) % 3


@kernel
def _build_hash(points: Array, charts: Array) -> ColumnHash:
    """Point i of `points` (n, 3), in the lattice's frame, goes into column floor(u, v) of chart `charts[i]`."""
    keys, count = np.full(1 << 12, _EMPTY, np.int64), 0
    blocks, cells, i = np.empty(len(keys), np.int32), np.empty(len(points), np.int64), 0
    while i < len(points):
        x, y, _ = on_chart(points[i, 0], points[i, 1], points[i, 2], charts[i])
        u, v = math.floor(x), math.floor(y)
        slot, key = _slot(keys, charts[i], u, v)
        if keys[slot] == _EMPTY:
            keys[slot], blocks[slot], count = key, count, count + 1
        cells[i], i = np.int64(blocks[slot]) << 6 | (v & 7) << 3 | u & 7, i + 1
        if 3 * count > len(keys):  # over a third full, probes grow long: rehash
            keys, blocks, count, i = np.full(8 * len(keys), _EMPTY, np.int64), np.empty(8 * len(keys), np.int32), 0, 0
    heads, links = np.full((count, 64), -1, np.int32), np.empty(len(points), np.int32)
    for i in range(len(points)):
        links[i], heads[cells[i] >> 6, cells[i] & 63] = heads[cells[i] >> 6, cells[i] & 63], i
    return ColumnHash(keys, blocks, heads, links, points)


@kernel
def _representatives(columns: ColumnHash, normals: Array, charts: Array, opacities: Array) -> Array:
    """(n,): the first surfel of another chart, within _MERGE_DISTANCE and at least as opaque; else the point itself.

    Chains are followed to their roots, as in union-find. `normals` is (n, 3); `charts` and `opacities` are (n,).
    """
    points, representatives = columns.points, np.arange(len(charts))
    for i in range(len(charts)):
        for attempt in range(1, 6 if charts[i] >= 3 else 3):  # paint never moves to a coarser chart
            other = find_at(
                columns, nearby_chart(charts[i], attempt), points[i, 0], points[i, 1], points[i, 2], _MERGE_DISTANCE
            )
            if other < 0 or representatives[other] != other or opacities[other] < opacities[i]:
                continue
            # An opaque surfel merges only within 60 degrees of its normal: a wall must not take the floor at its foot.
            if opacities[i] < 0.5 or abs(dot(normals, i, normals, other)) > 0.5:
                representatives[i] = other
                break
    for i in range(len(charts)):
        while representatives[representatives[i]] != representatives[i]:
            representatives[i] = representatives[representatives[i]]
    return representatives


@kernel
def _visibility(columns: ColumnHash, charts: Array, opacities: Array, up: Array) -> Array:
    """(n,): the greater, over a point's two sides, of T = prod_j (1 - opacity_j max(0, 1 - gap_j / _OCCLUSION_RANGE)).

    j runs over the column's points on that side, and gaps are in the chart's cells. `charts` and `opacities` are (n,);
    `up` is (3,), an axis of the lattice's frame.
    """
    transmittance = np.ones((len(charts), 2), np.float32)  # from the low end of the axis, and from the high
    for i in range(len(charts)):
        axis, other = charts[i] % 3, columns.links[i]
        while other >= 0:
            gap = columns.points[other, axis] - columns.points[i, axis]
            falloff = max(1 - abs(gap) / (_OCCLUSION_RANGE << charts[i] // 3), 0)
            transmittance[i, int(gap > 0)] *= 1 - falloff * opacities[other]
            transmittance[other, int(gap < 0)] *= 1 - falloff * opacities[i]
            other = columns.links[other]
        if up[axis]:
            transmittance[i, int(up[axis] < 0)] *= _FROM_BELOW
    return np.maximum(transmittance[:, 0], transmittance[:, 1])
