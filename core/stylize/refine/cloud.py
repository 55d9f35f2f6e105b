"""Splats without harmonics, in chunks that can be culled, so that drawing a crop costs only what lies in it."""

from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...render.backward import blend_backward
from ...render.blending import NO_DEPTH_LIMIT, NO_WEIGHT_SUMS, blend
from ...render.columns import PROJ_COLOUR, PROJ_COLUMNS, PROJ_NORMAL
from ...render.projection import CameraParams, project_shape
from ...render.tiles import bin_into_tiles, depth_order
from ...splats import Splats
from ...support.arrays import Array, aligned, floats, lengths
from ...support.kernels import kernel
from ...train.gradients import ViewGradients, quat_of, vector_of
from ...train.model import PARAM_MEAN, PARAM_OPACITY, PARAM_PLANE, PARAM_QUAT, PARAM_SCALE, PARAM_SH

# A row of `params` is one cache line: the trainer's up to the opacity, then an sRGB colour and a layer's mask.
PARAM_COLOUR, PARAM_MASK, CLOUD_COLUMNS = PARAM_PLANE, PARAM_PLANE + 3, PARAM_SH
GUIDE_DEPTH, GUIDE_COVER = 3, 4  # channels of a drawing with guides. The cover is alpha times the mask
_CHUNK = 128
_SIGMAS = 3
DEPTH_CELL = 8  # pixels along a cell of the depth limits


class Gradients(NamedTuple):
    """Of one drawing. Row r of `view` belongs to row ids[r] of the cloud."""

    ids: Array
    view: ViewGradients


class Cloud:
    def __init__(self, splats: Splats, mask: Array | float = 1.0, slack: Array | float = 0.0) -> None:
        """`splats` should be in spatial order. `slack` is how far each may yet move and grow."""
        self.params = aligned(len(splats), CLOUD_COLUMNS)
        parts = (splats.means, np.abs(splats.scales), splats.quats, splats.opacities, splats.colours.clip(0, 1))
        self.params[:, :PARAM_MASK], self.params[:, PARAM_MASK] = np.column_stack(parts), mask
        radii, starts = (_SIGMAS * parts[1].max(axis=1) + slack)[:, None], np.arange(0, len(splats), _CHUNK)
        low, high = np.minimum.reduceat(splats.means - radii, starts), np.maximum.reduceat(splats.means + radii, starts)
        self._centres, self._halves, self.antialiased = (low + high) / 2, (high - low) / 2, splats.antialiased

    def splats(self) -> Splats:
        bounds = (PARAM_SCALE, PARAM_QUAT, PARAM_OPACITY, PARAM_COLOUR, PARAM_MASK)
        means, scales, quats, opacities, colours, _ = np.split(self.params, bounds, axis=1)
        return Splats.plain(means, scales, quats, opacities[:, 0], colours)

    def chunks_in(self, camera: Camera, limits: Array | None = None) -> Array:
        """Those whose boxes meet the frustum, and are not wholly behind `limits`.

        `limits` is (levels, h, w): the greatest depth that shows within 2^level cells of each cell.
        """
        right, down, forward = camera.view[:3]
        u, v = camera.fx * right + camera.cx * forward, camera.fy * down + camera.cy * forward  # both times the depth
        planes = floats([u, camera.width * forward - u, v, camera.height * forward - v])
        reach = planes[:, :3] @ self._centres.T + np.abs(planes[:, :3]) @ self._halves.T + planes[:, 3:]
        chunks = np.flatnonzero((reach > 0).all(axis=0))
        if limits is None:
            return chunks
        (x, y, depth), halves = camera.project(self._centres[chunks]), self._halves[chunks]
        nearest = depth - halves @ np.abs(forward[:3])
        radii = 1.2 * lengths(halves) * lengths(forward[:3]) * camera.fx / np.maximum(nearest, 1e-30) / DEPTH_CELL
        cells = np.array([np.ceil(np.log2(np.maximum(radii, 1))), y / DEPTH_CELL, x / DEPTH_CELL])
        return chunks[nearest < limits[tuple(cells.clip(0, np.array(limits.shape)[:, None] - 1).astype(int))]]


class Drawing:
    """`image` has premultiplied colour; then, with `guides`, premultiplied depth and mask; then alpha."""

    def __init__(self, cloud: Cloud, camera: Camera, limits: Array | None = None, guides: bool = False) -> None:
        self._camera, chunks = CameraParams.of(camera, np.eye(4), cloud.antialiased), cloud.chunks_in(camera, limits)
        projected = aligned(len(chunks) * _CHUNK, PROJ_COLUMNS, empty=True)
        self._ids = _project(cloud.params, chunks, self._camera, projected)
        self._projected, order = projected[: len(self._ids)], depth_order(projected, np.arange(len(self._ids)))
        self._tiles = bin_into_tiles(projected, order, camera.width, camera.height)
        self.image = np.empty((camera.height, camera.width, 6 if guides else 4), np.float32)
        self._masks = blend(projected, self._tiles, NO_DEPTH_LIMIT, self.image, NO_WEIGHT_SUMS)

    def backward(self, image_grad: Array) -> Gradients:
        grads = blend_backward(self._projected, self._tiles, self._masks, self.image, image_grad)
        return Gradients(self._ids, ViewGradients(self._camera, self._projected, grads))


@kernel
def _project(params: Array, chunks: Array, camera: CameraParams, projected: Array) -> Array:
    """Pack the chunks' visible splats into `projected`, the mask in PROJ_NORMAL. Returns their rows of `params`."""
    ids, row = np.empty(len(projected), np.int32), 0
    for chunk in chunks:
        for i in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(params))):
            mean, scale = vector_of(params, i, PARAM_MEAN), vector_of(params, i, PARAM_SCALE)
            if project_shape(
                mean, scale, quat_of(params, i), np.float64(params[i, PARAM_OPACITY]), camera, projected, row
            ):
                for channel in range(3):
                    projected[row, PROJ_COLOUR + channel] = params[i, PARAM_COLOUR + channel]
                projected[row, PROJ_NORMAL], ids[row] = params[i, PARAM_MASK], i
                row += 1
    return ids[:row]
