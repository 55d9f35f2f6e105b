"""0.8 L1 + 0.2 (1 - SSIM) and its gradient, in three passes. Pictures are premultiplied RGBA, padded with zeros."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..arrays import Array, aligned, floats, in_blocks, share_of
from ..kernels import inlined, kernel
from ..render.lanes import WIDTH, load, scratch, store, total

_RADIUS, _CHANNELS = 5, 4
_BELL = np.exp(-(np.arange(-_RADIUS, _RADIUS + 1) ** 2) / (2 * 1.5**2))
_WINDOW = floats(_BELL / _BELL.sum())
_MARGIN = 2 * WIDTH  # zeros at each end of a row: the window's reach, rounded up to whole lanes
_DRAWN, _PHOTO, _MAPS, _WEIGHT = 0, 1, 2, 5  # the planes of the workspace
NO_MASK = np.empty((0, 0), np.bool_)


@lru_cache(4)
def _workspace(height: int, width: int, alpha_weight: float) -> Array:
    planes = aligned(_WEIGHT + 1, height + 2 * _RADIUS, -(-width * _CHANNELS // WIDTH) * WIDTH + 2 * _MARGIN)
    weights = np.array([1, 1, 1, alpha_weight]) / (3 * height * width)
    planes[_WEIGHT, 0, _MARGIN : _MARGIN + width * _CHANNELS] = np.tile(weights, width)
    return planes


def photometric(
    picture: Array, photo: Array, mask: Array = NO_MASK, alpha: bool = False, ssim_share: float = 0.2
) -> tuple[float, float, Array]:
    """The loss, SSIM, and the loss's gradient. `photo` is bytes or floats. Pixels outside a `mask` do not count.

    Alpha counts as much as a colour if `alpha`, and else not at all.
    """
    height, width, _ = picture.shape
    planes, block, pulls = _workspace(height, width, float(alpha)), share_of(height, 24), np.empty_like(picture)
    scale = np.float32(1 / 255 if photo.dtype == np.uint8 else 1)
    in_blocks(_stage, height, picture.reshape(height, -1), photo.reshape(height, -1), scale, mask, planes, block=block)
    error, dissimilarity = np.sum(in_blocks(_compare, height, planes, ssim_share, block=block), axis=0)
    in_blocks(_pull, height, planes, ssim_share, pulls.reshape(height, -1), block=block)
    if mask.size:
        pulls *= mask[..., None]
    return (1 - ssim_share) * error + ssim_share * dissimilarity, 1 - dissimilarity, pulls


@kernel
def _stage(start: int, stop: int, picture: Array, photo: Array, scale: float, mask: Array, planes: Array) -> None:
    for y in range(start, stop):
        drawn, wanted = planes[_DRAWN, y + _RADIUS, _MARGIN:], planes[_PHOTO, y + _RADIUS, _MARGIN:]
        for k in range(picture.shape[1]):
            drawn[k], wanted[k] = picture[y, k], np.float32(photo[y, k]) * scale
        for k in range(picture.shape[1] if mask.size else 0):
            drawn[k] = drawn[k] if mask[y, k // _CHANNELS] else wanted[k]


@inlined
def _blur(values: Array, centre: int, stride: int) -> Any:
    result = load(values, centre) * _WINDOW[_RADIUS]
    for k in range(1, _RADIUS + 1):
        result = result + (load(values, centre - k * stride) + load(values, centre + k * stride)) * _WINDOW[_RADIUS + k]
    return result


@kernel
def _compare(start: int, stop: int, planes: Array, ssim_share: float) -> tuple[float, float]:
    """Sum both terms. Keep SSIM's derivatives by the blurred picture, its square and its product with the photo."""
    _, rows, length = planes.shape
    plane, lines, error, dissimilarity = rows * length, scratch(4 * length), 0.0, 0.0
    for y in range(start, stop):
        row = (y + _RADIUS) * length
        for at in range(_MARGIN, length - _MARGIN, WIDTH):
            x = p = squares = products = load(lines, 0)
            for k in range(-_RADIUS, _RADIUS + 1):
                drawn, photo = load(planes, row + k * length + at), load(planes, plane + row + k * length + at)
                a, b = drawn * _WINDOW[_RADIUS + k], photo * _WINDOW[_RADIUS + k]
                x, p, squares, products = x + a, p + b, squares + a * drawn + b * photo, products + a * photo
            store(lines, at, x)
            store(lines, length + at, p)
            store(lines, 2 * length + at, squares)
            store(lines, 3 * length + at, products)
        errors = differences = load(lines, 0)
        for at in range(_MARGIN, length - _MARGIN, WIDTH):
            x, p = _blur(lines, at, _CHANNELS), _blur(lines, length + at, _CHANNELS)
            light, light_scale = 2 * x * p + 1e-4, x * x + p * p + 1e-4
            shape = 2 * (_blur(lines, 3 * length + at, _CHANNELS) - x * p) + 9e-4
            shape_scale = _blur(lines, 2 * length + at, _CHANNELS) - (x * x + p * p) + 9e-4
            weight, inverse = load(planes, _WEIGHT * plane + at), 1 / (light_scale * shape_scale)
            ssim, pull = light * shape * inverse, weight * inverse * (-2 * ssim_share)
            store(
                planes, _MAPS * plane + row + at, pull * (p * (shape - light) + x * ssim * (light_scale - shape_scale))
            )
            store(planes, (_MAPS + 1) * plane + row + at, pull * (0 - ssim) * light_scale)
            store(planes, (_MAPS + 2) * plane + row + at, pull * light)
            errors = errors + weight * abs(load(planes, row + at) - load(planes, plane + row + at))
            differences = differences + weight * (1 - ssim)
        error, dissimilarity = error + total(errors), dissimilarity + total(differences)
    return error, dissimilarity


@kernel
def _pull(start: int, stop: int, planes: Array, ssim_share: float, pulls: Array) -> None:
    _, rows, length = planes.shape
    plane, lines = rows * length, scratch(4 * length)
    for y in range(start, stop):
        row = (y + _RADIUS) * length
        for index in range(3):
            for at in range(_MARGIN, length - _MARGIN, WIDTH):
                store(lines, (index + 1) * length + at, _blur(planes, (_MAPS + index) * plane + row + at, length))
        for at in range(_MARGIN, length - _MARGIN, WIDTH):
            drawn, photo = load(planes, row + at), load(planes, plane + row + at)
            pull = ((drawn >= photo) - (photo >= drawn)) * load(planes, _WEIGHT * plane + at) * (1 - ssim_share)
            pull = pull + _blur(lines, length + at, _CHANNELS) + drawn * _blur(lines, 2 * length + at, _CHANNELS)
            store(lines, at - _MARGIN, pull + photo * _blur(lines, 3 * length + at, _CHANNELS))
        for k in range(pulls.shape[1]):
            pulls[y, k] = lines[k]
