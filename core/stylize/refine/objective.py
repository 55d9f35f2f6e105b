"""From a crop of the paint and the same crop of the original, to the gradient of the paint's picture."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...support.arrays import Array
from ..networks.painter import find_device, style_tensor
from ..recipe import Recipe
from ..settings import StylizeSettings
from .cloud import GUIDE_COVER
from .features import FeatureNetwork
from .filters import blurred, covered, luma
from .painting import Painting
from .style_loss import COLOURS, style_loss
from .subject_loss import subject_loss

# All of these are heuristic.
_OUTLINE_WEIGHT = 10.0  # on the gradient of each pixel's alpha
_HOLE_WEIGHT = 10.0  # times that, where an opaque surface thins: the backdrop must not serve as a colour
_HAZE_WEIGHT = 10.0  # that evens out the colours of what is half transparent, where no marks can form
_SHARPENING = 0.4  # of the blur of the gradient's luma is taken off
_HUE_GAIN, _HUE_BLUR = 1.3, 0.8  # on the rest of the gradient; pixels
_OWN_COLOUR_WEIGHT = 40.0
_LEAST_CELLS = 8  # of the coarsest features, for a crop to have a style at all
_REMEMBERED = 24  # crops, whose colours stand for the whole
_DETAIL_RANGE = 8.0  # the subject counts so many times more at Detail 1 than at 0
_QUANTILES = np.linspace(0.01, 0.99, 33)


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 doubles the speed of a processor that has it, and would cripple any other."""
    has_it = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if device.type == "cpu" and has_it else torch.float32


class _Tones:
    """Luma with a mean of 0 and a deviation of 1, for the paint and for the scan."""

    def __init__(self, scan: Array, painting: Array) -> None:
        self._scan, self._painting = ((float(one.mean()), float(one.std()) + 0.03) for one in (scan, painting))
        self.deviation = self._scan[1]
        # Half of the way to the painting's tone of the same rank. All of it would make blots of a plain wall's noise.
        self._knots, ranked = np.quantile(scan, _QUANTILES), self.of_paint(np.quantile(painting, _QUANTILES))
        self._shifts = (ranked - (self._knots - self._scan[0]) / self._scan[1]) / 2

    def of_paint(self, lumas: Any) -> Any:
        return (lumas - self._painting[0]) / self._painting[1]

    def of_scan(self, lumas: Tensor) -> Tensor:
        shifts = lumas.new_tensor(np.interp(lumas.cpu().numpy(), self._knots, self._shifts))
        return (lumas - self._scan[0]) / self._scan[1] + shifts


class Objective:
    def __init__(self, recipe: Recipe, painting_side: int, own_colours: Array, agreement: float) -> None:
        """`own_colours` are (n, 3) pixels of the original, from all the views; `agreement` is as in `Sighting`."""
        settings, self._device = recipe.settings, find_device(recipe.settings.device)
        self._network = FeatureNetwork.load().to(self._device, _precision(self._device))
        pictures = [style_tensor(one, painting_side, settings.stroke_angle, self._device) for one in recipe.pictures]
        own, self._keeps_colours = own_colours.mean(axis=1), settings.keep_colours
        if self._keeps_colours:
            pictures = [_in_grey(one, float(own.mean())) for one in pictures]
        self._painting = Painting(pictures, recipe.weights, self._network)
        self._tones = _Tones(own, own if self._keeps_colours else luma(self._painting.colours).cpu().numpy())
        self._detail, self._agreement = (
            _DETAIL_RANGE ** (settings.detail - StylizeSettings.detail),
            agreement,
        )
        self._elsewhere = self._painting.colours[:0]

    def to_palette(self) -> Array:
        return np.zeros((2, 2, 2, 3)) if self._keeps_colours else self._painting.to_palette()

    def remember(self, drawn: Array, original: Array) -> None:
        """The colours of a crop."""
        colours = drawn[original[..., GUIDE_COVER] > 0.9, :3]
        some = torch.from_numpy(colours[:: 1 + len(colours) // COLOURS]).to(self._device)
        self._elsewhere = torch.cat([self._marked(some), self._elsewhere])[: _REMEMBERED * COLOURS]

    def gradient(self, drawn: Array, original: Array, random: np.random.Generator) -> Array:
        """Of `drawn` (h, w, 4), at about 1 for each pixel. `original` has guides."""
        grey = random.uniform(0.3, 0.7)  # a changing backdrop, so that no marks grow on it
        image, guides = (torch.from_numpy(one).to(self._device) for one in (drawn, original))
        alpha, cover, gradient = guides[..., -1], guides[..., GUIDE_COVER].contiguous(), torch.zeros_like(image)
        if (cells := len(covered(cover, 8))) >= _LEAST_CELLS:
            window = _span(cover.amax(1)), _span(cover.amax(0))
            part = image[window].requires_grad_()
            picture, scan = (one[..., :3] + grey * (1 - one[..., -1:]) for one in (part, guides[window]))
            loss = self._loss(picture, scan, cover[window].contiguous(), random) * (6.4 * cells)
            (gradient[window],) = torch.autograd.grad(loss, part)
            gradient[..., :3] = _as_brushed(gradient[..., :3])
        return _with_outline(gradient, image, alpha, cover).cpu().numpy()

    def _marked(self, colours: Tensor) -> Tensor:
        """What is compared with the painting."""
        return luma(colours)[..., None].expand_as(colours) if self._keeps_colours else colours

    def _loss(self, picture: Tensor, scan: Tensor, cover: Tensor, random: np.random.Generator) -> Tensor:
        lumas = self._tones.of_paint(luma(picture)), self._tones.of_scan(luma(scan))
        loss = style_loss(self._marked(picture), cover, self._painting, self._network, self._elsewhere, random)
        if self._keeps_colours:
            loss = loss + _OWN_COLOUR_WEIGHT * (blurred(picture - scan, 4).square().sum(2) * cover).sum() / cover.sum()
        return loss + self._detail * subject_loss(*lumas, cover, self._network, self._tones.deviation, self._agreement)


def _span(cover: Tensor) -> slice:
    """The covered part of a line and a margin, in one of few lengths: each new shape is slow at first."""
    first, last = (cover > 0.6).nonzero()[[0, -1], 0].tolist()
    length = len(cover) - max(len(cover) - (last - first + 16), 0) // 32 * 32
    start = min(max((first + last - length) // 2, 0), len(cover) - length)
    return slice(start, start + length)


def _as_brushed(gradient: Tensor) -> Tensor:
    """Light and dark are sharpened, so that lines form before blots do. Hue is blurred, so that it lies in areas."""
    grey = luma(gradient)[..., None]
    return grey - _SHARPENING * blurred(grey, 2) + _HUE_GAIN * blurred(gradient - grey, _HUE_BLUR)


def _in_grey(picture: Tensor, mean: float) -> Tensor:
    """Its marks alone, about the scan's own brightness."""
    grey = luma(picture[..., :3])
    marks = mean + grey - torch.lerp(blurred(grey, 8), grey.mean(), 0.5)
    return torch.cat([marks.clamp(0, 1)[..., None].expand(-1, -1, 3), picture[..., 3:]], 2)


def _with_outline(gradient: Tensor, image: Tensor, alpha: Tensor, cover: Tensor) -> Tensor:
    """Alpha goes towards the original's. Marks grow only where the cover is solid, and haze is kept even."""
    solid, hazy = (F.max_pool2d(((one - 0.6) / 0.3).clamp(0, 1)[None], 3, 1, 1)[0, ..., None] for one in (cover, alpha))
    around = blurred(image, 4)
    uneven = image[..., :3] - image[..., 3:] * around[..., :3] / (around[..., 3:] + 1e-4)
    excess = (image[..., 3] - alpha)[..., None]
    excess += _HOLE_WEIGHT * (10 * alpha[..., None] - 9).clamp(min=0) * (excess + 0.02).clamp(max=0)
    others = torch.cat([_HAZE_WEIGHT * (1 - hazy) * uneven, _OUTLINE_WEIGHT * excess], 2)
    return (gradient * solid + others).contiguous()
