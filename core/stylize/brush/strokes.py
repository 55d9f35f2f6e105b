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
from ..networks.graph_domain import DeviceSparse
from .patches import BIN, BINS, CORNERS, SIDE, Patches

_FREQUENCIES = 4  # DCT frequencies along each side of a patch: the lower half of those that its 8 bins hold
_COLOUR_WEIGHT = 2.0  # against a patch's shape, which has length 1. Heuristic: more matches colour before edges
# The high-pass filter's sigma, in pixels: what is coarser stays the network's. Heuristic: more borrows broader marks.
_MARK_SIZE = 2.5


class Strokes:
    def __init__(self, patches: Patches, device: torch.device) -> None:
        self._indices, self._pixels, self._weights, self._corners = (
            torch.from_numpy(x).to(device)
            for x in (patches.indices, patches.pixels, patches.weights, CORNERS * SIDE // 2)
        )
        self._binning = DeviceSparse(patches.binning, device)
        self._hashes = patches.hashes & 0xFFF
        self._basis = _basis().to(device)
        self._filled = torch.from_numpy(floats(np.diff(patches.binning.starts) > 0)).to(device).view(-1, BINS**2, 1)

    def borrow(self, painted: Tensor, picture: Tensor, seed: int) -> Tensor:
        """What to add to (nodes, 3) colours, from a (height, width, 4) picture whose pixels are the size of nodes."""
        planes, width = picture.permute(2, 0, 1)[None], picture.shape[1]
        bins = F.avg_pool2d(planes, BIN)
        best, across = self._nearest_patches(painted, bins, seed), bins.shape[3] - BINS + 1
        origins = ((best // across * width + best % across) * BIN).int()
        pixels = origins.index_select(0, self._indices.flatten()).view(-1, 4)
        pixels += self._pixels[:, :1] * width + self._pixels[:, 1:] + (self._corners[0] * width + self._corners[1])
        marks = ((planes[:, :3] - _blurred(planes[:, :3])) * planes[:, 3:])[0].flatten(1).T.contiguous()
        return F.embedding_bag(pixels, marks, mode="sum", per_sample_weights=self._weights)

    def _nearest_patches(self, painted: Tensor, bins: Tensor, seed: int) -> Tensor:
        """For each patch of the surface, the picture's nearest: argmax_k (query . key_k - |key_k|^2 / 2).

        The factors are heuristic. More noise varies the strokes more. The keys' higher floor leaves the picture's flat
        patches short, so that bold ones are preferred. The penalty avoids transparent pixels.
        """
        keys = F.conv2d(bins[:, :3], self._basis.permute(0, 3, 1, 2))[0].flatten(1).T
        bin_colours = self._binning.matmul(painted).view(-1, BINS**2, 3)
        bin_colours += (
            (1 - self._filled) * bin_colours.sum(1, keepdim=True) / self._filled.sum(1, keepdim=True).clamp(min=1)
        )
        queries, mean_norm = bin_colours.flatten(1) @ self._basis.flatten(1).T, keys[:, 3:].norm(dim=1).mean() + 1e-6
        # Without a little noise, a plain surface would repeat one patch.
        noise = torch.randn(1 << 12, _FREQUENCIES**2 - 1, generator=torch.Generator().manual_seed(seed))[self._hashes]
        queries[:, 3:] += noise.to(painted.device) * (0.25 * mean_norm / _FREQUENCIES)
        keys, queries = _normalised(keys, 0.3 * mean_norm), _normalised(queries, 0.1 * mean_norm)
        transparency = 1 - F.avg_pool2d(bins[:, 3:], BINS, 1).flatten()
        bias = -keys.square().sum(1) / 2 - 10 * transparency
        return torch.cat([torch.addmm(bias, block, keys.T).max(1).indices for block in queries.split(256)])


def _basis() -> Tensor:
    """(n, BINS, BINS, 3): a patch's mean colour, and then the windowed DCT of its luminance."""
    x = (torch.arange(BINS) + 0.5) / BINS
    window = torch.sin(math.pi * x).outer(torch.sin(math.pi * x))
    cosines = torch.cos(math.pi * torch.arange(_FREQUENCIES)[:, None] * x)
    dct = torch.einsum("ay,bx->abyx", cosines, cosines).flatten(0, 1)[1:] * window
    dct -= dct.sum((1, 2), keepdim=True) * window / window.sum()
    means = torch.eye(3)[:, None, None] * (window / window.sum())[..., None]
    return torch.cat([means, dct[..., None].expand(-1, -1, -1, 3) / BINS**2])


def _normalised(descriptors: Tensor, floor: Tensor) -> Tensor:
    """Shape counts and contrast hardly does, so that a faint edge can call for a bold stroke."""
    colours, dct = descriptors[:, :3], descriptors[:, 3:]
    return torch.cat([_COLOUR_WEIGHT * colours, dct / (dct.norm(dim=1, keepdim=True) + floor)], 1)


def _blurred(planes: Tensor) -> Tensor:
    gaussian = torch.exp(-0.5 * (torch.arange(-10, 11, device=planes.device) / _MARK_SIZE) ** 2)
    rows = (gaussian / gaussian.sum()).expand(3, 1, 1, -1)
    return F.conv2d(F.conv2d(F.pad(planes, (10,) * 4, "replicate"), rows, groups=3), rows.mT, groups=3)
