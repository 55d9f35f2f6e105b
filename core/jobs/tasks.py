"""What the engine can be asked to do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..arrays import Array
from ..camera import Camera
from ..carrier import Carrier
from ..fingerprint import fingerprint
from ..progress import Progress, part
from ..render.outputs import needs_geometry, to_bytes, write_still, write_video
from ..render.settings import RenderSettings
from ..splats import Splats
from ..stylize.settings import StylizeSettings

_prepared: dict[Any, Any] = {}
_staged: dict[str, Splats] = {}  # the splats of the sequence that is being rendered


def paint(splats: Splats, style: Array, settings: StylizeSettings, progress: Progress) -> dict[str, Any]:
    from ..stylize.pipeline import Canvas

    key = (
        fingerprint(splats.means, splats.scales, splats.quats, splats.opacities, splats.dc),
        replace(settings, detail=0),
    )
    if key not in _prepared:
        _prepared.clear()
        _prepared[key] = Canvas(splats, settings, part(progress, 0, 0.85))
    colours = _prepared[key].paint(style, settings, part(progress, 0.85, 1))
    return {"carrier": Carrier.unrefined(len(splats)), "colours": colours}


def find_floaters(points: Array, percentile: float, progress: Progress) -> Array:
    from ..stylize.filtering import keep_mask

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
    from ..render.shots import render_shot

    progress(0.3, "Rendering")
    _staged.update(changed)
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
