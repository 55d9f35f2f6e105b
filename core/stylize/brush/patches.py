"""Overlapping square patches of the surface, each laid out like a small picture.

A patch is projected along an axis, through a slab of space, so all the layers of a fuzzy surface get the same strokes.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...support.arrays import Array, floats
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..graph import Sparse
from ..normals import dot, frames
from .lattice import Lattice

BIN, BINS = 5, 8  # a patch is summed up by BINS x BINS mean colours, each of BIN x BIN nodes
SIDE = BIN * BINS
_STRIDE = SIDE // 2
_SLAB = 64  # nodes
_SAMPLED = 3  # one node in so many goes into the means
CORNERS = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], np.int32)  # in each of a node's patches, its quarter's row and column


@dataclass(frozen=True)
class Patches:
    """Each node lies in four patches."""

    numbers: Array  # (nodes, 4): which
    pixels: Array  # (nodes, 2): its row and column in the upper left quarter of the last of them
    weights: Array  # (nodes, 4)
    labels: Array  # (patches,): a hash of each one's place, so that a small edit does not reshuffle all strokes
    summary: Sparse  # from the nodes to each patch's bins; a bin that no node falls in has no entries


def lay_patches(lattice: Lattice, axes: Array, up: Array) -> Patches:
    """`axes` says along which axis each node is projected."""
    count = len(lattice)
    keys = np.empty((count, 4), np.int64)
    pixels = np.empty((count, 2), np.int32)
    weights = np.empty((count, 4), np.float32)
    right, down = np.ascontiguousarray(frames(floats(np.eye(3)), up).transpose(1, 0, 2))
    parallel_for(_place, count, lattice.points, lattice.charts, axes, right, down, keys, pixels, weights)
    numbers, labels = _numbered(keys)
    nodes = np.arange(0, count, _SAMPLED)
    rows, columns = ((pixels[nodes, side, None] + _STRIDE * CORNERS[side]) // BIN for side in (0, 1))
    bins = ((numbers[nodes].astype(np.int64) * BINS + rows) * BINS + columns).ravel()
    entries = np.sort(bins << 32 | np.repeat(nodes, 4))
    bins, nodes = entries >> 32, (entries & 0xFFFFFFFF).astype(np.int32)
    shares = floats(lattice.cover[nodes] / np.bincount(bins, lattice.cover[nodes])[bins])
    summary = Sparse.stacked([(np.bincount(bins, minlength=len(labels) * BINS**2), nodes, shares)])
    return Patches(numbers, pixels, weights, labels, summary)


@kernel
def _place(
    start: int,
    stop: int,
    points: Array,
    charts: Array,
    axes: Array,
    right: Array,
    down: Array,
    keys: Array,
    pixels: Array,
    weights: Array,
) -> None:
    for i in range(start, stop):
        axis, size = axes[i], 1 << charts[i] // 3
        y, x = math.floor(dot(points, i, down, axis) / size), math.floor(dot(points, i, right, axis) / size)
        pixels[i, 0], pixels[i, 1], total = y % _STRIDE, x % _STRIDE, 0.0
        for corner in range(4):
            key = (
                ((y // _STRIDE + corner // 2) * 65599 + x // _STRIDE + corner % 2) * 65599 + charts[i] // 3 * 3 + axis
            ) * 0x2545F4914F6CDD1D
            slab = math.floor(points[i, axis] / size + (key >> 40 & _SLAB - 1)) // _SLAB  # each patch's ends elsewhere
            keys[i, corner] = (key + slab) * 0x2545F4914F6CDD1D >> 8 & (1 << 48) - 1
            weights[i, corner] = _feather(pixels[i, 0] + _STRIDE * CORNERS[0, corner]) * _feather(
                pixels[i, 1] + _STRIDE * CORNERS[1, corner]
            )
            total += weights[i, corner] ** 2
        for corner in range(4):  # unrelated patches partly cancel, so this keeps the contrast where they overlap
            weights[i, corner] /= math.sqrt(total)


@kernel
def _feather(pixel: int) -> float:
    across = (pixel + 0.5) / SIDE
    return (4 * across * (1 - across)) ** 6


@kernel
def _numbered(keys: Array) -> tuple[Array, Array]:
    """A number for each distinct key, and a hash for each number."""
    numbers, known = np.empty(keys.shape, np.int32), {keys[0, 0]: 0}
    for i in range(len(keys)):
        for corner in range(4):
            if i and keys[i, corner] == keys[i - 1, corner]:
                numbers[i, corner] = numbers[i - 1, corner]
            else:
                numbers[i, corner] = known.setdefault(keys[i, corner], len(known))
    labels = np.empty(len(known), np.int64)
    for key, number in known.items():
        labels[number] = key >> 20
    return numbers, labels
