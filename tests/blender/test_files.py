import math
import shutil
from dataclasses import replace

import bpy
import numpy as np
import pytest
from samples import FAR, assert_same, psnr, random_splats, write_georeferenced

from splatelier.core.camera import Camera
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.jobs.engine.tasks import rendering
from splatelier.core.render.settings import RenderSettings
from splatelier.core.transform import localized, transformed
from splatelier.scene.display import NATIVE, PERCENTAGE
from splatelier.scene.engine_access import engine
from splatelier.scene.modifiers import DISPLAY, find_modifier, set_input
from splatelier.scene.objects import original_splats

CAMERA = Camera.look_at((1, -6, 2), (0, 0, 0), (0, 0, 1), 40, 96, 96)
TRANSFORMS = {"turned": (1.3, 1.3, 1.3), "mirrored": (-1, 1, 1), "stretched": (1.4, -0.8, 1.1)}


def in_world(obj):
    bpy.context.view_layer.update()
    scene = {
        "changed": {"": original_splats(obj)},
        "places": [("", np.array(obj.matrix_world))],
        "triangles": np.empty(0),
    }
    rgba = (
        engine()
        .submit(rendering.render_frame, **scene, camera=CAMERA, settings=RenderSettings(), path="", is_last=True)
        .wait()
        / 255
    )
    return rgba[..., :3] * rgba[..., 3:]


@pytest.mark.parametrize("degree", range(5))
def test_import_then_export_returns_the_file(load, exported, degree):
    extras = {
        "label": np.arange(200, dtype="u1"),
        "radius": np.linspace(0, 1, 200, dtype="f4"),
        "time" * 20: 1.7e9 + np.arange(200) / 7,
    }
    splats = replace(random_splats(degree=degree), extras=extras, meta={"antialiased": True})
    obj = load(splats)
    set_input(find_modifier(obj, DISPLAY), PERCENTAGE, 10)
    found = exported()
    assert_same(found, splats)
    np.testing.assert_array_equal(found.means, splats.means)
    for name, values in extras.items():
        np.testing.assert_array_equal(found.extras[name], values, strict=True)
    assert found.antialiased
    assert obj.type == "POINTCLOUD"


def test_the_up_axis_stands_it_upright_and_leaves_exports_alone(load, exported):
    obj = load(splats := random_splats(degree=2))
    np.testing.assert_allclose(np.array(obj.matrix_basis)[2, :3], (0, -1, 0), atol=1e-6)
    bpy.ops.splatelier.set_up_axis(axis="+X")
    np.testing.assert_allclose(np.array(obj.matrix_basis)[2, :3], (1, 0, 0), atol=1e-6)
    assert_same(exported(), splats)
    np.testing.assert_allclose(np.array(load(exported()).matrix_basis), np.array(obj.matrix_basis), atol=1e-6)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_export_and_apply_bake_the_transform(load, exported, name):
    obj = load(random_splats(degree=3))
    obj.location, obj.rotation_euler, obj.scale = (0.3, 0, -0.2), (0.4, 1, 2), TRANSFORMS[name]
    before, file = in_world(obj), exported()
    least = 38 if name == "stretched" else 60  # stretched harmonics are a best fit
    bpy.ops.splatelier.apply_transform()
    np.testing.assert_array_equal(np.array(obj.matrix_basis), np.eye(4))
    assert psnr(in_world(obj), before) > least
    assert_same(exported(), file, 1e-4)
    assert psnr(in_world(load(file)), before) > least


def test_several_files_or_none(tmp_path):
    for name in ("é a.SPLAT", "b.compressed.ply"):
        write_splats(random_splats(), tmp_path / name)
    (tmp_path / "bad.ply").write_text("ply\n")
    files = [{"name": "é a.SPLAT"}, {"name": "b.compressed.ply"}]
    with pytest.raises(RuntimeError, match=r"bad\.ply: its header has no end"):
        bpy.ops.splatelier.import_splat(directory=str(tmp_path), files=[*files, {"name": "bad.ply"}])
    assert not bpy.data.objects
    bpy.ops.splatelier.import_splat(directory=str(tmp_path), files=files)
    assert {obj.name for obj in bpy.context.selected_objects} == {"é a", "b"}


def test_paths_relative_to_the_blend_file(tmp_path):
    write_splats(random_splats(), tmp_path / "a.ply")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.splatelier.import_splat(filepath="//a.ply")
    bpy.ops.splatelier.export_splat(filepath="//b.sog")
    assert len(read_splats(tmp_path / "b.sog")) == 200


def test_a_splat_from_blenders_own_importer(tmp_path, exported, style_file):
    write_splats(splats := random_splats(degree=3), tmp_path / "a.ply")
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "a.ply"))
    assert_same(exported(), splats)
    bpy.ops.splatelier.stylize(style=str(style_file), samples=0)
    assert exported().colours[:, 0].mean() > 0.8


@pytest.mark.skipif(not NATIVE, reason="these importers are new in 5.3")
@pytest.mark.parametrize(("suffix", "tolerance", "turn"), [(".spz", 8e-3, 0), (".glb", 1e-5, math.pi)])
def test_blender_reads_what_we_write(suffix, tolerance, turn, tmp_path, load, exported):
    """Both stand upright; glTF faces the other way, as it does in splat-transform."""
    ours = load(splats := random_splats(degree=3))
    write_splats(splats, tmp_path / f"a{suffix}")
    (bpy.ops.wm.spz_import if suffix == ".spz" else bpy.ops.import_scene.gltf)(filepath=str(tmp_path / f"a{suffix}"))
    ours.rotation_euler.z += turn
    bpy.context.view_layer.update()
    found = exported(next(obj for obj in bpy.data.objects if obj != ours))
    assert_same(found, transformed(splats, np.array(ours.matrix_world)), tolerance)


@pytest.mark.parametrize(("shape", "order"), [("BOX", np.inf), ("SPHERE", 2)])
def test_crop(load, exported, shape, order):
    obj = load(splats := random_splats(degree=1))
    bpy.ops.splatelier.add_crop_shape(shape=shape)
    obj.splatelier.crop_object.location, obj.splatelier.crop_object.scale = (0.2, 0, 0), (0.5, 0.5, 0.5)
    bpy.ops.splatelier.crop()
    assert_same(exported(), splats[np.linalg.norm(splats.means - (0.2, 0, 0), order, axis=1) <= 0.5])
    with pytest.raises(RuntimeError, match="every splat"):
        bpy.ops.splatelier.crop(invert=True)


def test_floaters_are_shown_before_they_go(load, exported):
    splats = random_splats()
    splats.means[:4] = np.eye(4, 3) * 30 + 10
    obj = load(splats)
    bpy.ops.splatelier.remove_floaters(action="SHOW", percentile=98)
    assert [point.value for point in obj.data.attributes["floater"].data] == [True] * 4 + [False] * 196
    assert_same(exported(), splats)
    bpy.ops.splatelier.remove_floaters()
    assert_same(exported(), splats[4:])


@pytest.mark.parametrize("applied", [False, True])
def test_the_up_axis_of_a_turned_splat(load, applied):
    obj = load(splats := random_splats())
    obj.rotation_euler.z = 1
    if applied:
        bpy.ops.splatelier.apply_transform()
    bpy.ops.splatelier.set_up_axis(axis="+X")
    heights = original_splats(obj).means @ np.array(obj.matrix_basis)[2, :3]
    np.testing.assert_allclose(heights, splats.means[:, 0], atol=1e-5)


def test_import_while_editing_a_mesh(load):
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    assert load(random_splats()).type == "POINTCLOUD"
    assert bpy.data.objects["Cube"].mode == "OBJECT"


def test_an_animated_transform_is_not_applied(load):
    load(random_splats()).keyframe_insert("location")
    with pytest.raises(RuntimeError, match="animated"):
        bpy.ops.splatelier.apply_transform()


def test_the_imported_file_is_replaced_only_on_request(load, tmp_path, style_file):
    load(random_splats(), "scan").name = "renamed"
    (project := tmp_path / "project").mkdir()
    (tmp_path / "scan.ply").rename(project / "scan.ply")
    bpy.ops.splatelier.import_splat(filepath=str(project / "scan.ply"))
    bpy.ops.splatelier.add_styles(filepath=str(own_style := shutil.copy(style_file, tmp_path)))
    with pytest.raises(RuntimeError, match="also an input"):
        bpy.ops.splatelier.render_preview(filepath=str(own_style))
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "a.blend"))
    moved = project.rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "a.blend"))
    bpy.context.view_layer.objects.active = bpy.data.objects["renamed"]
    bpy.context.active_object.location.x, before = 1, (moved / "scan.ply").read_bytes()
    with pytest.raises(RuntimeError, match="overwrite=True"):
        bpy.ops.splatelier.export_splat(filepath="//scan.ply")
    assert (moved / "scan.ply").read_bytes() == before
    bpy.ops.splatelier.export_splat(filepath="//scan.ply", overwrite=True)
    assert (moved / "scan.ply").read_bytes() != before


def test_the_file_of_blenders_own_importer_is_safe_too(tmp_path):
    write_splats(random_splats(), tmp_path / "a.ply")
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "a.ply"))
    with pytest.raises(RuntimeError, match="also an input"):
        bpy.ops.splatelier.export_splat(filepath=str(tmp_path / "a.ply"))


def test_georeferenced_tiles_line_up_and_go_back_to_their_places(tmp_path, exported):
    splats, tiles = random_splats(degree=1), []
    for name, origin in (("a.ply", FAR), ("b.ply", FAR + np.array([30, 0, 0]))):
        bpy.ops.splatelier.import_splat(filepath=str(write_georeferenced(splats, tmp_path / name, origin=origin)))
        tiles.append(bpy.context.active_object)
        bpy.ops.splatelier.set_up_axis(axis="+Z")
        bpy.ops.object.transform_apply()
        assert_same(localized(exported(), origin), splats, 1e-4)
    first, second = (original_splats(obj).means for obj in tiles)
    assert np.abs(first).max() < 5
    np.testing.assert_allclose(second - first - (30, 0, 0), 0, atol=1e-4)
