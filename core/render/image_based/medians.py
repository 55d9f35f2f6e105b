"""Where each pixel's ray meets the surface: its four median splats, two on each side of a transmittance of 0.5.

From PROJ_NORMAL on, a row of `projected` holds its splat's plane in the camera's frame: a unit normal n that faces the
camera, and the distance h, so that n . p + h = 0 on it. A row of `projected_grads` holds their gradients there.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...camera import Camera
from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import block_size, parallel_for
from ..backward import accumulate_grads
from ..blending import MAX_ALPHA, conic_opacity, splat_alpha
from ..blocks import BLOCKS, LEFTS, TOPS, block_mask, simd_offsets, state_index
from ..columns import PROJ_ABS_GRAD, PROJ_DEPTH, PROJ_NORMAL, PROJ_RADIUS, PROJ_U, PROJ_V
from ..projection import MIN_ALPHA, Vector3
from ..simd import SIMD_WIDTH, Vector, bits_above, load, scratch, store
from ..tiles import TILE, Tiles

COUNT = 4  # the paper's
# A block's state: T, and then an alpha and an entry for each of the medians.
_STATE_T, _STATE_MEDIANS, _STRIDE = 0, SIMD_WIDTH, (1 + 2 * COUNT) * SIMD_WIDTH


class Medians(NamedTuple):
    """Each is (COUNT, height, width), from front to back."""

    rows: Array  # of `projected`
    alphas: Array  # 0 where a pixel has fewer splats
    depths: Array


class Intrinsics(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, camera: Camera) -> "Intrinsics":
        return cls(*(float(getattr(camera, name)) for name in cls._fields))


def find_medians(projected: Array, tiles: Tiles, camera: Camera) -> Medians:
    medians = Medians(*(np.zeros((COUNT, camera.height, camera.width), kind) for kind in ("u4", "f4", "f4")))
    count = len(tiles.starts) - 1
    parallel_for(_find, count, projected, tiles, Intrinsics.of(camera), medians, block=block_size(count, 4))
    return medians


@inlined
def _replace(state: Array, at: int, where: Vector, alpha: Vector, entry: Vector) -> None:
    """Set one median's alpha and entry in the pixels whose `where` is 1."""
    kept = 1 - where
    store(state, at, load(state, at) * kept + where * alpha)
    store(state, at + SIMD_WIDTH, load(state, at + SIMD_WIDTH) * kept + where * entry)


@inlined
def _visit(state: Array, at: int, alpha: Vector, entry: Vector) -> bool:
    """Take the next splat on one block: the first two medians are the last hits with T > 0.5, the others the next two.

    Returns whether all of the block's pixels now have theirs.
    """
    first = at + _STATE_MEDIANS
    second, third, last = first + 2 * SIMD_WIDTH, first + 4 * SIMD_WIDTH, first + 6 * SIMD_WIDTH
    transmittance, hit = load(state, at + _STATE_T), alpha >= MIN_ALPHA
    behind = hit * (0.5 >= transmittance)  # noqa: SIM300
    store(state, at + _STATE_T, transmittance - alpha * transmittance)
    _replace(state, first, hit - behind, load(state, second), load(state, second + SIMD_WIDTH))
    _replace(state, second, hit - behind, alpha, entry)
    has_third, has_last = load(state, third) >= MIN_ALPHA, load(state, last) >= MIN_ALPHA
    _replace(state, third, behind * (1 - has_third), alpha, entry)
    _replace(state, last, behind * (has_third - has_last), alpha, entry)
    return bits_above(load(state, last), 0.0) == (1 << SIMD_WIDTH) - 1


@inlined
def _intersect(projected: Array, row: int, intrinsics: Intrinsics, x: int, y: int) -> tuple[float, Vector3, float]:
    """The depth h / -(n . ray) at which pixel (x, y)'s ray meets a plane; the ray, whose z is 1; and -(n . ray).

    A plane that is seen edge on would be met far from its splat. So the depth is clamped to within the splat's own
    radius of its centre, and the last value is then 0.
    """
    fx, fy, cx, cy = intrinsics
    ray, centre = ((x + 0.5 - cx) / fx, (y + 0.5 - cy) / fy, 1.0), projected[row, PROJ_DEPTH]
    nx, ny, nz = projected[row, PROJ_NORMAL], projected[row, PROJ_NORMAL + 1], projected[row, PROJ_NORMAL + 2]
    cosine = max(-(nx * ray[0] + ny * ray[1] + nz), 1e-9)
    slack = centre * min(max(projected[row, PROJ_RADIUS] / fx, projected[row, PROJ_RADIUS + 1] / fy), 0.5)
    depth = projected[row, PROJ_NORMAL + 3] / cosine
    return min(max(depth, centre - slack), centre + slack), ray, cosine * (abs(depth - centre) < slack)


@kernel
def _find(start: int, stop: int, projected: Array, tiles: Tiles, intrinsics: Intrinsics, medians: Medians) -> None:
    """Fill `medians` for the tiles from `start` to `stop`."""
    (across, starts, entries), (rows, alphas, depths) = tiles, medians
    state, offsets = scratch(BLOCKS * _STRIDE), simd_offsets()
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        unfinished, own = -1, entries[starts[tile] : starts[tile + 1]]
        state[:] = 0
        for block in range(BLOCKS):
            store(state, block * _STRIDE + _STATE_T, 1.0)
        for entry, row in enumerate(own):
            blocks, conic = unfinished & block_mask(projected, row, left, top, offsets), conic_opacity(projected, row)
            dx, dy = offsets.pixel_x + left - projected[row, PROJ_U], offsets.pixel_y + top - projected[row, PROJ_V]
            while blocks:
                block = trailing_zeros(blocks) & BLOCKS - 1
                blocks &= blocks - 1
                alpha = splat_alpha(conic, dx + LEFTS[block], dy + TOPS[block])
                unfinished &= ~(np.int64(_visit(state, block * _STRIDE, alpha, np.float32(entry))) << block)
            if not unfinished:
                break
        for slot in range(COUNT):
            for y in range(top, min(top + TILE, rows.shape[1])):
                for x in range(left, min(left + TILE, rows.shape[2])):
                    at = state_index(x - left, y - top, _STRIDE) + _STATE_MEDIANS + 2 * slot * SIMD_WIDTH
                    if state[at] > 0:
                        row = own[int(state[at + SIMD_WIDTH])]
                        rows[slot, y, x], alphas[slot, y, x] = row, state[at]
                        depths[slot, y, x] = _intersect(projected, row, intrinsics, x, y)[0]


def medians_backward(
    projected: Array, camera: Camera, medians: Medians, alphas_grad: Array, depths_grad: Array, grads: Array
) -> None:
    """Add to `grads` (n, 16), given the gradients of the medians' alphas and depths."""
    _backward(projected, Intrinsics.of(camera), medians, alphas_grad, depths_grad, grads)


@kernel
def _backward(
    projected: Array, intrinsics: Intrinsics, medians: Medians, alphas_grad: Array, depths_grad: Array, grads: Array
) -> None:
    """depth = h / k with k = -(n . ray), so d(depth)/dh = 1 / k and d(depth)/dn = depth ray / k."""
    zero = np.float32(0)
    for slot, y, x in np.ndindex(medians.rows.shape):
        row, alpha = int(medians.rows[slot, y, x]), medians.alphas[slot, y, x]
        if alpha == 0:
            continue
        dx, dy = np.float32(x + 0.5) - projected[row, PROJ_U], np.float32(y + 0.5) - projected[row, PROJ_V]
        grad_log_alpha = alphas_grad[slot, y, x] * alpha * np.float32(alpha < MAX_ALPHA - 1e-6)
        zeros = (zero, zero, zero, zero, zero, zero, zero, zero)
        own = accumulate_grads(conic_opacity(projected, row), dx, dy, grad_log_alpha, zeros)
        for k in range(PROJ_ABS_GRAD):
            grads[row, k] += own[k]
        (depth, ray, cosine), grad_depth = _intersect(projected, row, intrinsics, x, y), depths_grad[slot, y, x]
        if cosine == 0:  # clamped, so it follows the splat's centre
            grads[row, PROJ_DEPTH] += grad_depth
            continue
        grads[row, PROJ_NORMAL + 3] += grad_depth / cosine
        for k in range(3):
            grads[row, PROJ_NORMAL + k] += grad_depth * depth * ray[k] / cosine
