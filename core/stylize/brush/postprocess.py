"""What follows the network on the default surface: borrowed strokes, the original's relief, and the palette.

All of its constants are heuristic gains on the look.
"""

import torch
from torch import Tensor

from ..postprocess import PaintParams, Postprocess, SurfaceTensors
from .palette import match_palette
from .patches import Patches
from .strokes import Strokes

SHARPENING = 0.35  # an unsharp mask against the blur of the discs. The shipped network was trained under it
_STROKES = 3.8  # the gain of the picture's marks, at Strokes 1: more is bolder, and clips more colours
_SHADING, _RELIEF = 0.8, 4.4  # of the original's coarse and fine detail, at Detail 1: more looks more like the scan
_SMOOTHING = 0.6  # how much of the network's own fine texture makes way for the marks, at Strokes 1
_MAX_RELIEF = 0.12  # a soft limit on its local RMS: grass and fur are all relief, and would stay a photograph
_USUAL_CONTRAST = 0.2  # a standard deviation of luminance. A paler style gets less relief


class BrushPostprocess(Postprocess):
    def __init__(self, surface: SurfaceTensors, patches: Patches) -> None:
        super().__init__(surface)
        domain, colours, transfer, own_colours = surface
        self._strokes = Strokes(patches, colours.device)
        variance = domain.smooth((colours - domain.smooth(colours, 2)).square().mean(1, keepdim=True), 2)
        self._flatness = 1 / (1 + 2 * variance / (variance.mean() + 1e-9))  # strokes go where they hide no detail
        luminance = colours.mean(1, keepdim=True)
        highpass = luminance - domain.smooth(luminance, 3)
        energy = domain.smooth(highpass * highpass, 3)
        # Local contrast normalisation: as strong in shadow as in light.
        self._shading = highpass / (energy + 0.5 * energy.mean() + 1e-5).sqrt()
        # The relief is what is finer than the nodes. Small splats are often lighter than their surfel, so its
        # local mean is taken out: that would brighten the whole painting.
        relief = (own_colours - transfer.matmul(colours)).mean(1, keepdim=True)
        powers = transfer.transposed_matmul(relief ** relief.new_tensor([0, 1, 2]), len(colours))
        powers = transfer.matmul(domain.smooth(powers, 2))
        mean, mean_square = (powers[:, 1:] / (powers[:, :1] + 1e-3)).T[..., None]
        self._relief = (relief - mean) / (1 + mean_square / _MAX_RELIEF**2).sqrt()

    def content(self) -> Tensor:
        """Blurred: the network would make speckle of the surfels' grain, and the relief brings true detail back."""
        return self.surface.domain.blur(self.surface.colours)

    def __call__(self, nodes: Tensor, params: PaintParams) -> Tensor:
        domain = self.surface.domain
        contrast = domain.moments(nodes, 0).covariance.mean().clamp(min=0).sqrt()
        painted = nodes + self._shading * (_SHADING * params.detail * contrast)
        if params.strokes:
            marks = _SMOOTHING * (domain.smooth(nodes, 2) - nodes)
            for picture, weight in zip(params.pictures, params.weights, strict=True):
                marks.add_(self._strokes.borrow(nodes, picture, params.seed), alpha=_STROKES * weight)
            painted.addcmul_(marks, self._flatness, value=params.strokes)
        painted = match_palette(painted, domain.samples[0], params.pictures, params.weights)
        painted = torch.lerp(painted, domain.blur(painted), -SHARPENING).clamp_(0, 1)
        relief = _RELIEF * params.detail * (contrast / _USUAL_CONTRAST).clamp(max=1)
        return self.surface.transfer.matmul(painted).add_(self._relief * relief)
