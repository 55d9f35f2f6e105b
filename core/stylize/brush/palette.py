"""Giving painted colours the style's own distribution, not just its mean and covariance."""

import torch
from torch import Tensor

from ..networks.graph_domain import Sample

_QUANTILES = 33  # from 1% to 99%. Heuristic: more follow the histogram, and its noise, more closely
_SAMPLES = 8192  # pixels from each picture: about 250 between two quantiles


def match_palette(colours: Tensor, nodes: Sample, pictures: list[Tensor], weights: list[float]) -> Tensor:
    """Histogram matching of `colours` (n, 3), as sampled at `nodes`, along each of the pictures' principal axes."""
    samples = [picture.flatten(0, 1)[:: picture[..., 0].numel() // _SAMPLES | 1].cpu() for picture in pictures]
    pixels = torch.cat([sample[:, :3] for sample in samples])
    pixel_weights = torch.cat(
        [weight * one[:, 3] / one[:, 3].sum() for one, weight in zip(samples, weights, strict=True)]
    )
    axes = torch.linalg.eigh(torch.cov(pixels.T, correction=0, aweights=pixel_weights)).eigenvectors
    target, axes = _quantiles((pixels @ axes).T, pixel_weights).to(colours.device), axes.to(colours.device)
    components = axes.T @ colours.T
    source = _quantiles(components[:, nodes.rows], nodes.weights[:, 0])
    # Tabulated on even steps, so that each of many colours costs one look-up.
    low, span = source[:, :1], source[:, -1:] - source[:, :1] + 1e-6
    table = _interp(low + span * torch.linspace(0, 1, 1024, device=colours.device), source, target - source)
    margin = 0.1 * (target[:, -1:] - target[:, :1])  # parts that hardly count must not run to colours of their own
    components += table.gather(1, ((components - low) * (1023 / span)).round_().clamp_(0, 1023).long())
    components.clamp_(target[:, :1] - margin, target[:, -1:] + margin)
    return components.T @ axes.T


def _quantiles(components: Tensor, weights: Tensor) -> Tensor:
    values, order = components.contiguous().sort(1)
    cdf = (weights / weights.sum())[order].cumsum(1)
    steps = torch.linspace(0.01, 0.99, _QUANTILES, device=components.device).repeat(len(components), 1)
    return values.gather(1, torch.searchsorted(cdf, steps))


def _interp(x: Tensor, knots: Tensor, values: Tensor) -> Tensor:
    upper = torch.searchsorted(knots, x).clamp(1, knots.shape[1] - 1)
    left, right = knots.gather(1, upper - 1), knots.gather(1, upper)
    return values.gather(1, upper - 1).lerp(values.gather(1, upper), ((x - left) / (right - left + 1e-9)).clamp(0, 1))
