"""The network in whose features Refine compares a render with the painting; docs/model-card.md describes it."""

from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

WEIGHTS = Path(__file__).with_name("features.safetensors")
STRIDES = (2, 4, 8)  # pixels between two features of each level
CHANNELS = (48, 128, 192)  # VGG16's relu2_1, relu3_2 and relu4_1 along so many of their principal axes
_WIDTHS = ((12, 64, 64), (64, 128, 128, 128), (128, 256, 256))  # into and out of each level's convolutions


class _Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int, side: int) -> None:
        super().__init__()
        self._side, terms = side, side * side * inputs
        self.kernel = nn.Parameter(torch.randn(outputs, terms) * (2 / terms) ** 0.5)  # a matrix, as Muon needs
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(len(self.kernel), self._side, self._side, -1).permute(0, 3, 1, 2)  # channels last
        return F.conv2d(x, kernel, self.bias, padding=self._side // 2)


class FeatureNetwork(nn.Module):
    """Imitates three layers of VGG16 at a quarter of their cost. Its features are centred, with a mean square of 1."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Sequential(*(layer for pair in pairwise(widths) for layer in _activated(*pair))) for widths in _WIDTHS
        )
        self.heads = nn.ModuleList(_Convolution(own[-1], out, 1) for own, out in zip(_WIDTHS, CHANNELS, strict=True))

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "FeatureNetwork":
        network = cls()
        network.load_state_dict(load_file(path))
        return network.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """From (batch, height, width, 3) in 0..1, whose sides are multiples of 8, to (batch, h, w, channels) maps."""
        blocks = pictures.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3)  # 2 x 2 pixels each
        x, maps = (4 * blocks - 2).to(self.heads[0].bias.dtype).permute(0, 3, 1, 2), []
        for index, (level, head) in enumerate(zip(self.levels, self.heads, strict=True)):
            x = level(F.avg_pool2d(x, 2) if index else x)
            maps.append(head(x).permute(0, 2, 3, 1))
        return maps


def _activated(inputs: int, outputs: int) -> tuple[nn.Module, nn.Module]:
    return _Convolution(inputs, outputs, 3), nn.ReLU(inplace=True)
