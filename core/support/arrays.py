"""The array type, and small helpers on it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def aligned(*shape: int, empty: bool = False) -> Array:
    """float32 zeros that start on a cache line, so that no row of 16 straddles two."""
    size = math.prod(shape)
    buffer = (np.empty if empty else np.zeros)(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(shape)


def floats(values: Any) -> Array:
    return np.ascontiguousarray(values, np.float32)


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors of length 1; a zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]
