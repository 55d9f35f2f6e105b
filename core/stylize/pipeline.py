"""The stylize job, and the easel that keeps prepared splats between styles."""

import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from ..axes import up_axis
from ..camera import Camera
from ..carrier import Carrier, Paint
from ..errors import SplatelierError, note
from ..placement import Placement
from ..simplify.settings import SimplifySettings
from ..splats import Splats
from ..support.arrays import Array
from ..support.fingerprint import fingerprint
from ..support.progress import Progress, part, silent
from ..views.named import read_views, usable_views, views_key
from .memory import check_memory
from .presets import PRESETS
from .recipe import Recipe, check_refinable
from .settings import AUTOMATIC, WIDTHS_IN_PICTURE, StylizeSettings
from .style_picture import as_style
from .surface import Surface, SurfaceBuilder, SurfaceParams

if TYPE_CHECKING:
    from ..views.survey import Survey
    from .graph import Graph
    from .networks.canvas import NetworkCanvas
    from .networks.painter import Painter
    from .refine.refinement import Refinement
    from .synthesis.canvas import PatchCanvas

    Canvas = NetworkCanvas | PatchCanvas

Style = Path | str | Image | Array  # see `as_style`
# An LRU cache beside the canvas in use. A million nodes hold 200 MB, for either way of painting.
_MAX_CANVASES, _MAX_CACHED_NODES = 3, 1_000_000


class Easel:
    """Caches one splat's views, surface builder and last few canvases, until it is given another."""

    def __init__(self) -> None:
        self._splat_key: object = None
        self._carrier_key: object = None
        self._builder: SurfaceBuilder | None = None
        self._canvases: dict[object, Canvas] = {}
        self._automatic_views: dict[object, list[Camera]] = {}
        self._survey: tuple[str, Survey] | None = None

    def views(
        self, splats: Splats, settings: StylizeSettings, progress: Progress = silent, to_world: Array | None = None
    ) -> list[Camera] | None:
        """Those that the settings name or, to refine, imply. In the coordinates of the means."""
        if not (settings.views or settings.refine):
            return None
        self._validate_splat(splats)
        if settings.views:
            return usable_views(read_views(Path(settings.views), progress), splats)
        if (placement := Placement.of(splats, to_world)).up not in self._automatic_views:
            from ..views.automatic import find_views

            self._automatic_views = {placement.up: find_views(splats, placement.frame, progress)}
        return self._automatic_views[placement.up]

    def paint(self, splats: Splats, recipe: Recipe, progress: Progress = silent) -> tuple[Carrier, Paint]:
        """Refined, if the recipe's settings say so."""
        if not recipe.settings.refine:
            return self._stylized(splats, recipe, progress)
        check_refinable(splats)
        carrier, paint = self._stylized(splats, recipe, part(progress, 0, 0.2))
        refinement = self.refinement(splats, carrier, paint, recipe)
        refinement.run(part(progress, 0.2, 1))
        return carrier, refinement.paint()

    def refinement(
        self, splats: Splats, carrier: Carrier, paint: Paint, recipe: Recipe, effort_so_far: float = 0
    ) -> "Refinement":
        """Ready to take any paint further, for the recipe's views."""
        from .refine.refinement import Refinement

        self._validate_splat(splats)
        views = recipe.views or self.views(splats, replace(recipe.settings, refine=True), silent, recipe.to_world)
        assert views
        survey = self._surveyed(splats, [*views, *recipe.further_views], silent)
        return Refinement(splats, carrier, paint, recipe, survey, effort_so_far)

    def surface(
        self,
        splats: Splats,
        settings: StylizeSettings,
        progress: Progress = silent,
        views: list[Camera] | None = None,
        to_world: Array | None = None,
    ) -> Surface:
        self._validate_cache(splats, settings, views)
        check_memory(len(splats), settings, bool(views))
        if self._builder is None:
            budget = settings.budget_for(len(splats), bool(views))
            is_guided = views and budget.discs
            sizes = self._surveyed(splats, views or [], part(progress, 0, 0.1)).pixel_sizes if is_guided else None
            self._builder = PRESETS[settings.preset].builder(splats, budget, sizes, part(progress, 0.1, 0.6))

        def graph_of(points: Array) -> "Graph":
            from .paper.graph import paper_graph

            return paper_graph(points, np.random.default_rng(settings.seed), part(progress, 0.8, 1))

        placement = Placement.of(splats, to_world)
        params = SurfaceParams(
            node_count=settings.node_count,
            is_automatic=settings.samples == AUTOMATIC,
            brush_size=settings.brush_size,
            picture_side=settings.brush_width * WIDTHS_IN_PICTURE / placement.scale,
            filter_percentile=settings.filter_percentile,
            placement=placement,
            seed=settings.seed,
            graph_of=graph_of if settings.network else None,
        )
        return self._builder.build(params, part(progress, 0.6, 1))

    def _stylized(self, splats: Splats, recipe: Recipe, progress: Progress) -> tuple[Carrier, Paint]:
        self._validate_cache(splats, recipe.settings, recipe.views)
        key = recipe.settings.for_canvas(), Placement.of(splats, recipe.to_world)
        if (canvas := self._canvases.pop(key, None)) is None:
            canvas = self._new_canvas(splats, recipe, part(progress, 0, 0.85))
            progress = part(progress, 0.85, 1)
        self._canvases[key] = canvas
        assert self._builder
        return self._builder.carrier, Paint(canvas.paint(recipe, progress))

    def _surveyed(self, splats: Splats, views: list[Camera], progress: Progress) -> "Survey":
        from ..views.survey import Survey

        if self._survey is None or self._survey[0] != views_key(views):
            self._survey = views_key(views), Survey(splats, views, progress)
        return self._survey[1]

    def _validate_splat(self, splats: Splats) -> None:
        """Drop the caches if the splat has changed."""
        if len(splats) == 0:
            raise SplatelierError("The splat is empty: there is nothing to paint")
        shape = fingerprint(splats.means, splats.scales, splats.quats, splats.opacities, splats.dc)
        if (key := (shape, up_axis(splats), splats.antialiased)) != self._splat_key:
            self._splat_key, self._carrier_key, self._automatic_views, self._survey = None, None, {}, None
            splats.check_finite()
            self._splat_key = key

    def _validate_cache(self, splats: Splats, settings: StylizeSettings, views: list[Camera] | None) -> None:
        """And the builder and canvases, if anything that shapes the carrier has."""
        self._validate_splat(splats)
        budget = settings.budget_for(len(splats), bool(views))
        if (key := (settings.preset, budget, budget.discs and views and views_key(views))) != self._carrier_key:
            self._carrier_key, self._builder, self._canvases = key, None, {}

    def _new_canvas(self, splats: Splats, recipe: Recipe, progress: Progress) -> "Canvas":
        while len(self._canvases) > _MAX_CANVASES or sum(map(len, self._canvases.values())) > _MAX_CACHED_NODES:
            del self._canvases[next(iter(self._canvases))]
        settings = recipe.settings
        needs_torch = settings.uses_network or settings.refine or settings.device not in ("auto", "cpu")
        painter = _load_painter(settings) if needs_torch else None

        def report(fraction: float, message: str) -> None:
            if painter and painter.done():
                painter.result()  # an absent device ends the job now
            progress(0.85 * fraction, message)

        surface = self.surface(splats, settings, report, recipe.views, recipe.to_world)
        loaded = painter and painter.result()
        if isinstance(surface.links, list):
            from .networks.canvas import NetworkCanvas

            assert loaded
            return NetworkCanvas(surface, surface.links, loaded, part(progress, 0.85, 1))
        from .synthesis.canvas import PatchCanvas

        return PatchCanvas(surface, surface.links)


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
    views: Sequence[Camera] | None = None,
    to_world: ArrayLike | None = None,
    easel: Easel | None = None,
) -> Splats:
    """The splats painted in a style, or in a blend of several with one of `weights` for each.

    `mask` has one value from 0 to 1, or a bool, for each splat, and acts as a layer's mask does in Blender: the paint
    fades in with it, and the style's statistics are matched on the masked part. If it is all zero, the result is
    `splats` itself. `views` take the place of the settings' own. `to_world` is the matrix that places the splats in a
    scene whose up is +Z. Pass one `easel` to many calls to prepare only once.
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
    recipe = Recipe(pictures, given.tolist(), settings or StylizeSettings(), values, to_world=_checked_matrix(to_world))
    progress, last = (
        (part(progress, 0, 0.7), part(progress, 0.7, 1)) if recipe.settings.max_splats else (progress, silent)
    )
    if values is not None and len(values) and not values.any():
        return within_limit(splats, recipe.settings, last, views)
    if recipe.settings.effort != StylizeSettings.effort and not recipe.settings.refine:
        note("Effort does nothing without Refine")
    easel = easel or Easel()
    own = (
        easel.views(splats, recipe.settings, part(progress, 0, 0), recipe.to_world)
        if views is None
        else usable_views(views, splats)
    )
    carrier, paint = easel.paint(splats, replace(recipe, views=own), progress)
    return within_limit(carrier.painted(splats, paint, recipe.settings.sheen, values), recipe.settings, last, views)


def within_limit(
    painted: Splats, settings: StylizeSettings, progress: Progress, views: Sequence[Camera] | None = None
) -> Splats:
    """Simplified, if the settings have a limit that it is over."""
    if not (limit := SimplifySettings(settings.max_splats, settings.views)).is_exceeded_by(len(painted)):
        return painted
    from ..simplify.job import simplify

    return simplify(painted, limit, progress, views=views)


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


def _checked_matrix(matrix: ArrayLike | None) -> Array | None:
    if matrix is not None and np.shape(matrix) not in ((3, 3), (4, 4)):
        raise SplatelierError(f"to_world must be a 3 x 3 or 4 x 4 matrix, not an array of shape {np.shape(matrix)}")
    return None if matrix is None else np.array(matrix, float)
