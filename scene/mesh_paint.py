"""A mesh's paint: an image in a further material, which takes all its faces and knows the materials that they had."""

import json
from dataclasses import asdict
from typing import Any

import bpy
import numpy as np

from ..core.stylize.settings import StylizeSettings
from ..core.support.arrays import Array
from . import attributes
from .layers import Styles, set_styles
from .materials import new_material
from .nodes import Tree
from .styles import packed_image

_COVERED = "covered_slot"  # each face's material before the paint, in the paint's `covered`


def paint_of(obj: bpy.types.Object | None) -> Any:
    """What its paint's material keeps; None if it has none."""
    materials = filter(None, obj.data.materials if obj and obj.type == "MESH" else ())
    return next((one.splatelier for one in materials if one.splatelier.made_with), None)


def set_paint(
    obj: bpy.types.Object, texture: Array, uv_map: str, new_uvs: Array | None, settings: StylizeSettings, styles: Styles
) -> None:
    """`texture` has its lowest row first."""
    data, owns_uvs = obj.data, uv_map in remove_paint(obj) or new_uvs is not None
    if new_uvs is not None:
        uv_map = (layer := data.uv_layers.new(name=uv_map)).name
        layer.uv.foreach_set("vector", new_uvs.reshape(-1))
    has_alpha = bool(texture[..., 3].min() < 255)
    image = packed_image(texture[::-1, :, : 3 + has_alpha], f"{obj.name} Paint")
    state = (material := new_material(image.name)).splatelier
    state.made_with, state.image, state.has_alpha = json.dumps(asdict(settings)), image, has_alpha
    state.uv_map, state.owns_uvs = uv_map, owns_uvs
    set_styles(state.styles, styles)
    build_material(state, obj.splatelier.mesh.lit)
    for slot in obj.material_slots:
        state.covered.add().material = slot.material
    data.attributes.new(_COVERED, "INT", "FACE").data.foreach_set("value", _slots_of_faces(data))
    data.materials.append(material)
    obj.active_material_index = len(data.materials) - 1
    data.polygons.foreach_set("material_index", np.full(len(data.polygons), obj.active_material_index, np.int32))
    data.update()


def _slots_of_faces(data: bpy.types.Mesh) -> Array:
    data.polygons.foreach_get("material_index", slots := np.empty(len(data.polygons), np.int32))
    return slots


def build_material(state: Any, is_lit: bool) -> None:
    """In the forms that glTF's exporter knows."""
    tree = Tree(state.id_data.node_tree)
    texture = tree.node("ShaderNodeTexImage", tree.node("ShaderNodeUVMap", uv_map=state.uv_map), image=state.image)
    colours = (
        {"Base Color": texture}
        if is_lit
        else {"Base Color": (0, 0, 0, 1), "Emission Color": texture, "Emission Strength": 1}
    )
    others = {"Roughness": 1, "Specular IOR Level": 0, "Alpha": texture["Alpha"] if state.has_alpha else 1}
    tree.finish("ShaderNodeOutputMaterial", tree.node("ShaderNodeBsdfPrincipled", named=colours | others))
    tree.tree.nodes.active = texture.output.node  # for Solid shading


def remove_paint(obj: bpy.types.Object) -> set[str]:
    """Of each part, if painted meshes were joined. Returns the UV maps that were made for it, which stay."""
    data, made = obj.data, set()
    while state := paint_of(obj):
        index, slots = list(data.materials).index(state.id_data), _slots_of_faces(data)
        was = attributes.get(data, _COVERED) if _COVERED in data.attributes else 0 * slots
        covered = [one.material for one in state.covered] or [None] * (len(data.materials) > 1)
        homes = np.array([_slot_of(obj, material) for material in covered] or [0], np.int32)
        data.polygons.foreach_set("material_index", np.where(slots == index, homes.take(was, mode="clip"), slots))
        made |= {state.uv_map} if state.owns_uvs else set()
        material, image = data.materials.pop(index=index), state.image
        for one in (material, image):
            if one and one.users == 0:
                bpy.data.batch_remove([one])
    attributes.discard(data, _COVERED)
    data.update()
    return made


def _slot_of(obj: bpy.types.Object, material: bpy.types.Material | None) -> int:
    """Added if the user has removed it."""
    if material not in (shown := [slot.material for slot in obj.material_slots]):
        obj.data.materials.append(material)
    return [*shown, material].index(material)
