"""Render splats, each by its rule."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..errors import SplatelierError
from ..origin import translation
from ..rules import IMAGE_BASED, SORTED, WEIGHTED_SUM, rule_of
from ..splats import Splats
from .frame import Frame, stacked
from .rasterizer import Placed, rasterize, weighed

_HOW_TO_GET = {
    WEIGHTED_SUM: "convert it, or train it so",
    IMAGE_BASED: "train it so. A splat that was painted or recoloured has given up its photos",
}


def render(
    scene: Splats | Sequence[Placed],
    camera: Camera,
    *,
    geometry: bool = False,
    weights: bool = False,
    limit: Array | None = None,
    device: str = "cpu",
    renderer: str = "auto",
) -> Frame:
    """Colour and alpha; depth and normals if `geometry`; if `weights`, each splat's visible weight, drawn sorted.

    `limit` is a depth for each pixel, beyond which splats are hidden.
    """
    placed = [(scene, np.eye(4))] if isinstance(scene, Splats) else scene
    placed = [
        (splats, model @ translation(splats.origin)) for splats, model in placed
    ]  # doubles until the camera's frame
    rules = [rule_of(splats) for splats, _ in placed]
    if renderer in _HOW_TO_GET and rules and renderer not in rules:
        raise SplatelierError(f"The splat is no {renderer} model: {_HOW_TO_GET[renderer]}")
    rules = [rule if renderer in ("auto", rule) and not weights else SORTED for rule in rules]
    layers = [(rule, [one]) for rule, one in zip(rules, placed, strict=True) if rule != SORTED]
    if SORTED in rules or not rules:
        layers.append((SORTED, [one for rule, one in zip(rules, placed, strict=True) if rule == SORTED]))
    geometry = geometry or len(layers) > 1

    def draw(rule: str, parts: list[Placed]) -> Frame:
        if rule == WEIGHTED_SUM:
            background = parts[0][0].meta["renderer"]["background"]
            return rasterize([weighed(parts[0], camera, device)], camera, geometry, False, limit, device, background)
        frame = rasterize(parts, camera, geometry, weights, limit, device)
        if rule == IMAGE_BASED and not camera.orthographic:
            from .image_based.refining import refined

            return refined(frame, *parts[0], camera, limit)
        return frame

    return stacked([draw(*layer) for layer in layers])
