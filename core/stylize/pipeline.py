"""The stylize job."""

from dataclasses import replace
from pathlib import Path

from ..arrays import Array
from ..harmonics import to_dc
from ..progress import Progress, part, silent
from ..splats import Splats
from .graph_domain import GraphDomain
from .painter import Painter
from .settings import StylizeSettings
from .style_picture import read_style
from .surface import build_surface


class Canvas:
    """A splat that is ready to paint: each further style costs only the decoder."""

    def __init__(self, splats: Splats, settings: StylizeSettings, progress: Progress = silent) -> None:
        self._painter = Painter(settings.device, settings.network)
        surface = build_surface(splats, settings, part(progress, 0, 0.8))
        self._nodes = surface.nodes
        self._domain = GraphDomain(surface.graph, self._painter.device, lambda: progress(0.85, "Reading the surface"))
        self._features = self._painter.encode(self._domain, surface.colours)

    def paint(self, style: Array, settings: StylizeSettings, progress: Progress = silent) -> Array:
        """One sRGB colour per splat."""
        self._domain.checkpoint = lambda: progress(0.5, "Painting")
        moments = self._painter.describe(style)
        colours = self._painter.decode(self._domain, self._features, moments, settings.detail, settings.seed)
        return colours.take(self._nodes, axis=0)


def stylize(
    splats: Splats, style: Path | str | Array, settings: StylizeSettings | None = None, progress: Progress = silent
) -> Splats:
    """The splats in the style of a picture file, or of an array from `read_style`."""
    settings = settings or StylizeSettings()
    picture = read_style(style) if isinstance(style, Path | str) else style
    colours = Canvas(splats, settings, part(progress, 0, 0.85)).paint(picture, settings, part(progress, 0.85, 1))
    return replace(splats, dc=to_dc(colours), harmonics=splats.harmonics[:0])
