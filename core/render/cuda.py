"""The renderer's heavy steps on an NVIDIA GPU. They call the same per-splat functions as the processor's."""

from typing import Any

import numpy as np
from numba import cuda

from ..arrays import Array
from ..errors import SplatelierError
from ..splats import Splats
from .backward import exponent_pull, splat_pull, whole_worth
from .blending import OPAQUE, ellipse, splat_alpha
from .projection import COLOUR, DEPTH, ROW, U, V, project_splat, splat_arrays
from .tiles import TILE, Tiles
from .weighted_sum import splat_weight

_THREADS = 8  # a side of a block of pixels
_MOST_CHANNELS = ROW - COLOUR


def check_available() -> None:
    if not cuda.is_available():
        raise SplatelierError("The device cuda is not available to numba: choose cpu")


def spread_over(count: int) -> tuple[int, int]:
    return count // 64 + 1, 64


def _over_pixels(picture: Array) -> tuple[tuple[int, int], tuple[int, int]]:
    return (-(-picture.shape[1] // _THREADS), -(-picture.shape[0] // _THREADS)), (_THREADS, _THREADS)


def project(splats: Splats, constants: tuple[Any, ...], rows: Array, sources: Array) -> Array:
    check_available()
    seen, on_device = cuda.device_array(len(splats), np.bool_), cuda.device_array_like(rows)
    _project[spread_over(len(splats))](*map(cuda.to_device, splat_arrays(splats)), constants, on_device, seen)
    on_device.copy_to_host(rows)
    sources[:] = np.arange(len(splats))
    return np.flatnonzero(seen.copy_to_host())


@cuda.jit
def _project(
    means: Array,
    scales: Array,
    quats: Array,
    opacities: Array,
    dc: Array,
    harmonics: Array,
    constants: Any,
    rows: Array,
    seen: Array,
) -> None:
    i = cuda.grid(1)
    if i < len(seen):
        seen[i] = project_splat(i, (means, scales, quats, opacities, dc, harmonics), constants, rows, i)


def weigh(arrays: Any, constants: Any, weighing: Any) -> Array:
    check_available()
    weights = cuda.device_array_like(arrays[1])
    _weigh[spread_over(len(weights))](tuple(map(cuda.to_device, arrays)), constants, weighing, weights)
    return np.asarray(weights.copy_to_host())


@cuda.jit
def _weigh(arrays: Any, constants: Any, weighing: Any, weights: Array) -> None:
    i = cuda.grid(1)
    if i < len(weights):
        weights[i] = splat_weight(i, arrays, constants, weighing)


def blend(rows: Array, tiles: Tiles, limit: Array, picture: Array, shares: Array, summing: bool = False) -> None:
    inputs = map(cuda.to_device, (rows, tiles.starts, tiles.entries, limit))
    device_picture, device_shares = cuda.device_array_like(picture), cuda.to_device(shares)
    _blend[_over_pixels(picture)](*inputs, tiles.across, device_picture, device_shares, summing)
    device_picture.copy_to_host(picture)
    device_shares.copy_to_host(shares)


@cuda.jit
def _blend(
    rows: Array, starts: Array, entries: Array, limit: Array, across: int, picture: Array, shares: Array, summing: bool
) -> None:
    x, y = cuda.grid(2)
    if y >= picture.shape[0] or x >= picture.shape[1]:
        return
    channels, tile, clear = picture.shape[2] - 1, y // TILE * across + x // TILE, np.float32(1)
    sums = cuda.local.array(_MOST_CHANNELS, np.float32)
    for channel in range(channels):
        sums[channel] = 0
    for entry in range(starts[tile], starts[tile + 1]):
        slot = entries[entry]
        if clear <= OPAQUE and not summing:
            break
        if limit.size and rows[slot, DEPTH] > limit[y, x]:
            continue
        dx, dy = np.float32(x + 0.5) - rows[slot, U], np.float32(y + 0.5) - rows[slot, V]
        alpha = splat_alpha(ellipse(rows, slot), dx, dy, summing)
        weight = alpha if summing else alpha * clear
        if weight > 0:
            clear -= weight
            for channel in range(channels):
                sums[channel] += weight * rows[slot, COLOUR + channel]
            if shares.size:
                cuda.atomic.add(shares, entry, weight)
    for channel in range(channels):
        picture[y, x, channel] = sums[channel]
    picture[y, x, channels] = 1 - clear


def blend_backward(
    rows: Array, tiles: Tiles, drawn: None, picture: Array, pulls: Array, summing: bool = False
) -> Array:
    inputs, sums = map(cuda.to_device, (rows, *tiles[1:], picture, pulls)), cuda.to_device(np.zeros_like(rows))
    _backward[_over_pixels(picture)](*inputs, tiles.across, sums, summing)
    return np.asarray(sums.copy_to_host())


@cuda.jit
def _backward(
    rows: Array, starts: Array, entries: Array, picture: Array, pulls: Array, across: int, sums: Array, summing: bool
) -> None:
    x, y = cuda.grid(2)
    if y >= picture.shape[0] or x >= picture.shape[1]:
        return
    channels, tile, clear = picture.shape[2] - 1, y // TILE * across + x // TILE, np.float32(1)
    behind, zero = whole_worth(picture, pulls, x, y, summing), np.float32(0)
    for entry in range(starts[tile], starts[tile + 1]):
        slot = entries[entry]
        if clear <= OPAQUE:
            break
        dx, dy = np.float32(x + 0.5) - rows[slot, U], np.float32(y + 0.5) - rows[slot, V]
        alpha = splat_alpha(ellipse(rows, slot), dx, dy, summing)
        if alpha > 0:
            weight, worth = alpha * clear, zero
            for channel in range(channels):
                worth += pulls[y, x, channel] * rows[slot, COLOUR + channel]
                cuda.atomic.add(sums, (slot, COLOUR + channel), weight * pulls[y, x, channel])
            if not summing:
                clear, behind = clear - weight, behind - weight * worth
            pull = exponent_pull(alpha, weight, worth, behind, summing)
            parts = splat_pull(ellipse(rows, slot), dx, dy, pull, (zero, zero, zero, zero, zero, zero, zero, zero))
            for k in range(COLOUR):
                cuda.atomic.add(sums, (slot, k), parts[k])
