"""Small operations on pictures, which are (height, width) or have channels last."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> Tensor:
    places = torch.arange(size, device=device)
    weights = F.threshold(torch.exp(-0.5 * ((places[:, None] - places) / sigma) ** 2), 1e-4, 0)  # no denormals
    return weights / weights.sum(1, keepdim=True)


def blurred(picture: Tensor, sigma: float) -> Tensor:
    """As two products of matrices, which at a crop's size beat a convolution."""
    down, across = (_gaussian(size, sigma, picture.device) for size in picture.shape[:2])
    return (down @ picture.movedim((0, 1), (-2, -1)) @ across.T).movedim((-2, -1), (0, 1))


def pooled(plane: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(plane[None], side)[0]


def patches(picture: Tensor, side: int, stride: int) -> Tensor:
    """(patches, channels * side^2)"""
    return picture.unfold(0, side, stride).unfold(1, side, stride).flatten(2).flatten(0, 1)


def covered(cover: Tensor, side: int) -> Tensor:
    """The indices of the cells of a grid that are mostly covered."""
    return (pooled(cover, side).flatten() > 0.7).nonzero()[:, 0]


def luma(picture: Tensor) -> Tensor:
    """With equal weights, so that its gradient is grey."""
    return picture @ picture.new_full((3,), 1 / 3)
