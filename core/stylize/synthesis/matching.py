"""The two halves of a round of synthesis: each patch finds its place on the sheet, and the patches paint the nodes.

A place is where a patch's centre lies on a sheet, in texels, with texel (0, 0) covering 0..1. The search is PatchMatch
(Barnes et al., 2009).
"""

import math
from typing import Any

import numpy as np

from ...render.simd import SIMD_WIDTH, load, reduce_sum, scratch
from ...support.arrays import Array, floats
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from .patches import SIDE, Frames, Patches, on_patch

_VALUES = 4 * SIDE * SIDE  # in a patch
_NEARBY = 6  # tries around the best place so far, from 8 texels down to 1
_BLOCK = 256  # patches. Within one, a good place spreads in a single round
_FACING = np.float32(10)  # in squared voxels: a patch that is seen edge on would give streaks
_MIN_VOTE = -4.0  # the log of the least weight that is worth a look-up


def search(
    patches: Patches,
    wanted: Array,
    texels: Array,
    prices: Array,
    places: Array,
    tries: int,
    coherence: Array,
    seed: int,
) -> Array:
    """Better places, for nodes that want the values (nodes, 4). Patches pay `prices` (height, width) on top.

    The cost of continuing a neighbour is multiplied by the patch's `coherence`, so that large pieces stay whole.
    """
    found, rules = places.copy(), (tries, coherence, seed)
    parallel_for(_search, len(places), patches, wanted, texels, prices, places, *rules, found, block=_BLOCK)
    return found


def vote(
    points: Array,
    rows: Array,
    patches: Patches,
    places: Array,
    texels: Array,
    scale: float,
    hardness: float,
    bold: float,
) -> Array:
    """(n, 4) for points whose voters are the `rows` of the patches'. `texels` are `scale` times the sheet's."""
    values, factors = np.empty((len(points), 4), np.float32), floats([scale, hardness, bold])
    parallel_for(
        _vote,
        len(points),
        points,
        rows,
        patches.voters,
        patches.facing,
        patches.frames,
        places,
        texels,
        *factors,
        values,
    )
    return values


@kernel
def _search(
    start: int,
    stop: int,
    patches: Patches,
    wanted: Array,
    texels: Array,
    prices: Array,
    places: Array,
    tries: int,
    coherence: Array,
    seed: int,
    found: Array,
) -> None:
    """found[i] = argmin of sum_k w_k |wanted_k - texel_k|^2 + price, over a few places (n, 2).

    Those are the places that continue the adjacent patches, `tries` random ones, and some near the best.
    """
    (height, width), adjacent = prices.shape, patches.adjacent
    query, weights, half = scratch(_VALUES), scratch(_VALUES), SIDE // 2
    for step in range(stop - start):
        i = stop - 1 - step if seed & 1 else start + step
        for sample in range(SIDE * SIDE):
            for channel in range(4):
                query[4 * sample + channel] = wanted[patches.samples[i, sample], channel]
                weights[4 * sample + channel] = patches.sample_weights[i, sample]
        state, least = np.uint64(i * 7919 + seed * 104729 + 1), np.float32(np.inf)
        for attempt in range(-adjacent.shape[1], tries + _NEARBY):
            state, a, b = _random_pair(state)
            if attempt < 0:
                other = adjacent[i, attempt]
                source = found if start <= other < stop else places  # other blocks may be half done
                x, y = (
                    source[other, 0] + patches.offsets[i, attempt, 0],
                    source[other, 1] + patches.offsets[i, attempt, 1],
                )
            elif attempt < tries:
                x, y = np.floor(half + a * (width - SIDE + 1)), np.floor(half + b * (height - SIDE + 1))
            else:
                reach = 2 ** (3 - 0.6 * (attempt - tries))
                x, y = np.rint(found[i, 0] + (2 * a - 1) * reach), np.rint(found[i, 1] + (2 * b - 1) * reach)
            if half <= x <= width - half and half <= y <= height - half:
                column, row, factor = int(x + 0.5), int(y + 0.5), coherence[i] if attempt < 0 else np.float32(1)
                price = prices[row, column]
                if factor * price < least:
                    cost = factor * (price + _distance(texels, width, column - half, row - half, query, weights))
                    if cost < least:
                        least, found[i, 0], found[i, 1] = cost, x, y


@inlined
def _random_pair(state: np.uint64) -> tuple[np.uint64, float, float]:
    """Knuth's linear congruential step, with a shift that mixes its high bits down; and two numbers in 0..1."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    state ^= state >> np.uint64(29)
    return state, (state >> np.uint64(44)) / 2**20, (state >> np.uint64(16) & np.uint64(0xFFFFF)) / 2**20


@inlined
def _distance(texels: Array, width: int, left: int, top: int, query: Array, weights: Array) -> float:
    total = load(weights, 0) * np.float32(0)
    for row in range(SIDE):
        for part in range(0, 4 * SIDE, SIMD_WIDTH):
            difference = load(texels, 4 * ((top + row) * width + left) + part) - load(query, 4 * SIDE * row + part)
            total = total + difference * difference * load(weights, 4 * SIDE * row + part)
    return reduce_sum(total)


@kernel
def _vote(
    start: int,
    stop: int,
    points: Array,
    rows: Array,
    voters: Array,
    facing: Array,
    frames: Frames,
    places: Array,
    texels: Array,
    scale: float,
    hardness: float,
    bold: float,
    values: Array,
) -> None:
    """values[i] = the mean of its voters' bilinear samples, each weighted exp(bold energy - hardness remoteness).

    The remoteness is the squared distance less _FACING `facing`.
    With `bold`, a mark runs on over a seam and is not cut off by it. `points` is (n, 3) and `texels` (h, w, 4).
    """
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    right, bottom = np.float32(texels.shape[1] - 1.001), np.float32(texels.shape[0] - 1.001)
    for i in range(start, stop):
        nearest = np.float32(np.inf)
        for k in range(voters.shape[1]):
            nearest = min(nearest, on_patch(frames, voters[rows[i], k], points, i)[2] - _FACING * facing[rows[i], k])
        total = luma = first = second = energy = zero
        for k in range(voters.shape[1]):
            patch = voters[rows[i], k]
            u, v, squared = on_patch(frames, patch, points, i)
            log_weight = hardness * (nearest - squared + _FACING * facing[rows[i], k])
            if log_weight > _MIN_VOTE:
                x = min(max((places[patch, 0] + u) * scale - half, zero), right)
                y = min(max((places[patch, 1] + v) * scale - half, zero), bottom)
                column, row = int(x), int(y)
                dx, dy = x - np.float32(column), y - np.float32(row)
                corners = ((one - dx) * (one - dy), dx * (one - dy), (one - dx) * dy, dx * dy)
                own = _bilinear(texels, row, column, corners, 3)
                weight = math.exp(log_weight + bold * own)
                luma += weight * _bilinear(texels, row, column, corners, 0)
                first += weight * _bilinear(texels, row, column, corners, 1)
                second += weight * _bilinear(texels, row, column, corners, 2)
                energy, total = energy + weight * own, total + weight
        values[i, 0], values[i, 1], values[i, 2], values[i, 3] = (
            luma / total,
            first / total,
            second / total,
            energy / total,
        )


@inlined
def _bilinear(texels: Array, row: int, column: int, corners: tuple[Any, ...], channel: int) -> float:
    upper = corners[0] * texels[row, column, channel] + corners[1] * texels[row, column + 1, channel]
    return upper + corners[2] * texels[row + 1, column, channel] + corners[3] * texels[row + 1, column + 1, channel]
