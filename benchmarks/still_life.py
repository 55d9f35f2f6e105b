"""Render a small Blender scene into a capture, for the study.

python benchmarks/still_life.py FOLDER
"""

import sys

import bpy
from measure import run_and_exit

import splatelier


def _paint_with(kind: str, scale: float) -> None:
    material = bpy.data.materials.new(kind)
    material.use_nodes = True
    texture = material.node_tree.nodes.new(kind)
    texture.inputs["Scale"].default_value = scale
    material.node_tree.links.new(texture.outputs["Color"], material.node_tree.nodes["Principled BSDF"].inputs[0])
    bpy.context.active_object.data.materials.append(material)


def main() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    splatelier.register()
    bpy.ops.object.light_add(type="SUN", rotation=(0.6, 0.3, 0))
    bpy.context.active_object.data.energy = 3
    bpy.ops.mesh.primitive_plane_add(size=9, location=(0, 0, -1))
    _paint_with("ShaderNodeTexVoronoi", 25)
    bpy.ops.mesh.primitive_torus_add(location=(1.2, -1.2, -0.75))
    _paint_with("ShaderNodeTexMagic", 4)
    bpy.ops.mesh.primitive_monkey_add()
    _paint_with("ShaderNodeTexBrick", 3)
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color, scene.render.engine, scene.cycles.samples = (0.4, 0.4, 0.4), "CYCLES", 16
    scene.cycles.use_denoising = False
    bpy.ops.splatelier.train(source="objects", views=50, longest_side=256, steps=1, keep_renders=sys.argv[1])
    splatelier.unregister()


if __name__ == "__main__":
    run_and_exit(main)
