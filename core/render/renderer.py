"""Render splats, each with the renderer that it was trained for."""

from collections.abc import Sequence

import numpy as np

from ..camera import Camera
from ..errors import SplatelierError
from ..origin import translation
from ..renderers import IMAGE_BASED, SORTED, WEIGHTED_SUM, renderer_of
from ..splats import Splats
from ..support.arrays import Array
from .frame import Frame, stacked
from .rasterizer import Instance, rasterize, with_weights
from .settings import RenderSettings

_HOW_TO_GET = {
    WEIGHTED_SUM: "convert it, or train it so",
    IMAGE_BASED: "train it so. A splat that was painted or recoloured has given up its photos",
}


def render(
    splats: Splats | Sequence[Instance],
    camera: Camera,
    settings: RenderSettings | None = None,
    *,
    geometry: bool = False,
    weights: bool = False,
    limit: Array | None = None,
    device: str | None = None,
    renderer: str | None = None,
) -> Frame:
    """Colour and alpha; depth and normals if `geometry`; if `weights`, each splat's visible weight, drawn sorted.

    `limit` is a depth for each pixel, beyond which splats are hidden. `device` and `renderer` override settings.
    """
    settings = settings or RenderSettings()
    device, renderer = device or settings.device, renderer or settings.renderer
    if not np.isfinite(camera.view).all():
        raise SplatelierError("Some of the values in the camera's view are NaN or infinite")
    instances = [(splats, np.eye(4))] if isinstance(splats, Splats) else splats
    # The matrices are doubles until the camera's frame.
    instances = [(settings.applied_to(one), model @ translation(one.origin)) for one, model in instances]
    names = [renderer_of(one) for one, _ in instances]
    if renderer in _HOW_TO_GET and names and renderer not in names:
        raise SplatelierError(f"The splat is no {renderer} model: {_HOW_TO_GET[renderer]}")
    names = [name if renderer in ("auto", name) and not weights else SORTED for name in names]
    layers = [(name, [one]) for name, one in zip(names, instances, strict=True) if name != SORTED]
    if SORTED in names or not names:
        layers.append((SORTED, [one for name, one in zip(names, instances, strict=True) if name == SORTED]))
    geometry = geometry or len(layers) > 1

    def draw(name: str, parts: list[Instance]) -> Frame:
        if name == WEIGHTED_SUM:
            background = parts[0][0].meta["renderer"]["background"]
            return rasterize(
                [with_weights(parts[0], camera, device)], camera, geometry, False, limit, device, background
            )
        frame = rasterize(parts, camera, geometry, weights, limit, device)
        if name == IMAGE_BASED and not camera.orthographic:
            from .image_based.correction import corrected

            return corrected(frame, *parts[0], camera, limit)
        return frame

    return stacked([draw(*layer) for layer in layers])
