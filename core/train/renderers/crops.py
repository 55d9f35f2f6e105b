"""The part of a rasterization on which image-based splatting's network and its losses on geometry work."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...camera import Camera
from ...captures.photos import Photo
from ...render.backward import blend_backward
from ...render.blending import NO_DEPTH_LIMIT, NO_WEIGHT_SUMS, blend
from ...render.columns import PROJ_ABS_GRAD, PROJ_COLOUR, PROJ_DEPTH, PROJ_NORMAL
from ...render.image_based.medians import medians_backward
from ...render.image_based.network import Residual
from ...render.image_based.surface import Box, Surface, planes_in_camera, rows_within
from ...render.image_based.warping import SLOTS, Source, exposed, in_slots, warp, world_rays
from ...support.arrays import Array, floats
from ..loss import photometric
from ..model import PARAM_DAMPING, PARAM_MEAN, PARAM_PLANE, PARAM_SCALE
from ..rasterization import Rasterization

_SIDE = 96  # pixels: a little over twice the network's receptive field, so that most of a crop is no border
_NORMAL_WEIGHT, _WARP_WEIGHT = 0.06, 0.6  # twice the paper's, since the base colour's loss here is too


class CropInputs(NamedTuple):
    """What a view is drawn from and compared with."""

    camera: Camera
    photo: Photo
    sources: list[Source]
    distance: float
    exposure: Tensor | None


def _planes(params: Array, rows: Array) -> tuple[Tensor, Tensor]:
    front = torch.from_numpy(params[:, : PARAM_DAMPING + 1])[rows]
    return front[:, PARAM_MEAN:PARAM_SCALE], front[:, PARAM_PLANE:PARAM_DAMPING]


def whole_surface(params: Array, raster: Rasterization, camera: Camera) -> Surface:
    planes = planes_in_camera(*_planes(params, raster.order), camera.view)
    return Surface(raster.projected.take(raster.order, axis=0), planes, camera)


def _random_box(camera: Camera, random: np.random.Generator) -> Box:
    """It may overhang and be pushed back in, so that the edges come up as often as the middle."""
    whole = np.array([camera.width, camera.height])
    sizes = np.minimum(_SIDE, whole)
    left, top = random.integers(-sizes // 2, whole - sizes // 2).clip(0, whole - sizes).tolist()
    return left, top, int(sizes[0]), int(sizes[1])


class Crop:
    """A random part of a rasterization, as tensors whose gradients can go back into the whole's."""

    def __init__(self, params: Array, raster: Rasterization, inputs: CropInputs, random: np.random.Generator) -> None:
        camera, photo, sources, distance, self._exposure = inputs
        left, top, width, height = box = _random_box(camera, random)
        self._region = np.s_[top : top + height, left : left + width]
        self._share = width * height / (camera.width * camera.height)
        self._near = rows_within(raster.projected, raster.order, box)
        means, self._planes = _planes(params, self._near)
        self._planes_in_camera = planes_in_camera(means, self._planes.requires_grad_(), camera.view)
        self._surface = Surface(raster.projected.take(self._near, axis=0), self._planes_in_camera, camera, box)
        self._warps = [warp(self._surface, source, distance) for source in sources]
        image = torch.from_numpy(raster.image[self._region]).permute(2, 0, 1)
        self._base, self._alpha = image[:3].contiguous().requires_grad_(torch.is_grad_enabled()), image[3]
        self._photo = np.ascontiguousarray(photo.pixels[self._region])
        self._mask = photo.mask[self._region] if photo.mask.size else np.ones((height, width), bool)

    def final_loss(self, network: Residual) -> Tensor:
        base = self._base if self._exposure is None else exposed(self._base, self._alpha, self._exposure)
        return self._colour_loss(base + self._alpha * network(base, world_rays(self._surface), self._warps))

    def geometry_loss(self) -> Tensor:
        warped = (
            self._colour_loss(one.colours, one.is_visible.numpy(), ssim_weight=1.0) for one in in_slots(self._warps)
        )
        return _NORMAL_WEIGHT * self._normal_loss() + _WARP_WEIGHT / SLOTS * sum(warped)

    def _colour_loss(self, colours: Tensor, counted: Array | bool = True, ssim_weight: float = 0.2) -> Tensor:
        """Not the loss itself, but a sum that has its gradient."""
        image = torch.cat([colours.detach(), self._alpha[None]]).permute(1, 2, 0).contiguous().numpy()
        image_grad = photometric(image, self._photo, self._mask & counted, ssim_weight=ssim_weight)[2]
        return (colours * torch.from_numpy(image_grad).permute(2, 0, 1)[:3]).sum()

    def _normal_loss(self) -> Tensor:
        """The splats' normals are blended as colours are."""
        self._projected, self._blended = self._surface.projected.copy(), np.empty((*self._alpha.shape, 4), np.float32)
        self._projected[:, PROJ_COLOUR:PROJ_DEPTH] = self._projected[:, PROJ_NORMAL : PROJ_NORMAL + 3]
        self._masks = blend(self._projected, self._surface.tiles, NO_DEPTH_LIMIT, self._blended, NO_WEIGHT_SUMS)
        self._normals = torch.from_numpy(self._blended).requires_grad_()
        blended, of_depth = self._normals.permute(2, 0, 1)[:3, 1:-1, 1:-1], self._surface.normals()
        losses = 0.4 * (blended - of_depth).abs().sum(0) + 0.6 * (1 - (blended * of_depth).sum(0))
        return (losses * (self._alpha[1:-1, 1:-1] > 0.5)).mean()

    def add_image_grad(self, image_grad: Array) -> None:
        if self._base.grad is not None:
            image_grad[self._region][..., :3] += self._share * self._base.grad.permute(1, 2, 0).numpy()

    def add_projected_grads(self, projected_grads: Array) -> None:
        """After a backward pass through `geometry_loss`."""
        surface = self._surface
        normals_grad, alphas_grad, depths_grad = (
            floats(one.grad) for one in (self._normals, surface.alphas, surface.depths)
        )
        own = blend_backward(self._projected, surface.tiles, self._masks, self._blended, normals_grad)
        own[:, PROJ_NORMAL : PROJ_NORMAL + 3], own[:, PROJ_ABS_GRAD:PROJ_DEPTH] = own[:, PROJ_COLOUR:PROJ_DEPTH], 0
        medians_backward(surface.projected, surface.camera, surface.medians, alphas_grad, depths_grad, own)
        own[:, PROJ_NORMAL:] = torch.autograd.grad(
            self._planes_in_camera, self._planes, torch.from_numpy(own[:, PROJ_NORMAL:])
        )[0]
        projected_grads[self._near] += self._share * own
