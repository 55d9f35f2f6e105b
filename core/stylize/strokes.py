"""Real strokes, borrowed from the style picture.

The network turns the content's own edges into paint, but a plain surface has few. So each patch of the painted surface
finds the patch of the picture that is most like it, and takes that patch's fine marks.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .graph_domain import Matrix
from .patches import SIDE, Patches

_WAVES = 4  # along each side of a patch
_COLOUR_WEIGHT = 2.0  # against a patch's shape, which has length 1
_STEP = 4  # pixels between the picture's patches
_MARK_SIZE = 2.5  # pixels: what is coarser than this stays the network's


class Strokes:
    def __init__(self, patches: Patches, device: torch.device) -> None:
        self._nodes, self._labels = torch.from_numpy(patches.nodes).to(device), patches.labels & 0xFFF
        self._feathering, self._basis = Matrix(patches.feathering, device), _basis().to(device)

    def borrow(self, painted: Tensor, picture: Tensor, seed: int) -> Tensor:
        """What to add to (nodes, 3) colours, from a (height, width, 4) picture whose pixels are the size of nodes."""
        if len(self._nodes) == 0:
            return torch.zeros_like(painted)
        planes, width = picture.permute(2, 0, 1)[None], picture.shape[1]
        offered = F.conv2d(planes[:, :3], self._basis.permute(0, 3, 1, 2), stride=_STEP)[0]
        across, offered = offered.shape[2], offered.flatten(1).T
        wanted = painted.index_select(0, self._nodes.flatten()).view(len(self._nodes), -1) @ self._basis.flatten(1).T
        usual = offered[:, 3:].norm(dim=1).mean() + 1e-6
        chance = torch.randn(1 << 12, len(self._basis) - 3, generator=torch.Generator().manual_seed(seed))[self._labels]
        wanted[:, 3:] += chance.to(painted.device) * (
            0.25 * usual / len(self._basis) ** 0.5
        )  # or plain parts would repeat one patch
        offered, wanted = _normalised(offered, 0.3 * usual), _normalised(wanted, 0.1 * usual)
        clear = 1 - F.avg_pool2d(planes[:, 3:], SIDE, _STEP).flatten()
        handicap = -offered.square().sum(1) / 2 - 10 * clear
        best = torch.cat([torch.addmm(handicap, block, offered.T).max(1).indices for block in wanted.split(256)])
        steps = torch.arange(SIDE, device=painted.device)
        pixels = (best // across * width + best % across)[:, None] * _STEP + (steps[:, None] * width + steps).flatten()
        marks = (planes[:, :3] - _blurred(planes[:, :3])) * planes[:, 3:]
        return self._feathering.times(marks[0].flatten(1).T.contiguous().index_select(0, pixels.flatten()))


def _basis() -> Tensor:
    """(n, SIDE, SIDE, 3): a patch's mean colour, and then the slow waves of its brightness."""
    places = (torch.arange(SIDE) + 0.5) / SIDE
    window = torch.sin(math.pi * places).outer(torch.sin(math.pi * places))
    lines = torch.cos(math.pi * torch.arange(_WAVES)[:, None] * places)
    waves = torch.einsum("ay,bx->abyx", lines, lines).flatten(0, 1)[1:] * window
    waves -= waves.sum((1, 2), keepdim=True) * window / window.sum()
    means = torch.eye(3)[:, None, None] * (window / window.sum())[..., None]
    return torch.cat([means, waves[..., None].expand(-1, -1, -1, 3) / SIDE**2])


def _normalised(descriptions: Tensor, floor: Tensor) -> Tensor:
    """Shape counts and contrast hardly does, so that a faint edge can call for a bold stroke."""
    colours, waves = descriptions[:, :3], descriptions[:, 3:]
    return torch.cat([_COLOUR_WEIGHT * colours, waves / (waves.norm(dim=1, keepdim=True) + floor)], 1)


def _blurred(planes: Tensor) -> Tensor:
    bell = torch.exp(-0.5 * (torch.arange(-10, 11, device=planes.device) / _MARK_SIZE) ** 2)
    rows = (bell / bell.sum()).expand(3, 1, 1, -1)
    return F.conv2d(F.conv2d(F.pad(planes, (10,) * 4, "replicate"), rows, groups=3), rows.mT, groups=3)
