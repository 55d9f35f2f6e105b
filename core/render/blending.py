"""Blending, front to back or as a plain sum. `splat_alpha` serves blocks of 4 x 4 pixels here, and pixels on CUDA.

In a sum no splat hides another, and none has a ceiling. The last channel is then the sum of the weights.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..arrays import Array, in_blocks, share_of
from ..kernels import inlined, kernel
from .blocks import ACROSS, BATCH, BLOCKS, LEFTS, SIDE, TOPS, blocks_under, fetch, lane_offsets, place
from .lanes import WIDTH, add, bits_above, load, scratch, store, total
from .projection import COLOUR, CONIC, DEPTH, LEAST_ALPHA, OPACITY, ROW, U, V
from .tiles import TILE, Tiles

MOST_ALPHA = 0.99
OPAQUE = 1e-4  # a pixel that lets less light through is finished
NO_LIMIT, NO_SHARES = np.empty((0, 0), np.float32), np.empty(0, np.float32)

_CLEAR, _LIMIT, _SUMS = 0, WIDTH, 2 * WIDTH  # a block's state: light let through, depth limit, then each channel


@inlined
def ellipse(rows: Array, slot: int) -> Any:
    return rows[slot, CONIC], rows[slot, CONIC + 1], rows[slot, CONIC + 2], rows[slot, OPACITY]


@inlined
def splat_alpha(shape: Any, dx: Any, dy: Any, summing: bool = False) -> Any:
    """How much an `ellipse` covers a point that is (dx, dy) from its centre."""
    a, b, c, opacity = shape
    alpha, most = opacity * math.exp(dx * (a * dx + b * dy) + c * dy * dy), np.float32(MOST_ALPHA)
    least = np.float32(LEAST_ALPHA)
    if summing:  # it fades to nothing at its edge: where a pixel's total is small, even this step would show
        return (alpha - least) * (alpha >= least)
    return (alpha - (alpha - most) * (alpha >= most)) * (alpha >= least)


def blend(rows: Array, tiles: Tiles, limit: Array, picture: Array, shares: Array, summing: bool = False) -> Array:
    """Fill `picture`: (height, width, channels + 1), the rows' values from COLOUR on, and then alpha.

    Splats deeper than `limit` are hidden. `shares` gets each tile entry's sum of blending weights. Either may be empty.
    Returns the blocks that each entry was drawn on, which the backward pass takes.
    """
    count, drawn = len(tiles.starts) - 1, np.zeros(len(tiles.entries), np.int64)
    in_blocks(_blend, count, rows, *tiles, limit, picture, shares, drawn, summing, block=share_of(count, 4))
    return drawn


@kernel
def _blend(
    start: int,
    stop: int,
    rows: Array,
    across: int,
    starts: Array,
    entries: Array,
    limit: Array,
    picture: Array,
    shares: Array,
    drawn: Array,
    summing: bool,
) -> None:
    channels = picture.shape[2] - 1
    stride = _SUMS + channels * WIDTH
    state, batch, offsets = scratch(BLOCKS * stride), scratch(BATCH * ROW).reshape(BATCH, ROW), lane_offsets()
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        if starts[tile] == starts[tile + 1]:
            picture[top : top + TILE, left : left + TILE] = 0
            continue
        unfinished = _begin(state, stride, limit, left, top, picture.shape[1], picture.shape[0])
        xs, ys = offsets[0] + left, offsets[1] + top
        for first in range(starts[tile], starts[tile + 1], BATCH):
            count = min(BATCH, starts[tile + 1] - first)
            fetch(rows, entries, first, count, batch)
            for i in range(count):  # apart from the loop below, whose mispredicted exits would wait for this
                drawn[first + i] = blocks_under(batch, i, left, top, offsets)
            for i in range(count):
                blocks, shape, share = unfinished & drawn[first + i], ellipse(batch, i), xs * 0
                red, green, blue = batch[i, COLOUR], batch[i, COLOUR + 1], batch[i, COLOUR + 2]
                drawn[first + i], dx, dy = blocks, xs - batch[i, U], ys - batch[i, V]
                while blocks:
                    block = trailing_zeros(blocks) & BLOCKS - 1
                    blocks &= blocks - 1
                    at = block * stride
                    alpha = splat_alpha(shape, dx + LEFTS[block], dy + TOPS[block], summing)
                    if limit.size:
                        alpha = alpha * (load(state, at + _LIMIT) >= batch[i, DEPTH])
                    clear = load(state, at + _CLEAR)
                    weight = alpha if summing else alpha * clear
                    share = share + weight
                    store(state, at + _CLEAR, clear - weight)
                    add(state, at + _SUMS, weight * red)
                    add(state, at + _SUMS + WIDTH, weight * green)
                    add(state, at + _SUMS + 2 * WIDTH, weight * blue)
                    for channel in range(3, channels):
                        add(state, at + _SUMS + channel * WIDTH, weight * batch[i, COLOUR + channel])
                    if not summing:
                        unfinished &= ~(np.int64(bits_above(clear - weight, OPAQUE) == 0) << block)
                if shares.size:
                    shares[first + i] = total(share)
            if not unfinished:
                break
        _finish(state, stride, picture, left, top)


@inlined
def _begin(state: Array, stride: int, limit: Array, left: int, top: int, width: int, height: int) -> int:
    """Clear a tile's state, and return the bits of its blocks that lie in the picture."""
    state[:], inside = 0, 0
    for block in range(BLOCKS):
        store(state, block * stride + _CLEAR, 1.0)
        if left + block % ACROSS * SIDE < width and top + block // ACROSS * SIDE < height:
            inside |= 1 << block
    for y in range(TILE if limit.size or left + TILE > width or top + TILE > height else 0):
        for x in range(TILE):
            if left + x >= width or top + y >= height:
                state[place(x, y, stride) + _CLEAR] = 0
            elif limit.size:
                state[place(x, y, stride) + _LIMIT] = limit[top + y, left + x]
    return inside


@inlined
def _finish(state: Array, stride: int, picture: Array, left: int, top: int) -> None:
    channels = picture.shape[2] - 1
    for y in range(min(TILE, picture.shape[0] - top)):
        for x in range(min(TILE, picture.shape[1] - left)):
            at = place(x, y, stride)
            for channel in range(channels):
                picture[top + y, left + x, channel] = state[at + _SUMS + channel * WIDTH]
            picture[top + y, left + x, channels] = 1 - state[at + _CLEAR]
