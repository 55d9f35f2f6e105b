"""Training as the engine's tasks. Blender asks for a few seconds at a time, so it can show the splat and stop."""

from pathlib import Path
from typing import Any

import numpy as np

from ...camera import Camera
from ...render.framing import framed
from ...splats import Splats
from ...support.arrays import Array
from ...support.files import make_folder
from ...support.progress import Progress
from ...support.storage import CHECKPOINTS
from ...train import conversion, cpu
from ...train.loss import photometric
from ...train.model import Model
from ...train.rasterization import Rasterization
from ...train.rendered import describe_renders
from ...train.run import Run
from ...train.schedule import Schedule
from ...train.settings import ConvertSettings, TrainSettings

_PREVIEW_SPLATS = 150_000
_runs: list[Run] = []  # an engine trains one splat in its life


def describe(folder: str, cameras: dict[str, Camera], triangles: Array, progress: Progress) -> None:
    describe_renders(Path(folder), cameras, triangles, progress)


def begin(capture: str, settings: TrainSettings, outputs: list[str], progress: Progress) -> None:
    _runs[:] = [Run(capture, settings, progress, make_folder(CHECKPOINTS.folder) / "run", list(map(Path, outputs)))]


def train_for(seconds: float, progress: Progress) -> Splats | None:
    """A light copy of the splat so far, or None when training is over."""
    _runs[0].train_for(progress, seconds)
    if _runs[0].trainer.is_done:
        return None
    splats = _runs[0].preview()
    return splats[np.argsort(-splats.opacities * splats.scales.prod(axis=1) ** (2 / 3))[:_PREVIEW_SPLATS]]


def finish(progress: Progress) -> dict[str, Any]:
    """A run that was stopped early keeps its checkpoint."""
    run, trainer = _runs[0], _runs[0].trainer
    progress(1, "Finishing")
    result = {
        "splats": (splats := run.splats()),
        "report": run.report(splats),
        "cameras": {
            view.frame.name: view.camera.moved(run.capture.origin) for view in run.capture.views + run.held_out
        },
        "distance": trainer.distance,
    }
    run.save()
    return result


def forget(progress: Progress) -> None:
    """Called once Blender has the finished splat."""
    if _runs[0].trainer.is_done:
        _runs[0].discard_checkpoint()


def convert(splats: Splats, settings: ConvertSettings, progress: Progress) -> Splats:
    return conversion.convert(splats, settings, progress)


def warm_up_training(splats: Splats) -> None:
    camera, model = framed(splats, 40, 64, 64), Model.of(splats)
    raster = Rasterization(model.params, camera)
    image_grad = photometric(raster.image, np.zeros((64, 64, 4), np.uint8))[2]
    cpu.update(model, raster.visible, raster.backward(image_grad), Schedule(1, 1, 0).learning_rates(0))
