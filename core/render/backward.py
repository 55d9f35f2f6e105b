"""The gradient of blending, front to back. `splat_pull` serves blocks of pixels here, and single pixels on CUDA.

A splat's gradient is one row, laid out as its projection is. Its places hold, summed over pixels:

    U, V      the gradient of the centre
    CONIC     twice the gradient of the 2D covariance: xx, xy and yy
    OPACITY   the gradient of the opacity's logarithm
    REACH     the same as U and V, but summed as absolute values
    COLOUR    the gradient of each blended channel
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..arrays import Array, aligned, in_blocks, share_of
from ..kernels import inlined, kernel
from .blending import MOST_ALPHA, ellipse, splat_alpha
from .blocks import BATCH, BLOCKS, LEFTS, TOPS, fetch, lane_offsets, place
from .lanes import WIDTH, add, load, scratch, store, totals
from .projection import COLOUR, LEAST_ALPHA, ROW, U, V
from .tiles import TILE, Tiles

# A block's state: light let through, what the splats still to come are worth to the loss, each channel's gradient.
_CLEAR, _BEHIND, _PULLS = 0, WIDTH, 2 * WIDTH


@inlined
def exponent_pull(alpha: Any, weight: Any, worth: Any, behind: Any, summing: bool) -> Any:
    """The gradient of alpha's logarithm: what the splat adds, less what it hides."""
    if summing:
        return (weight + np.float32(LEAST_ALPHA) * (weight >= np.float32(1e-12))) * (worth + behind)
    one = np.float32(1)
    return (weight * worth - behind * alpha / (one - alpha)) * (np.float32(MOST_ALPHA - 1e-6) >= alpha)


@inlined
def splat_pull(shape: Any, dx: Any, dy: Any, pull: Any, sums: Any) -> Any:
    """`sums`, the first eight places of a gradient row, with a point (dx, dy) from the centre added."""
    a, b, c, _ = shape
    slope_x, slope_y = -(a + a) * dx - b * dy, -b * dx - (c + c) * dy
    du, dv = pull * slope_x, pull * slope_y
    return (
        sums[0] + du, sums[1] + dv,
        sums[2] + du * slope_x, sums[3] + du * slope_y, sums[4] + dv * slope_y,
        sums[5] + pull,
        sums[6] + abs(du), sums[7] + abs(dv),
    )  # fmt: skip


def blend_backward(
    rows: Array, tiles: Tiles, drawn: Array, picture: Array, pulls: Array, summing: bool = False
) -> Array:
    """A gradient row for each of `rows`, given `pulls`, the gradient of the `picture` that `blend` made of them.

    Each tile entry is summed on its own, so no two threads share a place, and the result is the same on any number.
    """
    count, parts, sums = len(tiles.starts) - 1, aligned(len(tiles.entries), ROW, empty=True), aligned(len(rows), ROW)
    in_blocks(_backward, count, rows, *tiles, drawn, picture, pulls, parts, summing, block=share_of(count, 4))
    in_blocks(_gather, len(rows), tiles.entries, drawn, parts, sums, block=max(1 << 16, -(-len(rows) // 2)))
    return sums


@kernel
def _gather(start: int, stop: int, entries: Array, drawn: Array, parts: Array, sums: Array) -> None:
    for entry in range(len(entries)):
        if drawn[entry] and start <= entries[entry] < stop:
            add(sums, entries[entry] * ROW, load(parts, entry * ROW))


@kernel
def _backward(
    start: int,
    stop: int,
    rows: Array,
    across: int,
    starts: Array,
    entries: Array,
    drawn: Array,
    picture: Array,
    pulls: Array,
    parts: Array,
    summing: bool,
) -> None:
    stride = _PULLS + 3 * WIDTH
    state, batch, offsets = scratch(BLOCKS * stride), scratch(BATCH * ROW).reshape(BATCH, ROW), lane_offsets()
    for tile in range(start, stop):
        left, top, end = tile % across * TILE, tile // across * TILE, starts[tile + 1]
        while end > starts[tile] and not drawn[end - 1]:
            end -= 1
        if end > starts[tile]:
            _begin(state, stride, picture, pulls, left, top, summing)
        xs, ys = offsets[0] + left, offsets[1] + top
        for first in range(starts[tile], end, BATCH):
            count = min(BATCH, end - first)
            fetch(rows, entries, first, count, batch)
            for i in range(count):
                if drawn[first + i] == 0:
                    continue
                blocks, shape, zero = drawn[first + i], ellipse(batch, i), xs * 0
                red, green, blue = batch[i, COLOUR], batch[i, COLOUR + 1], batch[i, COLOUR + 2]
                sums, colours = (zero, zero, zero, zero, zero, zero, zero, zero), (zero, zero, zero)
                dx, dy = xs - batch[i, U], ys - batch[i, V]
                while blocks:
                    block = trailing_zeros(blocks) & BLOCKS - 1
                    blocks &= blocks - 1
                    at, x, y = block * stride, dx + LEFTS[block], dy + TOPS[block]
                    alpha, clear = splat_alpha(shape, x, y, summing), load(state, at + _CLEAR)
                    r, g = load(state, at + _PULLS), load(state, at + _PULLS + WIDTH)
                    b = load(state, at + _PULLS + 2 * WIDTH)
                    weight, worth = alpha * clear, r * red + g * green + b * blue
                    behind = load(state, at + _BEHIND)
                    if not summing:
                        behind = behind - weight * worth
                        store(state, at + _CLEAR, clear - weight)
                        store(state, at + _BEHIND, behind)
                    sums = splat_pull(shape, x, y, exponent_pull(alpha, weight, worth, behind, summing), sums)
                    colours = (colours[0] + weight * r, colours[1] + weight * g, colours[2] + weight * b)
                store(parts, (first + i) * ROW, totals(sums + colours))


@inlined
def whole_worth(picture: Array, pulls: Array, x: int, y: int, summing: bool) -> float:
    """What all of a pixel's splats are worth to the loss. Alpha counts as the light that none of them stops.

    In a sum, it is what one more unit of weight is worth.
    """
    last = picture.shape[2] - 1
    if summing:
        return pulls[y, x, last]
    worth = pulls[y, x, last] * (picture[y, x, last] - np.float32(1))
    for channel in range(last):
        worth += pulls[y, x, channel] * picture[y, x, channel]
    return worth


@inlined
def _begin(state: Array, stride: int, picture: Array, pulls: Array, left: int, top: int, summing: bool) -> None:
    state[:] = 0
    for y in range(min(TILE, picture.shape[0] - top)):
        for x in range(min(TILE, picture.shape[1] - left)):
            at = place(x, y, stride)
            state[at + _CLEAR], state[at + _BEHIND] = 1, whole_worth(picture, pulls, left + x, top + y, summing)
            for channel in range(3):
                state[at + _PULLS + channel * WIDTH] = pulls[top + y, left + x, channel]
