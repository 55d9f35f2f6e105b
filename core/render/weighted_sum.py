"""Weighted sum rendering (Hou et al., arXiv 2410.18931): each splat's weight, and the mean that follows the sums.

A splat's weight takes the place of its opacity, so projection, tiles and blending serve as they are.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array, floats, in_blocks, share_of
from ..harmonics import SH_0
from ..kernels import inlined, kernel
from ..rules import WEIGHTS, trained_means
from ..splats import Splats
from .projection import basis_at, dot, larger, ray_to

KINDS = {"direct": 1, "linear": 2, "exponential": 3}
_LINEAR, _EXPONENTIAL = KINDS["linear"], KINDS["exponential"]
NO_WEIGHING = (0, 1.0, 1.0, 0.0)  # the kind of weight, sigma, beta, and a depth that is taken off first


@inlined
def depth_weight(centre: Any, constants: Any, weighing: Any) -> Any:
    """The weight, and how steeply its logarithm falls with the depth's."""
    kind, sigma, beta, shift = weighing
    x = larger((dot(constants[2], centre[0], centre[1], centre[2]) + constants[2][3] - shift) / sigma, 0.0)
    if kind == _LINEAR:
        return larger(1 - x, 0.0), x / larger(1 - x, 1e-6)
    if kind == _EXPONENTIAL:
        return math.exp(-(x**beta)), beta * x**beta
    return 1.0, 0.0


@inlined
def splat_weight(i: int, arrays: Any, constants: Any, weighing: Any) -> float:
    means, opacities, planes = arrays
    centre = (means[i, 0], means[i, 1], means[i, 2])
    x, y, z, _ = ray_to(centre, constants)
    terms, factor = basis_at(x, y, z), SH_0 * planes[0, i]
    for k in range(15):
        factor += terms[k] * planes[k + 1, i]
    return opacities[i] * factor * depth_weight(centre, constants, weighing)[0]


def weight_arrays(splats: Splats) -> tuple[Array, Array, Array]:
    return floats(trained_means(splats)), floats(splats.opacities), floats([splats.extras[name] for name in WEIGHTS])


def weighing_for(record: dict[str, Any], constants: Any) -> tuple[int, float, float, float]:
    """From farther off than any photo was, depths count as from the farthest: the weights know no others."""
    forward, stretch = np.array(constants[2]), constants[5]
    beyond = max(0.0, forward @ [*record["centre"], 1] - record["reach"] * stretch)
    return KINDS[record["weight"]], record["sigma"] * stretch, float(record["beta"]), float(beyond)


def weigh(arrays: Any, constants: Any, weighing: Any) -> Array:
    weights = np.empty_like(arrays[1])
    in_blocks(_weigh, len(weights), arrays, constants, weighing, weights)
    return weights


@kernel
def _weigh(start: int, stop: int, arrays: Any, constants: Any, weighing: Any, weights: Array) -> None:
    for i in range(start, stop):
        weights[i] = splat_weight(i, arrays, constants, weighing)


def normalise(picture: Array, background: float) -> Array:
    """Turn sums, whose last channel is the weights', into premultiplied means. Returns each pixel's divisor."""
    totals = picture[..., -1] + np.float32(background)
    in_blocks(_divide, len(picture), picture, totals, block=share_of(len(picture), 64))
    return totals


@kernel
def _divide(start: int, stop: int, picture: Array, totals: Array) -> None:
    for y in range(start, stop):
        for x in range(picture.shape[1]):
            inverse = np.float32(1) / totals[y, x]
            for channel in range(picture.shape[2]):
                picture[y, x, channel] *= inverse


def normalise_backward(picture: Array, totals: Array, pulls: Array) -> tuple[Array, float]:
    """The gradients of the sums and of the background's weight, from the RGBA `picture`'s."""
    found = np.empty_like(pulls)
    return found, sum(in_blocks(_undivide, len(pulls), picture, totals, pulls, found, block=share_of(len(pulls), 64)))


@kernel
def _undivide(start: int, stop: int, picture: Array, totals: Array, pulls: Array, found: Array) -> float:
    background = 0.0
    for y in range(start, stop):
        for x in range(picture.shape[1]):
            inverse, diluted = np.float32(1) / totals[y, x], np.float32(0)
            for channel in range(4):
                found[y, x, channel] = pulls[y, x, channel] * inverse
                diluted -= found[y, x, channel] * picture[y, x, channel]
            found[y, x, 3] += diluted
            background += float(diluted)
    return background
