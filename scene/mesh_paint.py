"""A mesh's paint: an image in a material that the object's slots show. The mesh's own materials stay on its data."""

import io
import json
from dataclasses import asdict

import bpy
from PIL import Image

from ..core.stylize.settings import StylizeSettings
from ..core.support.arrays import Array
from .layers import Styles, set_styles
from .materials import new_material
from .nodes import Tree


def has_paint(obj: bpy.types.Object) -> bool:
    material = obj.splatelier.mesh_paint.material
    return bool(material and any(slot.material == material for slot in obj.material_slots))


def add_uv_map(obj: bpy.types.Object, name: str, uvs: Array) -> None:
    """The maps that are active and that render stay so."""
    obj.data.uv_layers.new(name=name).uv.foreach_set("vector", uvs.reshape(-1))


def set_paint(
    obj: bpy.types.Object, texture: Array, uv_map: str, is_lit: bool, settings: StylizeSettings, styles: Styles
) -> None:
    """`texture` has its lowest row first. The image is packed, so that it outlasts saving and undo."""
    remove_paint(obj)
    state, has_alpha = obj.splatelier.mesh_paint, bool(texture[..., 3].min() < 255)
    Image.fromarray(texture[::-1, :, : 3 + has_alpha]).save(png := io.BytesIO(), "PNG", compress_level=1)
    image = bpy.data.images.new(f"{obj.name} Paint", *texture.shape[:2], alpha=has_alpha)
    image.pack(data=png.getvalue(), data_len=png.tell())
    image.source, state.made_with = "FILE", json.dumps(asdict(settings))
    state.material, state.image, state.uv_map, state.has_alpha = new_material(image.name), image, uv_map, has_alpha
    set_styles(state.styles, styles)
    build_material(obj, is_lit)
    if not obj.material_slots:
        obj.data.materials.append(None)
    for slot in obj.material_slots:
        covered = state.covered.add()
        covered.link, slot.link = slot.link, "OBJECT"
        covered.material, slot.material = slot.material, state.material


def build_material(obj: bpy.types.Object, is_lit: bool) -> None:
    """In the forms that glTF's exporter knows."""
    state = obj.splatelier.mesh_paint
    tree = Tree(state.material.node_tree)
    texture = tree.node("ShaderNodeTexImage", tree.node("ShaderNodeUVMap", uv_map=state.uv_map), image=state.image)
    colours = (
        {"Base Color": texture}
        if is_lit
        else {"Base Color": (0, 0, 0, 1), "Emission Color": texture, "Emission Strength": 1}
    )
    others = {"Roughness": 1, "Specular IOR Level": 0, "Alpha": texture["Alpha"] if state.has_alpha else 1}
    tree.finish("ShaderNodeOutputMaterial", tree.node("ShaderNodeBsdfPrincipled", named=colours | others))
    tree.tree.nodes.active = texture.output.node  # for Solid shading


def remove_paint(obj: bpy.types.Object) -> None:
    """A slot that the user has given another material since keeps that."""
    state = obj.splatelier.mesh_paint
    for slot, covered in zip(obj.material_slots, state.covered, strict=False):
        if slot.link == "OBJECT" and slot.material == state.material:
            slot.material, slot.link = covered.material, covered.link
    made = state.material, state.image
    state.material, state.image, state.made_with = None, None, ""
    for collection in (state.covered, state.styles):
        collection.clear()
    for one in made:
        if one and one.users == 0:
            bpy.data.batch_remove([one])
