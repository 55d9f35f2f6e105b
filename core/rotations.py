"""Batches of unit quaternions, w first."""

from typing import Any

import numpy as np

from .support.arrays import Array, floats, lengths, unit


def normalised(quats: Array) -> Array:
    """Unit quaternions; a zero one becomes no turn at all."""
    length = lengths(quats)
    result = floats(quats / np.maximum(length, 1e-30)[:, None])
    result[length == 0, 0] = 1
    return result


def matrix_entries(w: Any, x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """The rotation matrix, row by row. Plain arithmetic, so that it serves arrays and kernels alike."""
    one, x2, y2, z2 = np.float32(1), x + x, y + y, z + z
    return (
        one - y2 * y - z2 * z, x2 * y - z2 * w, x2 * z + y2 * w,
        x2 * y + z2 * w, one - x2 * x - z2 * z, y2 * z - x2 * w,
        x2 * z - y2 * w, y2 * z + x2 * w, one - x2 * x - y2 * y,
    )  # fmt: skip


def to_matrices(quats: Array) -> Array:
    """(n, 3, 3), whose columns are each Gaussian's axes."""
    return np.stack(matrix_entries(*np.ascontiguousarray(quats.T)), axis=1).reshape(-1, 3, 3)


def from_matrices(matrices: Array) -> Array:
    (a, b, c), (d, e, f), (g, h, i) = matrices.transpose(1, 2, 0)
    # Each row is the quaternion times one of its own components; the largest gives the accurate one.
    rows = np.array([
        [1 + a + e + i, h - f, c - g, d - b],
        [h - f, 1 + a - e - i, b + d, c + g],
        [c - g, b + d, 1 - a + e - i, f + h],
        [d - b, c + g, f + h, 1 - a - e + i],
    ])  # fmt: skip
    return floats(unit(rows[rows.diagonal().argmax(1), :, np.arange(len(matrices))]))


def rotated(quats: Array, rotation: Array) -> Array:
    """Each of `quats` followed by the one quaternion `rotation`."""
    w, x, y, z = rotation
    return quats @ floats([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])


def slerp(start: Array, end: Array, shares: Array) -> Array:
    """The shorter way round, and exactly `start` at a share of 0."""
    cosines = np.einsum("ni,ni->n", start, end)
    turns = np.arccos(np.abs(cosines).clip(max=1)) / np.pi
    first, second = (part * np.sinc(part * turns) / np.sinc(turns) for part in (1 - shares, shares))
    return floats(first[:, None] * start + np.copysign(second, cosines)[:, None] * end)
