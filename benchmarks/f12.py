"""How far F12 is from our renderer, on an object, in a room and outdoors. Run it with each Blender's Python.

python benchmarks/f12.py PICTURES_FOLDER [SCENE...]
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from measure import SCENES, heading, row, run_and_exit
from PIL import Image

import splatelier
from splatelier.core.support.arrays import Array

# The file's up axis, the lens in millimetres, the eye and the target.
SHOTS = {
    "brooch.splat": ("FILE", 40, (-0.1, -2, -0.73), (-0.1, 0.45, -1.25)),
    "showroom": ("+Z", 22, (3.4, -5.6, 0.95), (-2.5, -2.6, 0.2)),
    "daffodil_sign": ("-Y", 24, (0.216, -0.374, 0.267), (0, 0, 0.11)),
}
ENGINES = ("CYCLES", "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT")


def over_black(path: Path) -> Array:
    pixels = np.asarray(Image.open(path)) / 255
    return pixels[..., :3] * pixels[..., 3:]


def set_up(name: str) -> None:
    up_axis, lens, eye, target = SHOTS[name]
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.object.camera_add(location=eye)
    scene, camera = bpy.context.scene, bpy.context.object
    camera.rotation_euler = (Vector(target) - camera.location).to_track_quat("-Z", "Y").to_euler()
    scene.camera, camera.data.lens, scene.render.film_transparent = camera, lens, True
    scene.render.resolution_x, scene.render.resolution_y = 480, 320
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 16, False, 16
    bpy.ops.splatelier.import_splat(filepath=str(SCENES / name), up_axis=up_axis)
    bpy.ops.splatelier.use_true_colour()


def psnr_by_engine(stem: Path) -> list[float]:
    bpy.ops.splatelier.render_preview(filepath=str(ours := Path(f"{stem}-ours.png")))
    render, errors = bpy.context.scene.render, []
    for engine in ENGINES:
        render.engine, render.filepath = engine, str(theirs := Path(f"{stem}-{engine}.png"))
        bpy.ops.render.render(write_still=True)
        errors.append(np.mean((over_black(ours) - over_black(theirs)) ** 2))
    return [-10 * np.log10(error) for error in errors]


def main(folder: Path, names: list[str]) -> None:
    splatelier.register()
    version, scores = "{}.{}".format(*bpy.app.version), {}
    for name in names:
        set_up(name)
        scores[name] = psnr_by_engine(folder / f"{version}-{Path(name).stem}")
    heading("Blender", "Scene", "Cycles, dB", "EEVEE, dB")
    for name, values in scores.items():
        row(version, name, *values)


if __name__ == "__main__":
    run_and_exit(lambda: main(Path(sys.argv[1]).resolve(), sys.argv[2:] or list(SHOTS)))
