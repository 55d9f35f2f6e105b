"""Each job through each interface, on a splat and on ten times as much. Run as a script, it times the operators."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import (
    CAPTURES,
    SCENES,
    SPLATELIER,
    STYLES,
    blenders_python,
    heading,
    process,
    row,
    run_and_exit,
    seconds,
    write_job,
    yardstick,
)
from painting import scene_file

from splatelier.core.formats import read_splats, write_splats
from splatelier.core.joining import join

STYLE = STYLES / "udnie.jpg"
EFFORT = 0.25
JOBS = ("stylize", "refine", "simplify", "render", "convert", "analyze", "batch", "train")


def analyze(work: Path) -> None:
    heading("Inspecting, whole process", "Seconds", "Yardsticks", "Peak GB")
    for name in ("brooch", "million"):
        taken, peak = process(SPLATELIER, "analyze", scene_file(name, work), "-o", work / "report")
        row(name, taken, taken / yardstick(), peak)


def _job_file(splat: Path) -> Path:
    """Its outputs are new each time."""
    outputs = f"{np.random.default_rng().random()}.ply"
    return write_job(splat.with_suffix(".toml"), splats=splat.name, styles=STYLE.as_posix(), outputs=outputs)


def _training(splat: Path) -> dict[str, int]:
    return {"steps": 30 * int(splat.stem), "downscale": 6}


def _limit(splat: Path) -> int:
    return 22_000 * int(splat.stem) if splat.stem != "01" else 2000


def _commands(splat: Path) -> dict[str, Callable[[], object]]:
    def run(*arguments: object) -> None:
        subprocess.run([SPLATELIER, *map(str, arguments)], check=True, capture_output=True)

    out, sizes = splat.with_name("out"), (f"--{name}={value}" for name, value in _training(splat).items())
    return {
        "stylize": partial(run, "stylize", splat, "--style", STYLE, "-o", f"{out}.ply"),
        "refine": partial(run, "stylize", splat, "--style", STYLE, "-o", f"{out}.ply", "--refine", "--effort", EFFORT),
        "simplify": partial(run, "convert", splat, f"{out}.ply", "--max-splats", _limit(splat)),
        "render": partial(run, "render", splat, "-o", f"{out}.png"),
        "convert": partial(run, "convert", splat, f"{out}.spz"),
        "analyze": partial(run, "analyze", splat, "-o", out),
        "batch": lambda: run("batch", _job_file(splat)),
        "train": partial(run, "train", CAPTURES / "can", "-o", f"{out}.ply", *sizes),
    }


def _functions(splat: Path) -> dict[str, Callable[[], object]]:
    from splatelier.core.analysis.inspection import inspect
    from splatelier.core.analysis.page import write_report
    from splatelier.core.jobs.batch.running import run_batch
    from splatelier.core.render.framing import Framing
    from splatelier.core.render.settings import RenderSettings
    from splatelier.core.render.shots import write_view
    from splatelier.core.simplify.job import simplify
    from splatelier.core.simplify.settings import SimplifySettings
    from splatelier.core.stylize.pipeline import stylize
    from splatelier.core.stylize.settings import StylizeSettings
    from splatelier.core.train.run import train
    from splatelier.core.train.settings import TrainSettings

    splats, out = read_splats(splat), splat.with_name("out")
    return {
        "stylize": partial(stylize, splats, STYLE),
        "refine": partial(stylize, splats, STYLE, StylizeSettings(refine=True, effort=EFFORT)),
        "simplify": partial(simplify, splats, SimplifySettings(_limit(splat))),
        "render": partial(write_view, splats, out.with_suffix(".png"), Framing(), RenderSettings()),
        "convert": partial(write_splats, splats, out.with_suffix(".spz")),
        "analyze": lambda: write_report(splats, inspect(splats), "", out),
        "batch": lambda: run_batch(_job_file(splat)),
        "train": partial(train, CAPTURES / "can", replace(TrainSettings(), **_training(splat))),  # type: ignore[arg-type]
    }


def _operators(splat: Path) -> dict[str, Callable[[], object]]:
    import bpy

    ops, out, scene = bpy.ops.splatelier, splat.with_name("out"), bpy.context.scene
    bpy.data.batch_remove(list(bpy.data.objects))
    scene.render.resolution_x = scene.render.resolution_y = 1024
    ops.import_splat(filepath=str(splat))
    obj = bpy.context.active_object

    def simplify() -> None:
        ops.simplify(max_splats=_limit(splat))
        bpy.data.objects.remove(bpy.context.active_object)
        obj.hide_render, bpy.context.view_layer.objects.active = False, obj
        obj.hide_set(False)

    return {
        "simplify": simplify,
        "render": partial(ops.render_preview, filepath=f"{out}.png"),
        "convert": partial(ops.export_splat, filepath=f"{out}.spz"),
        "analyze": partial(ops.inspect, directory=str(out)),
        "stylize": partial(ops.stylize, style=str(STYLE)),
        "refine": partial(ops.refine, effort=EFFORT),
        "batch": lambda: ops.batch(filepath=str(_job_file(splat))),
        "train": partial(ops.train, capture=str(CAPTURES / "can"), **_training(splat)),
    }


def _times(interface: Callable[[Path], dict[str, Callable[[], object]]], work: Path) -> list[dict[str, float]]:
    """One run each, after one on a smaller splat that loads what the interface keeps loaded."""
    return [{name: seconds(job, 0) for name, job in interface(work / f"{size}.ply").items()} for size in ("01", 1, 10)][
        1:
    ]


def interfaces(work: Path) -> None:
    one = read_splats(SCENES / "guitar.compressed.ply")
    write_splats(one[::9], work / "01.ply")
    for count in (1, 10):
        copies = [replace(one, means=one.means + np.array([3 * k, 0, 0], np.float32)) for k in range(count)]
        write_splats(join(copies), work / f"{count}.ply")
    subprocess.run([blenders_python(), __file__, work], check=True, stdout=subprocess.DEVNULL)
    columns = [json.loads((work / "operators.json").read_text()), _times(_commands, work), _times(_functions, work)]
    heading(f"Seconds, for {len(one):,} splats and for ten times as many", "Operator", "Command line", "Python")
    for job in JOBS:
        row(job, *(" / ".join(f"{times[job]:.2f}" for times in column) for column in columns))


def _in_blender() -> None:
    import splatelier

    splatelier.register()
    (Path(sys.argv[1]) / "operators.json").write_text(json.dumps(_times(_operators, Path(sys.argv[1]))))
    splatelier.unregister()


if __name__ == "__main__":
    run_and_exit(_in_blender)
