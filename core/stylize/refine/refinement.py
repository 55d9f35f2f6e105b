"""The loop: draw a crop, compare it with the painting and the original, and move the splats that it shows."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import maximum_filter

from ...camera import Camera
from ...carrier import Carrier, Paint
from ...errors import note
from ...placement import Placement
from ...points.ordering import spatial_order
from ...splats import Splats
from ...support.arrays import Array
from ...support.parallel import thread_count
from ...support.progress import Progress
from ...views.survey import VIEW_SIDE, Survey
from ..recipe import Recipe
from ..settings import BRUSH_SIZES, WIDTHS_IN_PICTURE
from ..style_picture import STORED_SIZE
from ..synthesis.layout import PICTURE_SIDE
from .cloud import DEPTH_CELL, GUIDE_DEPTH, Cloud, Drawing, Gradients
from .crops import CROP, Crops
from .objective import Objective
from .optimizer import Optimizer, slack

_VISITS = 48  # crops that show each part, at Effort 1
_MIN_STEPS, _MAX_STEPS = 160, 760  # at Effort 1, so that a small part still settles and a whole house still ends
_BATCH = 4  # crops that are worked on at once. It does not follow the cores, so that the result does not either
_OPAQUE, _DEPTH_MARGIN = 0.97, 12  # a pixel hides what lies so many pixels behind it


class _Compared(NamedTuple):
    drawn: Array
    original: Array
    gradients: Gradients


class Refinement:
    """One run on one layer. `effort_so_far` is what the paint has had already."""

    def __init__(
        self, original: Splats, carrier: Carrier, paint: Paint, recipe: Recipe, survey: Survey, effort_so_far: float = 0
    ) -> None:
        settings, brush_size = recipe.settings, _brush_size(original, recipe, survey)
        painting_side = round(min(PICTURE_SIDE * min(brush_size, brush_size**0.5), STORED_SIZE))
        view_side = VIEW_SIDE * painting_side / (PICTURE_SIDE * brush_size)
        self._random = np.random.default_rng([settings.seed, round(100 * effort_so_far)])
        self._crops = Crops(original, survey, recipe.mask, view_side, self._random)
        self._objective = Objective(recipe, painting_side, self._crops.colours, self._crops.agreement)
        order = spatial_order(original.means)
        self._original = Cloud(original.bare()[order], 1.0 if recipe.mask is None else recipe.mask[order])
        self._layer = _Layer(original, carrier, paint)
        pixel_sizes = np.nan_to_num(survey.pixel_sizes[self._layer.parents], posinf=0) * np.float32(
            VIEW_SIDE / view_side
        )
        self._cloud = Cloud(self._layer.start, slack=slack(pixel_sizes))
        # On a small subject a batch's crops overlap, and each would take the same step again.
        pace = float(np.clip(_BATCH * CROP**2 / (2 * self._crops.area), 1, _BATCH)) ** -0.6
        self._optimizer = Optimizer(self._cloud, self._layer.home, pixel_sizes, self._objective.to_palette(), pace)
        steps = np.clip(wanted := _VISITS * self._crops.area / CROP**2, _MIN_STEPS, _MAX_STEPS)
        if wanted > 2.5 * steps * max(1, effort_so_far + settings.effort):
            note(f"The views show a lot: full marks need closer or fewer views, or an Effort of {wanted / steps:.0f}")
        self._steps, self._step = _BATCH * math.ceil(settings.effort * steps / _BATCH), 0

    @property
    def share(self) -> float:
        """Of the run that is done."""
        return self._step / self._steps

    def run(self, progress: Progress, seconds: float = math.inf) -> None:
        """To the end, or for about so long."""
        deadline = time.monotonic() + seconds
        with _workers() as workers:
            while self.share < 1:
                progress(self.share, "Refining")
                cameras, rates = [self._crops.next() for _ in range(_BATCH)], min(1, 2.2 * (1 - self.share) + 0.05)
                for crop in list(workers.map(self._compared, cameras, self._random.spawn(_BATCH))):
                    self._optimizer.step(crop.gradients, rates)
                    self._objective.remember(crop.drawn, crop.original)
                self._step += _BATCH
                if time.monotonic() > deadline:
                    break

    def paint(self) -> Paint:
        return self._layer.paint(self._cloud.splats())

    def _compared(self, camera: Camera, random: np.random.Generator) -> _Compared:
        original = Drawing(self._original, camera, guides=True).image
        drawing = Drawing(self._cloud, camera, depth_limits(original, camera.fx))
        return _Compared(
            drawing.image, original, drawing.backward(self._objective.gradient(drawing.image, original, random))
        )


def _brush_size(original: Splats, recipe: Recipe, survey: Survey) -> float:
    """At 1, the painting is PICTURE_SIDE against a view's VIEW_SIDE. A Brush Width holds at the median distance."""
    seen = survey.pixel_sizes[np.isfinite(survey.pixel_sizes)]
    if not (recipe.settings.brush_width and len(seen)):
        return recipe.settings.brush_size
    side = recipe.settings.brush_width * WIDTHS_IN_PICTURE / Placement.of(original, recipe.to_world).scale
    return float(np.clip(side / (PICTURE_SIDE * np.median(seen)), *BRUSH_SIZES))


class _Layer:
    """The points of a carrier that show under full paint, as splats in spatial order; and the way back."""

    def __init__(self, original: Splats, carrier: Carrier, paint: Paint) -> None:
        unrefined = carrier.shapes(original := original.bare())
        self._colours, self._shapes = paint.colours, unrefined if paint.shapes is None else paint.shapes
        rows = np.flatnonzero(unrefined.opacities > 0)
        self._rows = rows[spatial_order(original.means[carrier.parents[rows]] + unrefined.means[rows])]
        self.parents = carrier.parents[self._rows]
        self._origins = original.means[self.parents]
        self._full = np.where(carrier.is_disc[self._rows], 1, np.maximum(original.opacities[self.parents], 1e-6))
        self.home, self.start = (self._splats(one, original) for one in (unrefined, self._shapes))

    def _splats(self, shapes: Splats, original: Splats) -> Splats:
        own = shapes[self._rows]
        plain = Splats.plain(
            own.means + self._origins, own.scales, own.quats, own.opacities * self._full, self._colours[self._rows]
        )
        return replace(plain, meta=original.meta)

    def paint(self, splats: Splats) -> Paint:
        shapes, colours, rows = self._shapes[:], self._colours.copy(), self._rows
        shapes.means[rows], shapes.opacities[rows] = splats.means - self._origins, splats.opacities / self._full
        shapes.scales[rows], shapes.quats[rows], colours[rows] = splats.scales, splats.quats, splats.colours
        return Paint(colours, shapes)


def depth_limits(original: Array, focal: float) -> Array:
    """For `Cloud.chunks_in`, from a picture with guides. The last level is the greatest of all."""
    depth, alpha = original[..., GUIDE_DEPTH], original[..., -1]
    limits = np.where(alpha > _OPAQUE, depth / np.maximum(alpha, _OPAQUE) * (1 + _DEPTH_MARGIN / focal), np.inf)
    cells = limits.reshape(-1, DEPTH_CELL, CROP // DEPTH_CELL, DEPTH_CELL).max(axis=(1, 3))
    return np.array(
        [*(maximum_filter(cells, (2 << level) + 1) for level in range(3)), np.full_like(cells, cells.max())]
    )


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    """A thread for each crop is nearly twice as fast as all threads on each of torch's small operations."""
    usual, count = torch.get_num_threads(), min(thread_count(), _BATCH)
    torch.set_num_threads(thread_count() // count)
    try:
        with ThreadPoolExecutor(count) as workers:
            yield workers
    finally:
        torch.set_num_threads(usual)
