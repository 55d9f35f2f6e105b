"""What follows the network on the default surface: borrowed strokes, the original's relief, and sharpening."""

import torch
from torch import Tensor

from .compact_network import match
from .graph_domain import GraphDomain, Matrix
from .patches import Patches
from .settings import StylizeSettings
from .strokes import Strokes

SHARPENING = 0.7  # against the blur of the discs that show the nodes
_CONTRAST = 1.1  # of the variance, which those discs lower too
_STROKES, _SHADING, _RELIEF = 3.0, 0.6, 2.4  # each at its setting's maximum


class Finish:
    def __init__(
        self, domain: GraphDomain, patches: Patches, colours: Tensor, transfer: Matrix, own_colours: Tensor
    ) -> None:
        self._domain, self._transfer, self._strokes = domain, transfer, Strokes(patches, colours.device)
        busy = self._smooth((colours - self._smooth(colours, 2)).square().mean(1, keepdim=True), 2)
        self._plain = 1 / (1 + 2 * busy / (busy.mean() + 1e-9))  # strokes go where they hide no detail
        light = colours.mean(1, keepdim=True)
        light = light - self._smooth(light, 3)
        strength = self._smooth(light * light, 3)
        self._shading = light / (strength + 0.5 * strength.mean() + 1e-5).sqrt()  # as strong in shadow as in light
        self._relief = (own_colours - transfer.times(colours)).mean(1, keepdim=True)  # what is finer than the nodes

    def __call__(self, nodes: Tensor, pictures: list[Tensor], shares: list[float], settings: StylizeSettings) -> Tensor:
        """From the network's colours to the carrier's."""
        mean, covariance = self._domain.moments(nodes, 0)
        contrast, marked = covariance.mean().clamp(min=0).sqrt(), nodes.clone()
        for picture, share in zip(pictures, shares, strict=True):
            if amount := _STROKES * settings.strokes * share:
                marked.addcmul_(self._strokes.borrow(nodes, picture, settings.seed), self._plain, value=amount)
        marked += self._shading * (_SHADING * settings.detail * contrast)
        marked = match(marked, self._domain.moments(marked, 0), (mean, _CONTRAST * covariance), ridge=1e-3)
        marked = torch.lerp(marked, self._domain.blur(marked), -SHARPENING).clamp_(0, 1)
        return self._transfer.times(marked).add_(
            self._relief * (_RELIEF * settings.detail * (contrast / 0.2).clamp(max=1))
        )

    def _smooth(self, x: Tensor, levels: int) -> Tensor:
        for level in range(levels):
            x = self._domain.pool(x, level, "mean")
        for level in reversed(range(levels)):
            x = self._domain.unpool(x, level, smooth=True)
        return x
