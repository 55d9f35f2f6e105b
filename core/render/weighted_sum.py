"""Weighted sum rendering (Hou et al., arXiv 2410.18931).

    C = sum_i c_i w_i / (w_background + sum_i w_i),   w_i = opacity_i f_i(direction) d(depth_i) exp(conic_i)

f is a sum of harmonics, and d the depth weight. A splat's opacity f d takes the place of its opacity, so projection,
tiles and additive blending serve as they are, and `normalise` divides.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..harmonics import SH_0
from ..renderers import WEIGHT_EXTRAS, trained_means
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.kernels import inlined, kernel
from ..support.parallel import block_size, parallel_for
from .projection import CameraParams, Vector3, dot, maximum, sh_basis, view_direction

KINDS = {"direct": 1, "linear": 2, "exponential": 3}
_LINEAR, _EXPONENTIAL = KINDS["linear"], KINDS["exponential"]


class DepthWeighting(NamedTuple):
    """With x = max(0, depth - shift) / sigma, d is 1, max(0, 1 - x) or exp(-x^beta)."""

    kind: int  # one of KINDS; 0 for a splat that is no weighted sum
    sigma: float = 1.0
    beta: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, record: dict[str, Any], camera: CameraParams) -> "DepthWeighting":
        """From farther off than any photo was, depths count as from the farthest: the weights know no others."""
        stretch = camera.max_stretch
        beyond = max(0.0, np.array(camera.forward) @ [*record["centre"], 1] - record["reach"] * stretch)
        return cls(KINDS[record["weight"]], record["sigma"] * stretch, float(record["beta"]), float(beyond))


NO_WEIGHTING = DepthWeighting(0)


class WeightArrays(NamedTuple):
    means: Array  # (n, 3), in the coordinates of training
    opacities: Array  # (n,)
    harmonics: Array  # (16, n): of f

    @classmethod
    def of(cls, splats: Splats) -> "WeightArrays":
        harmonics = floats([splats.extras[name] for name in WEIGHT_EXTRAS])
        return cls(floats(trained_means(splats)), floats(splats.opacities), harmonics)


@inlined
def depth_weight(mean: Vector3, camera: CameraParams, weighting: DepthWeighting) -> tuple[float, float]:
    """d, and its falloff: -d(log d)/d(log x)."""
    kind, sigma, beta, shift = weighting
    x = maximum((dot(camera.forward, mean[0], mean[1], mean[2]) + camera.forward[3] - shift) / sigma, 0.0)
    if kind == _LINEAR:
        return maximum(1 - x, 0.0), x / maximum(1 - x, 1e-6)
    if kind == _EXPONENTIAL:
        return math.exp(-(x**beta)), beta * x**beta
    return 1.0, 0.0


@inlined
def splat_weight(i: int, splats: WeightArrays, camera: CameraParams, weighting: DepthWeighting) -> float:
    """opacity f d, with f = sum_k Y_k(direction) harmonics[k]."""
    means, opacities, harmonics = splats
    mean = (means[i, 0], means[i, 1], means[i, 2])
    x, y, z, _ = view_direction(mean, camera)
    terms, factor = sh_basis(x, y, z), SH_0 * harmonics[0, i]
    for k in range(15):
        factor += terms[k] * harmonics[k + 1, i]
    return opacities[i] * factor * depth_weight(mean, camera, weighting)[0]


def splat_weights(splats: WeightArrays, camera: CameraParams, weighting: DepthWeighting) -> Array:
    weights = np.empty_like(splats.opacities)
    parallel_for(_splat_weights, len(weights), splats, camera, weighting, weights)
    return weights


@kernel
def _splat_weights(
    start: int, stop: int, splats: WeightArrays, camera: CameraParams, weighting: DepthWeighting, weights: Array
) -> None:
    """weights[i] = `splat_weight`, (n,)."""
    for i in range(start, stop):
        weights[i] = splat_weight(i, splats, camera, weighting)


def normalise(image: Array, background: float) -> Array:
    """Turn additive sums (height, width, channels + 1) into premultiplied means, in place. Returns the divisors."""
    totals = image[..., -1] + np.float32(background)
    parallel_for(_divide, len(image), image, totals, block=block_size(len(image), 64))
    return totals


@kernel
def _divide(start: int, stop: int, image: Array, totals: Array) -> None:
    """image /= totals (height, width), on the rows from `start` to `stop`."""
    for y in range(start, stop):
        for x in range(image.shape[1]):
            inverse = np.float32(1) / totals[y, x]
            for channel in range(image.shape[2]):
                image[y, x, channel] *= inverse


def normalise_backward(image: Array, totals: Array, image_grad: Array) -> tuple[Array, float]:
    """The gradients of the sums and of the background's weight, from that of the normalised RGBA `image`."""
    sums_grad, block = np.empty_like(image_grad), block_size(len(image), 64)
    return sums_grad, sum(parallel_for(_divide_backward, len(image), image, totals, image_grad, sums_grad, block=block))


@kernel
def _divide_backward(start: int, stop: int, image: Array, totals: Array, image_grad: Array, sums_grad: Array) -> float:
    """dL/dsums = image_grad / total, and dL/dtotal = -image_grad . image / total. Arrays are (height, width, 4).

    The total is the last sum plus the background's weight, so dL/dtotal goes to both. Returns its sum over the rows.
    """
    background_grad = 0.0
    for y in range(start, stop):
        for x in range(image.shape[1]):
            inverse, grad_total = np.float32(1) / totals[y, x], np.float32(0)
            for channel in range(4):
                sums_grad[y, x, channel] = image_grad[y, x, channel] * inverse
                grad_total -= sums_grad[y, x, channel] * image[y, x, channel]
            sums_grad[y, x, 3] += grad_total
            background_grad += float(grad_total)
    return background_grad
