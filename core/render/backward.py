"""The backward pass of blending. The per-splat functions serve SIMD vectors here, and single pixels on CUDA.

It runs front to back, as the forward pass does. With g = dL/dC for one pixel, and w_i, T_i and A as in blending.py:

    dL/dc_i = w_i g
    dL/dw_i = g . c_i
    dL/d(log alpha_i) = w_i dL/dw_i - S_i alpha_i / (1 - alpha_i),   S_i = sum_{j > i} w_j dL/dw_j - T_final dL/dA

S is the suffix sum. It starts as g . C - T_final dL/dA, which the image gives, and each splat takes off its own term.
columns.py lays out the result, `projected_grads`.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..support.arrays import Array, aligned
from ..support.kernels import inlined, kernel
from ..support.parallel import block_size, parallel_for
from .blending import MAX_ALPHA, conic_opacity, splat_alpha
from .blocks import BATCH, BLOCKS, LEFTS, TOPS, fetch, simd_offsets, state_index
from .columns import PROJ_COLOUR, PROJ_COLUMNS, PROJ_U, PROJ_V
from .projection import MIN_ALPHA
from .simd import SIMD_WIDTH, add, load, reduce_sums, scratch, store
from .tiles import TILE, Tiles

_STATE_T, _STATE_SUFFIX, _STATE_GRAD = 0, SIMD_WIDTH, 2 * SIMD_WIDTH  # a block's state: T, S, and g's three channels
_STRIDE = _STATE_GRAD + 3 * SIMD_WIDTH


@inlined
def log_alpha_grad(alpha: Any, weight: Any, grad_weight: Any, suffix: Any, additive: bool) -> Any:
    """dL/d(log alpha), of alpha before its clamps."""
    if additive:  # w = alpha - MIN_ALPHA, so dL/d(log alpha) = (w + MIN_ALPHA) (g . c + dL/dA), and `suffix` is dL/dA
        return (weight + np.float32(MIN_ALPHA) * (weight >= np.float32(1e-12))) * (grad_weight + suffix)
    one = np.float32(1)
    # w dL/dw - S alpha / (1 - alpha), and 0 where alpha is clamped to MAX_ALPHA
    return (weight * grad_weight - suffix * alpha / (one - alpha)) * (np.float32(MAX_ALPHA - 1e-6) >= alpha)


@inlined
def accumulate_grads(conic: Any, dx: Any, dy: Any, grad_log_alpha: Any, grads: Any) -> Any:
    """`grads`, the first eight columns of a row of `projected_grads`, with one pixel at d = (dx, dy) added.

    log alpha = log opacity - d^T Sigma^-1 d / 2. So with q = Sigma^-1 d, its derivatives are q by the centre,
    q q^T / 2 by Sigma, and 1 by log opacity.
    """
    a, b, c, _ = conic
    u, v, xx, xy, yy, log_opacity, abs_u, abs_v = grads
    qx, qy = -(a + a) * dx - b * dy, -b * dx - (c + c) * dy
    du, dv = grad_log_alpha * qx, grad_log_alpha * qy
    return (
        u + du, v + dv,
        xx + du * qx, xy + du * qy, yy + dv * qy,
        log_opacity + grad_log_alpha,
        abs_u + abs(du), abs_v + abs(dv),
    )  # fmt: skip


@inlined
def first_suffix(image: Array, image_grad: Array, x: int, y: int, additive: bool) -> float:
    """S before a pixel's first splat: g . C + (A - 1) dL/dA. If `additive`, dL/dA."""
    last = image.shape[2] - 1
    if additive:
        return image_grad[y, x, last]
    suffix = image_grad[y, x, last] * (image[y, x, last] - np.float32(1))
    for channel in range(last):
        suffix += image_grad[y, x, channel] * image[y, x, channel]
    return suffix


def blend_backward(
    projected: Array, tiles: Tiles, masks: Array, image: Array, image_grad: Array, additive: bool = False
) -> Array:
    """`projected_grads` (n, 16), from the gradient of `blend`'s `image` (height, width, 4), and its `masks`.

    Each tile entry is summed on its own, so no two threads share a row, and the result is the same on any number.
    """
    count, entry_grads = len(tiles.starts) - 1, aligned(len(tiles.entries), PROJ_COLUMNS, empty=True)
    arguments, grads = (projected, tiles, masks, image, image_grad, entry_grads, additive), aligned(*projected.shape)
    parallel_for(_backward, count, *arguments, block=block_size(count, 4))
    block = max(1 << 16, -(-len(grads) // 2))  # each block reads all the entries, so there are at most two
    parallel_for(_sum_entries, len(grads), tiles.entries, masks, entry_grads, grads, block=block)
    return grads


@kernel
def _sum_entries(start: int, stop: int, entries: Array, masks: Array, entry_grads: Array, grads: Array) -> None:
    """grads[row] = the sum of `entry_grads` (entries, 16) over the row's entries that were drawn."""
    for entry in range(len(entries)):
        if masks[entry] and start <= entries[entry] < stop:
            add(grads, entries[entry] * PROJ_COLUMNS, load(entry_grads, entry * PROJ_COLUMNS))


@kernel
def _backward(
    start: int,
    stop: int,
    projected: Array,
    tiles: Tiles,
    masks: Array,
    image: Array,
    image_grad: Array,
    entry_grads: Array,
    additive: bool,
) -> None:
    """Fill `entry_grads` (entries, 16) for the tiles from `start` to `stop`, by the equations above."""
    (across, starts, entries), offsets = tiles, simd_offsets()
    state, batch = scratch(BLOCKS * _STRIDE), scratch(BATCH * PROJ_COLUMNS).reshape(BATCH, PROJ_COLUMNS)
    for tile in range(start, stop):
        left, top, end = tile % across * TILE, tile // across * TILE, starts[tile + 1]
        while end > starts[tile] and not masks[end - 1]:
            end -= 1
        if end > starts[tile]:
            _begin_tile(state, image, image_grad, left, top, additive)
        xs, ys = offsets.pixel_x + left, offsets.pixel_y + top
        for first in range(starts[tile], end, BATCH):
            count = min(BATCH, end - first)
            fetch(projected, entries, first, count, batch)
            for i in range(count):
                if masks[first + i] == 0:
                    continue
                blocks, conic, zero = masks[first + i], conic_opacity(batch, i), xs * 0
                red, green, blue = batch[i, PROJ_COLOUR], batch[i, PROJ_COLOUR + 1], batch[i, PROJ_COLOUR + 2]
                grads, grad_colour = (zero, zero, zero, zero, zero, zero, zero, zero), (zero, zero, zero)
                dx, dy = xs - batch[i, PROJ_U], ys - batch[i, PROJ_V]
                while blocks:
                    block = trailing_zeros(blocks) & BLOCKS - 1
                    blocks &= blocks - 1
                    at, x, y = block * _STRIDE, dx + LEFTS[block], dy + TOPS[block]
                    alpha, transmittance = splat_alpha(conic, x, y, additive), load(state, at + _STATE_T)
                    r, g = load(state, at + _STATE_GRAD), load(state, at + _STATE_GRAD + SIMD_WIDTH)
                    b = load(state, at + _STATE_GRAD + 2 * SIMD_WIDTH)
                    weight, grad_weight = alpha * transmittance, r * red + g * green + b * blue
                    suffix = load(state, at + _STATE_SUFFIX)
                    if not additive:
                        suffix = suffix - weight * grad_weight
                        store(state, at + _STATE_T, transmittance - weight)
                        store(state, at + _STATE_SUFFIX, suffix)
                    grad_log_alpha = log_alpha_grad(alpha, weight, grad_weight, suffix, additive)
                    grads = accumulate_grads(conic, x, y, grad_log_alpha, grads)
                    grad_colour = (
                        grad_colour[0] + weight * r,
                        grad_colour[1] + weight * g,
                        grad_colour[2] + weight * b,
                    )
                store(entry_grads, (first + i) * PROJ_COLUMNS, reduce_sums(grads + grad_colour))


@inlined
def _begin_tile(state: Array, image: Array, image_grad: Array, left: int, top: int, additive: bool) -> None:
    state[:] = 0
    for y in range(min(TILE, image.shape[0] - top)):
        for x in range(min(TILE, image.shape[1] - left)):
            at = state_index(x, y, _STRIDE)
            state[at + _STATE_T] = 1
            state[at + _STATE_SUFFIX] = first_suffix(image, image_grad, left + x, top + y, additive)
            for channel in range(3):
                state[at + _STATE_GRAD + channel * SIMD_WIDTH] = image_grad[top + y, left + x, channel]
