"""Painting, rendering and reading files, against the peers."""

import importlib
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import (
    SCENES,
    SHARED,
    SHOWROOM_VIEWS,
    SPLATELIER,
    STYLES,
    blenders_python,
    heading,
    process,
    row,
    seconds,
    write_job,
    yardstick,
)

from splatelier.core.camera import Camera
from splatelier.core.errors import notes_to
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.joining import join

PAPERS_YARDSTICKS = {"brooch": 32, "showroom": 240}  # from ../shared/bench/README.md
AVX2_ONLY = ("ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2", "MKL_ENABLE_INSTRUCTIONS=AVX2")


def scene_file(name: str, work: Path) -> Path:
    """The brooch as it is; the showroom as PLY; four showrooms side by side; a million splats of degree 3."""
    path = SCENES / "brooch.splat" if name == "brooch" else work / f"{name}.ply"
    if not path.exists():
        one = read_splats(SCENES / ("bonsai.sog" if name == "million" else "showroom"))
        steps = {
            "showroom": [(0, 0, 0)],
            "tiled": [(0, 0, 0), (30, 0, 0), (0, 35, 0), (30, 35, 0)],
            "million": [(4 * k, 0, 0) for k in range(4)],
        }
        whole = join([replace(one, means=one.means + np.array(step, np.float32)) for step in steps[name]])
        write_splats(whole[:1_000_000] if name == "million" else whole, path)
    return path


def random_li_network(folder: Path) -> Path:
    import torch

    from splatelier.core.stylize.networks.li import FILES

    for name, shapes in FILES.items():
        state = {
            f"{layer}.weight": torch.nn.init.kaiming_normal_(torch.empty(shape)) for layer, shape in shapes.items()
        }
        torch.save(state | {f"{layer}.bias": torch.zeros(shape[0]) for layer, shape in shapes.items()}, folder / name)
    return folder


def stylize(work: Path) -> None:
    heading("Scene", "Settings", "Seconds", "Yardsticks", "Times the paper's program", "Peak GB")
    cases: list[tuple[str, str, list[object]]] = [
        ("brooch", "default", []),
        ("brooch", "paper, 259,000 nodes", ["--preset", "paper"]),
        ("brooch", "paper, Li et al.'s network", ["--preset", "paper", "--network", random_li_network(work)]),
        ("showroom", "default", []),
        ("showroom", "paper, 1.6 million nodes", ["--preset", "paper", "--samples", 855_000]),
        ("tiled", "default", []),
    ]
    for name, label, flags in cases:
        files = [scene_file(name, work), "--style", STYLES / "starry_night.jpg", "-o", work / "out.ply"]
        time, peak = process(SPLATELIER, "stylize", *files, *flags, repeats=3 if name == "brooch" else 1)
        row(
            name,
            label,
            time,
            time / yardstick(),
            PAPERS_YARDSTICKS[name] * yardstick() / time if name != "tiled" else "",
            peak,
        )


def refine(work: Path) -> None:
    heading("Refining, whole process", "Processor", "Seconds", "Yardsticks", "Peak GB")
    statue = [SCENES / "narcissus.sog", "--style", STYLES / "mosaic.jpg"]
    room = [SCENES / "showroom", "--style", STYLES / "candy.jpg"]
    cases: list[tuple[str, list[object], bool]] = [
        ("statue", [*statue], True),
        ("statue", [*statue], False),
        ("showroom, six views", [*room, "--views", SHOWROOM_VIEWS], True),
        ("showroom", [*room], True),
    ]
    for label, arguments, is_native in cases:
        start = [SPLATELIER] if is_native else ["env", *AVX2_ONLY, SPLATELIER]
        time, peak = process(*start, "stylize", *arguments, "--refine", "-o", work / "out.ply", repeats=0)
        row(label, "as it is" if is_native else "AVX2, no bfloat16", time, time / yardstick(), peak)


def restyle(work: Path) -> None:
    from splatelier.core.stylize import pipeline

    heading("A further style, from Python", "Seconds", "Yardsticks", "Times the paper's program")
    for name, papers in PAPERS_YARDSTICKS.items():
        splats, easel, styles = read_splats(scene_file(name, work)), pipeline.Easel(), iter(sorted(STYLES.iterdir()))
        time = seconds(lambda: pipeline.stylize(splats, next(styles), easel=easel), 5)  # noqa: B023
        row(name, time, time / yardstick(), papers * yardstick() / time)


def batch(work: Path) -> None:
    heading("A batch, whole process", "One style, seconds", "Ten styles", "Ratio", "Ten that are done already")
    styles = [path.as_posix() for path in sorted(STYLES.iterdir())]

    def run(splat: Path, count: int, afresh: bool = True) -> None:
        write_job(work / "job.toml", splats=splat.as_posix(), styles=styles[:count], outputs="batch/{style}.ply")
        if afresh:
            shutil.rmtree(work / "batch", ignore_errors=True)
        subprocess.run([SPLATELIER, "batch", work / "job.toml"], check=True, capture_output=True)

    assert len(styles) >= 10
    for name, repeats in (("brooch", 3), ("showroom", 0)):
        one, ten = (seconds(partial(run, scene_file(name, work), count), repeats) for count in (1, 10))
        row(name, one, ten, ten / one, seconds(partial(run, scene_file(name, work), 10, False), 1))


def render(work: Path) -> None:
    from splatelier.core.render import renderer

    sys.path.append(str(SHARED / "judge"))
    oracle, views = importlib.import_module("oracle"), json.loads((SHARED / "judge/views.json").read_text())
    heading("Scene", "512 x 512, ms", "The oracle, ms", "Times the oracle", "1920 x 1080, ms")
    for name in PAPERS_YARDSTICKS:
        splats, view = read_splats(path := scene_file(name, work)), views[name][0]
        cameras = [Camera.look_at(**view, width=width, height=height) for width, height in ((512, 512), (1920, 1080))]
        small, large = (1000 * seconds(partial(renderer.render, splats, camera), 31) for camera in cameras)
        theirs = 1000 * seconds(partial(oracle.render, oracle.read(path), view), 5)
        row(name, small, theirs, theirs / small, large)


def formats(work: Path) -> None:
    find = ["npx", "--yes", "--package", "@playcanvas/splat-transform@2.7.1", "--call", "which splat-transform"]
    peer = subprocess.check_output(find, text=True).strip()  # called directly, so that npx's own start does not count

    def both(path: Path) -> tuple[float, float]:
        return process(SPLATELIER, "info", path, repeats=7)[0], process(peer, "--quiet", path, "null", repeats=7)[0]

    our_start, their_start = both(SHARED / "data/formats/st_minimal.splat")
    heading("Reading, whole process", "Seconds", "splat-transform", "Ratio", "Ratio without the start")
    row("four splats: the start", our_start, their_start, their_start / our_start, "")
    million, paths = read_splats(scene_file("million", work)), [scene_file("million", work)]
    for suffix in (".compressed.ply", ".splat", ".spz", ".sog"):
        paths.append(work / f"million{suffix}")
        with notes_to(len):
            write_splats(million, paths[-1])
    for path in [
        *paths,
        *(SCENES / name for name in ("bonsai.sog", "penguin.spz", "guitar.compressed.ply", "brooch.splat")),
    ]:
        ours, theirs = both(path)
        row(path.name, ours, theirs, theirs / ours, (theirs - their_start) / (ours - our_start))


def blender(work: Path) -> None:
    script = Path(__file__).with_name("in_blender.py")
    subprocess.run([blenders_python(), script, scene_file("million", work), str(yardstick())], check=True)
