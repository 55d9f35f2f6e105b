"""Frames and videos."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ....camera import Camera
from ....render.outputs import needs_geometry, to_bytes, write_still, write_video
from ....render.settings import RenderSettings
from ....splats import Splats
from ....support.arrays import Array
from ....support.progress import Progress

_staged: dict[str, Splats] = {}  # the splats of the sequence that is being rendered


def render_frame(
    progress: Progress,
    changed: dict[str, Splats],
    places: list[tuple[str, Array]],
    triangles: Array,
    camera: Camera,
    settings: RenderSettings,
    path: str,
    is_last: bool,
    backdrop: Sequence[str] = (),
) -> Array | None:
    """One frame, written to `path` if there is one. The last of a sequence also comes back, as RGBA bytes."""
    from ....render.compositing import Backdrop, composited
    from ....render.shots import render_shot

    progress(0.3, "Rendering")
    _staged.update({name: settings.applied_to(splats) for name, splats in changed.items()})
    scene = [(_staged[name], model) for name, model in places]
    if is_last:
        _staged.clear()
    draw = partial(render_shot, scene, camera, settings, needs_geometry(Path(path)))
    frame = composited(draw, camera, triangles, Backdrop(*backdrop))
    if path:
        write_still(frame, Path(path))
    return to_bytes(frame.straight()) if is_last else None


def find_seen(progress: Progress, scene: list[tuple[Splats, Array]], triangles: Array, camera: Camera) -> Array:
    from ....views.visibility import seen_pixels

    return seen_pixels(scene, triangles, camera)


def make_video(progress: Progress, stills: list[str], path: str, fps: float) -> None:
    def over_black(index: int) -> Array:
        progress(index / len(stills), "Encoding the video")
        with Image.open(stills[index]) as still:
            return np.asarray(Image.alpha_composite(Image.new("RGBA", still.size, "black"), still).convert("RGB"))

    write_video(map(over_black, range(len(stills))), Path(path), fps)
