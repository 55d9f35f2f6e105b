"""How far F12 is from our renderer, on the brooch. Run it with each Blender's Python.

python benchmarks/f12.py PICTURES_FOLDER
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from measure import SCENES, heading, row, run_and_exit
from PIL import Image

import splatelier
from splatelier.core.arrays import Array


def over_black(path: Path) -> Array:
    pixels = np.asarray(Image.open(path)) / 255
    return pixels[..., :3] * pixels[..., 3:]


def main(folder: Path) -> None:
    splatelier.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.object.camera_add(location=(-0.1, -2, -0.73))
    scene, camera, version = bpy.context.scene, bpy.context.object, "{}.{}".format(*bpy.app.version)
    camera.rotation_euler = (Vector((-0.1, 0.45, -1.25)) - camera.location).to_track_quat("-Z", "Y").to_euler()
    scene.camera, camera.data.lens, scene.render.film_transparent = camera, 40, True
    scene.render.resolution_x, scene.render.resolution_y = 480, 320
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 16, False, 16
    bpy.ops.splatelier.import_splat(filepath=str(SCENES / "brooch.splat"))
    bpy.ops.splatelier.use_true_colour()
    bpy.ops.splatelier.render_preview(filepath=str(ours := folder / f"{version}-ours.png"))
    errors = {}
    for engine in ("CYCLES", "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"):
        scene.render.engine, scene.render.filepath = engine, str(theirs := folder / f"{version}-{engine}.png")
        bpy.ops.render.render(write_still=True)
        errors[engine] = np.mean((over_black(ours) - over_black(theirs)) ** 2)
    heading("Blender", "Engine", "dB")
    for engine, error in errors.items():
        row(version, engine, -10 * np.log10(error))


if __name__ == "__main__":
    run_and_exit(lambda: main(Path(sys.argv[1]).resolve()))
