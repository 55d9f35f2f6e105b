"""Paint a generated still life in a generated style, in both stages. It writes to demo/."""

import sys
import time
from pathlib import Path

import numpy as np
from demo_assets import still_life, still_life_camera, swirls
from PIL import Image

import splatelier
from splatelier.core.render.contact_sheet import contact_sheet
from splatelier.core.render.outputs import to_bytes
from splatelier.core.support.arrays import Array

SIZE = 640
CAMERA = still_life_camera(SIZE).moved(np.array([0, -0.5, -0.7]))


def picture(splats: splatelier.Splats) -> Array:
    return to_bytes(splatelier.render(splats, CAMERA).straight())


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    splatelier.write_splats(scan := still_life(), folder / "original.ply")
    (style := swirls()).save(folder / "style.png")
    print("Painting takes a minute or two. The first run also compiles the kernels.", flush=True)
    splatelier.stylize(scan[::20], style, splatelier.StylizeSettings(refine=True, effort=0.01))  # loads what is timed
    cells = {"Before": picture(scan), "Style": np.asarray(swirls(SIZE).convert("RGBA"))}
    for stage, refine in (("Stylize", False), ("Refine", True)):
        start = time.perf_counter()
        painted = splatelier.stylize(scan, style, splatelier.StylizeSettings(refine=refine))
        print(caption := f"{stage}, {time.perf_counter() - start:.1f} s", flush=True)
        cells[caption] = picture(painted)
    splatelier.write_splats(painted, folder / "painted.ply")
    Image.fromarray(contact_sheet(list(cells.values()), list(cells), columns=2)).save(folder / "before-and-after.png")
    print(f"Wrote painted.ply and before-and-after.png in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo").resolve())
