"""A mesh's own colours, whatever its materials' nodes are: Cycles bakes them, with every shader made an emission."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ..core.errors import SplatelierError
from ..core.support.arrays import Array
from .materials import new_material
from .nodes import Tree
from .objects import as_only_object

_NO_MATERIAL = (0.8, 0.8, 0.8, 1.0)
_JOINERS = ("MIX_SHADER", "ADD_SHADER", "GROUP", "GROUP_INPUT", "REROUTE")


def baked_colours(context: bpy.types.Context, obj: bpy.types.Object, uv_map: str, side: int) -> Array:
    """(side, side, 4) bytes of sRGB and alpha. `obj` is a passing copy, which loses its materials."""
    materials = list(obj.data.materials) or [None]
    colours = _baked(context, obj, uv_map, side, materials, of_alpha=False)
    is_opaque = not any(_has_alpha(one.node_tree) for one in materials if _has_nodes(one))
    colours[..., 3] = 255 if is_opaque else _baked(context, obj, uv_map, side, materials, of_alpha=True)[..., 0]
    return colours


def _has_nodes(material: bpy.types.Material | None) -> bool:
    return bool(material and material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes))


def _has_alpha(tree: bpy.types.NodeTree) -> bool:
    return any(
        node.type == "BSDF_TRANSPARENT"
        or (node.type == "BSDF_PRINCIPLED" and (node.inputs["Alpha"].links or node.inputs["Alpha"].default_value < 1))
        or (node.type == "GROUP" and node.node_tree and _has_alpha(node.node_tree))
        for node in tree.nodes
    )


def _baked(
    context: bpy.types.Context,
    obj: bpy.types.Object,
    uv_map: str,
    side: int,
    materials: list[bpy.types.Material | None],
    of_alpha: bool,
) -> Array:
    with _passing_data() as made:
        made += [image := bpy.data.images.new("Colours", side, side), scene := bpy.data.scenes.new("Bake")]
        image.colorspace_settings.is_data = of_alpha
        if not obj.data.materials:
            obj.data.materials.append(None)
        for index, material in enumerate(materials):
            obj.data.materials[index] = own = _emitting(material, of_alpha, made)
            own.node_tree.nodes.active = target = own.node_tree.nodes.new("ShaderNodeTexImage")
            target.image, target.select = image, True
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
        scene.collection.objects.link(obj)
        with context.temp_override(scene=scene, view_layer=scene.view_layers[0], **as_only_object(obj)):
            try:
                bpy.ops.object.bake(type="EMIT", margin=4, margin_type="EXTEND", uv_layer=uv_map)
            except RuntimeError as error:
                raise SplatelierError(f"Blender could not bake the mesh's colours: {str(error).strip()}") from error
        image.pixels.foreach_get(pixels := np.empty(side * side * 4, np.float32))
    return np.rint(pixels.reshape(side, side, 4) * 255).astype(np.uint8)


@contextmanager
def _passing_data() -> Iterator[list[bpy.types.ID]]:
    made: list[bpy.types.ID] = []
    try:
        yield made
    finally:
        bpy.data.batch_remove(made)


def _emitting(material: bpy.types.Material | None, of_alpha: bool, made: list[bpy.types.ID]) -> bpy.types.Material:
    if material and _has_nodes(material):
        made.append(own := material.copy())
    else:
        made.append(own := new_material("Plain"))
        tree = Tree(own.node_tree)
        tree.finish(
            "ShaderNodeOutputMaterial",
            tree.node("ShaderNodeEmission", material.diffuse_color if material else _NO_MATERIAL),
        )
    _emit_within(own.node_tree, of_alpha, made)
    return own


def _emit_within(tree: bpy.types.NodeTree, of_alpha: bool, made: list[bpy.types.ID]) -> None:
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            made.append(group := node.node_tree.copy())
            _emit_within(group, of_alpha, made)
            node.node_tree = group
        elif node.type not in _JOINERS and node.outputs and node.outputs[0].type == "SHADER":
            emission, source = tree.nodes.new("ShaderNodeEmission"), _source_of(node, of_alpha)
            if source and source.links:
                tree.links.new(source.links[0].from_socket, emission.inputs["Color"])
            elif source:
                emission.inputs["Color"].default_value = (
                    (source.default_value,) * 4 if of_alpha else source.default_value
                )
            emission.inputs["Strength"].default_value = node.type != "BSDF_TRANSPARENT"
            for link in node.outputs[0].links:
                tree.links.new(emission.outputs[0], link.to_socket)


def _source_of(shader: bpy.types.Node, of_alpha: bool) -> bpy.types.NodeSocket | None:
    """None stands for white. A Principled shader that is black may show its colours as emission, as unlit scans do."""
    if of_alpha:
        return shader.inputs.get("Alpha")
    colour = shader.inputs.get("Base Color") or shader.inputs.get("Color")
    is_black = colour and not (colour.links or any(colour.default_value[:3]))
    is_unlit = is_black and shader.type == "BSDF_PRINCIPLED" and shader.inputs["Emission Strength"].default_value > 0
    return shader.inputs["Emission Color"] if is_unlit else colour
