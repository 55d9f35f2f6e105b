"""Paint a generated still life in a generated style, inside Blender's module, and write the results to demo/."""

import math
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from demo_assets import still_life, swirls
from PIL import Image

import splatelier
from splatelier.core.formats import write_splats
from splatelier.core.render.contact_sheet import contact_sheet

SIZE = 640


def preview(path: Path) -> Image.Image:
    bpy.ops.splatelier.render_preview(filepath=str(path))
    return Image.open(path)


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
    print("Painting. The first run also compiles the kernels.", flush=True)
    before = preview(folder / "before.png")
    bpy.ops.splatelier.stylize(style=str(folder / "style.png"))
    pictures = [before, swirls(SIZE).convert("RGBA"), preview(folder / "after.png")]
    sheet = contact_sheet([np.asarray(picture) for picture in pictures], ["Before", "Style", "After"], columns=3)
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
