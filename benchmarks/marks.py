"""Score both stages with the judge in ../shared: can the painting be told from its marks, and is the subject kept?

python benchmarks/marks.py [SHEETS_FOLDER]
"""

import importlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import SCENES, SHARED, SHOWROOM_VIEWS, STYLES, heading, report

import splatelier

sys.path.append(str(SHARED / "judge"))
judge, oracle, recognise = map(importlib.import_module, ("judge", "oracle", "recognise"))
VIEWS = json.loads((SHARED / "judge/views.json").read_text())
PAIRS = {
    "The four pairs": {
        "narcissus": "mosaic",
        "penguin": "great_wave",
        "daffodil_sign": "starry_night",
        "showroom": "candy",
    },
    "The others": {"bonsai": "sketch", "burger": "mondrian", "brooch": "the_scream"},
}


def scores(scene: str, style: Path, refine: bool, work: Path, sheets: Path | None) -> list[float]:
    """Marks, subject, outline and colour."""
    splats, files = splatelier.read_splats(next(SCENES.glob(f"{scene}*"))), (work / "in.ply", work / "out.ply")
    views = str(SHOWROOM_VIEWS) if refine and scene == "showroom" else ""
    painted = splatelier.stylize(splats, style, splatelier.StylizeSettings(refine=refine, views=views))
    for one, file in zip((splats, painted), files, strict=True):
        splatelier.write_splats(one, file)
    sheet = sheets and sheets / f"{scene}-{'refined' if refine else 'instant'}.png"
    (before, covers), (after, _) = (judge.views_of(oracle.read(file), scene) for file in files)
    colour = judge.score(before, after, covers, style)["colour"]
    return [*recognise.score_files(VIEWS[scene], *files, style, sheet).values(), colour]


def main(work: Path, sheets: Path | None) -> None:
    heading("Work", "Stylize: marks / subject / outline / colour", "Refine")
    for group, pairs in PAIRS.items():
        found = []
        for scene, style in pairs.items():
            found.append([scores(scene, STYLES / f"{style}.jpg", refine, work, sheets) for refine in (False, True)])
            report(f"{scene}, {style}", found[-1])
        report(group, np.mean(found, axis=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), Path(sys.argv[1]) if len(sys.argv) > 1 else None)
