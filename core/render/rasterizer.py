"""From splats to a frame: project, order, bin and blend."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import numpy as np

from ..arrays import Array, floats, unit
from ..camera import Camera
from ..rules import frame_of
from ..splats import Splats
from . import blending, projection, weighted_sum
from .frame import Frame
from .projection import COLOUR, DEPTH, NORMAL, ROW
from .tiles import bin_into_tiles, depth_order

Placed = tuple[Splats, Array]  # with the (4, 4) matrix that takes them into the world


def _on(device: str, usual: ModuleType) -> ModuleType:
    return import_module(".cuda", __package__) if device == "cuda" else usual


def project(
    scene: Sequence[Placed], camera: Camera, normals: bool = False, device: str = "cpu"
) -> tuple[Array, Array, Array]:
    """The rows; for each, its splat's place in the whole scene; and which of them are filled."""
    count = sum(len(splats) for splats, _ in scene)
    rows, sources = np.empty((count, ROW), np.float32), np.empty(count, np.int32)
    seen, start = [np.empty(0, np.int64)], 0
    for splats, model in scene:
        constants = projection.setup(camera, model, splats.antialiased, normals)
        own = slice(start, start + len(splats))
        seen.append(start + _on(device, projection).project(splats, constants, rows[own], sources[own]))
        if start:
            sources[seen[-1]] += start
        start = own.stop
    return rows, sources, np.concatenate(seen)


def weighed(placed: Placed, camera: Camera, device: str) -> Placed:
    """A weighted-sum splat with its weights from this camera as opacities."""
    splats, model = placed
    constants = projection.setup(camera, model @ frame_of(splats), False, False)
    weighing = weighted_sum.weighing_for(splats.meta["renderer"], constants)
    weights = _on(device, weighted_sum).weigh(weighted_sum.weight_arrays(splats), constants, weighing)
    return replace(splats, opacities=weights), model


def rasterize(
    scene: Sequence[Placed],
    camera: Camera,
    geometry: bool,
    weights: bool,
    limit: Array | None,
    device: str,
    background: float | None = None,
) -> Frame:
    """With the weight of a `background`, as a weighted sum."""
    rows, sources, slots = project(scene, camera, geometry, device)
    summing = background is not None
    tiles = bin_into_tiles(rows, slots if summing else depth_order(rows, slots), camera.width, camera.height)
    picture = np.empty((camera.height, camera.width, (NORMAL + 3 if geometry else DEPTH) - COLOUR + 1), np.float32)
    shares, limit = np.zeros(len(tiles.entries) * weights, np.float32), blending.NO_LIMIT if limit is None else limit
    _on(device, blending).blend(rows, tiles, floats(limit), picture, shares, summing)
    if background is not None:
        weighted_sum.normalise(picture, background)
    return Frame(
        picture[..., :3],
        picture[..., -1],
        picture[..., DEPTH - COLOUR] / np.maximum(picture[..., -1], 1e-8) if geometry else None,
        unit(picture[..., NORMAL - COLOUR : -1]) @ floats(camera.view[:3, :3]) if geometry else None,
        np.bincount(sources[tiles.entries], shares, len(rows)) if weights else None,
    )
