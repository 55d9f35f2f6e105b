"""Georeferenced coordinates. float32 steps by 0.25 at four million, so points count from an origin kept in doubles."""

import numpy as np

from .support.arrays import Array

# At 100 times a scene's size from zero, float32 steps by 1e-5 of that size: a tenth of its finest splats.
_FAR_IN_SIZES = 100
_FAR = 1000  # no map's grid is nearer, and a tiny scene at an ordinary place stays an ordinary file


def far_origin(points: Array) -> Array:
    """For (n, 3) points: a round place among them if they lie too far out for float32, and else zero."""
    sample = points[:: 1 + len(points) // 4096].astype(float)
    if len(sample := sample[np.isfinite(sample).all(axis=1)]) == 0:
        return np.zeros(3)
    low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95], axis=0)
    return np.array(middle).round() + 0.0 if is_far(middle, float((high - low).max())) else np.zeros(3)


def is_far(offset: Array, size: float) -> bool:
    return bool(np.abs(offset).max() > max(_FAR, _FAR_IN_SIZES * size))


def translation(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def without_translation(matrix: Array) -> Array:
    return translation(-matrix[:3, 3]) @ matrix


def describe(origin: Array) -> str:
    return ", ".join(f"{value:.12g}" for value in origin)
