"""The part of a drawing on which image-based splatting's network and its losses on geometry work."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array, floats
from ...camera import Camera
from ...captures.photos import Photo
from ...render.backward import blend_backward
from ...render.blending import NO_LIMIT, NO_SHARES, blend
from ...render.image_based.medians import medians_backward
from ...render.image_based.network import Residual
from ...render.image_based.surface import Box, Surface, rows_within, seen_planes
from ...render.image_based.warping import SLOTS, Source, exposed, in_slots, warp, world_rays
from ...render.projection import COLOUR, DEPTH, NORMAL, REACH
from ..drawing import Drawing
from ..loss import photometric
from ..model import CAUTION, MEAN, PLANE, SCALE

_SIDE = 96
_NORMAL_WEIGHT, _WARP_WEIGHT = 0.06, 0.6  # twice the paper's, since the base colour's loss here is too


class Context(NamedTuple):
    """What a view is drawn from and compared with."""

    camera: Camera
    photo: Photo
    sources: list[Source]
    distance: float
    exposure: Tensor | None


def _planes(table: Array, rows: Array) -> tuple[Tensor, Tensor]:
    front = torch.from_numpy(table[:, : CAUTION + 1])[rows]
    return front[:, MEAN:SCALE], front[:, PLANE:CAUTION]


def whole_surface(table: Array, drawing: Drawing, camera: Camera) -> Surface:
    planes = seen_planes(*_planes(table, drawing.order), camera.view)
    return Surface(drawing.rows.take(drawing.order, axis=0), planes, camera)


def _random_box(camera: Camera, random: np.random.Generator) -> Box:
    """It may overhang and be pushed back in, so that the edges come up as often as the middle."""
    whole = np.array([camera.width, camera.height])
    sizes = np.minimum(_SIDE, whole)
    left, top = random.integers(-sizes // 2, whole - sizes // 2).clip(0, whole - sizes).tolist()
    return left, top, int(sizes[0]), int(sizes[1])


class Crop:
    """A random part of a drawing, as tensors whose gradients can go back into the whole's."""

    def __init__(self, table: Array, drawing: Drawing, context: Context, random: np.random.Generator) -> None:
        camera, photo, sources, distance, self._exposure = context
        left, top, width, height = box = _random_box(camera, random)
        self._region = np.s_[top : top + height, left : left + width]
        self._share = width * height / (camera.width * camera.height)
        self._near = rows_within(drawing.rows, drawing.order, box)
        means, self._planes = _planes(table, self._near)
        self._seen_planes = seen_planes(means, self._planes.requires_grad_(), camera.view)
        self._surface = Surface(drawing.rows.take(self._near, axis=0), self._seen_planes, camera, box)
        self._warps = [warp(self._surface, source, distance) for source in sources]
        picture = torch.from_numpy(drawing.picture[self._region]).permute(2, 0, 1)
        self._base, self._alpha = picture[:3].contiguous().requires_grad_(torch.is_grad_enabled()), picture[3]
        self._photo = np.ascontiguousarray(photo.pixels[self._region])
        self._mask = photo.mask[self._region] if photo.mask.size else np.ones((height, width), bool)

    def final_loss(self, network: Residual) -> Tensor:
        base = self._base if self._exposure is None else exposed(self._base, self._alpha, self._exposure)
        return self._colour_loss(base + self._alpha * network(base, world_rays(self._surface), self._warps))

    def geometry_loss(self) -> Tensor:
        warped = (self._colour_loss(one.colours, one.is_seen.numpy(), ssim_share=1.0) for one in in_slots(self._warps))
        return _NORMAL_WEIGHT * self._normal_loss() + _WARP_WEIGHT / SLOTS * sum(warped)

    def _colour_loss(self, colours: Tensor, counted: Array | bool = True, ssim_share: float = 0.2) -> Tensor:
        """Not the loss itself, but a sum that has its gradient."""
        picture = torch.cat([colours.detach(), self._alpha[None]]).permute(1, 2, 0).contiguous().numpy()
        pulls = photometric(picture, self._photo, self._mask & counted, ssim_share=ssim_share)[2]
        return (colours * torch.from_numpy(pulls).permute(2, 0, 1)[:3]).sum()

    def _normal_loss(self) -> Tensor:
        """The splats' normals are blended as colours are."""
        self._rows, self._blended = self._surface.rows.copy(), np.empty((*self._alpha.shape, 4), np.float32)
        self._rows[:, COLOUR:DEPTH] = self._rows[:, NORMAL : NORMAL + 3]
        self._drawn = blend(self._rows, self._surface.tiles, NO_LIMIT, self._blended, NO_SHARES)
        self._normals = torch.from_numpy(self._blended).requires_grad_()
        blended, of_depth = self._normals.permute(2, 0, 1)[:3, 1:-1, 1:-1], self._surface.normals()
        losses = 0.4 * (blended - of_depth).abs().sum(0) + 0.6 * (1 - (blended * of_depth).sum(0))
        return (losses * (self._alpha[1:-1, 1:-1] > 0.5)).mean()

    def add_pulls(self, pulls: Array) -> None:
        if self._base.grad is not None:
            pulls[self._region][..., :3] += self._share * self._base.grad.permute(1, 2, 0).numpy()

    def add_gradient(self, sums: Array) -> None:
        """After a backward pass through `geometry_loss`."""
        surface = self._surface
        normal_pulls, *pulls = (floats(one.grad) for one in (self._normals, surface.alphas, surface.depths))
        own = blend_backward(self._rows, surface.tiles, self._drawn, self._blended, normal_pulls)
        own[:, NORMAL : NORMAL + 3], own[:, REACH:DEPTH] = own[:, COLOUR:DEPTH], 0
        medians_backward(surface.rows, surface.camera, surface.medians, (pulls[0], pulls[1]), own)
        own[:, NORMAL:] = torch.autograd.grad(self._seen_planes, self._planes, torch.from_numpy(own[:, NORMAL:]))[0]
        sums[self._near] += self._share * own
