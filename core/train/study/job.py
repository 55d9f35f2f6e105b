"""The study job: every trial, and then the report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...support.progress import Progress, part, silent
from ..settings import StudySettings
from . import plan
from .plan import Trial
from .report import write_report
from .runs import Study


def study(
    capture: Path | str,
    folder: Path | str,
    settings: StudySettings | None = None,
    progress: Progress = silent,
    elsewhere: Callable[[Callable[[Trial], object], list[Trial]], None] | None = None,
) -> list[dict[str, Any]]:
    """Run every trial that the folder lacks, here or `elsewhere`, then write the tables and plots there."""
    own = Study(Path(capture), Path(folder), settings or StudySettings(), progress)
    trials = plan.trials(own.inits, own.densifiers, own.settings.sweeps)
    own.points("sfm", progress)
    if not own.settings.cap:
        own.result(plan.UNCAPPED, progress)
    for init in own.inits:
        own.points(init, progress)
    if elsewhere:
        elsewhere(own.result, trials)
    shares = np.linspace(0, 1, len(trials) + 1)
    results = {trial: own.result(trial, part(progress, *shares[k : k + 2])) for k, trial in enumerate(trials)}
    write_report(own, results)
    return list(results.values())
