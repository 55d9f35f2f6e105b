"""Painting a mesh, Mesh to Splat, and Simplify."""

import json

import bpy
import numpy as np
import pytest
from samples import assert_same, ball

from splatelier.core.meshes.mesh import interpolated
from splatelier.scene.meshes import read_mesh
from splatelier.scene.objects import original_splats

ops = bpy.ops.splatelier


def material(name, colour, **inputs):
    made = bpy.data.materials.new(name)
    made.use_nodes = True
    for key, value in {"Base Color": (*colour, 1), **inputs}.items():
        made.node_tree.nodes["Principled BSDF"].inputs[key].default_value = value
    return made


def two_tone_cube(**options):
    """Red, with a blue metal top."""
    bpy.ops.mesh.primitive_cube_add(**options)
    obj = bpy.context.object
    for one in (material("Red", (1, 0, 0)), material("Blue", (0, 0, 1), Metallic=1)):
        obj.data.materials.append(one)
    max(obj.data.polygons, key=lambda face: face.center.z).material_index = 1
    return obj


def pixels_of(obj):
    image = obj.active_material.splatelier.image
    return np.array(image.pixels[:]).reshape(*image.size, 4)


def shown(obj):
    return [getattr(obj.data.materials[face.material_index], "name", None) for face in obj.data.polygons]


def census():
    return [len(kind) for kind in (bpy.data.objects, bpy.data.meshes, bpy.data.materials, bpy.data.scenes)]


@pytest.mark.parametrize("has_uvs", [True, False])
def test_mesh_to_splat_has_each_material_where_the_mesh_is_shown(has_uvs):
    cube = two_tone_cube(location=(5, 0, 0), calc_uvs=has_uvs)
    cube.scale.z = 2
    cube.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    ops.mesh_to_splat(count=8000)
    splats = original_splats(obj := bpy.context.object)
    np.testing.assert_allclose(
        np.quantile(splats.means + obj.location, [0, 1], axis=0), [(4, -1, -2), (10, 1, 2)], atol=1e-5
    )
    is_top = splats.means[:, 2] > 2 - 1e-5
    assert len(splats) == 8000 and is_top.mean() == pytest.approx(0.1, abs=0.002)
    np.testing.assert_allclose(splats.colours, np.where(is_top[:, None], (0, 0, 1), (1, 0, 0)), atol=0.01)
    assert len(cube.data.uv_layers) == has_uvs and cube.hide_render


def test_a_texture_and_its_alpha_reach_the_splats():
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(leaf := material("Leaf", (0, 0, 0)))
    nodes, image = leaf.node_tree.nodes, bpy.data.images.new("Leaf", 2, 2, alpha=True)
    image.pixels = [1, 0.5, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    texture = nodes.new("ShaderNodeTexImage")
    texture.image, texture.interpolation = image, "Closest"
    for output, socket in (("Color", "Base Color"), ("Alpha", "Alpha")):
        leaf.node_tree.links.new(texture.outputs[output], nodes["Principled BSDF"].inputs[socket])
    ops.mesh_to_splat(count=2000)
    splats = original_splats(bpy.context.object)
    assert len(splats) == pytest.approx(1000, abs=10) and splats.means[:, 1].max() < 0.01
    np.testing.assert_allclose(splats.colours[splats.means[:, 0] < -0.01] - (1, 0.5, 0), 0, atol=0.01)


def test_paint_leaves_the_mesh_its_rig_and_its_materials(style_file, tmp_path):
    bpy.ops.object.armature_add()
    rig, cube = bpy.context.object, two_tone_cube()
    cube.modifiers.new("Rig", "ARMATURE").object = rig
    cube.data.uv_layers[0].uv.foreach_set("vector", own := [0, 0, 1, 0, 1, 1, 0, 1] * 6)  # they overlap
    bpy.ops.ed.undo_push()
    before = census()
    ops.stylize(style=str(style_file), texture_size=128, budget=0)
    bpy.ops.ed.undo_push()
    assert census() == [before[0], before[1], before[2] + 1, before[3]]
    assert [one.name for one in cube.data.materials] == ["Red", "Blue", "Cube Paint"] and cube.modifiers[
        "Rig"
    ].object == rig
    assert [(one.name, one.active_render) for one in cube.data.uv_layers] == [("UVMap", True), ("Paint", False)]
    assert [value for one in cube.data.uv_layers[0].uv for value in one.vector] == own
    first = pixels_of(cube)
    assert first.shape == (128, 128, 4) and first[..., 0].mean() > 0.8 > 0.3 > first[..., 2].mean()
    ops.stylize(style=str(style_file), texture_size=128, budget=0)
    np.testing.assert_array_equal(pixels_of(cube), first)  # from the old materials again, and not from the paint
    assert len(cube.data.uv_layers) == 2 and len(bpy.data.materials) == before[2] + 1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    bpy.ops.ed.undo()
    assert [slot.material.name for slot in bpy.context.object.material_slots] == ["Red", "Blue"]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    np.testing.assert_array_equal(pixels_of(cube := bpy.context.object), first)
    assert shown(cube) == ["Cube Paint"] * 6
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE", export_apply=True)
    (exported,) = json.loads((tmp_path / "a.gltf").read_text())["materials"]
    assert exported["name"] == "Cube Paint" and exported["emissiveTexture"]["texCoord"] == 1
    ops.remove_paint()
    assert shown(cube) == ["Red"] * 5 + ["Blue"] and len(cube.data.materials) == 2 and len(cube.data.uv_layers) == 1


def test_joined_meshes_each_get_their_materials_back(style_file):
    bpy.ops.mesh.primitive_plane_add()
    plane = bpy.context.object
    ops.stylize(style=str(style_file), texture_size=32, budget=0)
    two_tone_cube()
    ops.stylize(style=str(style_file), texture_size=32, budget=0)
    plane.select_set(True)
    bpy.context.view_layer.objects.active = plane
    bpy.ops.object.join()
    ops.remove_paint()
    assert shown(plane) == [None, *["Red"] * 5, "Blue"]


def test_no_seam_shows_at_uv_borders(style_file):
    """As Blender draws the new material, on both sides of each edge, against two points as far apart within a face."""
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, calc_uvs=False)
    ops.stylize(style=str(style_file), texture_size=512)
    mesh = read_mesh(bpy.context, bpy.context.object, 50_000)
    triangles = np.repeat(np.arange(len(mesh.corners)), 3)
    shares = np.tile(0.49 * (1 - np.eye(3)) + 0.02 * np.eye(3), (len(mesh.corners), 1))
    middles = interpolated(mesh.corners, triangles, 0.5 * (shares > 0.1))
    first, second = np.lexsort(middles.round(4).T).reshape(-1, 2).T
    colours, uvs = mesh.texels_at(triangles, shares), interpolated(mesh.uvs, triangles, shares)
    steps, is_border = (
        np.abs(colours[first] - colours[second]).max(axis=1),
        np.abs(uvs[first] - uvs[second]).max(1) > 0.02,
    )
    assert is_border.sum() > 40 and colours[:, 1].std() > 0.1
    assert steps[is_border].mean() < 1.5 * steps[~is_border].mean() < colours[:, 1].std()


def test_refine_goes_on_with_the_meshs_own_picture(style_file):
    cube = two_tone_cube(location=(30, 0, 0))
    ops.stylize(style=str(style_file), texture_size=64, budget=0)
    instant = pixels_of(cube)
    bpy.ops.object.camera_add(location=(30, 0, 6))
    bpy.context.view_layer.objects.active = cube
    ops.refine(effort=0.05, seen_from="CAMERAS")
    changes = np.abs(pixels_of(cube) - instant).max(axis=2)
    assert (changes > 0.02).mean() > 0.02 and (changes == 0).mean() > 0.2  # the underside is in no view


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda obj: obj.data.clear_geometry(), "no faces"),
        (lambda obj: setattr(obj, "scale", (1, 0, 0)), "no faces"),
        (lambda obj: setattr(obj.modifiers.new("Remesh", "REMESH"), "mode", "BLOCKS"), "drop its UVs"),
        (lambda obj: setattr(obj.modifiers.new("Wire", "WIREFRAME"), "use_replace", False), "no room in its UVs"),
    ],
)
def test_a_mesh_that_cannot_hold_paint_gets_one_message(style_file, spoil, message):
    spoil(two_tone_cube())
    before = census()
    with pytest.raises(RuntimeError, match=message):
        ops.stylize(style=str(style_file))
    assert census() == before


def test_simplify_adds_a_copy_as_it_looks(load, exported, style_file, tmp_path):
    obj = load(ball(400, degree=1))
    ops.stylize(style=str(style_file))
    obj.location.x, count = 3, len(exported())
    whole = exported()
    ops.simplify(max_splats=count)
    assert bpy.context.object == obj
    ops.simplify(max_splats=300)
    fewer = exported()
    assert len(fewer) == 300 and obj.hide_render and bpy.context.object.name == "splat Simplified"
    np.testing.assert_allclose(fewer.means.mean(axis=0), whole.means.mean(axis=0), atol=0.15)
    np.testing.assert_allclose(fewer.colours.mean(axis=0), whole.colours.mean(axis=0), atol=0.1)
    assert_same(exported(obj), whole)
