"""Score the default against `--preset paper` with the judge in ../shared, and print Markdown tables.

python benchmarks/quality.py [SHEETS_FOLDER]
"""

import importlib
import json
import sys
import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np
from measure import SCENES, SHARED, STYLES, heading, report

from splatelier.core.formats import read_splats, write_splats
from splatelier.core.stylize.pipeline import Easel, stylize
from splatelier.core.stylize.settings import StylizeSettings

sys.path.append(str(SHARED / "judge"))
judge, oracle = map(importlib.import_module, ("judge", "oracle"))
vars(judge)["features"] = lru_cache(8)(judge.features)  # the originals' are the same for every style
VIEWS = json.loads((SHARED / "judge/views.json").read_text())
FOUR_PAIRS = {"brooch": "starry_night", "narcissus": "mosaic", "penguin": "great_wave", "bonsai": "composition_vii"}
PRESETS = ("paper", "brush")


def other_styles(scene: str) -> list[str]:
    """Three for each scene, going round the folder, so that none is picked by hand."""
    names = [path.stem for path in sorted(STYLES.iterdir()) if path.stem != FOUR_PAIRS.get(scene)]
    return [names[(3 * list(VIEWS).index(scene) + step) % len(names)] for step in range(3)]


def scores(scene: str, work: Path, sheets: Path | None) -> dict[tuple[str, str], list[float]]:
    """By preset and style: the judge's style, content and colour."""
    found = {}
    splats = read_splats(next(SCENES.glob(f"{scene}*")))
    write_splats(splats, work / "in.ply")
    originals, masks = judge.views_of(oracle.read(work / "in.ply"), scene)
    for preset in PRESETS:
        easel = Easel()
        for style in [*other_styles(scene), *([FOUR_PAIRS[scene]] if scene in FOUR_PAIRS else [])]:
            write_splats(
                stylize(splats, STYLES / f"{style}.jpg", StylizeSettings(preset=preset), easel=easel), work / "out.ply"
            )
            views, _ = judge.views_of(oracle.read(work / "out.ply"), scene)
            found[preset, style] = list(judge.score(originals, views, masks, STYLES / f"{style}.jpg").values())
            if sheets:
                judge.sheet(
                    [[*views, judge.load(STYLES / f"{style}.jpg", 512)]], sheets / f"{scene}-{style}-{preset}.png"
                )
    return found


def main(sheets: Path | None) -> None:
    heading("Work", "Paper preset: style / content / colour", "Default")
    four, rest = [], []
    with tempfile.TemporaryDirectory() as work:
        for scene in VIEWS:
            found = scores(scene, Path(work), sheets)
            rest.append(
                [np.mean([found[preset, style] for style in other_styles(scene)], axis=0) for preset in PRESETS]
            )
            report(f"{scene}: {', '.join(other_styles(scene))}", rest[-1])
            if scene in FOUR_PAIRS:
                four.append([found[preset, FOUR_PAIRS[scene]] for preset in PRESETS])
    report("All seven", np.mean(rest, axis=0))
    report("The four pairs", np.mean(four, axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
