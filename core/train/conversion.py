"""From one renderer to another with no photos: a new model is fitted to the old one's renders."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..axes import up_axis, upright
from ..camera import Camera
from ..captures.capture import CaptureFrame, View
from ..captures.photos import Photo, PhotoCache
from ..errors import SplatelierError, note
from ..formats.ply_file import ANTIALIASED
from ..harmonics import sphere_points
from ..render.framing import centre_of, subject_points
from ..render.outputs import to_bytes
from ..render.renderer import render
from ..renderers import IMAGE_BASED, SORTED, WEIGHTED_SUM, as_sorted, renderer_of, training_transform
from ..splats import Splats
from ..support.arrays import lengths, unit
from ..support.progress import Progress, silent
from ..transform import georeferenced, localized
from .loss import NO_MASK
from .run import affordable
from .settings import ConvertSettings, TrainSettings
from .trainer import Trainer

_VIEWS, _FOV = 300, 45  # about 12 degrees apart, so that no direction is left for the harmonics to guess


def convert(splats: Splats, settings: ConvertSettings, progress: Progress = silent) -> Splats:
    renderer = renderer_of(splats)
    if settings.renderer in ("keep", renderer):
        return splats
    if (renderer, settings.renderer) == (IMAGE_BASED, SORTED):
        return as_sorted(splats)
    if len(splats) == 0:
        raise SplatelierError("The splat is empty: there is nothing to convert")
    fitted = _fitted(localized(splats, splats.origin), settings, progress)
    return replace(georeferenced(fitted, splats.origin), sources=splats.sources)


def _fitted(splats: Splats, settings: ConvertSettings, progress: Progress) -> Splats:
    renderer = renderer_of(splats)
    cameras = _around(splats, settings) if renderer == SORTED else _as_trained(splats, settings.longest_side)
    views = [View(CaptureFrame(str(index), camera.view, None, Path()), camera) for index, camera in enumerate(cameras)]
    teacher = splats if renderer == WEIGHTED_SUM else as_sorted(splats)

    def photograph(view: View) -> Photo:
        frame = render(teacher, view.camera)
        return Photo(to_bytes(frame.premultiplied().clip(0, 1)), NO_MASK, True)

    training = TrainSettings(
        steps=settings.steps,
        renderer=settings.renderer,
        densify="none",
        cap=affordable(len(splats)),
        sh_degree=3,
        seed=settings.seed,
        device=settings.device,
    )
    start = replace(splats, scales=np.abs(splats.scales), opacities=splats.opacities.clip(0.01, 0.99))
    trainer = Trainer.starting(views, start, training, PhotoCache(read=photograph))
    while not trainer.is_done:
        progress(trainer.step / settings.steps, "Fitting to the splat's own renders")
        trainer.advance()
    fitted = trainer.splats()
    if losses := [*as_sorted(splats).extras, *["harmonics of degree 4"] * (splats.sh_degree > 3)]:
        note(f"The fitted splat has other points, and so lacks {', '.join(losses)}")
    comments = [line for line in splats.meta.get("comments", []) if not ANTIALIASED.match(line)]  # the fit is not
    return replace(fitted, meta=fitted.meta | {"up": up_axis(splats), "comments": comments})


def _around(splats: Splats, settings: ConvertSettings) -> list[Camera]:
    """From all sides but straight below, from a close-up to the whole subject."""
    points, up, random = subject_points(splats), upright(up_axis(splats))[2], np.random.default_rng(settings.seed)
    centre, outwards = centre_of(points), sphere_points(_VIEWS)
    whole, cameras = np.quantile(lengths(points - centre), 0.98) / np.sin(np.radians(_FOV / 2)), []
    for outward in outwards[outwards @ up > -0.85]:
        distance = random.uniform(0.55, 1.15)
        target = centre + (points[random.integers(len(points))] - centre) * max(0, 1 - distance)
        eye, roll = centre + outward * whole * distance, up + 0.01 * unit(random.normal(size=3))
        cameras.append(Camera.look_at(eye, target, roll, _FOV, settings.longest_side, settings.longest_side))
    return cameras


def _as_trained(splats: Splats, longest_side: int) -> list[Camera]:
    record, back, cameras = splats.meta["renderer"], np.linalg.pinv(training_transform(splats)), []
    for camera in map(Camera.from_record, record.get("cameras") or [photo["camera"] for photo in record["photos"]]):
        view, zoom = camera.view @ back, longest_side / max(camera.width, camera.height)
        view[:3] /= np.linalg.norm(view[2, :3])
        cameras.append(replace(camera, view=view).resized(round(camera.width * zoom), round(camera.height * zoom)))
    return cameras
