"""Simplify beside splat-transform's decimation, by the oracle's pictures; and the marks that a refined statue keeps.

python benchmarks/simplify.py [REFINED_STATUE.ply]
"""

import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import SCENES, SHARED, SPLATELIER, STYLES, heading, process, row, yardstick

import splatelier

sys.path.append(str(SHARED / "judge"))
oracle, recognise = map(importlib.import_module, ("oracle", "recognise"))
VIEWS = json.loads((SHARED / "judge/views.json").read_text())
PEER = ["npx", "--yes", "@playcanvas/splat-transform@3.13.1", "--quiet", "--overwrite", "-g", "cpu"]


def pictures(file: Path, scene: str) -> np.ndarray:
    """The judge's three views, then from above and from below; over grey."""
    first = VIEWS[scene][0]
    back, up = np.subtract(first["eye"], first["target"]), np.array(first["up"])
    eyes = [first["target"] + side * 0.97 * np.linalg.norm(back) * up + 0.24 * back for side in (1, -1)]
    splats = oracle.read(file)
    drawn = [
        oracle.render(splats, view) for view in (*VIEWS[scene], *(first | {"eye": eye, "up": back} for eye in eyes))
    ]
    return np.array([colour + 0.5 * (1 - cover[..., None]) for colour, cover in drawn]).clip(0, 1)


def decimation(scene: str, work: Path) -> None:
    whole, ours, theirs = (work / f"{name}.ply" for name in (scene, "ours", "theirs"))
    splatelier.write_splats(splats := splatelier.read_splats(next(SCENES.glob(f"{scene}*"))), whole)
    time, peak = process(SPLATELIER, "convert", whole, ours, "--max-splats", len(splats) // 4, repeats=0)
    peers, _ = process(*PEER, whole, "--decimate", "25%", work / "linear.ply", repeats=0)
    subprocess.run([*PEER, work / "linear.ply", "--ply-logit-opacity", theirs], check=True, capture_output=True)
    truth, cells = pictures(whole, scene), []
    for file in (ours, theirs):
        psnr = -10 * np.log10(((pictures(file, scene) - truth) ** 2).mean(axis=(1, 2, 3)))
        cells.append(" / ".join(f"{value:.1f}" for value in (psnr[:3].mean(), *psnr[3:])))
    row(scene, *cells, time, time / yardstick(), peak, peers)


def marks(work: Path, refined: Path) -> None:
    style, whole = STYLES / "mosaic.jpg", work / "narcissus.ply"
    if not refined.exists():
        subprocess.run([SPLATELIER, "stylize", whole, "--style", style, "--refine", "-o", refined], check=True)
    time, peak = process(SPLATELIER, "convert", refined, work / "fewer.ply", "--max-splats", 150_000, repeats=0)
    heading("The refined statue", "Marks", "Subject", "Outline")
    for label, file in (("Whole", refined), (f"150,000, in {time:.0f} s and {peak:.1f} GB", work / "fewer.ply")):
        row(label, *recognise.score_files(VIEWS["narcissus"], whole, file, style).values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        process(
            SPLATELIER, "convert", SCENES / "potted_plant.splat", folder / "warm.ply", "--max-splats", 999, repeats=0
        )
        print(f"One yardstick is {yardstick():.2f} s.")
        heading(
            "A quarter of",
            "Ours, dB: views / above / below",
            "splat-transform",
            "Seconds",
            "Yardsticks",
            "Peak GB",
            "Its seconds",
        )
        for name in ("narcissus", "penguin", "bonsai", "daffodil_sign", "showroom"):
            decimation(name, folder)
        marks(folder, Path(sys.argv[1]) if sys.argv[1:] else folder / "refined.ply")
