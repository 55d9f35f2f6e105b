"""A surface that the network has read. Each further style costs only the decoder and the transfer."""

import numpy as np
import torch
from torch import Tensor

from ..support.arrays import Array
from ..support.progress import Progress
from .brush.finish import Finish
from .networks.graph_domain import GraphDomain, Matrix
from .networks.painter import Painter
from .recipe import Recipe
from .surface import Surface

_LUMA = ((0.299,), (0.587,), (0.114,))


class Canvas:
    @torch.inference_mode()
    def __init__(self, surface: Surface, painter: Painter, progress: Progress) -> None:
        self._painter, self._weights, self._sources = painter, surface.weights, surface.sources
        self._domain = GraphDomain(surface.graph, painter.device, lambda: progress(0.5, "Reading the surface"))
        self._transfer = Matrix(surface.transfer, painter.device)
        self._colours, self._own = (
            torch.from_numpy(x).to(painter.device) for x in (surface.colours, surface.own_colours)
        )
        self._finish = surface.patches and Finish(
            self._domain, surface.patches, self._colours, self._transfer, self._own
        )
        # The network would make speckle of the sheets' grain; the finish brings the true fine detail back.
        content = self._domain.blur(self._colours) if self._finish else self._colours
        self._features = painter.network.encode(self._domain, content)

    def __len__(self) -> int:
        return len(self._weights)

    @torch.inference_mode()
    def paint(self, recipe: Recipe, progress: Progress) -> Array:
        """One sRGB colour for each point of the carrier."""
        settings, domain, painter = recipe.settings, self._domain, self._painter
        domain.checkpoint = lambda: progress(0.5, "Painting")
        domain.weigh(
            self._weights if recipe.mask is None else self._weights * (recipe.mask[self._sources] + np.float32(1e-9))
        )
        pictures = [painter.look_at(picture, settings.stroke_angle) for picture in recipe.pictures]
        shares = [weight / sum(recipe.weights) for weight in recipe.weights]
        nodes = painter.decode(domain, self._features, painter.describe(pictures, shares), settings.detail)
        colours = self._finish(nodes, pictures, shares, settings) if self._finish else self._transfer.times(nodes)
        return (self._in_own_colours(colours) if settings.keep_colours else colours).clamp_(0, 1).cpu().numpy()

    def _in_own_colours(self, painted: Tensor) -> Tensor:
        """The original, with its fine light and shade exchanged for the painting's. Dark parts take fainter marks."""
        luma = painted.new_tensor(_LUMA)
        both = torch.cat([painted @ luma, self._own @ luma, torch.ones_like(painted[:, :1])], 1)
        broad = self._transfer.times(self._domain.smooth(self._transfer.transposed_times(both, len(self)), 3))
        broad = broad[:, :2] / (broad[:, 2:] + 1e-6)
        theirs, ours = (both[:, :2] - broad).T[..., None]
        return self._own + theirs * (0.15 + 2 * broad[:, 1:]).clamp(max=1) - ours / 2
