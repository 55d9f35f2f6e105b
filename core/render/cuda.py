"""The renderer's heavy steps on an NVIDIA GPU. Each has the arguments and the equations of its namesake on the CPU."""

import numpy as np
from numba import cuda

from ..errors import SplatelierError
from ..splats import Splats
from ..support.arrays import Array
from .backward import accumulate_grads, first_suffix, log_alpha_grad
from .blending import MIN_TRANSMITTANCE, conic_opacity, splat_alpha
from .columns import PROJ_COLOUR, PROJ_COLUMNS, PROJ_DEPTH, PROJ_U, PROJ_V
from .projection import CameraParams, SplatArrays, project_splat
from .tiles import TILE, Tiles
from .weighted_sum import DepthWeighting, WeightArrays, splat_weight

_BLOCK_SIDE = 8  # 64 threads, or two warps, in a block
_MAX_CHANNELS = PROJ_COLUMNS - PROJ_COLOUR


def check_available() -> None:
    if not cuda.is_available():
        raise SplatelierError("The device cuda is not available to numba: choose cpu")


def grid_over(count: int) -> tuple[int, int]:
    """Blocks, and threads in a block, for one thread on each of `count` items."""
    return count // _BLOCK_SIDE**2 + 1, _BLOCK_SIDE**2


def _grid_over_pixels(image: Array) -> tuple[tuple[int, int], tuple[int, int]]:
    return (-(-image.shape[1] // _BLOCK_SIDE), -(-image.shape[0] // _BLOCK_SIDE)), (_BLOCK_SIDE, _BLOCK_SIDE)


def _uploaded(tiles: Tiles) -> Tiles:
    return Tiles(tiles.across, cuda.to_device(tiles.starts), cuda.to_device(tiles.entries))


def project(splats: Splats, camera: CameraParams, projected: Array, splat_ids: Array) -> Array:
    check_available()
    visible, on_device = cuda.device_array(len(splats), np.bool_), cuda.device_array_like(projected)
    arrays = SplatArrays(*map(cuda.to_device, SplatArrays.of(splats)))
    _project[grid_over(len(splats))](arrays, camera, on_device, visible)
    on_device.copy_to_host(projected)
    splat_ids[:] = np.arange(len(splats))
    return np.flatnonzero(visible.copy_to_host())


@cuda.jit
def _project(splats: SplatArrays, camera: CameraParams, projected: Array, visible: Array) -> None:
    """A thread for each splat. Rows are not packed: `visible` (n,) says which are filled."""
    i = cuda.grid(1)
    if i < len(visible):
        visible[i] = project_splat(i, splats, camera, projected, i)


def splat_weights(splats: WeightArrays, camera: CameraParams, weighting: DepthWeighting) -> Array:
    check_available()
    weights = cuda.device_array_like(splats.opacities)
    _splat_weights[grid_over(len(weights))](WeightArrays(*map(cuda.to_device, splats)), camera, weighting, weights)
    return np.asarray(weights.copy_to_host())


@cuda.jit
def _splat_weights(splats: WeightArrays, camera: CameraParams, weighting: DepthWeighting, weights: Array) -> None:
    """A thread for each splat: weights[i] = `splat_weight`."""
    i = cuda.grid(1)
    if i < len(weights):
        weights[i] = splat_weight(i, splats, camera, weighting)


def blend(
    projected: Array, tiles: Tiles, depth_limit: Array, image: Array, weight_sums: Array, additive: bool = False
) -> None:
    inputs = cuda.to_device(projected), _uploaded(tiles), cuda.to_device(depth_limit)
    device_image, device_sums = cuda.device_array_like(image), cuda.to_device(weight_sums)
    _blend[_grid_over_pixels(image)](*inputs, device_image, device_sums, additive)
    device_image.copy_to_host(image)
    device_sums.copy_to_host(weight_sums)


@cuda.jit
def _blend(
    projected: Array, tiles: Tiles, depth_limit: Array, image: Array, weight_sums: Array, additive: bool
) -> None:
    """A thread for each pixel of `image` (height, width, channels + 1): C = sum_i c_i alpha_i T_i."""
    x, y = cuda.grid(2)
    if y >= image.shape[0] or x >= image.shape[1]:
        return
    channels, tile, transmittance = image.shape[2] - 1, y // TILE * tiles.across + x // TILE, np.float32(1)
    sums = cuda.local.array(_MAX_CHANNELS, np.float32)
    for channel in range(channels):
        sums[channel] = 0
    for entry in range(tiles.starts[tile], tiles.starts[tile + 1]):
        row = tiles.entries[entry]
        if transmittance <= MIN_TRANSMITTANCE and not additive:
            break
        if depth_limit.size and projected[row, PROJ_DEPTH] > depth_limit[y, x]:
            continue
        dx, dy = np.float32(x + 0.5) - projected[row, PROJ_U], np.float32(y + 0.5) - projected[row, PROJ_V]
        alpha = splat_alpha(conic_opacity(projected, row), dx, dy, additive)
        weight = alpha if additive else alpha * transmittance
        if weight > 0:
            transmittance -= weight
            for channel in range(channels):
                sums[channel] += weight * projected[row, PROJ_COLOUR + channel]
            if weight_sums.size:
                cuda.atomic.add(weight_sums, entry, weight)
    for channel in range(channels):
        image[y, x, channel] = sums[channel]
    image[y, x, channels] = 1 - transmittance


def blend_backward(
    projected: Array, tiles: Tiles, masks: None, image: Array, image_grad: Array, additive: bool = False
) -> Array:
    inputs = cuda.to_device(projected), _uploaded(tiles), cuda.to_device(image), cuda.to_device(image_grad)
    grads = cuda.to_device(np.zeros_like(projected))
    _backward[_grid_over_pixels(image)](*inputs, grads, additive)
    return np.asarray(grads.copy_to_host())


@cuda.jit
def _backward(projected: Array, tiles: Tiles, image: Array, image_grad: Array, grads: Array, additive: bool) -> None:
    """A thread for each pixel, which adds to `grads` (n, 16) by the equations of backward.py."""
    x, y = cuda.grid(2)
    if y >= image.shape[0] or x >= image.shape[1]:
        return
    channels, tile, transmittance = image.shape[2] - 1, y // TILE * tiles.across + x // TILE, np.float32(1)
    suffix, zero = first_suffix(image, image_grad, x, y, additive), np.float32(0)
    for entry in range(tiles.starts[tile], tiles.starts[tile + 1]):
        row = tiles.entries[entry]
        if transmittance <= MIN_TRANSMITTANCE:
            break
        dx, dy = np.float32(x + 0.5) - projected[row, PROJ_U], np.float32(y + 0.5) - projected[row, PROJ_V]
        conic = conic_opacity(projected, row)
        alpha = splat_alpha(conic, dx, dy, additive)
        if alpha > 0:
            weight, grad_weight = alpha * transmittance, zero
            for channel in range(channels):
                grad_weight += image_grad[y, x, channel] * projected[row, PROJ_COLOUR + channel]
                cuda.atomic.add(grads, (row, PROJ_COLOUR + channel), weight * image_grad[y, x, channel])
            if not additive:
                transmittance, suffix = transmittance - weight, suffix - weight * grad_weight
            grad_log_alpha = log_alpha_grad(alpha, weight, grad_weight, suffix, additive)
            own = accumulate_grads(conic, dx, dy, grad_log_alpha, (zero, zero, zero, zero, zero, zero, zero, zero))
            for k in range(PROJ_COLOUR):
                cuda.atomic.add(grads, (row, k), own[k])
