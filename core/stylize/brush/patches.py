"""Overlapping square patches of the surface, each laid out like a small picture.

A patch is projected along an axis, through a slab of space, so all the layers of a fuzzy surface get the same strokes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, floats
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..graph import Sparse, SparseRows
from ..normals import dot, frames
from .lattice import HASH_MULTIPLIER, Lattice

# A patch is described by BINS x BINS mean colours, each of BIN x BIN nodes. Heuristic: larger patches carry longer
# strokes, and follow the content less closely.
BIN, BINS = 5, 8
SIDE = BIN * BINS
_STRIDE = SIDE // 2
_SLAB = 64  # its depth in cells: more than a patch's side, so that a slope of 45 degrees can fit in one
_SAMPLE_STRIDE = 3  # one node in so many goes into the means, which leaves about 8 to a bin
CORNERS = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], np.int32)  # in each of a node's patches, its quarter's row and column


@dataclass(frozen=True)
class Patches:
    """Each node lies in four patches."""

    indices: Array  # (nodes, 4): of its patches
    pixels: Array  # (nodes, 2): its row and column in the upper left quarter of the last of them
    weights: Array  # (nodes, 4)
    hashes: Array  # (patches,): a hash of each one's position, so that a small edit does not reshuffle all strokes
    binning: Sparse  # from the nodes to each patch's bins; a bin that no node falls in has no entries


class _Placement(NamedTuple):
    keys: Array  # (nodes, 4): a 48-bit hash of each patch's row, column, chart and slab
    pixels: Array  # as in Patches
    weights: Array


def lay_patches(lattice: Lattice, axes: Array, up: Array) -> Patches:
    """`axes` says along which axis each node is projected."""
    count = len(lattice)
    placement = _Placement(np.empty((count, 4), np.int64), np.empty((count, 2), np.int32), np.empty((count, 4), "f4"))
    right, down = np.ascontiguousarray(frames(floats(np.eye(3)), up).transpose(1, 0, 2))
    parallel_for(_place, count, lattice.points, lattice.charts, axes, right, down, placement)
    keys, pixels, weights = placement
    indices, hashes = _index_keys(keys)
    nodes = np.arange(0, count, _SAMPLE_STRIDE)
    rows, columns = ((pixels[nodes, side, None] + _STRIDE * CORNERS[side]) // BIN for side in (0, 1))
    bins = ((indices[nodes].astype(np.int64) * BINS + rows) * BINS + columns).ravel()
    entries = np.sort(bins << 32 | np.repeat(nodes, 4))
    bins, nodes = entries >> 32, (entries & 0xFFFFFFFF).astype(np.int32)
    bin_weights = floats(lattice.opacities[nodes] / np.bincount(bins, lattice.opacities[nodes])[bins])
    binning = Sparse.stacked([SparseRows(np.bincount(bins, minlength=len(hashes) * BINS**2), nodes, bin_weights)])
    return Patches(indices, pixels, weights, hashes, binning)


@kernel
def _place(
    start: int, stop: int, points: Array, charts: Array, axes: Array, right: Array, down: Array, placement: _Placement
) -> None:
    """Node p lies at (y, x) = floor((p . down, p . right) / cell size), and in the four patches that overlap there.

    Its weights are w_k / sqrt(sum w_k^2), with w_k = feather(row) feather(column) in patch k. `points` is (n, 3) in the
    lattice's frame; `charts` and `axes` are (n,); `right` and `down` are (3, 3), with a row for each axis.
    """
    keys, pixels, weights = placement
    for i in range(start, stop):
        axis, size = axes[i], 1 << charts[i] // 3
        y, x = math.floor(dot(points, i, down, axis) / size), math.floor(dot(points, i, right, axis) / size)
        pixels[i, 0], pixels[i, 1], total = y % _STRIDE, x % _STRIDE, 0.0
        for corner in range(4):
            key = (
                ((y // _STRIDE + corner // 2) * 65599 + x // _STRIDE + corner % 2) * 65599 + charts[i] // 3 * 3 + axis
            ) * HASH_MULTIPLIER
            slab = math.floor(points[i, axis] / size + (key >> 40 & _SLAB - 1)) // _SLAB  # staggered, so no seams align
            keys[i, corner] = (key + slab) * HASH_MULTIPLIER >> 8 & (1 << 48) - 1
            weights[i, corner] = _feather(pixels[i, 0] + _STRIDE * CORNERS[0, corner]) * _feather(
                pixels[i, 1] + _STRIDE * CORNERS[1, corner]
            )
            total += weights[i, corner] ** 2
        for corner in range(4):  # unrelated patches partly cancel, so this keeps the contrast where they overlap
            weights[i, corner] /= math.sqrt(total)


@kernel
def _feather(pixel: int) -> float:
    """The window (4 t (1 - t))^6, where t = (pixel + 0.5) / SIDE.

    The power is heuristic: a higher one blends fewer nodes from two patches, and makes their seams harder.
    """
    across = (pixel + 0.5) / SIDE
    return (4 * across * (1 - across)) ** 6


@kernel
def _index_keys(keys: Array) -> tuple[Array, Array]:
    """For `keys` (n, 4): their indices (n, 4) in order of first appearance, and each index's hash, key >> 20."""
    indices, known = np.empty(keys.shape, np.int32), {keys[0, 0]: 0}
    for i in range(len(keys)):
        for corner in range(4):
            if i and keys[i, corner] == keys[i - 1, corner]:
                indices[i, corner] = indices[i - 1, corner]
            else:
                indices[i, corner] = known.setdefault(keys[i, corner], len(known))
    hashes = np.empty(len(known), np.int64)
    for key, index in known.items():
        hashes[index] = key >> 20
    return indices, hashes
