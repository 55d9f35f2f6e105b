"""A tile as 8 x 8 blocks of 4 x 4 pixels. A block is one SIMD vector, and a block mask has a bit for each block."""

import math
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array
from ..support.kernels import inlined
from .columns import PROJ_COLUMNS, PROJ_CONIC, PROJ_RADIUS, PROJ_U, PROJ_V
from .simd import SIMD_WIDTH, Vector, bits_above, load, store
from .tiles import TILE, pixel_span

SIDE = 4
ACROSS = TILE // SIDE
BLOCKS = ACROSS * ACROSS
BATCH = 64  # rows that are fetched at once: 4 kB, which stays in the first cache
LEFTS, TOPS = np.float32(SIDE) * np.indices((ACROSS, ACROSS), np.float32).reshape(2, -1)[::-1].copy()  # of each block


class Offsets(NamedTuple):
    """In pixels, from the upper left corner."""

    pixel_x: Vector  # of the centres of a block's pixels
    pixel_y: Vector
    block_x: Vector  # of the centres of a tile's first 16 blocks
    block_y: Vector


@inlined
def simd_offsets() -> Offsets:
    index = np.arange(SIMD_WIDTH)
    pixels = np.concatenate((index % SIDE, index // SIDE)).astype(np.float32) + np.float32(0.5)
    blocks = (np.concatenate((index % ACROSS, index // ACROSS)) * SIDE + SIDE // 2).astype(np.float32)
    return Offsets(load(pixels, 0), load(pixels, SIMD_WIDTH), load(blocks, 0), load(blocks, SIMD_WIDTH))


@inlined
def fetch(projected: Array, entries: Array, first: int, count: int, batch: Array) -> None:
    """batch[i] = projected[entries[first + i]]. Fetched together, the rows' cache misses overlap."""
    for i in range(count):
        store(batch, i * PROJ_COLUMNS, load(projected, entries[first + i] * PROJ_COLUMNS))


@inlined
def block_mask(projected: Array, row: int, left: int, top: int, offsets: Offsets) -> int:
    """The blocks of the tile at (left, top) that a splat may touch: those in its box and near its ellipse."""
    u, v = projected[row, PROJ_U] - np.float32(left), projected[row, PROJ_V] - np.float32(top)
    first, last = pixel_span(u, projected[row, PROJ_RADIUS], 0, TILE - 1)
    upper, lower = pixel_span(v, projected[row, PROJ_RADIUS + 1], 0, TILE - 1)
    columns = (2 << last // SIDE) - (1 << first // SIDE)
    box = (columns * (0x0101010101010101 >> 8 * (ACROSS - 1 - lower // SIDE))) & (-1 << 8 * (upper // SIDE))
    # In the norm |d| = sqrt(a dx^2 + b dx dy + c dy^2), the ellipse is a circle, and no pixel is farther from its
    # block's centre than `margin`: 1.5 pixels on each axis, and 0.1 for rounding.
    a, b, c = -projected[row, PROJ_CONIC], -projected[row, PROJ_CONIC + 1], -projected[row, PROJ_CONIC + 2]
    margin = np.float32(SIDE / 2 - 0.4) * math.sqrt(a + abs(b) + c)
    radius = (
        projected[row, PROJ_RADIUS] * math.sqrt(max(a - b * b / (np.float32(4) * c), np.float32(1e-4) * a)) + margin
    )
    dx, outside = offsets.block_x - u, 0
    for part in range(BLOCKS // SIMD_WIDTH):
        dy = offsets.block_y + (np.float32(part * SIMD_WIDTH // ACROSS * SIDE) - v)
        outside |= bits_above(dx * (a * dx + b * dy) + c * dy * dy, radius * radius) << part * SIMD_WIDTH
    return box & ~outside


@inlined
def state_index(x: int, y: int, stride: int) -> int:
    """Where pixel (x, y) of a tile is in the first vector of its block's state, which is `stride` floats long."""
    return (y // SIDE * ACROSS + x // SIDE) * stride + y % SIDE * SIDE + x % SIDE
