"""Giving painted colours the style's own distribution, not just its mean and covariance."""

import torch
from torch import Tensor

_STEPS = 33
_SAMPLES = 8192  # from each picture


def match_palette(
    colours: Tensor, rows: Tensor, weights: Tensor, pictures: list[Tensor], shares: list[float]
) -> Tensor:
    """Move the quantiles of `colours[rows]` onto the pictures', along each of the pictures' principal axes."""
    samples = [picture.flatten(0, 1)[:: picture[..., 0].numel() // _SAMPLES | 1].cpu() for picture in pictures]
    wanted = torch.cat([sample[:, :3] for sample in samples])
    wanted_weights = torch.cat(
        [share * one[:, 3] / one[:, 3].sum() for one, share in zip(samples, shares, strict=True)]
    )
    axes = torch.linalg.eigh(torch.cov(wanted.T, correction=0, aweights=wanted_weights)).eigenvectors
    theirs, axes = _quantiles((wanted @ axes).T, wanted_weights).to(colours.device), axes.to(colours.device)
    planes = axes.T @ colours.T
    ours = _quantiles(planes[:, rows], weights[:, 0])
    # Tabulated on even steps, so that each of many colours costs one look-up.
    low, span = ours[:, :1], ours[:, -1:] - ours[:, :1] + 1e-6
    table = _interpolated(low + span * torch.linspace(0, 1, 1024, device=colours.device), ours, theirs - ours)
    margin = 0.1 * (theirs[:, -1:] - theirs[:, :1])  # parts that hardly count must not run to colours of their own
    planes += table.gather(1, ((planes - low) * (1023 / span)).round_().clamp_(0, 1023).long())
    planes.clamp_(theirs[:, :1] - margin, theirs[:, -1:] + margin)
    return planes.T @ axes.T


def _quantiles(planes: Tensor, weights: Tensor) -> Tensor:
    values, order = planes.contiguous().sort(1)
    reached = (weights / weights.sum())[order].cumsum(1)
    steps = torch.linspace(0.01, 0.99, _STEPS, device=planes.device).repeat(len(planes), 1)
    return values.gather(1, torch.searchsorted(reached, steps))


def _interpolated(places: Tensor, knots: Tensor, values: Tensor) -> Tensor:
    upper = torch.searchsorted(knots, places).clamp(1, knots.shape[1] - 1)
    left, right = knots.gather(1, upper - 1), knots.gather(1, upper)
    return values.gather(1, upper - 1).lerp(
        values.gather(1, upper), ((places - left) / (right - left + 1e-9)).clamp(0, 1)
    )
