"""0.8 L1 + 0.2 (1 - SSIM) and its gradient, as in 3DGS. Images are premultiplied RGBA, padded with zeros.

With x the image, p the photo, and G a Gaussian blur:

    SSIM = (2 Gx Gp + C1) (2 (G(xp) - Gx Gp) + C2) / ((Gx^2 + Gp^2 + C1) (G(x^2 + p^2) - Gx^2 - Gp^2 + C2))
    dL/dx = G(dL/dGx) + 2 x G(dL/dG(x^2)) + p G(dL/dG(xp)) + L1's weight sign(x - p)

The workspace, `planes`, is (6, height + 2 _RADIUS, padded width * 4), with the channels interleaved along a row.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ..render.simd import SIMD_WIDTH, load, reduce_sum, scratch, store
from ..support.arrays import Array, aligned, floats
from ..support.kernels import inlined, kernel
from ..support.parallel import block_size, parallel_for

_RADIUS, _CHANNELS = 5, 4  # SSIM's own window: 11 pixels wide, with a deviation of 1.5
_C1, _C2 = 1e-4, 9e-4  # and its 0.01^2 and 0.03^2
_GAUSSIAN = np.exp(-(np.arange(-_RADIUS, _RADIUS + 1) ** 2) / (2 * 1.5**2))
_WINDOW = floats(_GAUSSIAN / _GAUSSIAN.sum())
_MARGIN = 2 * SIMD_WIDTH  # zeros at each end of a row: the window's radius, rounded up to whole SIMD vectors
_PLANE_IMAGE, _PLANE_PHOTO, _PLANE_GRADS, _PLANE_WEIGHT = 0, 1, 2, 5  # the planes of the workspace
NO_MASK = np.empty((0, 0), np.bool_)


@lru_cache(4)
def _workspace(height: int, width: int, alpha_weight: float) -> Array:
    planes = aligned(
        _PLANE_WEIGHT + 1, height + 2 * _RADIUS, -(-width * _CHANNELS // SIMD_WIDTH) * SIMD_WIDTH + 2 * _MARGIN
    )
    weights = np.array([1, 1, 1, alpha_weight]) / (3 * height * width)
    planes[_PLANE_WEIGHT, 0, _MARGIN : _MARGIN + width * _CHANNELS] = np.tile(weights, width)
    return planes


def photometric(
    image: Array, photo: Array, mask: Array = NO_MASK, alpha: bool = False, ssim_weight: float = 0.2
) -> tuple[float, float, Array]:
    """The loss, SSIM, and the loss's gradient. `photo` is bytes or floats. Pixels outside a `mask` do not count.

    Alpha counts as much as a colour if `alpha`, and else not at all.
    """
    height, width, _ = image.shape
    planes, block, image_grad = _workspace(height, width, float(alpha)), block_size(height, 24), np.empty_like(image)
    scale = np.float32(1 / 255 if photo.dtype == np.uint8 else 1)
    parallel_for(
        _copy_inputs, height, image.reshape(height, -1), photo.reshape(height, -1), scale, mask, planes, block=block
    )
    error, dissimilarity = np.sum(parallel_for(_forward, height, planes, ssim_weight, block=block), axis=0)
    parallel_for(_backward, height, planes, ssim_weight, image_grad.reshape(height, -1), block=block)
    if mask.size:
        image_grad *= mask[..., None]
    return (1 - ssim_weight) * error + ssim_weight * dissimilarity, 1 - dissimilarity, image_grad


@kernel
def _copy_inputs(start: int, stop: int, image: Array, photo: Array, scale: float, mask: Array, planes: Array) -> None:
    """From (height, width * 4) into the workspace. Outside the mask the image is the photo, so that it has no error."""
    for y in range(start, stop):
        rendered, target = planes[_PLANE_IMAGE, y + _RADIUS, _MARGIN:], planes[_PLANE_PHOTO, y + _RADIUS, _MARGIN:]
        for k in range(image.shape[1]):
            rendered[k], target[k] = image[y, k], np.float32(photo[y, k]) * scale
        for k in range(image.shape[1] if mask.size else 0):
            rendered[k] = rendered[k] if mask[y, k // _CHANNELS] else target[k]


@inlined
def _blur(values: Array, centre: int, stride: int) -> Any:
    """G along one axis, at 16 places from the flat index `centre` on."""
    result = load(values, centre) * _WINDOW[_RADIUS]
    for k in range(1, _RADIUS + 1):
        result = result + (load(values, centre - k * stride) + load(values, centre + k * stride)) * _WINDOW[_RADIUS + k]
    return result


@kernel
def _forward(start: int, stop: int, planes: Array, ssim_weight: float) -> tuple[float, float]:
    """The weighted sums of |x - p| and 1 - SSIM over some rows. It stores dL/dGx, 2 dL/dG(x^2) and dL/dG(xp)."""
    _, rows, length = planes.shape
    plane, lines, error, dissimilarity = rows * length, scratch(4 * length), 0.0, 0.0
    for y in range(start, stop):
        row = (y + _RADIUS) * length
        for at in range(_MARGIN, length - _MARGIN, SIMD_WIDTH):
            x = p = squares = products = load(lines, 0)
            for k in range(-_RADIUS, _RADIUS + 1):
                rendered, photo = load(planes, row + k * length + at), load(planes, plane + row + k * length + at)
                a, b = rendered * _WINDOW[_RADIUS + k], photo * _WINDOW[_RADIUS + k]
                x, p, squares, products = x + a, p + b, squares + a * rendered + b * photo, products + a * photo
            store(lines, at, x)
            store(lines, length + at, p)
            store(lines, 2 * length + at, squares)
            store(lines, 3 * length + at, products)
        errors = differences = load(lines, 0)
        for at in range(_MARGIN, length - _MARGIN, SIMD_WIDTH):
            x, p = _blur(lines, at, _CHANNELS), _blur(lines, length + at, _CHANNELS)
            luminance, luminance_scale = 2 * x * p + _C1, x * x + p * p + _C1
            structure = 2 * (_blur(lines, 3 * length + at, _CHANNELS) - x * p) + _C2
            structure_scale = _blur(lines, 2 * length + at, _CHANNELS) - (x * x + p * p) + _C2
            weight, inverse = load(planes, _PLANE_WEIGHT * plane + at), 1 / (luminance_scale * structure_scale)
            ssim, grad = luminance * structure * inverse, weight * inverse * (-2 * ssim_weight)
            store(
                planes,
                _PLANE_GRADS * plane + row + at,
                grad * (p * (structure - luminance) + x * ssim * (luminance_scale - structure_scale)),
            )
            store(planes, (_PLANE_GRADS + 1) * plane + row + at, grad * (0 - ssim) * luminance_scale)
            store(planes, (_PLANE_GRADS + 2) * plane + row + at, grad * luminance)
            errors = errors + weight * abs(load(planes, row + at) - load(planes, plane + row + at))
            differences = differences + weight * (1 - ssim)
        error, dissimilarity = error + reduce_sum(errors), dissimilarity + reduce_sum(differences)
    return error, dissimilarity


@kernel
def _backward(start: int, stop: int, planes: Array, ssim_weight: float, image_grad: Array) -> None:
    """Fill some rows of `image_grad` (height, width * 4) with dL/dx, by the equation above."""
    _, rows, length = planes.shape
    plane, lines = rows * length, scratch(4 * length)
    for y in range(start, stop):
        row = (y + _RADIUS) * length
        for index in range(3):
            for at in range(_MARGIN, length - _MARGIN, SIMD_WIDTH):
                store(
                    lines, (index + 1) * length + at, _blur(planes, (_PLANE_GRADS + index) * plane + row + at, length)
                )
        for at in range(_MARGIN, length - _MARGIN, SIMD_WIDTH):
            rendered, photo = load(planes, row + at), load(planes, plane + row + at)
            grad = (
                ((rendered >= photo) - (photo >= rendered))
                * load(planes, _PLANE_WEIGHT * plane + at)
                * (1 - ssim_weight)
            )
            grad = grad + _blur(lines, length + at, _CHANNELS) + rendered * _blur(lines, 2 * length + at, _CHANNELS)
            store(lines, at - _MARGIN, grad + photo * _blur(lines, 3 * length + at, _CHANNELS))
        for k in range(image_grad.shape[1]):
            image_grad[y, k] = lines[k]
