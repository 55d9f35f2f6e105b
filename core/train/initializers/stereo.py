"""Dense stereo in the manner of EDGS: pixels of some photos are matched in their neighbours, and triangulated.

The matcher correlates patches along the epipolar line, so it needs no weights, and a match is its own triangulation.
"""

import math
from typing import Any

import numpy as np

from ...camera import Camera
from ...captures.capture import Capture, Points, View, nearest_views, typical_views
from ...captures.photos import PhotoCache
from ...support.arrays import Array, floats
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ...support.progress import Progress
from .depth_maps import lifted
from .volume import subject_distance

_REFERENCES, _NEIGHBOURS, _SIDE = 180, 4, 400  # photos, as in EDGS; neighbours of each; and their longest side
_RADIUS, _DEPTHS = 3, 160  # a patch's, in pixels; and inverse depths to try, whose peak is then interpolated
_LEAST_SCORE, _AGREEMENT = 0.75, 0.02  # a match's correlation; and two neighbours' relative difference in depth


def stereo_points(capture: Capture, count: int, random: np.random.Generator, progress: Progress) -> Points:
    """A match is kept if two neighbours agree on its depth."""
    if len(capture.views) < 3:
        return Points.joined([])
    views, photos, parts = list(map(_small, capture.views)), PhotoCache(), []
    references, neighbours = typical_views(views, _REFERENCES), nearest_views(views, _NEIGHBOURS)

    def grey(view: View) -> Array:
        return floats(photos[view].colours @ floats([0.3, 0.59, 0.11]))

    for done, index in enumerate(references):
        progress(done / len(references), "Matching the photos")
        view, own = views[index], grey(views[index])
        rows, columns = _textured_pixels(own, photos[view].opaque, 2 * count // len(references) + 1, random)
        inverses = _inverse_depths(view.camera, capture)
        found = np.zeros((len(neighbours[index]), len(rows)), np.float32)
        for other, matched in zip((views[k] for k in neighbours[index]), found, strict=True):
            warp = _warp(view.camera, other.camera)
            parallel_for(_match, len(rows), own, grey(other), warp, rows, columns, inverses, matched, block=128)
        found.sort(axis=0)
        gaps = np.where(found[:-1] > 0, np.diff(found, axis=0) / np.maximum(found[1:], 1e-30), np.inf)
        best, kept = gaps.argmin(axis=0), np.flatnonzero(gaps.min(axis=0) < _AGREEMENT)
        depths = 2 / (found[best[kept], kept] + found[best[kept] + 1, kept])
        parts.append(lifted(view, rows[kept], columns[kept], depths))
    return Points.joined(parts)


def _small(view: View) -> View:
    scale = min(1, _SIDE / max(view.camera.width, view.camera.height))
    return view.resized(round(view.camera.width * scale), round(view.camera.height * scale))


def _textured_pixels(grey: Array, opaque: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    inner = (slice(_RADIUS, -_RADIUS),) * 2
    certainty = (np.hypot(*np.gradient(grey)).clip(0, 0.02) * opaque)[inner]
    drawn = np.argsort(random.exponential(size=certainty.size) / (certainty.ravel() + 1e-9))[:count]
    rows, columns = np.divmod(np.sort(drawn), certainty.shape[1])
    return rows + _RADIUS, columns + _RADIUS


def _inverse_depths(camera: Camera, capture: Capture) -> Array:
    nearest = 0.3 * subject_distance(capture.views)
    if capture.points:
        u, v, depths = camera.project(capture.points.positions)
        if (seen := camera.sees(u, v, depths)).sum() > 20:
            nearest = 0.7 * float(np.quantile(depths[seen], 0.02))
    return floats(np.linspace(0, 1 / nearest, _DEPTHS + 1)[1:])


def _warp(own: Camera, other: Camera) -> Array:
    """(3, 4): takes a pixel's column, row, 1 and inverse depth to the other photo's column and row, times depth."""

    def lens(camera: Camera) -> Array:
        return np.array([[camera.fx, 0, camera.cx - 0.5], [0, camera.fy, camera.cy - 0.5], [0, 0, 1]])

    moved = lens(other) @ (other.view @ np.linalg.inv(own.view))[:3]
    return floats(np.column_stack([moved[:, :3] @ np.linalg.inv(lens(own)), moved[:, 3]]))


@kernel
def _match(
    start: int,
    stop: int,
    own: Array,
    other: Array,
    warp: Array,
    rows: Array,
    columns: Array,
    inverses: Array,
    found: Array,
) -> None:
    """found[i] = the inverse depth at which the patch at (rows[i], columns[i]) correlates best, or 0 if none does.

    `own` and `other` are (height, width) grey photos, and `warp` is `_warp`'s. A parabola through the three best of
    `inverses` gives the peak between them.
    """
    side = 2 * _RADIUS + 1
    patch, scores = np.empty((side, side), np.float32), np.empty(len(inverses), np.float32)
    for i in range(start, stop):
        patch[:] = own[rows[i] - _RADIUS : rows[i] + _RADIUS + 1, columns[i] - _RADIUS : columns[i] + _RADIUS + 1]
        patch -= patch.mean()
        patch /= math.sqrt((patch * patch).sum() + 1e-4)
        for k in range(len(inverses)):
            scores[k] = _correlation(patch, other, warp, np.float32(columns[i]), np.float32(rows[i]), inverses[k])
        k = int(scores.argmax())
        if scores[k] > _LEAST_SCORE and 0 < k < len(inverses) - 1:
            peak = (scores[k + 1] - scores[k - 1]) / (4 * scores[k] - 2 * scores[k - 1] - 2 * scores[k + 1] + 1e-9)
            found[i] = inverses[k] + peak * (inverses[1] - inverses[0])


@inlined
def _correlation(patch: Array, other: Array, warp: Array, x: Any, y: Any, inverse: float) -> Any:
    """The normalised cross-correlation of a fronto-parallel patch with the other photo, on every second pixel."""
    z = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2] + warp[2, 3] * inverse
    u = (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2] + warp[0, 3] * inverse) / z
    v = (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2] + warp[1, 3] * inverse) / z
    ux, uy = (warp[0, 0] - u * warp[2, 0]) / z, (warp[0, 1] - u * warp[2, 1]) / z
    vx, vy = (warp[1, 0] - v * warp[2, 0]) / z, (warp[1, 1] - v * warp[2, 1]) / z
    reach = _RADIUS * max(abs(ux) + abs(uy), abs(vx) + abs(vy)) + 0.01
    if not (z > 0 and reach < u < other.shape[1] - 1 - reach and reach < v < other.shape[0] - 1 - reach):
        return -1.0
    seen = seen_squares = products = owns = own_squares = count = np.float32(0)
    for row in range(2 * _RADIUS + 1):
        for column in range(row % 2, 2 * _RADIUS + 1, 2):
            dx, dy = np.float32(column - _RADIUS), np.float32(row - _RADIUS)
            value, own = _sample(other, u + ux * dx + uy * dy, v + vx * dx + vy * dy), patch[row, column]
            seen, seen_squares, products = seen + value, seen_squares + value * value, products + value * own
            owns, own_squares, count = owns + own, own_squares + own * own, count + np.float32(1)
    variances = (seen_squares - seen * seen / count + 1e-4) * (own_squares - owns * owns / count + 1e-3)
    return (products - seen * owns / count) / math.sqrt(variances)


@inlined
def _sample(image: Array, x: float, y: float) -> Any:
    """Bilinear."""
    column, row, one = np.uint32(x), np.uint32(y), np.uint32(1)
    right, down = x - np.float32(column), y - np.float32(row)
    upper = image[row, column] + right * (image[row, column + one] - image[row, column])
    lower = image[row + one, column] + right * (image[row + one, column + one] - image[row + one, column])
    return upper + down * (lower - upper)
