"""Time and score training, through the command line.

python benchmarks/training.py [peer] [quality] [scaling]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import CAPTURES, SHARED, SPLATELIER, heading, process, row, seconds, yardstick

from splatelier.core.captures import read_capture
from splatelier.core.train.initializers import first_points, first_splats
from splatelier.core.train.settings import TrainSettings
from splatelier.core.train.trainer import Trainer

DOWNSCALES = {"plush": 2, "fern": 8, "can": 3, "kitchen_rgbd": 2}
_OPENSPLAT = 340  # yardsticks


def trained(name: str, steps: int, folder: Path, *options: object) -> dict[str, Any]:
    """The report of one whole process, with its seconds and peak gigabytes, and where its splat is."""
    output = folder / "_".join(map(str, [name, steps, *options, ".ply"]))
    command = [
        SPLATELIER,
        "train",
        CAPTURES / name,
        "--steps",
        steps,
        "--downscale",
        DOWNSCALES[name],
        "--holdout",
        8,
        *options,
    ]
    taken, peak = process(*command, "-o", output, "--report", folder / "report.json", repeats=0)
    return {**json.loads((folder / "report.json").read_text()), "seconds": taken, "peak": peak, "file": output}


def peer(folder: Path) -> None:
    heading("Plush, 1,500 steps", "Seconds", "Yardsticks", "Times OpenSplat", "Peak GB", "dB by the judge")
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
            name,
            downscale,
            f"{found['count']:,}",
            f"{found['psnr']:.2f}",
            found["ssim"],
            found["seconds"],
            found["peak"],
        )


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


def main(*names: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        trained("fern", 2, folder)  # compiles
        for table in (peer, quality, scaling):
            if table.__name__ in names or not names:
                table(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
