"""Where each pixel's ray meets the surface: its four median splats, two on each side of half the light.

A row holds its splat's plane in the camera's frame from NORMAL on: a unit normal that faces the camera, then its
distance. A gradient row holds their gradients there.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...arrays import Array, in_blocks, share_of
from ...camera import Camera
from ...kernels import inlined, kernel
from ..backward import splat_pull
from ..blending import MOST_ALPHA, ellipse, splat_alpha
from ..blocks import BLOCKS, LEFTS, TOPS, blocks_under, lane_offsets, place
from ..lanes import WIDTH, bits_above, load, scratch, store
from ..projection import DEPTH, LEAST_ALPHA, NORMAL, REACH, U, V
from ..tiles import TILE, Tiles

COUNT = 4
_SLACK = 1.0  # of a splat's reach: how far from its centre a ray can meet it
# A block's state: the light let through, then an alpha and an entry for each slot.
_CLEAR, _SLOTS, _STRIDE = 0, WIDTH, (1 + 2 * COUNT) * WIDTH


class Medians(NamedTuple):
    """Each is (COUNT, height, width), from front to back."""

    rows: Array
    alphas: Array  # 0 where a pixel has fewer splats
    depths: Array


def _lens(camera: Camera) -> tuple[float, float, float, float]:
    return float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)


def find_medians(rows: Array, tiles: Tiles, camera: Camera) -> Medians:
    found = Medians(*(np.zeros((COUNT, camera.height, camera.width), kind) for kind in ("u4", "f4", "f4")))
    count = len(tiles.starts) - 1
    in_blocks(_find, count, rows, *tiles, _lens(camera), *found, block=share_of(count, 4))
    return found


@inlined
def _replace(state: Array, at: int, where: Any, alpha: Any, entry: Any) -> None:
    kept = 1 - where
    store(state, at, load(state, at) * kept + where * alpha)
    store(state, at + WIDTH, load(state, at + WIDTH) * kept + where * entry)


@inlined
def _meet(state: Array, at: int, alpha: Any, entry: Any) -> bool:
    """Note a splat on one block, and tell whether all of its pixels now have their medians."""
    first, second, third, last = at + _SLOTS, at + _SLOTS + 2 * WIDTH, at + _SLOTS + 4 * WIDTH, at + _SLOTS + 6 * WIDTH
    clear, hit = load(state, at + _CLEAR), alpha >= LEAST_ALPHA
    behind = hit * (0.5 >= clear)  # noqa: SIM300
    store(state, at + _CLEAR, clear - alpha * clear)
    _replace(state, first, hit - behind, load(state, second), load(state, second + WIDTH))
    _replace(state, second, hit - behind, alpha, entry)
    has_third, has_last = load(state, third) >= LEAST_ALPHA, load(state, last) >= LEAST_ALPHA
    _replace(state, third, behind * (1 - has_third), alpha, entry)
    _replace(state, last, behind * (has_third - has_last), alpha, entry)
    return bits_above(load(state, last), 0.0) == (1 << WIDTH) - 1


@inlined
def _crossing(rows: Array, row: int, lens: Any, x: int, y: int) -> Any:
    """The depth at which a pixel's ray meets a splat's plane; the ray; and its slant, or 0 if the depth was held."""
    fx, fy, cx, cy = lens
    ray, centre = ((x + 0.5 - cx) / fx, (y + 0.5 - cy) / fy, 1.0), rows[row, DEPTH]
    slant = max(-(rows[row, NORMAL] * ray[0] + rows[row, NORMAL + 1] * ray[1] + rows[row, NORMAL + 2]), 1e-9)
    slack = centre * min(_SLACK * max(rows[row, REACH] / fx, rows[row, REACH + 1] / fy), 0.5)
    depth = rows[row, NORMAL + 3] / slant
    return min(max(depth, centre - slack), centre + slack), ray, slant * (abs(depth - centre) < slack)


@kernel
def _find(
    start: int,
    stop: int,
    rows: Array,
    across: int,
    starts: Array,
    entries: Array,
    lens: Any,
    found: Array,
    alphas: Array,
    depths: Array,
) -> None:
    state, offsets = scratch(BLOCKS * _STRIDE), lane_offsets()
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        unfinished, own = -1, entries[starts[tile] : starts[tile + 1]]
        state[:] = 0
        for block in range(BLOCKS):
            store(state, block * _STRIDE + _CLEAR, 1.0)
        for entry, row in enumerate(own):
            blocks, shape = unfinished & blocks_under(rows, row, left, top, offsets), ellipse(rows, row)
            dx, dy = offsets[0] + left - rows[row, U], offsets[1] + top - rows[row, V]
            while blocks:
                block = trailing_zeros(blocks) & BLOCKS - 1
                blocks &= blocks - 1
                alpha = splat_alpha(shape, dx + LEFTS[block], dy + TOPS[block])
                unfinished &= ~(np.int64(_meet(state, block * _STRIDE, alpha, np.float32(entry))) << block)
            if not unfinished:
                break
        for slot in range(COUNT):
            for y in range(top, min(top + TILE, found.shape[1])):
                for x in range(left, min(left + TILE, found.shape[2])):
                    at = place(x - left, y - top, _STRIDE) + _SLOTS + 2 * slot * WIDTH
                    if state[at] > 0:
                        row = own[int(state[at + WIDTH])]
                        found[slot, y, x], alphas[slot, y, x] = row, state[at]
                        depths[slot, y, x] = _crossing(rows, row, lens, x, y)[0]


def medians_backward(rows: Array, camera: Camera, medians: Medians, pulls: tuple[Array, Array], sums: Array) -> None:
    """Add to the gradient rows `sums`, given the gradients of the alphas and of the depths."""
    _backward(rows, _lens(camera), medians.rows, medians.alphas, *pulls, sums)


@kernel
def _backward(
    rows: Array, lens: Any, found: Array, alphas: Array, alpha_pulls: Array, depth_pulls: Array, sums: Array
) -> None:
    zero = np.float32(0)
    for slot, y, x in np.ndindex(found.shape):
        row, alpha = found[slot, y, x], alphas[slot, y, x]
        if alpha == 0:
            continue
        dx, dy = np.float32(x + 0.5) - rows[row, U], np.float32(y + 0.5) - rows[row, V]
        pull = alpha_pulls[slot, y, x] * alpha * np.float32(alpha < MOST_ALPHA - 1e-6)
        parts = splat_pull(ellipse(rows, row), dx, dy, pull, (zero, zero, zero, zero, zero, zero, zero, zero))
        for k in range(REACH):
            sums[row, k] += parts[k]
        (depth, ray, slant), pull = _crossing(rows, row, lens, x, y), depth_pulls[slot, y, x]
        if slant == 0:
            sums[row, DEPTH] += pull
            continue
        sums[row, NORMAL + 3] += pull / slant
        for k in range(3):
            sums[row, NORMAL + k] += pull * depth * ray[k] / slant
