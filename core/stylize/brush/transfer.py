"""Bringing the colours back: which nodes each point of the carrier takes its paint from."""

import math

import numpy as np

from ...points.neighbours import Neighbours
from ...render.projection import quat_to_matrix
from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ..graph import Sparse
from .lattice import Columns, Lattice, find, nearby_chart, on_chart

_REACH = 5.0
_MOST = 7 * 9 * 4  # entries in a row: probes, charts, corners


def sampling_matrix(lattice: Lattice, means: Array, scales: Array, quats: Array, charts: Array) -> Sparse:
    """For Gaussians in the lattice's units, each with the chart to try first. A long one takes a mean along itself."""
    matrix = Sparse.stacked(
        parallel_for(_sample, len(means), lattice.columns(), lattice.cover, means, scales, quats, charts)
    )
    if len(lost := np.flatnonzero(matrix.columns < 0)):  # floaters and haze, which have no sheet of their own
        owners, step = matrix.starts.searchsorted(lost, "right") - 1, 1 + len(lattice) // 200_000
        matrix.columns[lost] = step * Neighbours(lattice.points[::step]).nearest(means[owners])[:, 0]
    return matrix


@kernel
def _sample(
    start: int, stop: int, columns: Columns, cover: Array, means: Array, scales: Array, quats: Array, charts: Array
) -> tuple[Array, Array, Array]:
    counts, end = np.empty(stop - start, np.int32), 0
    nodes, weights = np.empty(4 * (stop - start) + _MOST, np.int32), np.empty(4 * (stop - start) + _MOST, np.float32)
    for i in range(start, stop):
        if end + _MOST > len(nodes):
            nodes, weights = np.concatenate((nodes, nodes)), np.concatenate((weights, weights))
        first, m = end, quat_to_matrix(quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])
        for probe in range(7):  # the centre, then both ends of each axis
            axis = max(probe - 1, 0) // 2
            if probe == 0 or scales[i, axis] > 1.25 * (1 << charts[i] // 3):
                along = scales[i, axis] * np.float32(0 if probe == 0 else probe % 2 * 2 - 1)
                x = means[i, 0] + along * m[axis]
                y = means[i, 1] + along * m[3 + axis]
                z = means[i, 2] + along * m[6 + axis]
                end = _probe(columns, cover, charts[i], x, y, z, nodes, weights, end)
        if end == first:
            nodes[end], weights[end], end = -1, 1, end + 1
        total = 0.0
        for entry in range(first, end):
            total += weights[entry]
        for entry in range(first, end):
            weights[entry] /= total
        counts[i - start] = end - first
    return counts, nodes[:end], weights[:end]


@inlined
def _probe(
    columns: Columns, cover: Array, own: int, x: float, y: float, z: float, nodes: Array, weights: Array, end: int
) -> int:
    """Add the four nodes around a place, from one chart after another until they cover it."""
    found = 0.0
    for attempt in range(9):
        chart = nearby_chart(own, attempt)
        if chart < 0:
            continue
        u, v, depth = on_chart(x, y, z, chart)
        left, top = math.floor(u - 0.5), math.floor(v - 0.5)
        for corner in range(4):
            column, row = left + (corner & 1), top + (corner >> 1)
            share = (1 - abs(u - 0.5 - column)) * (1 - abs(v - 0.5 - row))
            node = find(columns, chart, column, row, depth, _REACH) if share > 0.03 else -1
            if node >= 0:
                nodes[end], weights[end], end, found = node, share * cover[node], end + 1, found + share
        if found > 0.5:
            break
    return end
