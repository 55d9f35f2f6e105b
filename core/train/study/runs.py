"""Running a study. Each finished trial is a file in its folder, so a study that was killed resumes."""

import json
import time
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...captures import read_capture
from ...captures.capture import Capture, Points, camera_extent
from ...errors import SplatelierError
from ...support.files import atomic_write, make_folder, write_json
from ...support.progress import Progress, silent
from ...support.storage import remove
from ..identity import changed_since, first_format_key, run_key
from ..initializers import first_points, first_splats, thinned
from ..lpips import load_weights, lpips
from ..run import scores_of
from ..settings import StudySettings, TrainSettings
from ..trainer import Trainer
from . import plan
from .plan import Trial

FORMAT_VERSION = 2
RESULTS = ("report.md", "results.csv", "sweeps.png")
_NO_CAP = 5_000_000


class Study:
    def __init__(self, capture: Path, folder: Path, settings: StudySettings, progress: Progress = silent) -> None:
        self.folder, self.settings = folder.absolute(), settings
        whole = read_capture(capture.absolute(), settings.downscale, settings.longest_side, progress)
        self.capture, self.on_path, self.off_path = plan.split(whole)
        self.inits, self.densifiers = plan.chosen_names(whole, settings)
        self._training = TrainSettings(
            **{name: getattr(settings, name) for name in TrainSettings.names() if name in asdict(settings)}
        )
        if settings.lpips:
            load_weights()
        self._claim_folder(whole)

    def _claim_folder(self, whole: Capture) -> None:
        """Trials are reused only for the same work, which includes the views that they were tested on."""
        file, lpips = self.folder / "runs/study.json", self.settings.lpips
        identity = {"version": FORMAT_VERSION, "key": run_key(whole, self._training), "lpips": lpips}
        if not file.exists():
            if taken := [*filter(Path.exists, map(self.folder.joinpath, RESULTS)), *file.parent.glob("[!.]*")]:
                raise SplatelierError(f"{taken[0]} is no study's: choose a new folder")
        elif self.settings.resume == "never":
            for own in (
                *file.parent.glob("*.npz"),
                *file.parent.glob("*-cap*.json"),
                *map(self.folder.joinpath, RESULTS),
            ):
                remove(own)
        elif (stored := json.loads(file.read_bytes())) != identity:
            first_format = {"version": 1, "key": first_format_key(self.capture.views, self._training), "lpips": lpips}
            problem = f"{self.folder} holds a study of another capture or other settings"
            if self.settings.resume == "always":  # as for a checkpoint, that key can be out of reach
                first_format["key"] = stored.get("key")
            if stored != first_format:
                raise SplatelierError(f"{problem}: choose a new folder, or set Resume to never to replace it")
            if self.settings.resume != "always" and (newer := changed_since(file, whole, self._training)):
                raise SplatelierError(
                    f"{newer} is newer than the study: set Resume to always if it was only copied, or to never"
                )
        write_json(identity, make_folder(file.parent) / file.name)

    @cached_property
    def gmax(self) -> int:
        return self.settings.cap or int(self.result(plan.UNCAPPED)["count"])

    def points(self, init: str, progress: Progress = silent) -> Points:
        if not (file := self.folder / "runs" / f"{init}.npz").exists():
            settings = replace(self._training, init=init, scan=self.settings.scan * (init == "scan"))
            points = first_points(self.capture, settings, 0 if init == "sfm" else self.gmax, progress)
            with atomic_write(file) as partial:
                np.savez(partial, **points._asdict())
        with np.load(file) as stored:
            return Points(**stored)

    def result(self, trial: Trial, progress: Progress = silent) -> dict[str, Any]:
        if not (file := self.folder / "runs" / f"{trial.name}.json").exists():
            write_json(self._run(trial, progress), file)
        return dict(json.loads(file.read_bytes()))

    def _run(self, trial: Trial, progress: Progress) -> dict[str, Any]:
        cap = max(1, round(trial.cap * self.gmax)) if trial.cap else _NO_CAP
        random = np.random.default_rng(self.settings.seed)
        size = cap if trial.init == "sfm" else round(trial.size * self.gmax) or len(self.points("sfm").positions)
        points = thinned(self.points(trial.init), min(size, cap), random)
        noise = trial.noise * camera_extent(self.capture.views) * random.normal(size=points.positions.shape)
        start = first_splats(points._replace(positions=points.positions + noise), self.capture, trial.init)
        began = time.monotonic()
        trainer = Trainer.starting(self.capture.views, start, replace(self._training, densify=trial.densify, cap=cap))
        while not trainer.is_done:
            progress(trainer.step / self.settings.steps, trial.name)
            trainer.advance()
        found = {**trial._asdict(), "start": len(start), "count": trainer.count, "seconds": time.monotonic() - began}
        splats, more = trainer.splats(), {"lpips": lpips} if self.settings.lpips else {}
        return found | {
            "on": scores_of(splats, trainer, self.on_path, **more),
            "off": scores_of(splats, trainer, self.off_path, **more),
        }
