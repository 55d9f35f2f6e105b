"""A surface that the network has encoded. Each further style costs only the decoder and the transfer."""

import torch
from torch import Tensor

from ...colour import LUMA
from ...support.arrays import Array
from ...support.progress import Progress
from ..graph import Graph
from ..recipe import Recipe
from ..surface import MASK_FLOOR, Surface
from .graph_domain import DeviceSparse, GraphDomain
from .painter import Painter


class NetworkCanvas:
    @torch.inference_mode()
    def __init__(self, surface: Surface, graph: Graph, painter: Painter, progress: Progress) -> None:
        self._painter, self._weights, self._sources = painter, surface.weights, surface.sources
        self._domain = GraphDomain(graph, painter.device, lambda: progress(0.5, "Reading the surface"))
        self._transfer = DeviceSparse(surface.transfer, painter.device)
        self._own_colours = torch.from_numpy(surface.own_colours).to(painter.device)
        self._features = painter.network.encode(self._domain, torch.from_numpy(surface.colours).to(painter.device))

    def __len__(self) -> int:
        return len(self._weights)

    @torch.inference_mode()
    def paint(self, recipe: Recipe, progress: Progress) -> Array:
        """One sRGB colour for each point of the carrier."""
        settings, domain, painter = recipe.settings, self._domain, self._painter
        domain.checkpoint = lambda: progress(0.5, "Painting")
        domain.set_weights(
            self._weights if recipe.mask is None else self._weights * (recipe.mask[self._sources] + MASK_FLOOR)
        )
        pictures = [painter.prepare_style(picture, settings.stroke_angle) for picture in recipe.pictures]
        weights = [weight / sum(recipe.weights) for weight in recipe.weights]
        nodes = painter.decode(domain, self._features, painter.style_moments(pictures, weights), settings.detail)
        colours = self._transfer.matmul(nodes)
        return (self._in_own_colours(colours) if settings.keep_colours else colours).clamp_(0, 1).cpu().numpy()

    def _in_own_colours(self, painted: Tensor) -> Tensor:
        """own + min(1, 0.15 + 2 lowpass(own luma)) highpass(painted luma) - highpass(own luma) / 2

        The gains are heuristic: dark parts take fainter marks, and half of the original's fine detail makes way.
        """
        domain, transfer, own = self._domain, self._transfer, self._own_colours
        luma = painted.new_tensor(LUMA)[:, None]
        lumas = torch.cat([painted @ luma, own @ luma, torch.ones_like(painted[:, :1])], 1)
        lowpass = transfer.matmul(domain.smooth(transfer.transposed_matmul(lumas, len(self)), 3))
        lowpass = lowpass[:, :2] / (lowpass[:, 2:] + 1e-6)  # the blurred ones normalise the filter
        painted_highpass, own_highpass = (lumas[:, :2] - lowpass).T[..., None]
        return own + painted_highpass * (0.15 + 2 * lowpass[:, 1:]).clamp(max=1) - own_highpass / 2
