"""The two predictors. Each takes (blocks, points, INPUTS), whose first three are a point's position in its block."""

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample

from .pairs import INPUTS, TARGET_COLUMNS, TARGET_OPACITY

_GRID = 16  # voxels along each side of a block. The cost of a convolution grows as its cube


class Predictor(nn.Module):
    """With two branches, the first gives geometry and the second appearance, whose loss never reaches the trunk."""

    mean: Tensor
    spread: Tensor  # the targets' standard deviation, under its name in the weights' file

    def __init__(self, trunk: nn.Module, branches: list[nn.Module]) -> None:
        super().__init__()
        self.trunk, self.branches = trunk, nn.ModuleList(branches)
        self.register_buffer("mean", torch.zeros(TARGET_COLUMNS))
        self.register_buffer("spread", torch.ones(TARGET_COLUMNS))

    def forward(self, inputs: Tensor) -> Tensor:
        """Standardised targets."""
        shared, (first, *others) = self.trunk(inputs), self.branches
        return torch.cat([first(shared), *(branch(shared.detach()) for branch in others)], -1)


def _widths(decoupled: bool) -> list[int]:
    return [TARGET_OPACITY, TARGET_COLUMNS - TARGET_OPACITY] if decoupled else [TARGET_COLUMNS]


def transformer(decoupled: bool) -> Predictor:
    def layers() -> list[nn.Module]:
        return [nn.TransformerEncoderLayer(128, 4, 256, 0, batch_first=True, norm_first=True) for _ in range(2)]

    branches = [nn.Sequential(*layers(), nn.LayerNorm(128), nn.Linear(128, width)) for width in _widths(decoupled)]
    return Predictor(nn.Sequential(nn.Linear(INPUTS, 128), *layers()), [*branches])


class _PointVoxel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lift = nn.Sequential(nn.Linear(INPUTS, 32), nn.ReLU())
        self.points = nn.Sequential(nn.Linear(32, 32), nn.ReLU())
        self.voxels = nn.Sequential(nn.Conv3d(32, 32, 3, padding=1), nn.ReLU(), nn.Conv3d(32, 32, 3, padding=1))

    def forward(self, inputs: Tensor) -> Tensor:
        features, positions = self.lift(inputs), inputs[..., :3]
        x, y, z = ((positions + 1) * (_GRID / 2)).long().clamp(0, _GRID - 1).unbind(-1)
        cells = ((z * _GRID + y) * _GRID + x)[..., None].expand_as(features)
        grid = features.new_zeros(len(inputs), _GRID**3, 32).scatter_reduce(
            1, cells, features, "mean", include_self=False
        )
        grid = self.voxels(grid.view(-1, _GRID, _GRID, _GRID, 32).permute(0, 4, 1, 2, 3))
        return self.points(features) + grid_sample(grid, positions[:, None, None], align_corners=False)[:, :, 0, 0].mT


def point_voxel(decoupled: bool) -> Predictor:
    branches = [nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, width)) for width in _widths(decoupled)]
    return Predictor(_PointVoxel(), [*branches])


NETWORKS = {"transformer": transformer, "point-voxel": point_voxel}
