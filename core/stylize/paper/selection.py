"""Interpolated SelectionConv: each edge is shared between the two nearest of a kernel's eight directions."""

import math

import numpy as np

from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ..graph import TAPS, Sparse, SparseRows
from ..normals import FRAME_DOWN, FRAME_RIGHT, dot

_TAPS_BY_ANGLE = (5, 8, 7, 6, 3, 0, 1, 2)  # from the right and turning downwards
# An edge is dropped where its normals are over 75 degrees apart. Heuristic: a higher cosine cuts at gentler creases.
_MIN_NORMAL_COSINE = 0.25


def selections(points: Array, normals: Array, frames: Array, neighbours: Array) -> Sparse:
    """The taps of nodes with edges to `neighbours`. A direction with no edge repeats the centre."""
    return Sparse.stacked(parallel_for(_select, len(neighbours), points, normals, frames, neighbours))


@inlined
def planar_offset(points: Array, frames: Array, node: int, other: int) -> tuple[float, float]:
    """frames[node] (points[other] - points[node]): how far right and down `other` lies in `node`'s tangent plane."""
    x, y, z = points[other, 0] - points[node, 0], points[other, 1] - points[node, 1], points[other, 2] - points[node, 2]
    return (
        x * frames[node, FRAME_RIGHT, 0] + y * frames[node, FRAME_RIGHT, 1] + z * frames[node, FRAME_RIGHT, 2],
        x * frames[node, FRAME_DOWN, 0] + y * frames[node, FRAME_DOWN, 1] + z * frames[node, FRAME_DOWN, 2],
    )


@kernel
def _select(start: int, stop: int, points: Array, normals: Array, frames: Array, neighbours: Array) -> SparseRows:
    """Nine rows of taps for each node. `points` and `normals` are (n, 3), `frames` (n, 2, 3) and `neighbours` (n, k).

    An edge at the angle atan2(down, right) = (d + f) pi / 4 in the node's tangent frame, with d whole and 0 <= f < 1,
    gives the weight 1 - f to direction d and f to direction d + 1. Each row is then divided by its sum.
    """
    width = neighbours.shape[1]
    capacity = (stop - start) * (2 * width + TAPS)
    counts = np.zeros((stop - start, TAPS), np.int32)
    columns, weights = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    tap_nodes, tap_weights, end = np.empty((TAPS, width), np.int32), np.empty((TAPS, width), np.float32), 0
    for node in range(start, stop):
        row = node - start
        for other in neighbours[node]:
            right, down = planar_offset(points, frames, node, other)
            if (right == 0 and down == 0) or abs(dot(normals, node, normals, other)) < _MIN_NORMAL_COSINE:
                continue
            eighths = math.atan2(down, right) * (4 / math.pi) + 8
            fraction = eighths - int(eighths)
            for step, weight in ((0, 1 - fraction), (1, fraction)):
                if weight > 1e-4:  # less is a rounding error of an edge that lies along a direction
                    tap = _TAPS_BY_ANGLE[(int(eighths) + step) & 7]
                    tap_nodes[tap, counts[row, tap]], tap_weights[tap, counts[row, tap]] = other, weight
                    counts[row, tap] += 1
        for tap in range(TAPS):
            if counts[row, tap] == 0:
                tap_nodes[tap, 0], tap_weights[tap, 0], counts[row, tap] = node, 1, 1
            total = 0.0
            for k in range(counts[row, tap]):
                total += tap_weights[tap, k]
            for k in range(counts[row, tap]):
                columns[end], weights[end] = tap_nodes[tap, k], tap_weights[tap, k] / total
                end += 1
    return SparseRows(counts.ravel(), columns[:end], weights[:end])
