"""Paint a generated still life in a generated style, in both stages, inside Blender's module. It writes to demo/."""

import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from demo_assets import still_life, swirls
from PIL import Image

import splatelier
from splatelier.core.formats import write_splats
from splatelier.core.render.contact_sheet import contact_sheet
from splatelier.core.support.arrays import Array

SIZE = 640


def preview(path: Path) -> Array:
    bpy.ops.splatelier.render_preview(filepath=str(path))
    return np.asarray(Image.open(path))


def timed(label: str, work: Callable[[], object]) -> str:
    start = time.perf_counter()
    work()
    print(caption := f"{label}, {time.perf_counter() - start:.1f} s", flush=True)
    return caption


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    write_splats(still_life(), folder / "original.ply")
    swirls().save(folder / "style.png")
    splatelier.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.object.camera_add(location=(0, -3.3, 1.75), rotation=(math.radians(68), 0, 0))
    scene = bpy.context.scene
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.context.object, SIZE, SIZE
    bpy.ops.splatelier.import_splat(filepath=str(folder / "original.ply"))
    bpy.ops.splatelier.use_true_colour()
    print("Painting takes a minute or two. The first run also compiles the kernels.", flush=True)
    cells = {"Before": preview(folder / "before.png"), "Style": np.asarray(swirls(SIZE).convert("RGBA"))}
    stages = {
        "Stylize": lambda: bpy.ops.splatelier.stylize(style=str(folder / "style.png")),
        "Refine": lambda: bpy.ops.splatelier.refine(seen_from="CAMERAS"),
    }
    for label, work in stages.items():
        caption = timed(label, work)
        cells[caption] = preview(folder / f"{label.lower()}.png")
    sheet = contact_sheet(list(cells.values()), list(cells), columns=2)
    Image.fromarray(sheet).save(folder / "before-and-after.png")
    bpy.ops.splatelier.export_splat(filepath=str(folder / "painted.ply"))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "painted.blend"))
    splatelier.unregister()
    print(f"Wrote painted.ply, painted.blend and before-and-after.png in {folder}", flush=True)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo").resolve())
    except Exception:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)  # bpy 4.5 can hang as Python shuts down
