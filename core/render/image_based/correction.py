"""Adding the photos' detail to a sorted frame."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ...camera import Camera
from ...captures.photos import Photo, read_photo
from ...renderers import PLANE_EXTRAS, trained_means, training_transform
from ...splats import Splats
from ...support.arrays import Array, floats, lengths
from ...support.lru_cache import LRUCache
from ..frame import Frame
from ..rasterizer import project
from ..tiles import depth_order
from .network import RECEPTIVE_RADIUS, Residual
from .source_views import view_in
from .surface import Box, Surface, planes_in_camera, rows_within
from .warping import CANDIDATES, Cameras, Source, exposed, exposure_of, warp, world_rays

_EXPOSURE_PIXELS = 20_000  # plenty for the 12 numbers of a colour matrix
_BAND_PIXELS = 200_000  # the network takes about 2 kB for each


def source_of(camera: Camera, photo: Photo, depth: Tensor) -> Source:
    return Source(camera, photo.pixels, depth * torch.from_numpy(photo.mask) if photo.mask.size else depth)


def exposure_for(image: Array, surface: Surface, sources: list[Source], distance: float) -> Tensor:
    """`image` has the base colours over all of `surface`.

    The nearest photo counts most and the farthest not at all, so a moving camera sees no jump as photos come and go.
    """
    step = 1 + round((image[..., 0].size / _EXPOSURE_PIXELS) ** 0.5)
    base, few = torch.from_numpy(image[::step, ::step, :3]).permute(2, 0, 1), surface.subsampled(step)
    nearness = np.array([1 / lengths(source.camera.eye - surface.camera.eye) for source in sources])
    weights = nearness - 0.999 * nearness.min()
    return exposure_of(base, [warp(few, source, distance) for source in sources], weights / weights.sum())


class _Projected:
    """A splat from a camera that is given in the coordinates of training."""

    def __init__(self, splats: Splats, camera: Camera) -> None:
        self._camera, back = camera, np.linalg.pinv(training_transform(splats))
        projected, splat_ids, visible = project([(replace(splats, harmonics=splats.harmonics[:0]), back)], camera)
        self._projected, own = projected[order := depth_order(projected, visible)], splat_ids[order]
        planes = floats(np.column_stack([splats.extras[name][own] for name in PLANE_EXTRAS]))
        self._planes = planes_in_camera(
            torch.from_numpy(trained_means(splats)[own]), torch.from_numpy(planes), camera.view
        )

    def surface(self, box: Box | None = None) -> Surface:
        near = np.arange(len(self._projected))
        near = rows_within(self._projected, near, box) if box else near
        return Surface(self._projected[near], self._planes[near], self._camera, box)


class _SourceViews:
    """What one frame of a sequence can leave to the next."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.distance, self.network = record["distance"], Residual.from_text(record["network"])
        self._cameras = Cameras([Camera.from_record(entry["camera"]) for entry in record["photos"]], self.distance)
        self._record, self._sources = record, LRUCache[int, Source](3 * CANDIDATES)

    def sources(self, splats: Splats, camera: Camera) -> list[Source]:
        def load(index: int) -> Source:
            view = view_in(self._record["photos"][index], Path(self._record["folder"]))
            return source_of(view.camera, read_photo(view), _Projected(splats, view.camera).surface().depth)

        return [self._sources.get(index, load) for index in self._cameras.nearest(camera)]


_source_views: WeakKeyDictionary[Splats, _SourceViews] = WeakKeyDictionary()


def corrected(frame: Frame, splats: Splats, model: Array, camera: Camera, depth_limit: Array | None) -> Frame:
    """Where a mesh hides the surface, the base colour stays."""
    if splats not in _source_views:
        _source_views[splats] = _SourceViews(splats.meta["renderer"])
    views, camera = _source_views[splats], replace(camera, view=camera.view @ model @ training_transform(splats))
    if not (sources := views.sources(splats, camera)):
        return frame
    projected = _Projected(splats, camera)
    base, alpha = torch.from_numpy(frame.colour).permute(2, 0, 1), torch.from_numpy(frame.alpha)
    if splats.meta["renderer"]["exposure"]:
        base = exposed(base, alpha, exposure_for(frame.colour, projected.surface(), sources, views.distance))
    colour, band = (
        np.empty(frame.colour.shape, np.float32),
        max(_BAND_PIXELS // camera.width // 4 * 4, 2 * RECEPTIVE_RADIUS),
    )
    for top in range(0, camera.height, band):
        wide = slice(max(0, top - RECEPTIVE_RADIUS), min(camera.height, top + band + RECEPTIVE_RADIUS))
        surface = projected.surface((0, wide.start, camera.width, wide.stop - wide.start))
        warps = [warp(surface, source, views.distance) for source in sources]
        share = (
            alpha[wide] if depth_limit is None else alpha[wide] * (surface.depth < torch.from_numpy(depth_limit[wide]))
        )
        final = base[:, wide] + share * views.network(base[:, wide], world_rays(surface), warps)
        colour[top : top + band] = final.clamp(min=0).permute(1, 2, 0)[top - wide.start :][:band].numpy()
    return replace(frame, colour=colour)
