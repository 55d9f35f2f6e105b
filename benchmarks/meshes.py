"""Painting a mesh and sampling one, through the operators. Each is one run, and the first starts the engine.

python benchmarks/meshes.py YARDSTICK_SECONDS
"""

import sys
from functools import partial

import bpy
from measure import STYLES, heading, row, run_and_exit, seconds

import splatelier


def main() -> None:
    splatelier.register()
    heading("Suzanne at 2048 x 2048", "Triangles", "Seconds", "Yardsticks")
    for levels, has_uvs in ((0, True), (4, True), (4, False)):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.mesh.primitive_monkey_add(calc_uvs=has_uvs)
        if levels:
            bpy.context.object.modifiers.new("Finer", "SUBSURF").levels = levels
            bpy.ops.object.modifier_apply(modifier="Finer")
        triangles, ops = len(bpy.context.object.data.loop_triangles), bpy.ops.splatelier
        for label, work in (
            ("Stylize" + ", with no UVs" * (not has_uvs), partial(ops.stylize, style=str(STYLES / "starry_night.jpg"))),
            ("A further style", partial(ops.stylize, style=str(STYLES / "the_scream.jpg"))),
            ("Mesh to Splat", ops.mesh_to_splat),
        ):
            row(label, triangles, time := seconds(work, 0), time / float(sys.argv[1]))
    splatelier.unregister()


if __name__ == "__main__":
    run_and_exit(main)
