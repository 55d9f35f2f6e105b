"""What follows the network on the default surface: borrowed strokes, the original's relief, and the palette."""

import torch
from torch import Tensor

from ..networks.graph_domain import GraphDomain, Matrix
from ..settings import StylizeSettings
from .palette import match_palette
from .patches import Patches
from .strokes import Strokes

SHARPENING = 0.35  # against the blur of the discs that show the nodes
_STROKES, _SHADING, _RELIEF = 3.8, 0.8, 4.4  # each at its setting's maximum
_CLEARING = 0.6  # how much of the network's own fine texture makes way for the strokes, at their maximum
_MOST_RELIEF = 0.12  # grass and fur are all relief, and would stay a photograph
_USUAL_CONTRAST = 0.2  # a paler style gets less relief


class Finish:
    def __init__(
        self, domain: GraphDomain, patches: Patches, colours: Tensor, transfer: Matrix, own_colours: Tensor
    ) -> None:
        self._domain, self._transfer, self._strokes = domain, transfer, Strokes(patches, colours.device)
        busy = domain.smooth((colours - domain.smooth(colours, 2)).square().mean(1, keepdim=True), 2)
        self._plain = 1 / (1 + 2 * busy / (busy.mean() + 1e-9))  # strokes go where they hide no detail
        light = colours.mean(1, keepdim=True)
        light = light - domain.smooth(light, 3)
        strength = domain.smooth(light * light, 3)
        self._shading = light / (strength + 0.5 * strength.mean() + 1e-5).sqrt()  # as strong in shadow as in light
        # The relief is what is finer than the nodes. Small splats are often lighter than their sheet, so its
        # local mean is taken out: that would brighten the whole painting.
        relief = (own_colours - transfer.times(colours)).mean(1, keepdim=True)
        powers = transfer.transposed_times(relief ** relief.new_tensor([0, 1, 2]), len(colours))
        powers = transfer.times(domain.smooth(powers, 2))
        mean, square = (powers[:, 1:] / (powers[:, :1] + 1e-3)).T[..., None]
        self._relief = (relief - mean) / (1 + square / _MOST_RELIEF**2).sqrt()

    def __call__(self, nodes: Tensor, pictures: list[Tensor], shares: list[float], settings: StylizeSettings) -> Tensor:
        """From the network's colours to the carrier's."""
        contrast = self._domain.moments(nodes, 0)[1].mean().clamp(min=0).sqrt()
        painted = nodes + self._shading * (_SHADING * settings.detail * contrast)
        if settings.strokes:
            marks = _CLEARING * (self._domain.smooth(nodes, 2) - nodes)
            for picture, share in zip(pictures, shares, strict=True):
                marks.add_(self._strokes.borrow(nodes, picture, settings.seed), alpha=_STROKES * share)
            painted.addcmul_(marks, self._plain, value=settings.strokes)
        painted = match_palette(painted, *self._domain.samples[0], pictures, shares)
        painted = torch.lerp(painted, self._domain.blur(painted), -SHARPENING).clamp_(0, 1)
        relief = _RELIEF * settings.detail * (contrast / _USUAL_CONTRAST).clamp(max=1)
        return self._transfer.times(painted).add_(self._relief * relief)
