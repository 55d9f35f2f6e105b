"""What the engine can be asked to do."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...camera import Camera
from ...harmonics import sphere_points
from ...render.framing import framed
from ...render.outputs import needs_geometry, to_bytes, write_still, write_video
from ...render.settings import RenderSettings
from ...splats import Splats
from ...stylize.pipeline import Easel, stylize
from ...stylize.recipe import Recipe
from ...stylize.settings import StylizeSettings
from ...support.arrays import Array
from ...support.progress import Progress, part

_easel = Easel()
_staged: dict[str, Splats] = {}  # the splats of the sequence that is being rendered


def paint(splats: Splats, recipe: Recipe, known_carrier: str, progress: Progress) -> dict[str, Any]:
    """The carrier comes back only if the caller does not have it."""
    carrier, colours = _easel.paint(splats, recipe, progress)
    return {
        "colours": colours,
        "key": carrier.key,
        "carrier": None if known_carrier == carrier.key else carrier,
    }


def try_styles(
    splats: Splats, pictures: list[Array], settings: StylizeSettings, camera: Camera, progress: Progress
) -> list[Array]:
    from ...render.renderer import render

    views = []
    for index, picture in enumerate(pictures):
        step = part(progress, index / len(pictures), (index + 1) / len(pictures))
        views.append(to_bytes(render(stylize(splats, picture, settings, step, easel=_easel), camera).straight()))
    return views


def draw_stage(splats: Splats, settings: StylizeSettings, stage: str, progress: Progress) -> Splats:
    from ...stylize import stages

    return stages.draw_stage(stage, splats, _easel.surface(splats, settings, progress), settings.stroke_angle)


def warm_up(progress: Progress) -> None:
    """Run every kernel once, so that numba compiles and keeps it."""
    from ...render.frames import render_shot
    from .training import warm_up_training

    points = sphere_points(2000)
    ball = Splats.plain(points, (0.06, 0.05, 0.04), (1, 0, 0, 0), 0.9, points / 2 + 0.5)
    for preset in ("brush", "paper"):
        stylize(
            ball, np.full((8, 8, 4), 255, np.uint8), StylizeSettings(preset=preset, samples=0, device="cpu"), progress
        )
    render_shot([(ball, np.eye(4))], framed(ball, 40, 64, 64), RenderSettings(), True, np.eye(3)[None])
    warm_up_training(ball)


def find_floaters(points: Array, percentile: float, progress: Progress) -> Array:
    from ...points.floaters import keep_mask

    progress(0.3, "Finding floaters")
    return ~keep_mask(points, percentile)


def render(
    changed: dict[str, Splats],
    places: list[tuple[str, Array]],
    triangles: Array,
    camera: Camera,
    settings: RenderSettings,
    path: str,
    is_last: bool,
    progress: Progress,
) -> Array | None:
    """One frame, written to `path` if there is one. The last of a sequence also comes back, as RGBA bytes."""
    from ...render.frames import adjusted, render_shot

    progress(0.3, "Rendering")
    _staged.update({name: adjusted(splats, settings) for name, splats in changed.items()})
    scene = [(_staged[name], model) for name, model in places]
    if is_last:
        _staged.clear()
    frame = render_shot(scene, camera, settings, needs_geometry(Path(path)), triangles)
    if path:
        write_still(frame, Path(path))
    return to_bytes(frame.straight()) if is_last else None


def make_video(stills: list[str], path: str, fps: float, progress: Progress) -> None:
    def over_black(index: int) -> Array:
        progress(index / len(stills), "Encoding the video")
        with Image.open(stills[index]) as still:
            return np.asarray(Image.alpha_composite(Image.new("RGBA", still.size, "black"), still).convert("RGB"))

    write_video(map(over_black, range(len(stills))), Path(path), fps)
