"""Points on grids, and finding one by its place.

A chart is a square grid across one axis: chart 3 k + a lies across axis a, with cells 2 ** k wide. A column of a chart
may hold several points, one for each sheet of the surface that it pierces. Lengths are in cells of the finest charts.
"""

import math
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Array, unit
from ...support.kernels import inlined, kernel
from ..normals import dot

_EMPTY = -1
_ROOM = 400  # cells beyond which one sheet no longer hides another: a viewer may stand between them
_DOUBLE_REACH = 3.0  # cells within which two charts' sheets are the same surface


@dataclass(frozen=True)
class Lattice:
    points: Array  # (n, 3), each in the middle of its column
    normals: Array  # on the positive side of the chart's axis
    charts: Array
    cover: Array  # 0..1: how opaque the sheet is there

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> "Lattice":
        return Lattice(*(getattr(self, one.name).take(rows, axis=0) for one in fields(self)))

    @property
    def cell_sizes(self) -> Array:
        return np.exp2(self.charts // 3, dtype=np.float32)

    def columns(self) -> "Columns":
        return Columns(*_index(self.points, self.charts), self.points)

    def winners(self) -> Array:
        """For each point, itself; or, where another chart found the same surface more strongly, the point there."""
        return _winners(self.columns(), self.normals, self.charts, self.cover)

    def openness(self, up: Array) -> Array:
        """0..1: how freely each point is seen along its column, from the better side. Few look from below."""
        return _openness(self.columns(), self.charts, self.cover, up)

    def coarser(self) -> tuple["Lattice", Array]:
        """Two by two cells joined, as pooling does in a picture; and each point's parent."""
        charts = self.charts + 3
        parents, *joined = _join_cells(
            Columns(*_index(self.points, charts), self.points), self.normals, charts, self.cover
        )
        coarse = Lattice(joined[0], unit(joined[1]), joined[2], joined[3])
        survivors, renumbered = survivors_of(coarse.winners())
        return coarse[survivors], renumbered[parents]


def survivors_of(winners: Array) -> tuple[Array, Array]:
    """The points that are their own winners, and for each point its winner's place among those."""
    alive = winners == np.arange(len(winners))
    return np.flatnonzero(alive), (np.cumsum(alive, dtype=np.int32) - 1)[winners]


class Columns(NamedTuple):
    """A hash table of patches of 8 x 8 columns, each column a linked list of points."""

    keys: Array
    patches: Array
    heads: Array
    links: Array
    points: Array


@inlined
def on_chart(x: float, y: float, z: float, chart: int) -> tuple[Any, Any, Any]:
    """A place as the chart's u, v and depth, in its own cells."""
    scale, axis = np.float32(1) / np.float32(1 << chart // 3), chart % 3
    u, v, depth = (y, z, x) if axis == 0 else (z, x, y) if axis == 1 else (x, y, z)
    return u * scale, v * scale, depth * scale


@inlined
def _slot(keys: Array, chart: int, u: int, v: int) -> tuple[Any, Any]:
    """Where the column's patch is or would be in the table, and its key."""
    key = np.int64(chart) << 48 | (u >> 3 & 0xFFFFFF) << 24 | v >> 3 & 0xFFFFFF
    slot = (key ^ key >> 21) * 0x2545F4914F6CDD1D >> 32 & len(keys) - 1
    while keys[slot] != key and keys[slot] != _EMPTY:
        slot = slot + 1 & len(keys) - 1
    return slot, key


@inlined
def find(columns: Columns, chart: int, u: int, v: int, depth: float, reach: float) -> int:
    """The point of column (u, v) that is nearest to `depth`, within `reach` cells; -1 if there is none."""
    slot, key = _slot(columns.keys, chart, u, v)
    best, scale = -1, np.float32(1) / np.float32(1 << chart // 3)
    point = columns.heads[columns.patches[slot], (v & 7) << 3 | u & 7] if columns.keys[slot] == key else -1
    while point >= 0:
        distance = abs(columns.points[point, chart % 3] * scale - depth)
        if distance < reach:
            best, reach = point, distance
        point = columns.links[point]
    return best


@inlined
def find_at(columns: Columns, chart: int, x: float, y: float, z: float, reach: float) -> int:
    u, v, depth = on_chart(x, y, z, chart)
    return find(columns, chart, math.floor(u), math.floor(v), depth, reach)


@inlined
def nearby_chart(chart: int, attempt: int) -> int:
    """Attempts 0 to 8 give the chart itself, the other two of its size, then finer and coarser ones; perhaps < 0."""
    return 3 * (chart // 3 + (0, -1, 1)[attempt // 3]) + (chart + attempt) % 3


@kernel
def _index(points: Array, charts: Array) -> tuple[Array, Array, Array, Array]:
    keys, count = np.full(1 << 12, _EMPTY, np.int64), 0
    patches, places, i = np.empty(len(keys), np.int32), np.empty(len(points), np.int64), 0
    while i < len(points):
        x, y, _ = on_chart(points[i, 0], points[i, 1], points[i, 2], charts[i])
        u, v = math.floor(x), math.floor(y)
        slot, key = _slot(keys, charts[i], u, v)
        if keys[slot] == _EMPTY:
            keys[slot], patches[slot], count = key, count, count + 1
        places[i], i = np.int64(patches[slot]) << 6 | (v & 7) << 3 | u & 7, i + 1
        if 3 * count > len(keys):  # begin again with more room
            keys, patches, count, i = np.full(8 * len(keys), _EMPTY, np.int64), np.empty(8 * len(keys), np.int32), 0, 0
    heads, links = np.full((count, 64), -1, np.int32), np.empty(len(points), np.int32)
    for i in range(len(points)):
        links[i], heads[places[i] >> 6, places[i] & 63] = heads[places[i] >> 6, places[i] & 63], i
    return keys, patches, heads, links


@kernel
def _winners(columns: Columns, normals: Array, charts: Array, cover: Array) -> Array:
    points, winners = columns.points, np.arange(len(charts))
    for i in range(len(charts)):
        for attempt in range(1, 6 if charts[i] >= 3 else 3):  # paint never moves to a coarser chart
            other = find_at(
                columns, nearby_chart(charts[i], attempt), points[i, 0], points[i, 1], points[i, 2], _DOUBLE_REACH
            )
            if other < 0 or winners[other] != other or cover[other] < cover[i]:
                continue
            if (
                cover[i] < 0.5 or abs(dot(normals, i, normals, other)) > 0.5
            ):  # a wall must not eat the floor at its foot
                winners[i] = other
                break
    for i in range(len(charts)):
        while winners[winners[i]] != winners[i]:
            winners[i] = winners[winners[i]]
    return winners


@kernel
def _openness(columns: Columns, charts: Array, cover: Array, up: Array) -> Array:
    sides = np.ones((len(charts), 2), np.float32)  # the light from lower and from higher along the axis
    for i in range(len(charts)):
        axis, other = charts[i] % 3, columns.links[i]
        while other >= 0:
            gap = columns.points[other, axis] - columns.points[i, axis]
            nearness = max(1 - abs(gap) / (_ROOM << charts[i] // 3), 0)
            sides[i, int(gap > 0)] *= 1 - nearness * cover[other]
            sides[other, int(gap < 0)] *= 1 - nearness * cover[i]
            other = columns.links[other]
        if up[axis]:
            sides[i, int(up[axis] < 0)] *= 0.2
    return np.maximum(sides[:, 0], sides[:, 1])


@kernel
def _join_cells(
    columns: Columns, normals: Array, charts: Array, cover: Array
) -> tuple[Array, Array, Array, Array, Array]:
    points, parents, count = columns.points, np.empty(len(charts), np.int32), 0
    places, directions = np.zeros((len(charts), 3), np.float32), np.zeros((len(charts), 3), np.float32)
    own_charts, weights = np.empty_like(charts), np.zeros(len(charts), np.float32)
    for i in range(len(charts)):
        axis, size, earlier = charts[i] % 3, 1 << charts[i] // 3, columns.links[i]
        while earlier >= 0 and abs(points[earlier, axis] - points[i, axis]) > 2 * size:
            earlier = columns.links[earlier]
        parent = parents[i] = count if earlier < 0 else parents[earlier]
        count, own_charts[parent] = max(count, parent + 1), charts[i]
        weights[parent] += cover[i]
        for k in range(3):
            directions[parent, k] += cover[i] * normals[i, k]
            depth = places[parent, k] + (points[i, k] - places[parent, k]) * cover[i] / weights[parent]
            places[parent, k] = depth if k == axis else (math.floor(points[i, k] / size) + 0.5) * size
    return parents, places[:count], directions[:count], own_charts[:count], weights[:count] / np.float32(4)
