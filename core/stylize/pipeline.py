"""The stylize job, and the easel that keeps prepared splats between styles."""

import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from ..axes import up_axis
from ..carrier import Carrier
from ..errors import SplatelierError
from ..splats import Splats
from ..support.arrays import Array
from ..support.fingerprint import fingerprint
from ..support.progress import Progress, part, silent
from .memory import check_memory
from .presets import PRESETS
from .recipe import Recipe
from .settings import AUTOMATIC, StylizeSettings
from .style_picture import as_style
from .surface import Surface, SurfaceBuilder, SurfaceParams

if TYPE_CHECKING:
    from .canvas import Canvas
    from .networks.painter import Painter

Style = Path | str | Image | Array  # see `as_style`
# An LRU cache beside the canvas in use. A million nodes hold 120 MB of the compact network's features alone.
_MAX_CANVASES, _MAX_CACHED_NODES = 3, 1_000_000


class Easel:
    """Caches one splat's surface builder, and its canvases for the last few settings, until it is given another."""

    def __init__(self) -> None:
        self._key: object = None
        self._builder: SurfaceBuilder | None = None
        self._canvases: dict[object, Canvas] = {}

    def paint(self, splats: Splats, recipe: Recipe, progress: Progress = silent) -> tuple[Carrier, Array]:
        """The carrier, and one sRGB colour for each of its points."""
        settings = recipe.settings
        self._validate_cache(splats, settings)
        if (canvas := self._canvases.pop(key := settings.for_canvas(), None)) is None:
            canvas = self._new_canvas(splats, settings, part(progress, 0, 0.85))
            progress = part(progress, 0.85, 1)
        self._canvases[key] = canvas
        assert self._builder
        return self._builder.carrier, canvas.paint(recipe, progress)

    def surface(self, splats: Splats, settings: StylizeSettings, progress: Progress = silent) -> Surface:
        self._validate_cache(splats, settings)
        check_memory(len(splats), settings)
        if self._builder is None:
            budget = settings.disc_count(len(splats))
            self._builder = PRESETS[settings.preset].builder(splats, budget, part(progress, 0, 0.6))
        params = SurfaceParams(
            node_count=settings.node_count,
            is_automatic=settings.samples == AUTOMATIC,
            brush_size=settings.brush_size,
            filter_percentile=settings.filter_percentile,
            seed=settings.seed,
        )
        return self._builder.build(params, part(progress, 0.6, 1))

    def _validate_cache(self, splats: Splats, settings: StylizeSettings) -> None:
        """Drop the caches if the splat, or anything that shapes its carrier, has changed."""
        if len(splats) == 0:
            raise SplatelierError("The splat is empty: there is nothing to paint")
        shape = fingerprint(splats.means, splats.scales, splats.quats, splats.opacities, splats.dc)
        if (key := (shape, settings.preset, settings.disc_count(len(splats)), up_axis(splats))) != self._key:
            self._key, self._builder, self._canvases = None, None, {}
            if not splats.finite_rows().all():
                raise SplatelierError("Some of the splat's values are NaN or infinite")
            self._key = key

    def _new_canvas(self, splats: Splats, settings: StylizeSettings, progress: Progress) -> "Canvas":
        while len(self._canvases) > _MAX_CANVASES or sum(map(len, self._canvases.values())) > _MAX_CACHED_NODES:
            del self._canvases[next(iter(self._canvases))]
        painter = _load_painter(settings)

        def report(fraction: float, message: str) -> None:
            if painter.done():
                painter.result()  # an absent device ends the job now
            progress(0.85 * fraction, message)

        surface, loaded = self.surface(splats, settings, report), painter.result()
        from .canvas import Canvas

        return Canvas(surface, loaded, part(progress, 0.85, 1))


def _load_painter(settings: StylizeSettings) -> "Future[Painter]":
    """In a thread: importing torch takes as long as building a small graph, and uses one core."""

    def load() -> "Painter":
        interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-4)  # or each of the graph's many short calls would wait 5 ms for the GIL
        try:
            from .networks.painter import Painter
        finally:
            sys.setswitchinterval(interval)
        return Painter(settings.device, settings.network)

    return ThreadPoolExecutor(1).submit(load)


def stylize(
    splats: Splats,
    style: Style | Sequence[Style],
    settings: StylizeSettings | None = None,
    progress: Progress = silent,
    *,
    weights: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    easel: Easel | None = None,
) -> Splats:
    """The splats painted in a style, or in a blend of several with one of `weights` for each.

    `mask` has one value from 0 to 1, or a bool, for each splat, and acts as a layer's mask does in Blender: the paint
    fades in with it, and the style's statistics are matched on the masked part. If it is all zero, the result is
    `splats` itself. Pass one `easel` to many calls to prepare only once.
    """
    styles = [style] if isinstance(style, Path | str | Image | np.ndarray) else style
    if not (pictures := list(map(as_style, styles))):
        raise SplatelierError("The list of styles is empty")
    given = (
        np.ones(len(pictures))
        if weights is None
        else _numbers(weights, "The weights must be one number for each style")
    )
    values = None if mask is None else _checked_mask(mask, len(splats))
    recipe = Recipe(pictures, given.tolist(), settings or StylizeSettings(), values)
    if values is not None and len(values) and not values.any():
        return splats
    carrier, colours = (easel or Easel()).paint(splats, recipe, progress)
    return carrier.painted(splats, colours, recipe.settings.sheen, values)


def _numbers(values: ArrayLike, requirement: str) -> Array:
    """As a flat array of doubles."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged lists, and tensors that numpy cannot read
        raise SplatelierError(f"{requirement} ({error})") from error
    if array.dtype.kind not in "biuf":
        raise SplatelierError(f"{requirement}, not values of type {array.dtype.name}")
    if array.ndim != 1:
        raise SplatelierError(f"{requirement}, not an array of shape {array.shape}")
    return array.astype(float)


def _checked_mask(mask: ArrayLike, count: int) -> Array:
    values = _numbers(mask, "The mask must be one number or bool for each splat")
    if len(values) != count:
        raise SplatelierError(f"There are {count:,} splats but the mask has {len(values):,} values")
    if np.isnan(values).any():
        raise SplatelierError("Some of the mask's values are NaN")
    if ((values < 0) | (values > 1)).any():
        raise SplatelierError(f"The mask's values must be from 0 to 1, not from {values.min()} to {values.max()}")
    return values.astype(np.float32)
