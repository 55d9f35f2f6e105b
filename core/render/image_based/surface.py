"""The surface that one camera sees, as torch tensors through which a gradient can flow back to the splats."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...camera import Camera
from ...support.arrays import Array, floats
from ..columns import PROJ_NORMAL, PROJ_RADIUS, PROJ_U, PROJ_V
from ..tiles import bin_into_tiles
from .medians import find_medians

Box = tuple[int, int, int, int]  # left, top, width, height


def planes_in_camera(means: Tensor, planes: Tensor, view: Array) -> Tensor:
    """From (n, 4) normals and offsets in the world's frame to planes as medians.py takes them."""
    whole = torch.cat([planes[:, :3], planes[:, 3:] - (planes[:, :3] * means).sum(1, keepdim=True)], 1)
    in_camera = whole @ torch.from_numpy(floats(np.linalg.pinv(view)))
    return in_camera / torch.copysign(
        in_camera[:, :3].norm(dim=1, keepdim=True).clamp(min=1e-20), in_camera[:, 3:].detach()
    )


def rows_within(projected: Array, order: Array, box: Box) -> Array:
    left, top, width, height = box
    across = np.abs(projected[order, PROJ_U] - (left + width / 2)) < projected[order, PROJ_RADIUS] + width / 2
    order = order[across]
    return order[np.abs(projected[order, PROJ_V] - (top + height / 2)) < projected[order, PROJ_RADIUS + 1] + height / 2]


class Surface:
    """Over a box of the picture. `projected`, which it takes over, are in depth order, and `planes` are theirs."""

    def __init__(self, projected: Array, planes: Tensor, camera: Camera, box: Box | None = None) -> None:
        left, top, width, height = box or (0, 0, camera.width, camera.height)
        self.camera = replace(camera, width=width, height=height, cx=camera.cx - left, cy=camera.cy - top)
        projected[:, PROJ_U], projected[:, PROJ_V], projected[:, PROJ_NORMAL:] = (
            projected[:, PROJ_U] - left,
            projected[:, PROJ_V] - top,
            planes.detach().numpy(),
        )
        self.projected, self.tiles = projected, bin_into_tiles(projected, np.arange(len(projected)), width, height)
        self.medians = find_medians(projected, self.tiles, self.camera)
        self.alphas, self.depths = (
            torch.from_numpy(one).requires_grad_(planes.requires_grad) for one in self.medians[1:]
        )
        first, second, third, last = (
            self.alphas
        )  # they follow each other, so the transmittance in front of them cancels
        transmittance = (1 - first) * (1 - second)
        weights = torch.stack([first, (1 - first) * second, transmittance * third, transmittance * (1 - third) * last])
        self.weights = weights / weights.sum(0).clamp(min=1e-8)
        self.depth = (self.weights * self.depths).sum(0)  # 0 where there is no splat

    @cached_property
    def rays(self) -> Tensor:
        """(3, height, width), at a depth of 1 in the camera's frame."""
        camera = self.camera
        x, y = torch.meshgrid(torch.arange(camera.width) + 0.5, torch.arange(camera.height) + 0.5, indexing="xy")
        return torch.stack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, torch.ones_like(x)])

    def subsampled(self, step: int) -> "Surface":
        """For `warp` alone: every so many pixels."""
        sparse = copy(self)
        for name in ("rays", "depths", "weights", "depth"):
            setattr(sparse, name, getattr(self, name)[..., ::step, ::step])
        return sparse

    def normals(self) -> Tensor:
        """Of the depth map, without its border."""
        points = self.rays * self.depth
        across, upward = points[:, 1:-1, 2:] - points[:, 1:-1, :-2], points[:, :-2, 1:-1] - points[:, 2:, 1:-1]
        depth = self.depth.detach()[1:-1, 1:-1]
        pixels = torch.where(depth > 0, self.camera.fx / depth, 0)  # in their widths, lengths are near 1 in any scene
        normals = torch.linalg.cross(across * pixels, upward * pixels, dim=0)
        return normals * (normals.square().sum(0) + 1e-4).rsqrt()
