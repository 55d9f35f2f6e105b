"""What some views see of a splat, from a small depth map of each."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..camera import Camera
from ..errors import SplatelierError
from ..render.frame import Frame
from ..render.projection import CameraParams, dot, view_direction
from ..render.rasterizer import rasterize
from ..splats import Splats
from ..support.arrays import Array, floats, lengths
from ..support.kernels import kernel
from ..support.parallel import parallel_for
from ..support.progress import Progress

VIEW_SIDE = 448  # pixels on a view's short side, as Refine works on it. The coat's cells are measured in these
SURVEY_SIDE = 56
_MARGIN = 0.2  # of the short side, around a view: Refine's crops reach so far beyond it
_BEHIND = 1.08  # of the surface's depth: what lies so far back may still show from a step aside
_OPAQUE = 0.9
_LEAST_COVER = 0.02  # of the best view. So small a picture widens things, and the true share is about half


class Sighting(NamedTuple):
    """How some points are seen."""

    views: Array  # by how many
    pixel_sizes: Array  # in the splat's units: 1 / the root mean square of those views' magnifications, or infinity
    agreement: Array  # the length of the mean of those views' unit rays: 1 if all look the same way


def with_short_side(camera: Camera, side: float) -> Camera:
    zoom = side / min(camera.width, camera.height)
    return camera.resized(round(camera.width * zoom), round(camera.height * zoom))


def glance(splats: Splats, camera: Camera, weights: bool = False) -> Frame:
    """With depth, drawn sorted, in the coordinates of the means."""
    return rasterize([(splats.bare(), np.eye(4))], camera, True, weights, None, "cpu")


class Survey:
    """`views` are those that see some of the splat; `cameras` and `frames` are the same at SURVEY_SIDE."""

    def __init__(self, splats: Splats, views: list[Camera], progress: Progress) -> None:
        self.views, self.cameras, self.frames = list[Camera](), list[Camera](), list[Frame]()
        for index, view in enumerate(views):
            progress(index / len(views), "Looking from the views")
            if (frame := glance(splats, camera := with_short_side(view, SURVEY_SIDE))).alpha.max() > 0.05:
                self.views.append(view)
                self.cameras.append(camera)
                self.frames.append(frame)
        if not self.views:
            raise SplatelierError(
                "None of the views sees the splat: aim one at it. Views from a file must be in the splat's coordinates"
            )
        if max(frame.alpha.mean() for frame in self.frames) < _LEAST_COVER:
            raise SplatelierError("The splat is too small in every view to show strokes: choose closer views")
        self.pixel_sizes = self.sighting(splats.means, 2 * np.abs(splats.scales).max(axis=1)).pixel_sizes

    def sighting(self, points: Array, radii: Array) -> Sighting:
        points, sums = floats(points), np.zeros((len(points), 5), np.float32)
        for camera, frame in zip(self.cameras, self.frames, strict=True):
            assert frame.depth is not None
            surface = np.pad(np.where(frame.alpha > _OPAQUE, frame.depth, np.inf), 1, "edge")
            limits = floats(_BEHIND * sliding_window_view(surface, (3, 3)).max(axis=(2, 3)))
            parallel_for(_sight, len(points), points, floats(radii), CameraParams.of(camera, np.eye(4)), limits, sums)
        with np.errstate(divide="ignore"):
            sizes = np.sqrt(np.maximum(sums[:, 0], 1) / sums[:, 1]) * np.float32(SURVEY_SIDE / VIEW_SIDE)
        return Sighting(sums[:, 0], sizes, lengths(sums[:, 2:]) / np.maximum(sums[:, 0], 1))


@kernel
def _sight(
    start: int, stop: int, points: Array, radii: Array, camera: CameraParams, limits: Array, sums: Array
) -> None:
    """sums[i] += (1, (pixels per unit)^2, ray), if ball i reaches into the view in front of `limits` (h, w)."""
    for i in range(start, stop):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        depth = dot(camera.forward, x, y, z) + camera.forward[3]
        if depth > camera.near:
            u = camera.fx * (dot(camera.right, x, y, z) + camera.right[3]) / depth + camera.cx
            v = camera.fy * (dot(camera.down, x, y, z) + camera.down[3]) / depth + camera.cy
            column, row = min(max(u, 0), camera.width - 1), min(max(v, 0), camera.height - 1)
            zoom = camera.fx * camera.max_stretch / depth
            is_near = max(abs(u - column), abs(v - row)) < _MARGIN * SURVEY_SIDE + radii[i] * zoom
            if is_near and depth < limits[int(row), int(column)]:
                sums[i, 0] += 1
                sums[i, 1] += zoom * zoom
                for k, part in enumerate(view_direction((x, y, z), camera)[:3]):
                    sums[i, 2 + k] += part
