"""Timing and memory."""

import json
import os
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NoReturn

SHARED = Path(__file__).resolve().parents[2] / "shared"
SCENES, STYLES, CAPTURES = SHARED / "data/scenes", SHARED / "data/styles", SHARED / "data/captures"
SHOWROOM_VIEWS = Path(__file__).with_name("showroom_views.json")  # near the judge's, and none of them
SPLATELIER = Path(sys.executable).with_name("splatelier")


def blenders_python() -> str:
    """`tools/run.py` names one that has bpy."""
    return os.environ.get("SPLATELIER_BPY_PYTHON", sys.executable)


@cache
def yardstick() -> float:
    return float(subprocess.check_output([sys.executable, SHARED / "bench/yardstick.py"]))


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after one run to warm up; with no repeats, that run."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def process(*command: object, repeats: int = 3) -> tuple[float, float]:
    """A whole process's median seconds, and its peak gigabytes as GNU time reports them."""
    peaks = []

    def run() -> None:
        done = subprocess.run(["time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=True)
        peaks.append(int(done.stderr.split()[-1]) * 1024 / 1e9)

    return seconds(run, repeats), max(peaks)


def write_job(file: Path, **table: object) -> Path:
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    return file


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def report(label: str, cells: Iterable[Iterable[float]]) -> None:
    """A row whose cells each have several scores."""
    row(label, *(" / ".join(f"{value:.3f}" for value in values) for values in cells))


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def run_and_exit(main: Callable[[], None]) -> NoReturn:
    """For scripts that import bpy, whose 4.5 can hang as Python shuts down."""
    try:
        main()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
