"""Alpha blending, front to back. `splat_alpha` serves SIMD vectors of 4 x 4 pixels here, and single pixels on CUDA.

    C = sum_i c_i w_i,   w_i = alpha_i T_i,   T_i = prod_{j < i} (1 - alpha_j),   A = 1 - T_final

T is the transmittance. If `additive`, as a weighted sum needs, w_i = alpha_i - MIN_ALPHA, and A = sum_i w_i.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..support.arrays import Array
from ..support.kernels import inlined, kernel
from ..support.parallel import block_size, parallel_for
from .blocks import ACROSS, BATCH, BLOCKS, LEFTS, SIDE, TOPS, block_mask, fetch, simd_offsets, state_index
from .columns import PROJ_COLOUR, PROJ_COLUMNS, PROJ_CONIC, PROJ_DEPTH, PROJ_OPACITY, PROJ_U, PROJ_V
from .projection import MIN_ALPHA
from .simd import SIMD_WIDTH, add, bits_above, load, reduce_sum, scratch, store
from .tiles import TILE, Tiles

# Both are 3DGS's own.
MAX_ALPHA = 0.99
MIN_TRANSMITTANCE = 1e-4  # below it, a pixel is finished
NO_DEPTH_LIMIT, NO_WEIGHT_SUMS = np.empty((0, 0), np.float32), np.empty(0, np.float32)
_STATE_T, _STATE_LIMIT, _STATE_CHANNELS = 0, SIMD_WIDTH, 2 * SIMD_WIDTH  # a block's state, one vector for each


@inlined
def conic_opacity(projected: Array, row: int) -> tuple[float, float, float, float]:
    a, b, c = projected[row, PROJ_CONIC], projected[row, PROJ_CONIC + 1], projected[row, PROJ_CONIC + 2]
    return a, b, c, projected[row, PROJ_OPACITY]


@inlined
def splat_alpha(conic: Any, dx: Any, dy: Any, additive: bool = False) -> Any:
    """min(MAX_ALPHA, opacity exp(a dx^2 + b dx dy + c dy^2)), or 0 under MIN_ALPHA. (dx, dy) is from the centre."""
    a, b, c, opacity = conic
    alpha, most = opacity * math.exp(dx * (a * dx + b * dy) + c * dy * dy), np.float32(MAX_ALPHA)
    least = np.float32(MIN_ALPHA)
    if additive:  # no ceiling, and max(0, alpha - MIN_ALPHA): where a pixel's total is small, even that step would show
        return (alpha - least) * (alpha >= least)
    return (alpha - (alpha - most) * (alpha >= most)) * (alpha >= least)


def blend(
    projected: Array, tiles: Tiles, depth_limit: Array, image: Array, weight_sums: Array, additive: bool = False
) -> Array:
    """Fill `image` (height, width, channels + 1) with the blended columns from PROJ_COLOUR on, and then A.

    Splats beyond `depth_limit` (height, width) are hidden. `weight_sums` (entries,) gets the sum of w over each entry's
    pixels. Either may be empty. Returns each entry's mask of the blocks that it was drawn on, for the backward pass.
    """
    count, masks = len(tiles.starts) - 1, np.zeros(len(tiles.entries), np.int64)
    arguments = (projected, tiles, depth_limit, image, weight_sums, masks, additive)
    parallel_for(_blend, count, *arguments, block=block_size(count, 4))
    return masks


@kernel
def _blend(
    start: int,
    stop: int,
    projected: Array,
    tiles: Tiles,
    depth_limit: Array,
    image: Array,
    weight_sums: Array,
    masks: Array,
    additive: bool,
) -> None:
    """`blend`, for the tiles from `start` to `stop`."""
    (across, starts, entries), channels = tiles, image.shape[2] - 1
    stride, offsets = _STATE_CHANNELS + channels * SIMD_WIDTH, simd_offsets()
    state, batch = scratch(BLOCKS * stride), scratch(BATCH * PROJ_COLUMNS).reshape(BATCH, PROJ_COLUMNS)
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        if starts[tile] == starts[tile + 1]:
            image[top : top + TILE, left : left + TILE] = 0
            continue
        unfinished = _begin_tile(state, stride, depth_limit, left, top, image.shape[1], image.shape[0])
        xs, ys = offsets.pixel_x + left, offsets.pixel_y + top
        for first in range(starts[tile], starts[tile + 1], BATCH):
            count = min(BATCH, starts[tile + 1] - first)
            fetch(projected, entries, first, count, batch)
            for i in range(count):  # apart from the loop below, whose mispredicted exits would wait for this
                masks[first + i] = block_mask(batch, i, left, top, offsets)
            for i in range(count):
                blocks, conic, weight_sum = unfinished & masks[first + i], conic_opacity(batch, i), xs * 0
                red, green, blue = batch[i, PROJ_COLOUR], batch[i, PROJ_COLOUR + 1], batch[i, PROJ_COLOUR + 2]
                masks[first + i], dx, dy = blocks, xs - batch[i, PROJ_U], ys - batch[i, PROJ_V]
                while blocks:
                    block = trailing_zeros(blocks) & BLOCKS - 1
                    blocks &= blocks - 1
                    at = block * stride
                    alpha = splat_alpha(conic, dx + LEFTS[block], dy + TOPS[block], additive)
                    if depth_limit.size:
                        alpha = alpha * (load(state, at + _STATE_LIMIT) >= batch[i, PROJ_DEPTH])
                    transmittance = load(state, at + _STATE_T)
                    weight = alpha if additive else alpha * transmittance
                    weight_sum = weight_sum + weight
                    store(state, at + _STATE_T, transmittance - weight)
                    add(state, at + _STATE_CHANNELS, weight * red)
                    add(state, at + _STATE_CHANNELS + SIMD_WIDTH, weight * green)
                    add(state, at + _STATE_CHANNELS + 2 * SIMD_WIDTH, weight * blue)
                    for channel in range(3, channels):
                        add(
                            state, at + _STATE_CHANNELS + channel * SIMD_WIDTH, weight * batch[i, PROJ_COLOUR + channel]
                        )
                    if not additive:
                        unfinished &= ~(np.int64(bits_above(transmittance - weight, MIN_TRANSMITTANCE) == 0) << block)
                if weight_sums.size:
                    weight_sums[first + i] = reduce_sum(weight_sum)
            if not unfinished:
                break
        _write_tile(state, stride, image, left, top)


@inlined
def _begin_tile(state: Array, stride: int, depth_limit: Array, left: int, top: int, width: int, height: int) -> int:
    """T = 1 inside the image and 0 outside it. Returns the mask of the blocks that are inside."""
    state[:], inside = 0, 0
    for block in range(BLOCKS):
        store(state, block * stride + _STATE_T, 1.0)
        if left + block % ACROSS * SIDE < width and top + block // ACROSS * SIDE < height:
            inside |= 1 << block
    for y in range(TILE if depth_limit.size or left + TILE > width or top + TILE > height else 0):
        for x in range(TILE):
            if left + x >= width or top + y >= height:
                state[state_index(x, y, stride) + _STATE_T] = 0
            elif depth_limit.size:
                state[state_index(x, y, stride) + _STATE_LIMIT] = depth_limit[top + y, left + x]
    return inside


@inlined
def _write_tile(state: Array, stride: int, image: Array, left: int, top: int) -> None:
    channels = image.shape[2] - 1
    for y in range(min(TILE, image.shape[0] - top)):
        for x in range(min(TILE, image.shape[1] - left)):
            at = state_index(x, y, stride)
            for channel in range(channels):
                image[top + y, left + x, channel] = state[at + _STATE_CHANNELS + channel * SIMD_WIDTH]
            image[top + y, left + x, channels] = 1 - state[at + _STATE_T]
