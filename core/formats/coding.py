"""Number codings that several formats share."""

import numpy as np

from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array

_OTHERS = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits))


def logit(opacities: Array) -> Array:
    """Finite even at 0 and 1, because many readers drop rows that are not."""
    inside = opacities.clip(1e-30, 1 - 2**-24)
    return np.log(inside / (1 - inside))


def log_scales(scales: Array) -> Array:
    return np.log(np.maximum(np.abs(scales), 1e-30))


def to_bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def from_planes(planes: list[Array]) -> Array:
    """(n, len(planes)) float32."""
    return np.stack(planes, axis=1, dtype=np.float32)


def split_largest(quats: Array) -> tuple[Array, Array]:
    """Which component of each quaternion is largest, and the other three in -1..1, signed so that it is positive."""
    largest = np.abs(quats).argmax(axis=1)
    signs = np.sign(np.take_along_axis(quats, largest[:, None], axis=1))
    return largest, np.take_along_axis(quats, _OTHERS[largest], axis=1) * signs * np.float32(2**0.5)


def join_largest(largest: Array, others: list[Array]) -> Array:
    """The inverse of `split_largest`, from three planes."""
    a, b, c = (plane * np.float32(0.5**0.5) for plane in others)
    rest = np.sqrt(np.maximum(1 - a * a - b * b - c * c, 0))
    first, second, last = largest == 0, largest == 1, largest == 3
    planes = [
        np.where(first, rest, a),
        np.where(first, a, np.where(second, rest, b)),
        np.where(first | second, b, np.where(last, c, rest)),
        np.where(last, rest, c),
    ]
    return normalised(from_planes(planes))


def empty_splats(count: int, harmonics: int) -> Splats:
    """To be filled a block at a time."""
    shapes = [(count, 3), (count, 3), (count, 4), (count,), (count, 3), (harmonics, count, 3)]
    means, scales, quats, opacities, dc, planes = (np.empty(shape, np.float32) for shape in shapes)
    return Splats(means, scales, quats, opacities, dc, planes)


def copy_rows(columns: Array, out: Array | None = None) -> Array:
    """A contiguous copy of some adjacent columns. numpy moves whole rows several times faster than short runs."""
    out = np.empty(columns.shape, columns.dtype) if out is None else out
    row = f"V{columns.shape[1] * columns.itemsize}"
    out.view(row)[:] = columns.view(row)
    return out
