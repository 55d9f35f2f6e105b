"""Bringing the colours back: which nodes each point of the carrier takes its paint from."""

import math

import numpy as np

from ...points.neighbours import Neighbours
from ...render.projection import quat_to_matrix
from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ..graph import Sparse, SparseRows
from .lattice import ColumnHash, Lattice, find, nearby_chart, on_chart

# All three are heuristic.
_MAX_DISTANCE = 5.0  # cells of depth: with less, more splats of a fuzzy surface fall back on the nearest node
_LONG = 1.25  # cells: a longer axis is sampled at both ends too. With less, more splats take a blurred colour
_MIN_WEIGHT = 0.03  # a lighter bilinear corner is not worth its look-up
_MAX_ENTRIES = 7 * 9 * 4  # entries in a row: probes, charts, corners


def sampling_matrix(lattice: Lattice, means: Array, scales: Array, quats: Array, charts: Array) -> Sparse:
    """For Gaussians in the lattice's frame, each with the chart to try first. A long one takes a mean along itself."""
    matrix = Sparse.stacked(
        parallel_for(_sample, len(means), lattice.columns(), lattice.opacities, means, scales, quats, charts)
    )
    if len(missing := np.flatnonzero(matrix.columns < 0)):  # floaters and haze, which have no surfel of their own
        owners, step = matrix.starts.searchsorted(missing, "right") - 1, 1 + len(lattice) // 200_000
        matrix.columns[missing] = step * Neighbours(lattice.points[::step]).nearest(means[owners])[:, 0]
    return matrix


@kernel
def _sample(
    start: int,
    stop: int,
    columns: ColumnHash,
    opacities: Array,
    means: Array,
    scales: Array,
    quats: Array,
    charts: Array,
) -> SparseRows:
    """Row i holds `_probe`'s weights at the mean, and at mean +- scale_k R[:, k] for each long axis, over their sum.

    `means` and `scales` are (n, 3) in the lattice's frame, `quats` (n, 4), `charts` (n,) and `opacities` (nodes,). A
    row that finds no node has the single column -1.
    """
    counts, end = np.empty(stop - start, np.int32), 0
    capacity = 4 * (stop - start) + _MAX_ENTRIES
    nodes, weights = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    for i in range(start, stop):
        if end + _MAX_ENTRIES > len(nodes):
            nodes, weights = np.concatenate((nodes, nodes)), np.concatenate((weights, weights))
        first, m = end, quat_to_matrix(quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])
        for probe in range(7):  # the centre, then both ends of each axis
            axis = max(probe - 1, 0) // 2
            if probe == 0 or scales[i, axis] > _LONG * (1 << charts[i] // 3):
                along = scales[i, axis] * np.float32(0 if probe == 0 else probe % 2 * 2 - 1)
                x = means[i, 0] + along * m[axis]
                y = means[i, 1] + along * m[3 + axis]
                z = means[i, 2] + along * m[6 + axis]
                end = _probe(columns, opacities, charts[i], x, y, z, nodes, weights, end)
        if end == first:
            nodes[end], weights[end], end = -1, 1, end + 1
        total = 0.0
        for entry in range(first, end):
            total += weights[entry]
        for entry in range(first, end):
            weights[entry] /= total
        counts[i - start] = end - first
    return SparseRows(counts, nodes[:end], weights[:end])


@inlined
def _probe(
    columns: ColumnHash,
    opacities: Array,
    own: int,
    x: float,
    y: float,
    z: float,
    nodes: Array,
    weights: Array,
    end: int,
) -> int:
    """Append the four nodes around a position in the lattice's frame, each weighted (1 - |du|) (1 - |dv|) opacity.

    Charts are tried from `own` on, until over half of the bilinear weight is found. Returns the new `end`.
    """
    found = 0.0
    for attempt in range(9):
        chart = nearby_chart(own, attempt)
        if chart < 0:
            continue
        u, v, depth = on_chart(x, y, z, chart)
        left, top = math.floor(u - 0.5), math.floor(v - 0.5)
        for corner in range(4):
            column, row = left + (corner & 1), top + (corner >> 1)
            bilinear = (1 - abs(u - 0.5 - column)) * (1 - abs(v - 0.5 - row))
            node = find(columns, chart, column, row, depth, _MAX_DISTANCE) if bilinear > _MIN_WEIGHT else -1
            if node >= 0:
                nodes[end], weights[end], end, found = node, bilinear * opacities[node], end + 1, found + bilinear
        if found > 0.5:
            break
    return end
