"""What a style network runs on: a picture here, a surface graph in graph_domain.py.

Features are (..., positions, channels) on both. Level 0 is the finest; each further level has about a quarter of
the positions. A kernel is (out, 9 * in): its taps row by row from the top left, channels innermost.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

Padding = Literal["replicate", "reflect", "constant"]
Pooling = Literal["mean", "max"]


class Moments(NamedTuple):
    mean: Tensor  # (..., 1, channels)
    covariance: Tensor  # (..., channels, channels)


class Domain(Protocol):
    def convolve(self, x: Tensor, level: int, kernel: Tensor, bias: Tensor, padding: Padding = "replicate") -> Tensor:
        """A 3 x 3 convolution."""

    def pool(self, x: Tensor, level: int, how: Pooling) -> Tensor:
        """From `level` to the next coarser one."""

    def unpool(self, x: Tensor, level: int, smooth: bool) -> Tensor:
        """From the next coarser level to `level`, by copying or, if `smooth`, by interpolation."""

    def moments(self, x: Tensor, level: int) -> Moments:
        """The statistics that a style transform matches."""


def plain_moments(x: Tensor, weights: Tensor | None = None) -> Moments:
    """`weights`, as (..., positions, 1), says how much each position counts."""
    with torch.autocast(x.device.type, enabled=False):  # a rounded covariance can have negative eigenvalues
        x = x.float()
        if weights is None:
            mean = x.mean(-2, keepdim=True)
            centred = x - mean
            return Moments(mean, centred.mT @ centred / x.shape[-2])
        normalised = weights / weights.sum(-2, keepdim=True)
        mean = normalised.mT @ x
        centred = x - mean
        return Moments(mean, (centred * normalised).mT @ centred)


@dataclass(frozen=True)
class ImageDomain:
    """A batch of pictures of one size, as (batch, height * width, channels)."""

    height: int
    width: int
    alpha: Tensor | None = None  # (batch, height * width, 1): transparent pixels do not count in the moments

    def convolve(self, x: Tensor, level: int, kernel: Tensor, bias: Tensor, padding: Padding = "replicate") -> Tensor:
        weight = kernel.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
        return _from_nchw(F.conv2d(F.pad(self._to_nchw(x, level), (1, 1, 1, 1), padding), weight, bias))

    def pool(self, x: Tensor, level: int, how: Pooling) -> Tensor:
        pool = F.max_pool2d if how == "max" else F.avg_pool2d
        return _from_nchw(pool(self._to_nchw(x, level), 2, ceil_mode=True))

    def unpool(self, x: Tensor, level: int, smooth: bool) -> Tensor:
        height, width = self._size(level)
        doubled = F.interpolate(self._to_nchw(x, level + 1), scale_factor=2, mode="bilinear" if smooth else "nearest")
        return _from_nchw(doubled[..., :height, :width])

    def moments(self, x: Tensor, level: int) -> Moments:
        if (alpha := self.alpha) is None:
            return plain_moments(x)
        for finer in range(level):
            alpha = self.pool(alpha, finer, "mean")
        return plain_moments(x, alpha)

    def _size(self, level: int) -> tuple[int, int]:
        return -(-self.height >> level), -(-self.width >> level)

    def _to_nchw(self, x: Tensor, level: int) -> Tensor:
        return x.unflatten(1, self._size(level)).permute(0, 3, 1, 2)


def _from_nchw(planes: Tensor) -> Tensor:
    return planes.permute(0, 2, 3, 1).flatten(1, 2)
