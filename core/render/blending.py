"""Front-to-back alpha blending. `splat_alpha` serves blocks of 4 x 4 pixels here, and single pixels on CUDA."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..arrays import Array, in_blocks
from ..kernels import inlined, kernel
from .lanes import WIDTH, any_above, load, store, total
from .projection import COLOUR, CONIC, DEPTH, LEAST_ALPHA, OPACITY, REACH, ROW, U, V
from .tiles import TILE, Tiles, pixel_span

MOST_ALPHA = 0.99
OPAQUE = 1e-4  # a pixel that lets less light through is finished

_SIDE = 4  # of a block. A tile has 64 blocks, so one integer can say which of them matter
_BLOCKS = TILE // _SIDE
_CLEAR, _LIMIT, _SUMS = 0, WIDTH, 2 * WIDTH  # a block's state: light let through, depth limit, then each channel
_BATCH = 64


@inlined
def ellipse(rows: Array, slot: int) -> Any:
    return (
        rows[slot, U],
        rows[slot, V],
        rows[slot, CONIC],
        rows[slot, CONIC + 1],
        rows[slot, CONIC + 2],
        rows[slot, OPACITY],
    )


@inlined
def splat_alpha(shape: Any, x: Any, y: Any) -> Any:
    """How much an `ellipse` covers the point (x, y) of the picture."""
    u, v, a, b, c, opacity = shape
    dx, dy = x - u, y - v
    alpha, most = opacity * math.exp(dx * (a * dx + b * dy) + c * dy * dy), np.float32(MOST_ALPHA)
    alpha = alpha - (alpha - most) * (alpha >= most)
    return alpha * (alpha >= np.float32(LEAST_ALPHA))


def blend(rows: Array, tiles: Tiles, limit: Array, picture: Array, shares: Array) -> None:
    """Fill `picture`: (height, width, channels + 1), the rows' values from COLOUR on, and then alpha.

    Splats deeper than `limit` are hidden. `shares` gets each tile entry's sum of blending weights. Either may be empty.
    """
    count = len(tiles.starts) - 1
    in_blocks(_blend, count, rows, *tiles, limit, picture, shares, block=max(4, count // 48))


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
) -> None:
    channels = picture.shape[2] - 1
    stride = _SUMS + channels * WIDTH
    state, batch = np.empty(_BLOCKS * _BLOCKS * stride, np.float32), np.empty((_BATCH, ROW), np.float32)
    lane = np.arange(WIDTH)
    centres = np.concatenate((lane % _SIDE, lane // _SIDE)).astype(np.float32) + np.float32(0.5)
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        if starts[tile] == starts[tile + 1]:
            picture[top : top + TILE, left : left + TILE] = 0
            continue
        unfinished = _begin(state, stride, limit, left, top, picture.shape[1], picture.shape[0])
        xs, ys = load(centres, 0) + left, load(centres, WIDTH) + top
        for first in range(starts[tile], starts[tile + 1], _BATCH):
            count = min(_BATCH, starts[tile + 1] - first)
            for i in range(count):  # fetched together, the rows' cache misses overlap
                store(batch, i * ROW, load(rows, entries[first + i] * ROW))
            for i in range(count):
                blocks, shape, share = unfinished & _blocks_under(batch, i, left, top), ellipse(batch, i), xs * 0
                while blocks:
                    block = trailing_zeros(blocks)
                    blocks &= blocks - 1
                    at = block * stride
                    alpha = splat_alpha(shape, xs + block % _BLOCKS * _SIDE, ys + block // _BLOCKS * _SIDE)
                    if limit.size:
                        alpha = alpha * (load(state, at + _LIMIT) >= batch[i, DEPTH])
                    clear = load(state, at + _CLEAR)
                    weight = alpha * clear
                    share = share + weight
                    store(state, at + _CLEAR, clear - weight)
                    for channel in range(3):
                        _add(state, at + _SUMS + channel * WIDTH, weight * batch[i, COLOUR + channel])
                    for channel in range(3, channels):
                        _add(state, at + _SUMS + channel * WIDTH, weight * batch[i, COLOUR + channel])
                    unfinished &= ~(np.int64(not any_above(clear - weight, OPAQUE)) << block)
                if shares.size:
                    shares[first + i] = total(share)
            if not unfinished:
                break
        _finish(state, stride, picture, left, top)


@inlined
def _add(state: Array, at: int, lanes: Any) -> None:
    store(state, at, load(state, at) + lanes)


@inlined
def _blocks_under(rows: Array, slot: int, left: int, top: int) -> int:
    """One bit for each block that a splat's box touches."""
    first, last = pixel_span(rows[slot, U] - np.float32(left), rows[slot, REACH], 0, TILE - 1)
    upper, lower = pixel_span(rows[slot, V] - np.float32(top), rows[slot, REACH + 1], 0, TILE - 1)
    columns = (2 << last // _SIDE) - (1 << first // _SIDE)
    return (columns * (0x0101010101010101 >> 8 * (_BLOCKS - 1 - lower // _SIDE))) & (-1 << 8 * (upper // _SIDE))


@inlined
def _place(x: int, y: int, stride: int) -> int:
    return (y // _SIDE * _BLOCKS + x // _SIDE) * stride + y % _SIDE * _SIDE + x % _SIDE


@inlined
def _begin(state: Array, stride: int, limit: Array, left: int, top: int, width: int, height: int) -> int:
    """Clear a tile's state, and return the bits of its blocks that lie in the picture."""
    state[:], inside = 0, 0
    for block in range(_BLOCKS * _BLOCKS):
        store(state, block * stride + _CLEAR, 1.0)
        if left + block % _BLOCKS * _SIDE < width and top + block // _BLOCKS * _SIDE < height:
            inside |= 1 << block
    for y in range(TILE if limit.size or left + TILE > width or top + TILE > height else 0):
        for x in range(TILE):
            if left + x >= width or top + y >= height:
                state[_place(x, y, stride) + _CLEAR] = 0
            elif limit.size:
                state[_place(x, y, stride) + _LIMIT] = limit[top + y, left + x]
    return inside


@inlined
def _finish(state: Array, stride: int, picture: Array, left: int, top: int) -> None:
    channels = picture.shape[2] - 1
    for y in range(min(TILE, picture.shape[0] - top)):
        for x in range(min(TILE, picture.shape[1] - left)):
            at = _place(x, y, stride)
            for channel in range(channels):
                picture[top + y, left + x, channel] = state[at + _SUMS + channel * WIDTH]
            picture[top + y, left + x, channels] = 1 - state[at + _CLEAR]
