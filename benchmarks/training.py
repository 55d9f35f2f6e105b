"""Time and score training, through the command line."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from measure import CAPTURES, SHARED, SPLATELIER, heading, process, row, seconds, yardstick

from splatelier.core.captures import read_capture
from splatelier.core.train.initializers import first_points, first_splats
from splatelier.core.train.settings import TrainSettings
from splatelier.core.train.trainer import Trainer

DOWNSCALES = {"plush": 2, "fern": 8, "can": 3, "kitchen_rgbd": 2}
_OPENSPLAT = 340  # yardsticks


def trained(name: str, steps: int, folder: Path, *options: object, capture: Path | None = None) -> dict[str, Any]:
    """The report of one whole process, with its seconds and peak gigabytes, and where its splat is."""
    output = folder / f"{'_'.join(map(str, [name, steps, *options]))}.ply"
    if not (report := output.with_suffix(".json")).exists():
        sizes = ["--steps", steps, "--downscale", DOWNSCALES.get(name, 0), "--holdout", 8, *options]
        command = [SPLATELIER, "train", capture or CAPTURES / name, *sizes, "-o", output, "--report", report]
        taken, peak = process(*command, repeats=0)
        report.write_text(json.dumps(json.loads(report.read_text()) | {"seconds": taken, "peak": peak}))
    return {**json.loads(report.read_text()), "file": output}


def peer(folder: Path) -> None:
    heading("Plush, 1,500 steps", "Seconds", "Yardsticks", "Times OpenSplat", "Peak GB", "dB by the judge")
    trained("fern", 2, folder)  # compiles
    found = trained("plush", 1500, folder)
    judged = subprocess.check_output([sys.executable, SHARED / "judge/psnr.py", CAPTURES / "plush", found["file"], "2"])
    taken = found["seconds"] / yardstick()
    row(
        f"{found['count']:,} splats",
        found["seconds"],
        taken,
        _OPENSPLAT / taken,
        found["peak"],
        judged.decode().strip(),
    )


def quality(folder: Path) -> None:
    heading("7,000 steps", "Downscale", "Splats", "PSNR", "SSIM", "Seconds", "Peak GB")
    for name, downscale in DOWNSCALES.items():
        found = trained(name, 7000, folder)
        row(
            name, downscale, f"{found['count']:,}", f"{found['psnr']:.2f}", *map(found.get, ("ssim", "seconds", "peak"))
        )


def schemes(folder: Path) -> None:
    """The analysis paper's two proposals, on captures that the predictor was not fitted to."""
    cases = {"Default": [], "Density-aware": ["--density-aware"], "Predicted start": ["--init", "predicted"]}
    heading("1,500 steps, PSNR at seeds 0 and 1", *cases)
    for name in ("fern", "can"):
        runs = ([trained(name, 1500, folder, *flags, "--seed", seed) for seed in (0, 1)] for flags in cases.values())
        row(name, *(", ".join(f"{found['psnr']:.2f}" for found in own) for own in runs))


def scaling(folder: Path) -> None:
    heading("Gaussians", "Milliseconds a step", "Per thousand Gaussians")
    capture = read_capture(CAPTURES / "kitchen_rgbd")
    for count in (10_000, 100_000, 1_000_000):
        settings = TrainSettings(steps=30_000, cap=count, densify="none")
        trainer = Trainer.starting(
            capture.views[:8], first_splats(first_points(capture, settings, count), capture), settings
        )
        trainer.step = 20_000  # at full size
        taken = seconds(trainer.advance, 24) * 1000
        row(f"{trainer.count:,}", taken, taken / trainer.count * 1000)
