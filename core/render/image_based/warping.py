"""Choosing source photos, and carrying their colours into another view."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from ...camera import Camera
from ...support.arrays import Array, floats, lengths, unit
from .surface import Surface

CANDIDATES, SLOTS = 4, 3  # the paper's: the nearest photos, and how many of them one pixel takes
_AGREEMENT = 0.01  # a source sees a point if its own depth there is within this share of the point's, as in the paper
_RIDGE = 1e-3  # for each pixel: keeps the exposure's fit solvable where the view is of one colour


class Source(NamedTuple):
    camera: Camera
    pixels: Array  # (height, width, 4) bytes
    depth: Tensor  # (height, width); 0 where the photo does not count


class Warp(NamedTuple):
    colours: Tensor  # (3, height, width)
    is_visible: Tensor  # (height, width)
    pose: Tensor  # (4, height, width): from the source's eye to ours, and 1 less the cosine between the two rays


class Cameras:
    """Those of the photos. `distance` is how far they usually stand from the scene."""

    def __init__(self, cameras: list[Camera], distance: float) -> None:
        self._eyes, self._distance = np.array([one.eye for one in cameras]), distance
        self._axes = np.array([one.view[2, :3] for one in cameras])

    def nearest(self, camera: Camera) -> list[int]:
        """Those that look within 30 degrees of our way come first. One that stands where we do is left out."""
        gaps, cosines = lengths(self._eyes - camera.eye) / self._distance, self._axes @ unit(camera.view[2, :3])
        ranked = np.lexsort((gaps, cosines < math.cos(math.radians(30))))
        return [int(index) for index in ranked if gaps[index] > 1e-4 and cosines[index] > 0][:CANDIDATES]


def _mapped(matrix: Array, vectors: Tensor) -> Tensor:
    return (torch.from_numpy(floats(matrix[:3, :3])) @ vectors.flatten(1)).view_as(vectors)


def _column(vector: Array) -> Tensor:
    return torch.from_numpy(floats(vector))[:, None, None]


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(0) + 1e-30).rsqrt()


def world_rays(surface: Surface) -> Tensor:
    return _unit(_mapped(np.linalg.pinv(surface.camera.view), surface.rays))


def warp(surface: Surface, source: Source, distance: float) -> Warp:
    camera, back = source.camera, np.linalg.pinv(surface.camera.view)
    to_grid = np.diag([2 * camera.fx / camera.width, 2 * camera.fy / camera.height, 1])
    to_grid[:2, 2] = 2 * camera.cx / camera.width - 1, 2 * camera.cy / camera.height - 1
    matrix = to_grid @ (camera.view @ back)[:3]
    rays, origin = _mapped(matrix, surface.rays), _column(matrix[:, 3])

    def sample(image: Tensor, depths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """At (n, height, width) depths along our rays: its values, the source's depths, and which lie within it."""
        x, y, z = (rays[k] * depths + origin[k] for k in range(3))
        inverse = z.clamp(min=1e-6 * distance).reciprocal()
        x, y = x * inverse, y * inverse
        found = grid_sample(image.expand(len(z), -1, -1, -1), torch.stack([x, y], -1), "bilinear", "border", False)
        return found, z, (z > 0) & (x.abs() < 1) & (y.abs() < 1)

    colours, _, inside = sample(torch.from_numpy(source.pixels).permute(2, 0, 1)[:3] / 255, surface.depths)
    weights = surface.weights * inside
    colours = (colours * weights[:, None]).sum(0) / weights.sum(0).clamp(min=1e-8)
    depth, baseline = surface.depth.detach(), _column(back[:3, 3] - camera.eye)
    theirs, ours, inside = sample(source.depth[None], depth[None])
    is_visible = inside[0] & (depth > 0) & ((theirs[0, 0] - ours[0]).abs() < _AGREEMENT * ours[0])
    towards = _mapped(back, surface.rays) * depth
    cosine = (_unit(towards) * _unit(towards + baseline)).sum(0, keepdim=True)
    return Warp(colours, is_visible, torch.cat([(baseline / distance).expand_as(towards), 1 - cosine]))


def in_slots(warps: list[Warp]) -> list[Warp]:
    """Each pixel keeps the first SLOTS sources that see it."""
    taken, kept = torch.tensor(0), []
    for one in warps:
        kept.append(one._replace(is_visible=one.is_visible & (taken < SLOTS)))
        taken = taken + one.is_visible
    return kept


def exposure_of(base: Tensor, warps: list[Warp], weights: Array) -> Tensor:
    """The (3, 4) matrix that takes (base, 1) closest to the photos' colours, regularised towards identity."""
    ours = torch.cat([base, torch.ones_like(base[:1])]).detach().flatten(1).double()
    squares = _RIDGE * ours.shape[1] * torch.eye(4).double()
    products = squares[:, :3]
    for one, weight in zip(warps, weights.tolist(), strict=True):
        counted = weight * ours * one.is_visible.flatten()
        squares, products = squares + counted @ ours.T, products + counted @ one.colours.detach().flatten(1).double().T
    return torch.linalg.solve(squares, products).T.float()


def exposed(base: Tensor, alpha: Tensor, matrix: Tensor) -> Tensor:
    return torch.einsum("ij,jhw->ihw", matrix, torch.cat([base, alpha[None]]))
