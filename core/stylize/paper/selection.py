"""Interpolated SelectionConv: each edge is shared between the two nearest of a kernel's eight directions."""

import math

import numpy as np

from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ..graph import TAPS, Sparse
from ..normals import dot

_AROUND = (5, 8, 7, 6, 3, 0, 1, 2)  # the taps by angle, from the right and turning downwards
_LEAST_AGREEMENT = 0.25  # the cosine between two normals below which an edge is dropped


def selections(points: Array, normals: Array, frames: Array, near: Array) -> Sparse:
    """The taps of nodes with edges to `near`. A direction's weights sum to 1; one with no edge repeats the centre."""
    return Sparse.stacked(parallel_for(_select, len(near), points, normals, frames, near))


@inlined
def planar_offset(points: Array, frames: Array, node: int, other: int) -> tuple[float, float]:
    """How far right and down `other` lies in the plane of `node`."""
    x, y, z = points[other, 0] - points[node, 0], points[other, 1] - points[node, 1], points[other, 2] - points[node, 2]
    return (
        x * frames[node, 0, 0] + y * frames[node, 0, 1] + z * frames[node, 0, 2],
        x * frames[node, 1, 0] + y * frames[node, 1, 1] + z * frames[node, 1, 2],
    )


@kernel
def _select(
    start: int, stop: int, points: Array, normals: Array, frames: Array, near: Array
) -> tuple[Array, Array, Array]:
    width = near.shape[1]
    room = (stop - start) * (2 * width + TAPS)
    counts, columns, weights = np.zeros((stop - start, TAPS), np.int32), np.empty(room, np.int32), np.empty(room, "f4")
    others, shares, end = np.empty((TAPS, width), np.int32), np.empty((TAPS, width), np.float32), 0
    for node in range(start, stop):
        row = node - start
        for other in near[node]:
            right, down = planar_offset(points, frames, node, other)
            if (right == 0 and down == 0) or abs(dot(normals, node, normals, other)) < _LEAST_AGREEMENT:
                continue
            eighths = math.atan2(down, right) * (4 / math.pi) + 8
            beyond = eighths - int(eighths)
            for step, share in ((0, 1 - beyond), (1, beyond)):
                if share > 1e-4:
                    tap = _AROUND[(int(eighths) + step) & 7]
                    others[tap, counts[row, tap]], shares[tap, counts[row, tap]] = other, share
                    counts[row, tap] += 1
        for tap in range(TAPS):
            if counts[row, tap] == 0:
                others[tap, 0], shares[tap, 0], counts[row, tap] = node, 1, 1
            total = 0.0
            for k in range(counts[row, tap]):
                total += shares[tap, k]
            for k in range(counts[row, tap]):
                columns[end], weights[end] = others[tap, k], shares[tap, k] / total
                end += 1
    return counts.ravel(), columns[:end], weights[:end]
