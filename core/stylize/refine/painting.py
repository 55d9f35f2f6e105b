"""What Refine takes from the style pictures: features, patches and colours, to find the nearest among."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...points.neighbours import Neighbours
from ...support.arrays import Array
from .features import STRIDES, FeatureNetwork
from .filters import patches, pooled

PATCH = 4  # pixels
_MAX_ROWS = 60_000
_PALETTE_STEPS = 33
_PALETTE_COLOURS, _PALETTE_NEIGHBOURS = 4096, 12  # a painting's rarest colours are mostly its scan's noise


class Bank(NamedTuple):
    """The features of one level."""

    rows: Tensor  # (n, channels), less their mean
    directions: Tensor  # the same at length 1, in the network's precision
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "Bank":
        centred = rows.float() - (mean := rows.float().mean(0))
        return cls(centred, F.normalize(centred).to(rows.dtype), mean, centred.T @ centred / len(rows))


class Painting:
    """A blend holds each picture's rows in proportion to its weight."""

    def __init__(self, pictures: list[Tensor], weights: list[float], network: FeatureNetwork) -> None:
        """`pictures` are (height, width, 4) in 0..1."""
        own = [_rows_of(picture, network) for picture, weight in zip(pictures, weights, strict=True) if weight]
        shares = [weight / sum(weights) for weight in weights if weight]
        *levels, self.patches, self.colours = (_mixed(rows, shares) for rows in zip(*own, strict=True))
        self.banks = list(map(Bank.of, levels))

    def to_palette(self) -> Array:
        """(n, n, n, 3): from each colour of an even grid to the mean of the painting's nearest."""
        colours = self.colours[:: 1 + len(self.colours) // _PALETTE_COLOURS].cpu().numpy()
        grid = np.moveaxis(np.indices((_PALETTE_STEPS,) * 3), 0, -1) / (_PALETTE_STEPS - 1)
        nearest = Neighbours(colours).nearest(grid.reshape(-1, 3), _PALETTE_NEIGHBOURS)
        ways = colours[nearest].mean(axis=1).reshape(grid.shape) - grid
        return ways - ways.mean(axis=3, keepdims=True)  # in hue alone: a thin dark line needs splats darker than it


def _rows_of(picture: Tensor, network: FeatureNetwork) -> list[Tensor]:
    """Each level's features, then the patches, then the colours; all from the opaque parts."""
    whole = picture[: len(picture) // 8 * 8, : picture.shape[1] // 8 * 8]
    parts, levels = (whole, whole[4:-4, 4:-4]), list[Tensor]()  # the second lies between the first's coarsest features
    for stride, maps in zip(STRIDES, zip(*(network(part[None, ..., :3]) for part in parts), strict=True), strict=True):
        alpha = torch.cat([pooled(part[..., 3], stride).flatten() for part in parts])
        levels.append(_opaque(torch.cat([one.flatten(0, 2) for one in maps]), alpha))
    own_patches = _opaque(patches(whole[..., :3], PATCH, 1), patches(whole[..., 3], PATCH, 1).mean(1))
    return [*levels, own_patches, _opaque(whole[..., :3].flatten(0, 1), whole[..., 3].flatten())]


def _opaque(rows: Tensor, alpha: Tensor) -> Tensor:
    return rows[alpha >= 0.9 * alpha.max()]


def _mixed(rows: tuple[Tensor, ...], shares: list[float]) -> Tensor:
    total = min(_MAX_ROWS, *(len(own) / share for own, share in zip(rows, shares, strict=True)))
    random = torch.Generator().manual_seed(0)
    return torch.cat(
        [
            own[torch.randperm(len(own), generator=random)[: max(1, round(share * total))]]
            for own, share in zip(rows, shares, strict=True)
        ]
    )
