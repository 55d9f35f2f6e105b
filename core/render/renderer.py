"""Render splats."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from ..arrays import Array, floats, unit
from ..camera import Camera
from ..splats import Splats
from . import blending, projection
from .frame import Frame
from .projection import COLOUR, DEPTH, NORMAL, ROW
from .tiles import bin_into_tiles, depth_order

Placed = tuple[Splats, Array]  # with the (4, 4) matrix that takes them into the world


def render(
    scene: Splats | Sequence[Placed],
    camera: Camera,
    *,
    geometry: bool = False,
    weights: bool = False,
    limit: Array | None = None,
    device: str = "cpu",
) -> Frame:
    """Colour and alpha; depth and normals if `geometry`; each splat's visible weight if `weights`.

    `limit` is a depth for each pixel, beyond which splats are hidden.
    """
    projector, blender = [import_module(".cuda", __package__)] * 2 if device == "cuda" else (projection, blending)
    placed = [(scene, np.eye(4))] if isinstance(scene, Splats) else scene
    count = sum(len(splats) for splats, _ in placed)
    rows, sources = np.empty((count, ROW), np.float32), np.empty(count, np.int32)
    seen, start = [np.empty(0, np.int64)], 0
    for splats, model in placed:
        constants = projection.setup(camera, model, splats.antialiased, geometry)
        own = slice(start, start + len(splats))
        seen.append(start + projector.project(splats, constants, rows[own], sources[own]))
        if start:
            sources[seen[-1]] += start
        start = own.stop
    slots = np.concatenate(seen)
    tiles = bin_into_tiles(rows, depth_order(rows, slots), camera.width, camera.height)
    picture = np.empty((camera.height, camera.width, (NORMAL + 3 if geometry else DEPTH) - COLOUR + 1), np.float32)
    shares = np.zeros(len(tiles.entries) if weights else 0, np.float32)
    blender.blend(rows, tiles, blending.NO_LIMIT if limit is None else floats(limit), picture, shares)
    return Frame(
        picture[..., :3],
        picture[..., -1],
        picture[..., DEPTH - COLOUR] / np.maximum(picture[..., -1], 1e-8) if geometry else None,
        unit(picture[..., NORMAL - COLOUR : -1]) @ floats(camera.view[:3, :3]) if geometry else None,
        np.bincount(sources[tiles.entries], shares, count) if weights else None,
    )
