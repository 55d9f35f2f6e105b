"""Which part of which view each step works on: mostly, one that has been seen least."""

from dataclasses import replace

import numpy as np

from ...camera import Camera
from ...errors import SplatelierError
from ...origin import translation
from ...splats import Splats
from ...support.arrays import Array, floats, unit
from ...views.survey import SURVEY_SIDE, Survey, glance, with_short_side

# All of these are heuristic.
CROP = 208  # pixels: smaller ones follow an outline more closely, and lose more to their borders
_STEP_ASIDE = 0.05  # the deviation of a crop's eye from its view's, over the depth of the view's near parts
_OVERHANG = 0.2  # of a crop, beyond its view's frame
_JITTER = 8  # pixels
_SPOTS = 4096  # pixels of the views, at which visits are counted
_RIVALS = 6  # the least visited of so many is next. With more, crevices would take all the steps


class Crops:
    """Spreads crops evenly over what the views see, or over its masked part."""

    def __init__(
        self, splats: Splats, survey: Survey, mask: Array | None, view_side: float, random: np.random.Generator
    ) -> None:
        self._views, self._random = [with_short_side(view, view_side) for view in survey.views], random
        pairs = list(zip(survey.cameras, survey.frames, strict=True))
        covers = [frame.alpha if mask is None else _masked_cover(splats, mask, camera) for camera, frame in pairs]
        if (cover := np.concatenate(covers, axis=None, dtype=float)).max() < 0.05:
            raise SplatelierError("None of the views sees the layer's mask, so there is nothing to refine")
        colours = np.concatenate([frame.straight()[..., :3].reshape(-1, 3) for frame in survey.frames])
        self.colours = floats(colours[cover > 0.7 * cover.max()])  # of the original, where the work is
        spots = random.choice(len(cover), _SPOTS, p=cover**2 / (cover**2).sum())
        self._points = np.concatenate([_surface(camera, np.asarray(frame.depth)) for camera, frame in pairs])[spots]
        self._owners = np.repeat(np.arange(len(covers)), [one.size for one in covers])[spots]
        self._rays = unit(self._points - np.array([view.eye for view in self._views])[self._owners])
        self._near = [np.quantile(np.asarray(frame.depth)[frame.alpha > 0.05], 0.2) for frame in survey.frames]
        self._visits = np.zeros(_SPOTS)
        sighting = survey.sighting(self._points, np.zeros(_SPOTS))
        # In pixels, each counted once.
        self.area = float(cover.sum() * (view_side / SURVEY_SIDE) ** 2 * np.mean(1 / np.maximum(sighting.views, 1)))
        self.agreement = float(sighting.agreement.mean())

    def next(self) -> Camera:
        rivals = self._random.integers(_SPOTS, size=_RIVALS)
        camera = self._around(spot := rivals[self._visits[rivals].argmin()])
        # A spot counts as visited as far as the crop looks at it the way that its own view does.
        facing = np.einsum("ni,ni->n", self._rays, unit(self._points - camera.eye)).clip(0, 1) ** 2
        self._visits += facing * camera.sees(*camera.project(self._points))
        self._visits[spot] += 1
        return camera

    def _around(self, spot: int) -> Camera:
        view, aside = self._views[self._owners[spot]], _STEP_ASIDE * self._near[self._owners[spot]]
        moved = replace(view, view=translation(aside * self._random.normal(size=3)) @ view.view)
        before, after = (np.array(one.project(self._points[spot])[:2]) for one in (view, moved))
        size, inset = np.array([view.width, view.height]), (0.5 - _OVERHANG) * CROP
        centre = before.clip(np.minimum(inset, size / 2), np.maximum(size - inset, size / 2))
        left, top = centre + (after - before).clip(-CROP, CROP) - CROP / 2  # the frame follows the spot
        # The spots lie on a grid, which would hold the features' own grid still and print it on the paint.
        cx, cy = np.array([view.cx - left, view.cy - top]) + self._random.uniform(-_JITTER, _JITTER, 2)
        return replace(moved, width=CROP, height=CROP, cx=cx, cy=cy)


def _surface(camera: Camera, depth: Array) -> Array:
    """(pixels, 3)"""
    v, u = np.indices(depth.shape) + 0.5
    return camera.unproject(u, v, depth).reshape(-1, 3)


def _masked_cover(splats: Splats, mask: Array, camera: Camera) -> Array:
    shaded = Splats.plain(splats.means, splats.scales, splats.quats, splats.opacities, mask[:, None])
    return glance(shaded, camera).colour[..., 0]
