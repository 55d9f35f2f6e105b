"""The materials that draw splats, from attributes that the Display modifier stores."""

import bpy

from .nodes import Socket, Tree

COLOUR = "splat_colour"  # sRGB, and opacity
OFFSET = "splat_offset"  # on a quad: how many standard deviations from its centre
_KIND = "splatelier_material"


def new_material(name: str) -> bpy.types.Material:
    if (material := bpy.data.materials.new(name)).node_tree is None:
        material.use_nodes = True
    return material


def splat_material(shape: str, lit: bool) -> bpy.types.Material:
    """`shape` is "POINTS", "QUADS" or "NATIVE". All splats share one of each kind."""
    kind = f"{shape} {lit}"
    if found := next((one for one in bpy.data.materials if one.get(_KIND) == kind and not one.library), None):
        return found
    material = new_material(f"Splat {shape.title()}{' Lit' * lit}")
    material[_KIND] = kind
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # or every splat becomes a lamp to sample
    tree = Tree(material.node_tree)
    stored = tree.node("ShaderNodeAttribute", attribute_name="radiance" if shape == "NATIVE" else COLOUR)
    colour = stored if shape == "NATIVE" else _linear(tree, stored)
    shader = tree.node("ShaderNodeBsdfDiffuse" if lit else "ShaderNodeEmission", colour)
    if shape == "QUADS":
        offset = tree.node("ShaderNodeAttribute", attribute_name=OFFSET)["Vector"]
        falloff = tree.math("EXPONENT", tree.math("DOT_PRODUCT", offset, offset) * -0.5)
        shader = tree.node(
            "ShaderNodeMixShader", stored["Alpha"] * falloff, tree.node("ShaderNodeBsdfTransparent"), shader
        )
    tree.finish("ShaderNodeOutputMaterial", shader)
    return material


def _linear(tree: Tree, colour: Socket) -> Socket:
    """sRGB to linear light."""
    dark = tree.math("MINIMUM", colour, 0.04045)
    curve = tree.node("ShaderNodeGamma", (tree.math("MAXIMUM", colour, 0.04045) + 0.055) / 1.055, 2.4)
    return curve + (dark - 0.04045) / 12.92
