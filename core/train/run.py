"""The training job: a capture and settings in; a splat and its scores out."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..axes import nearest_axis
from ..captures import read_capture
from ..captures.capture import Capture, View
from ..captures.photos import CACHE_BYTES, photo_up
from ..errors import SplatelierError, note
from ..render.renderer import render
from ..renderers import SORTED, as_sorted, renderer_of
from ..splats import Splats
from ..support.files import check_output
from ..support.memory import available_memory
from ..support.progress import Progress, part, silent
from ..transform import georeferenced, localized
from . import checkpoints
from .initializers import first_points, first_splats, thinned
from .scores import Metric, score
from .settings import TrainSettings
from .trainer import Trainer

CHECKPOINT_SECONDS = 30.0  # or thirty times as long as a save takes, so that saving costs at most 3%
_BYTES_PER_GAUSSIAN = 2200  # at the peak, when a densifier holds two copies of the model


def train(capture: Path | str, settings: TrainSettings | None = None, progress: Progress = silent) -> Splats:
    """A splat in the capture's coordinates."""
    run = Run(capture, settings or TrainSettings(), progress)
    run.train_for(progress)
    return run.splats()


def automatic_cap(views: list[View], steps: int) -> int:
    """More pixels can tell more Gaussians apart, and more steps can settle more. The exponents are empirical."""
    pixels = np.median([view.camera.width * view.camera.height for view in views])
    return int(np.clip(round(pixels**0.75 * steps**0.5 / 7.2, -3), 5000, 3_000_000))


def scores_of(splats: Splats, trainer: Trainer, views: list[View], **more: Metric) -> dict[str, float]:
    """By the renderer that users have, not by the trainer's own drawing."""
    return score(partial(render, splats), [view.clipped(trainer.distance) for view in views], **more)


class Run:
    """With `stem`, it keeps STEM.KEY.checkpoint, and resumes from one of the same capture and settings.

    Any of the `outputs` that would replace an input is refused before the work.
    """

    def __init__(
        self,
        capture: Path | str,
        settings: TrainSettings,
        progress: Progress = silent,
        stem: Path | None = None,
        outputs: Sequence[Path] = (),
    ) -> None:
        self._began = time.monotonic()
        whole = read_capture(capture, settings.downscale, settings.longest_side, part(progress, 0, 0.8))
        self._sources = [*whole.sources, *[Path(settings.scan)] * bool(settings.scan)]
        for path in outputs:
            check_output(path, *self._sources)
        self.capture, self.held_out = whole.split(settings.holdout)
        views = self.capture.views
        self._checkpoint = stem and checkpoints.find(stem, self.capture, settings)
        if self._checkpoint and self._checkpoint.exists():
            self.trainer = checkpoints.load(self._checkpoint, views, settings)
            note(f"Resuming at step {self.trainer.step:,} of {settings.steps:,}")
        else:
            self.trainer = _fresh_trainer(self.capture, settings, part(progress, 0.8, 1))
        self._pace, self._save_at = 0.0, time.monotonic() + CHECKPOINT_SECONDS

    def train_for(self, progress: Progress, seconds: float = np.inf) -> None:
        """Train to the end, or for about so long."""
        trainer, now = self.trainer, time.monotonic()
        stop_at, report_at = now + seconds, now
        while not trainer.is_done and now < stop_at:
            trainer.advance()
            before, now = now, time.monotonic()
            self._pace += (now - before - self._pace) * (0.02 if self._pace else 1e-3)  # the first step compiles
            if now >= report_at:
                progress(trainer.step / trainer.settings.steps, self.status())
                report_at = now + 0.2
            if now >= self._save_at:
                self.save()

    def splats(self) -> Splats:
        return self._placed(self.trainer.splats())

    def preview(self) -> Splats:
        return self._placed(self.trainer.renderer.preview(self.trainer.model))

    def _placed(self, splats: Splats) -> Splats:
        """With the capture's up axis, origin and files."""
        sample = self.capture.views[:: 1 + len(self.capture.views) // 20]
        up = sum(photo_up(view.frame.photo) @ view.camera.view[:3, :3] for view in sample)
        splats = replace(splats, meta=splats.meta | {"up": nearest_axis(np.asarray(up))})
        return georeferenced(splats, self.capture.origin).read_from(*self._sources)

    def status(self) -> str:
        trainer = self.trainer
        left = timedelta(seconds=round(self._pace * trainer.schedule.work_left(trainer.step)))
        return f"Loss {trainer.loss:.4f}, {left} left, step {trainer.step:,}, {trainer.count:,} splats"

    def save(self) -> None:
        start = time.monotonic()
        if self._checkpoint:
            try:
                checkpoints.save(self.trainer, self._checkpoint)
            except SplatelierError as error:  # the splat itself is far smaller, and may still fit
                note(f"{error}. Training goes on without checkpoints")
                self._save_at = np.inf
                return
        self._save_at = time.monotonic() + max(CHECKPOINT_SECONDS, 30 * (time.monotonic() - start))

    def discard_checkpoint(self) -> None:
        """Once the result is safe."""
        if self._checkpoint:
            self._checkpoint.unlink(missing_ok=True)

    def report(self, splats: Splats) -> dict[str, Any]:
        """On the run's `splats`. With no view held out, the scores are of up to 16 training views."""
        views = self.held_out or self.capture.views[:: 1 + len(self.capture.views) // 16]
        splats = localized(splats, self.capture.origin)
        as_others_see_it = {} if renderer_of(splats) == SORTED else scores_of(as_sorted(splats), self.trainer, views)
        return {
            **scores_of(splats, self.trainer, views),
            **{f"sorted_{name}": value for name, value in as_others_see_it.items()},
            "scored_on": "held-out views" if self.held_out else "training views",
            "count": self.trainer.count,
            "seconds": time.monotonic() - self._began,
            "steps": self.trainer.step,
            "photos": len(self.capture.views),
            "held_out": len(self.held_out),
            "skipped": self.capture.skipped,
            "settings": asdict(self.trainer.settings),
        }


def _max_gaussians() -> int:
    """How many Gaussians fit in memory."""
    free = available_memory()
    return int(max(free - CACHE_BYTES, free / 2) // _BYTES_PER_GAUSSIAN)


def affordable(cap: int) -> int:
    if cap > _max_gaussians():
        raise SplatelierError(f"Training {cap:,} splats does not fit in the free memory; {_max_gaussians():,} would")
    return cap


def _fresh_trainer(capture: Capture, settings: TrainSettings, progress: Progress) -> Trainer:
    cap = affordable(settings.cap) or min(automatic_cap(capture.views, settings.steps), _max_gaussians())
    points = first_points(capture, settings, max(1, cap // 2), progress)
    cap = settings.cap or min(_max_gaussians(), max(cap, len(points.positions) * 5 // 4))
    start = first_splats(thinned(points, cap, np.random.default_rng(settings.seed)), capture, settings.init)
    return Trainer.starting(capture.views, start, replace(settings, cap=cap))
