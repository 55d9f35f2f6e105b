"""The stylize job, and the easel that keeps prepared splats between styles."""

import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..axes import up_axis
from ..carrier import Carrier
from ..errors import SplatelierError
from ..splats import Splats
from ..support.arrays import Array
from ..support.fingerprint import fingerprint
from ..support.progress import Progress, part, silent
from .memory import check_memory
from .recipe import Recipe
from .settings import StylizeSettings
from .style_picture import read_style
from .surface import Surface

if TYPE_CHECKING:
    from .brush.builder import BrushGround
    from .canvas import Canvas
    from .networks.painter import Painter
    from .paper.builder import PaperGround

Style = Path | str | Array  # a picture file, or an array from `read_style`
_MOST_CANVASES, _MOST_KEPT_NODES = 3, 1_000_000  # beside the canvas in use


class Easel:
    """Holds one splat, prepared for its last few settings, and notices when it is given another."""

    def __init__(self) -> None:
        self._key: object = None
        self._ground: BrushGround | PaperGround | None = None
        self._canvases: dict[object, Canvas] = {}

    def paint(self, splats: Splats, recipe: Recipe, progress: Progress = silent) -> tuple[Carrier, Array]:
        """The carrier, and one sRGB colour for each of its points."""
        settings = recipe.settings
        self._notice(splats, settings)
        if (canvas := self._canvases.pop(key := settings.for_canvas(), None)) is None:
            canvas = self._new_canvas(splats, settings, part(progress, 0, 0.85))
            progress = part(progress, 0.85, 1)
        self._canvases[key] = canvas
        assert self._ground
        return self._ground.carrier, canvas.paint(recipe, progress)

    def surface(self, splats: Splats, settings: StylizeSettings, progress: Progress = silent) -> Surface:
        self._notice(splats, settings)
        check_memory(len(splats), settings)
        if self._ground is None:
            from .brush.builder import BrushGround
            from .paper.builder import PaperGround

            self._ground = (PaperGround if settings.preset == "paper" else BrushGround)(
                splats, settings, part(progress, 0, 0.6)
            )
        return self._ground.surface(settings, part(progress, 0.6, 1))

    def _notice(self, splats: Splats, settings: StylizeSettings) -> None:
        if len(splats) == 0:
            raise SplatelierError("The splat is empty: there is nothing to paint")
        shape = fingerprint(splats.means, splats.scales, splats.quats, splats.opacities, splats.dc)
        if (key := (shape, settings.preset, settings.disc_count(len(splats)), up_axis(splats))) != self._key:
            self._key, self._ground, self._canvases = None, None, {}
            if not splats.finite_rows().all():
                raise SplatelierError("Some of the splat's values are NaN or infinite")
            self._key = key

    def _new_canvas(self, splats: Splats, settings: StylizeSettings, progress: Progress) -> "Canvas":
        while len(self._canvases) > _MOST_CANVASES or sum(map(len, self._canvases.values())) > _MOST_KEPT_NODES:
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
        sys.setswitchinterval(1e-4)  # or each of the graph's many short calls would wait 5 ms for the interpreter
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
    weights: Sequence[float] | None = None,
    easel: Easel | None = None,
) -> Splats:
    """The splats painted in a style, or in a blend of several. Pass one `easel` to many calls to prepare only once."""
    styles = [style] if isinstance(style, Path | str | np.ndarray) else style
    pictures = [read_style(one) if isinstance(one, Path | str) else one for one in styles]
    recipe = Recipe(pictures, list(weights or [1.0] * len(pictures)), settings or StylizeSettings())
    carrier, colours = (easel or Easel()).paint(splats, recipe, progress)
    return carrier.painted(splats, colours, recipe.settings.sheen)
