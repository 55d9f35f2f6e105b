"""From splats to a frame: project, sort, bin and blend."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import numpy as np

from ..camera import Camera
from ..renderers import training_transform
from ..splats import Splats
from ..support.arrays import Array, floats, unit
from . import blending, projection, weighted_sum
from .columns import PROJ_COLOUR, PROJ_COLUMNS, PROJ_DEPTH, PROJ_NORMAL
from .frame import Frame
from .projection import CameraParams
from .tiles import bin_into_tiles, depth_order
from .weighted_sum import DepthWeighting, WeightArrays

Instance = tuple[Splats, Array]  # with its (4, 4) model matrix, which takes it into the world


def _backend(device: str, on_cpu: ModuleType) -> ModuleType:
    return import_module(".cuda", __package__) if device == "cuda" else on_cpu


def project(
    scene: Sequence[Instance], camera: Camera, normals: bool = False, device: str = "cpu"
) -> tuple[Array, Array, Array]:
    """`projected` (n, 16); for each row, its splat's index in the whole scene; and the rows that are filled."""
    count = sum(len(splats) for splats, _ in scene)
    projected, splat_ids = np.empty((count, PROJ_COLUMNS), np.float32), np.empty(count, np.int32)
    visible, start = [np.empty(0, np.int64)], 0
    for splats, model in scene:
        params, own = CameraParams.of(camera, model, splats.antialiased, normals), slice(start, start + len(splats))
        visible.append(start + _backend(device, projection).project(splats, params, projected[own], splat_ids[own]))
        if start:
            splat_ids[visible[-1]] += start
        start = own.stop
    return projected, splat_ids, np.concatenate(visible)


def with_weights(instance: Instance, camera: Camera, device: str) -> Instance:
    """A weighted-sum splat with its weights from this camera as opacities."""
    splats, model = instance
    params = CameraParams.of(camera, model @ training_transform(splats))
    weighting = DepthWeighting.of(splats.meta["renderer"], params)
    weights = _backend(device, weighted_sum).splat_weights(WeightArrays.of(splats), params, weighting)
    return replace(splats, opacities=weights), model


def rasterize(
    scene: Sequence[Instance],
    camera: Camera,
    geometry: bool,
    weights: bool,
    depth_limit: Array | None,
    device: str,
    background: float | None = None,
) -> Frame:
    """With the weight of a `background`, as a weighted sum."""
    projected, splat_ids, visible = project(scene, camera, geometry, device)
    additive = background is not None
    order = visible if additive else depth_order(projected, visible)
    tiles = bin_into_tiles(projected, order, camera.width, camera.height)
    channels = (PROJ_NORMAL + 3 if geometry else PROJ_DEPTH) - PROJ_COLOUR
    image = np.empty((camera.height, camera.width, channels + 1), np.float32)
    weight_sums = np.zeros(len(tiles.entries) * weights, np.float32)
    depth_limit = blending.NO_DEPTH_LIMIT if depth_limit is None else floats(depth_limit)
    _backend(device, blending).blend(projected, tiles, depth_limit, image, weight_sums, additive)
    if background is not None:
        weighted_sum.normalise(image, background)
    return Frame(
        image[..., :3],
        image[..., -1],
        image[..., PROJ_DEPTH - PROJ_COLOUR] / np.maximum(image[..., -1], 1e-8) if geometry else None,
        unit(image[..., PROJ_NORMAL - PROJ_COLOUR : -1]) @ floats(camera.view[:3, :3]) if geometry else None,
        np.bincount(splat_ids[tiles.entries], weight_sums, len(projected)) if weights else None,
    )
