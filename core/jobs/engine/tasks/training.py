"""Training. Blender asks for a few seconds at a time, so that it can show the splat and stop."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from ....camera import Camera
from ....simplify.settings import SimplifySettings
from ....splats import Splats
from ....support.arrays import Array
from ....support.files import make_folder
from ....support.progress import Progress
from ....support.storage import CHECKPOINTS
from ....train.settings import ConvertSettings, TrainSettings

if TYPE_CHECKING:
    from ....train.run import Run

_PREVIEW_SPLATS = 150_000  # Blender rebuilds the preview every few seconds, so it must stay light
_runs: "list[Run]" = []  # an engine trains one splat in its life


class Trained(TypedDict):
    splats: Splats
    report: dict[str, Any]
    cameras: dict[str, Camera]  # by their photos' names
    distance: float  # from a typical camera to a typical point


def describe_renders(progress: Progress, folder: str, cameras: dict[str, Camera], triangles: Array) -> None:
    from ....train import rendered

    rendered.describe_renders(Path(folder), cameras, triangles, progress)


def begin(progress: Progress, capture: str, settings: TrainSettings, outputs: list[str]) -> None:
    from ....train.run import Run

    _runs[:] = [Run(capture, settings, progress, make_folder(CHECKPOINTS.folder) / "run", list(map(Path, outputs)))]


def train_for(progress: Progress, seconds: float) -> Splats | None:
    """A light copy of the splat so far, or None when training is over."""
    _runs[0].train_for(progress, seconds)
    if _runs[0].trainer.is_done:
        return None
    splats = _runs[0].preview()
    return splats[np.argsort(-splats.opacities * splats.scales.prod(axis=1) ** (2 / 3))[:_PREVIEW_SPLATS]]


def finish(progress: Progress) -> Trained:
    """A run that was stopped early keeps its checkpoint."""
    progress(1, "Finishing")
    splats, capture = (run := _runs[0]).splats(), run.capture
    cameras = {view.frame.name: view.camera.moved(capture.origin) for view in capture.views + run.held_out}
    trained = Trained(splats=splats, report=run.report(splats), cameras=cameras, distance=run.trainer.distance)
    run.save()
    return trained


def discard_checkpoint(progress: Progress) -> None:
    """Called once Blender has the finished splat."""
    if _runs[0].trainer.is_done:
        _runs[0].discard_checkpoint()


def convert(progress: Progress, splats: Splats, settings: ConvertSettings) -> Splats:
    from ....train import conversion

    return conversion.convert(splats, settings, progress)


def simplify(progress: Progress, splats: Splats, settings: SimplifySettings, views: list[Camera] | None) -> Splats:
    from ....simplify import job

    return job.simplify(splats, settings, progress, views=views)
