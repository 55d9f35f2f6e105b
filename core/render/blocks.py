"""A tile as 8 x 8 blocks of 4 x 4 pixels. A block is one number of lanes, and an integer has a bit for each."""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import inlined
from .lanes import WIDTH, bits_above, load, store
from .projection import CONIC, REACH, ROW, U, V
from .tiles import TILE, pixel_span

SIDE = 4
ACROSS = TILE // SIDE
BLOCKS = ACROSS * ACROSS
BATCH = 64
LEFTS, TOPS = np.float32(SIDE) * np.indices((ACROSS, ACROSS), np.float32).reshape(2, -1)[::-1].copy()  # of each block


@inlined
def lane_offsets() -> Any:
    """x and y of the pixels' centres in a block; then of the centres of a tile's first 16 blocks."""
    lane = np.arange(WIDTH)
    pixels = np.concatenate((lane % SIDE, lane // SIDE)).astype(np.float32) + np.float32(0.5)
    blocks = (np.concatenate((lane % ACROSS, lane // ACROSS)) * SIDE + SIDE // 2).astype(np.float32)
    return load(pixels, 0), load(pixels, WIDTH), load(blocks, 0), load(blocks, WIDTH)


@inlined
def fetch(rows: Array, entries: Array, first: int, count: int, batch: Array) -> None:
    """Fetched together, the rows' cache misses overlap."""
    for i in range(count):
        store(batch, i * ROW, load(rows, entries[first + i] * ROW))


@inlined
def blocks_under(rows: Array, slot: int, left: int, top: int, offsets: Any) -> int:
    """One bit for each block that a splat may reach."""
    u, v = rows[slot, U] - np.float32(left), rows[slot, V] - np.float32(top)
    first, last = pixel_span(u, rows[slot, REACH], 0, TILE - 1)
    upper, lower = pixel_span(v, rows[slot, REACH + 1], 0, TILE - 1)
    columns = (2 << last // SIDE) - (1 << first // SIDE)
    box = (columns * (0x0101010101010101 >> 8 * (ACROSS - 1 - lower // SIDE))) & (-1 << 8 * (upper // SIDE))
    # Measured by the ellipse's own exponent, no pixel is farther from its block's centre than `margin`.
    a, b, c = -rows[slot, CONIC], -rows[slot, CONIC + 1], -rows[slot, CONIC + 2]
    margin = np.float32(SIDE / 2 - 0.4) * math.sqrt(a + abs(b) + c)
    radius = rows[slot, REACH] * math.sqrt(max(a - b * b / (np.float32(4) * c), np.float32(1e-4) * a)) + margin
    dx, outside = offsets[2] - u, 0
    for part in range(BLOCKS // WIDTH):
        dy = offsets[3] + (np.float32(part * WIDTH // ACROSS * SIDE) - v)
        outside |= bits_above(dx * (a * dx + b * dy) + c * dy * dy, radius * radius) << part * WIDTH
    return box & ~outside


@inlined
def place(x: int, y: int, stride: int) -> int:
    """Where a pixel of the tile is in the first lanes of its block's state."""
    return (y // SIDE * ACROSS + x // SIDE) * stride + y % SIDE * SIDE + x % SIDE
