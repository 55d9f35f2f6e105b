"""The simplify job."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..camera import Camera
from ..errors import SplatelierError, note
from ..points.ordering import spatial_order
from ..render.outputs import to_bytes
from ..render.projection import MIN_ALPHA
from ..render.renderer import render
from ..renderers import SORTED, WEIGHTED_SUM, as_sorted, renderer_of
from ..splats import Splats
from ..support.arrays import Array
from ..support.memory import available_memory
from ..support.progress import Progress, part, silent
from ..train.model import SH_TERMS
from ..transform import localized
from ..views.named import read_views, usable_views
from .cameras import cameras_for, inside_cameras
from .fitting import Target, fitted
from .merging import merged
from .settings import SimplifySettings

# For a result of _USUAL splats. More of them hold finer detail, and take longer to settle.
_USUAL, _SIDE, _STEPS = 30_000, 480, 256
_ROOM_SIDE = 384  # it has many more views
_BYTES_BEFORE, _BYTES_AFTER = 700, 1100  # for each splat, at the peak of merging and of fitting


def simplify(
    splats: Splats, settings: SimplifySettings, progress: Progress = silent, *, views: Sequence[Camera] | None = None
) -> Splats:
    """At most `settings.max_splats` that look like `splats`. `views` take the place of the settings' own."""
    if not settings.is_exceeded_by(len(splats)):
        return splats
    _check(splats, count := settings.max_splats)
    if (renderer := renderer_of(splats)) != SORTED:
        note(f"The simplified splat is a sorted one, and no longer {renderer}")
    shown = as_sorted(splats)[np.flatnonzero(splats.opacities > MIN_ALPHA)]
    if len(shown) <= count:
        return shown
    given = read_views(Path(settings.views), progress) if views is None and settings.views else views
    named = [] if given is None else usable_views(given, splats)
    whole = localized(shown[spatial_order(shown.means)], splats.origin)
    growth = float(np.clip(count / _USUAL, 1, 16)) ** 0.25
    inside = inside_cameras(whole, part(progress, 0, 0))
    cameras = cameras_for(whole, inside, named, _ROOM_SIDE if inside else round(_SIDE * growth**0.7))
    teacher = localized(splats, splats.origin) if renderer == WEIGHTED_SUM else whole
    targets, weights = _photographed(whole, teacher, cameras, part(progress, 0, 0.25))
    # In a room, how much of a splat the views show is partly luck.
    start = merged(whole, np.sqrt(weights) if inside else weights, count, part(progress, 0.25, 0.35))
    steps = round(max(_STEPS * growth, 3 * len(targets)))
    return fitted(start, targets, steps, part(progress, 0.35, 1)).with_origin(splats.origin)


def _check(splats: Splats, count: int) -> None:
    splats.check_finite()
    needed = max(_BYTES_BEFORE * len(splats), _BYTES_AFTER * count) + 2 * splats.harmonics.nbytes
    if needed > (free := available_memory()):
        raise SplatelierError(
            f"Simplifying {len(splats):,} splats needs {needed / 1e9:.1f} GB, and {free / 1e9:.1f} are free"
        )


def _photographed(
    whole: Splats, teacher: Splats, cameras: list[Camera], progress: Progress
) -> tuple[list[Target], Array]:
    """The teacher's pictures, and how many pixels each of the whole's splats draws in them.

    Many viewers ignore a file's antialiased mode, so every other picture does too.
    """
    targets, weights = [], np.zeros(len(whole))
    for index, camera in enumerate(cameras):
        progress(index / len(cameras), "Looking at the splat")
        mode = {"antialiased": whole.antialiased and index % 2 == 0}
        frame = render(replace(whole, harmonics=whole.harmonics[: SH_TERMS - 1], meta=mode), camera, weights=True)
        weights += np.asarray(frame.weights)
        frame = frame if teacher is whole else render(teacher, camera)
        targets.append(Target(camera, mode["antialiased"], to_bytes(frame.premultiplied().clip(0, 1))))
    return targets, weights
