"""Real strokes, borrowed from the style picture.

The network turns the content's own edges into paint, but a plain surface has few. So each patch of the painted surface
finds the patch of the picture that is most like it, and takes that patch's fine marks.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...support.arrays import floats
from ..networks.graph_domain import Matrix
from .patches import BIN, BINS, CORNERS, SIDE, Patches

_WAVES = 4  # along each side of a patch
_COLOUR_WEIGHT = 2.0  # against a patch's shape, which has length 1
_MARK_SIZE = 2.5  # pixels: what is coarser than this stays the network's


class Strokes:
    def __init__(self, patches: Patches, device: torch.device) -> None:
        self._numbers, self._pixels, self._weights, self._corners = (
            torch.from_numpy(x).to(device)
            for x in (patches.numbers, patches.pixels, patches.weights, CORNERS * SIDE // 2)
        )
        self._summary = Matrix(patches.summary, device)
        self._labels = patches.labels & 0xFFF
        self._basis = _basis().to(device)
        self._filled = torch.from_numpy(floats(np.diff(patches.summary.starts) > 0)).to(device).view(-1, BINS**2, 1)

    def borrow(self, painted: Tensor, picture: Tensor, seed: int) -> Tensor:
        """What to add to (nodes, 3) colours, from a (height, width, 4) picture whose pixels are the size of nodes."""
        planes, width = picture.permute(2, 0, 1)[None], picture.shape[1]
        bins = F.avg_pool2d(planes, BIN)
        best, across = self._best_patches(painted, bins, seed), bins.shape[3] - BINS + 1
        origins = ((best // across * width + best % across) * BIN).int()
        pixels = origins.index_select(0, self._numbers.flatten()).view(-1, 4)
        pixels += self._pixels[:, :1] * width + self._pixels[:, 1:] + (self._corners[0] * width + self._corners[1])
        marks = ((planes[:, :3] - _blurred(planes[:, :3])) * planes[:, 3:])[0].flatten(1).T.contiguous()
        return F.embedding_bag(pixels, marks, mode="sum", per_sample_weights=self._weights)

    def _best_patches(self, painted: Tensor, bins: Tensor, seed: int) -> Tensor:
        offered = F.conv2d(bins[:, :3], self._basis.permute(0, 3, 1, 2))[0].flatten(1).T
        own = self._summary.times(painted).view(-1, BINS**2, 3)
        own += (1 - self._filled) * own.sum(1, keepdim=True) / self._filled.sum(1, keepdim=True).clamp(min=1)
        wanted, usual = own.flatten(1) @ self._basis.flatten(1).T, offered[:, 3:].norm(dim=1).mean() + 1e-6
        # Without a little chance, a plain surface would repeat one patch.
        chance = torch.randn(1 << 12, _WAVES**2 - 1, generator=torch.Generator().manual_seed(seed))[self._labels]
        wanted[:, 3:] += chance.to(painted.device) * (0.25 * usual / _WAVES)
        offered, wanted = _normalised(offered, 0.3 * usual), _normalised(wanted, 0.1 * usual)
        transparency = 1 - F.avg_pool2d(bins[:, 3:], BINS, 1).flatten()
        handicap = -offered.square().sum(1) / 2 - 10 * transparency
        return torch.cat([torch.addmm(handicap, block, offered.T).max(1).indices for block in wanted.split(256)])


def _basis() -> Tensor:
    """(n, BINS, BINS, 3): a patch's mean colour, and then the slow waves of its brightness."""
    places = (torch.arange(BINS) + 0.5) / BINS
    window = torch.sin(math.pi * places).outer(torch.sin(math.pi * places))
    lines = torch.cos(math.pi * torch.arange(_WAVES)[:, None] * places)
    waves = torch.einsum("ay,bx->abyx", lines, lines).flatten(0, 1)[1:] * window
    waves -= waves.sum((1, 2), keepdim=True) * window / window.sum()
    means = torch.eye(3)[:, None, None] * (window / window.sum())[..., None]
    return torch.cat([means, waves[..., None].expand(-1, -1, -1, 3) / BINS**2])


def _normalised(descriptions: Tensor, floor: Tensor) -> Tensor:
    """Shape counts and contrast hardly does, so that a faint edge can call for a bold stroke."""
    colours, waves = descriptions[:, :3], descriptions[:, 3:]
    return torch.cat([_COLOUR_WEIGHT * colours, waves / (waves.norm(dim=1, keepdim=True) + floor)], 1)


def _blurred(planes: Tensor) -> Tensor:
    bell = torch.exp(-0.5 * (torch.arange(-10, 11, device=planes.device) / _MARK_SIZE) ** 2)
    rows = (bell / bell.sum()).expand(3, 1, 1, -1)
    return F.conv2d(F.conv2d(F.pad(planes, (10,) * 4, "replicate"), rows, groups=3), rows.mT, groups=3)
