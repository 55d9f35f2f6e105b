"""The renderer that a splat was trained for, and what each one keeps in its `extras` and in `meta["renderer"]`.

Any splat is also a sorted one, which is the closest approximation. What a renderer adds stays in the coordinates
that it was trained in, and the record's "frame" takes those to the file's.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .origin import translation
from .splats import Splats
from .support.arrays import Array, floats

FORMAT_VERSION = 1  # of the record; docs/formats.md lays it out
SORTED, WEIGHTED_SUM, IMAGE_BASED = "sorted", "weighted-sum", "image-based"
RENDERERS = {
    SORTED: "Blend from front to back, as every viewer does",
    WEIGHTED_SUM: "A weighted mean that needs no sorting, and so never pops",
    IMAGE_BASED: "Sorted, with detail from the nearest photos",
}
WEIGHT_EXTRAS = tuple(f"weight_{k}" for k in range(16))  # the harmonics of a factor on the opacity
PLANE_EXTRAS = (
    "plane_x",
    "plane_y",
    "plane_z",
    "plane_offset",
)  # a normal, and how far behind the centre the surface lies
_COLOUR_CHECK = "photo_check"
_EXTRAS = {SORTED: (), WEIGHTED_SUM: WEIGHT_EXTRAS, IMAGE_BASED: (*PLANE_EXTRAS, _COLOUR_CHECK)}


def renderer_of(splats: Splats) -> str:
    """Photos would bring the old colours back, so a splat with any other colour than it was trained to has none."""
    name = splats.meta.get("renderer", {}).get("name", SORTED)
    if not set(_EXTRAS[name]) <= set(splats.extras):
        return SORTED
    if name == IMAGE_BASED and not np.allclose(splats.extras[_COLOUR_CHECK], _colour_check(splats), atol=1e-4):
        return SORTED
    return str(name)


def _colour_check(splats: Splats) -> Array:
    return splats.dc @ floats([1, 2**0.5, 3**0.5])


def with_renderer(splats: Splats, name: str, extras_rows: Array, **parameters: Any) -> Splats:
    """`extras_rows` has a row for each of WEIGHT_EXTRAS or PLANE_EXTRAS."""
    extras = dict(zip(_EXTRAS[name], [*floats(extras_rows), _colour_check(splats)], strict=False))
    record = {"version": FORMAT_VERSION, "name": name, "frame": np.eye(4).tolist(), **parameters}
    return replace(splats, extras=splats.extras | extras, meta=splats.meta | {"renderer": record})


def with_parameters(splats: Splats, **parameters: Any) -> Splats:
    return replace(splats, meta=splats.meta | {"renderer": splats.meta["renderer"] | parameters})


def as_sorted(splats: Splats) -> Splats:
    if "renderer" not in splats.meta:
        return splats
    meta = dict(splats.meta)
    own = _EXTRAS[meta.pop("renderer")["name"]]
    return replace(splats, extras={name: one for name, one in splats.extras.items() if name not in own}, meta=meta)


def training_transform(splats: Splats) -> Array:
    """From the coordinates of training to those of the means."""
    return translation(-splats.origin) @ np.array(splats.meta["renderer"]["frame"], float)


def trained_means(splats: Splats) -> Array:
    """The centres where they were in training."""
    back = floats(np.linalg.pinv(training_transform(splats)))
    return splats.means if np.array_equal(back, np.eye(4)) else splats.means @ back[:3, :3].T + back[:3, 3]


def with_renderer_moved(before: Splats, after: Splats, matrix: Array) -> Splats:
    """`after`, which is `before` mapped by `matrix`, with its renderer's record brought along."""
    if (name := renderer_of(before)) == SORTED:
        return as_sorted(after)
    if name == IMAGE_BASED:
        after = replace(after, extras=after.extras | {_COLOUR_CHECK: _colour_check(after)})
    return with_parameters(after, frame=(matrix @ translation(before.origin) @ training_transform(before)).tolist())
