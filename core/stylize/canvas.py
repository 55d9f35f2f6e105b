"""A surface that the network has read. Each further style costs only the decoder and the transfer."""

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array
from ..progress import Progress
from .graph_domain import GraphDomain, Matrix
from .painter import Painter
from .recipe import Recipe
from .surface import Surface

_LUMA = (0.299, 0.587, 0.114)


class Canvas:
    @torch.inference_mode()
    def __init__(self, surface: Surface, painter: Painter, progress: Progress) -> None:
        self._painter, self._weights, self._sources = painter, surface.weights, surface.sources
        self._sharpening, self._relief = surface.sharpening, surface.relief
        self._domain = GraphDomain(surface.graph, painter.device, lambda: progress(0.5, "Reading the surface"))
        self._transfer = Matrix.of(surface.transfer, painter.device)
        self._colours, self._own = (
            torch.from_numpy(x).to(painter.device) for x in (surface.colours, surface.own_colours)
        )
        self._finer = (self._own - self._transfer.times(self._colours)).mean(1, keepdim=True)
        self._features = painter.network.encode(self._domain, self._colours)

    def __len__(self) -> int:
        return len(self._weights)

    @torch.inference_mode()
    def paint(self, recipe: Recipe, progress: Progress) -> Array:
        """One sRGB colour for each point of the carrier."""
        settings, domain = recipe.settings, self._domain
        domain.checkpoint = lambda: progress(0.5, "Painting")
        domain.weigh(
            self._weights if recipe.mask is None else self._weights * (recipe.mask[self._sources] + np.float32(1e-9))
        )
        style = self._painter.blend(recipe.pictures, recipe.weights, settings.stroke_angle)
        nodes = self._painter.decode(domain, self._features, style, settings.detail, settings.seed)
        if self._sharpening:
            nodes = (nodes + self._sharpening * (nodes - domain.blur(nodes))).clamp_(0, 1)
        colours = self._transfer.times(nodes).add_(self._finer, alpha=self._relief * settings.detail)
        if settings.keep_colours:
            shift = domain.moments(self._colours, 0)[0] - domain.moments(nodes, 0)[0]
            colours = self._own + _brightness(colours + shift - self._own)
        return colours.clamp_(0, 1).cpu().numpy()


def _brightness(colours: Tensor) -> Tensor:
    return colours @ colours.new_tensor(_LUMA)[:, None]
