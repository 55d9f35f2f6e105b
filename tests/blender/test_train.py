"""Training in Blender."""

import json
import time
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from PIL import Image
from samples import ball, psnr

from splatelier.core.camera import FROM_OPENGL
from splatelier.core.errors import SplatelierError
from splatelier.core.jobs.engine.tasks import training
from splatelier.core.splats import Splats
from splatelier.core.support.storage import user_folder
from splatelier.operators import train
from splatelier.scene.cameras import object_camera
from splatelier.scene.engine_access import engine as shared_engine
from splatelier.scene.objects import is_splat, original_splats, select_only
from splatelier.scene.photo_rig import shoot_photos
from splatelier.scene.scene_copy import open_copy, save_copy

ops = bpy.ops.splatelier
SMALL = {"longest_side": 64, "steps": 200}


@pytest.fixture
def cube():
    """A glowing red one, selected, above a floor."""
    bpy.ops.mesh.primitive_plane_add(size=100, location=(0, 0, -1))
    bpy.ops.mesh.primitive_cube_add(location=(5, 0, 0))
    material, scene = bpy.data.materials.new("Red"), bpy.context.scene
    material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = (1, 0, 0, 1), 1
    bpy.context.active_object.data.materials.append(material)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    scene.view_settings.view_transform, scene.render.image_settings.file_format = "Standard", "JPEG"
    return bpy.context.active_object


def test_a_mesh_becomes_a_splat_to_paint(cube, exported, style_file, tmp_path):
    ops.train(source="objects", views=16, keep_renders=str(tmp_path / "renders"), **SMALL)
    splats, render = exported(), bpy.context.scene.render
    solid = splats[splats.opacities > 0.3]
    assert np.quantile(np.abs(np.abs(solid.means - (5, 0, 0)).max(axis=1) - 1), 0.8) < 0.15
    np.testing.assert_allclose(np.median(solid.colours, axis=0), (1, 0, 0), atol=0.15)
    assert sorted(obj.name for obj in bpy.data.objects) == ["Cube", "Plane", "Splat"] and not bpy.data.cameras
    assert (render.resolution_x, render.film_transparent, render.image_settings.file_format) == (1920, False, "JPEG")
    frames = json.loads((tmp_path / "renders/transforms.json").read_text())["frames"]
    assert min(frame["transform_matrix"][2][3] for frame in frames) < -2, "views from under the floor too"
    for frame in frames:
        depth, photo = (
            np.load(tmp_path / "renders" / frame["depth_file_path"]),
            tmp_path / "renders" / frame["file_path"],
        )
        assert np.mean((depth > 0) != (np.array(Image.open(photo))[..., 3] > 127)) < 0.02
    ops.stylize(style=str(style_file))
    assert exported().colours[:, 1].mean() > 0.2
    with pytest.raises(RuntimeError, match="not empty"):
        ops.train(source="objects", keep_renders=str(tmp_path / "renders"))


def test_the_users_cameras_make_a_capture_whose_cameras_come_back(cube, tmp_path):
    scene, bpy.data.objects["Plane"].visible_camera = bpy.context.scene, False
    for angle in (0, 0.5, 1, 1.5):
        bpy.ops.object.camera_add(location=(5 + 8 * np.sin(angle), -8 * np.cos(angle), 0), rotation=(1.57, 0, angle))
        bpy.context.active_object.data.shift_x, bpy.context.active_object.data.shift_y = 0.1, -0.05
    ops.train(source="cameras", keep_renders=str(tmp_path / "renders"), longest_side=64, steps=1)
    bpy.data.batch_remove([*bpy.data.objects])
    ops.train(capture=str(tmp_path / "renders"), preset="draft", steps=300, filepath=str(tmp_path / "out.ply"))
    obj, frame = bpy.context.active_object, json.loads((tmp_path / "renders/transforms.json").read_text())["frames"][2]
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.data.objects[frame["file_path"]], 64, 36
    camera = object_camera(bpy.context, scene.camera)
    assert is_splat(obj) and len(obj.children) == 4 and (tmp_path / "out.ply").exists()
    np.testing.assert_allclose((camera.fx, camera.cx, camera.cy), (frame["fl_x"], frame["cx"], frame["cy"]), rtol=1e-4)
    np.testing.assert_allclose(np.linalg.inv(camera.view) @ FROM_OPENGL, frame["transform_matrix"], atol=1e-4)
    ops.render_preview(filepath=str(tmp_path / "preview.png"))
    drawn, photo = (
        np.array(Image.open(tmp_path / name))[..., 3] / 255 for name in ("preview.png", "renders/images/0002.png")
    )
    assert psnr(drawn, photo) > 25


def test_stop_and_keep_then_go_on(cube, tmp_path, monkeypatch):
    ops.train(source="objects", views=6, keep_renders=str(tmp_path / "renders"), longest_side=32, steps=1)
    monkeypatch.setattr(train, "_PREVIEW_SECONDS", 0.01)
    checkpoints = user_folder() / "checkpoints"
    given = {"capture": str(tmp_path / "renders"), "steps": 1500, "cap": 500, "add_cameras": False}
    with monkeypatch.context() as patch:
        patch.setattr(train, "_show_preview", lambda splats: ops.stop_training())
        patch.setattr(
            train, "bpy", SimpleNamespace(context=bpy.context, data=bpy.data, app=SimpleNamespace(background=False))
        )
        ops.train(**given)
    early, kept = original_splats(bpy.context.active_object), set(checkpoints.iterdir())
    assert len(early) == 250 and not ops.stop_training.poll()
    ops.train(**given)
    assert len(original_splats(bpy.context.active_object)) > 250 and len(kept - set(checkpoints.iterdir())) == 1


def test_a_bad_capture_leaves_the_scene_alone(tmp_path):
    with pytest.raises(RuntimeError, match="is no capture"):
        ops.train(capture=str(tmp_path))
    with pytest.raises(RuntimeError, match="no visible mesh"):
        ops.train(source="objects")
    assert not bpy.data.objects


def photographed(folder, views=3):
    """Each view's RGBA picture and depth."""
    shoot = shoot_photos(bpy.context, views, 32, folder)
    try:
        shoot.poll(None)
    finally:
        shoot.cancel()
    shared_engine().submit(training.describe_renders, folder=str(folder), **shoot.result).wait()
    return [
        (np.array(Image.open(folder / f"images/{view:04}.png")) / 255, np.load(folder / f"depth/{view:04}.npy"))
        for view in range(len(shoot.result["cameras"]))
    ]


@pytest.mark.parametrize("engine", ["CYCLES", "BLENDER_EEVEE", "BLENDER_WORKBENCH"])
def test_only_the_selected_instance_is_seen(cube, load, tmp_path, engine):
    """Its source, other instances, a splat and the floor all stand in the picture."""
    scene, collection = bpy.context.scene, bpy.data.collections.new("Source")
    scene.collection.children.link(collection)
    scene.collection.objects.unlink(cube)
    collection.objects.link(cube)
    load(ball(300)).location = (5, 2.1, 2)
    bpy.data.collections.new("Other").objects.link(cube.copy())
    for name, place in (("Other", (2.1, 2.1, 0)), ("Source", (0, 4.2, 0)), ("Source", (0, 2.1, 0))):
        bpy.ops.object.collection_instance_add(collection=name, location=place)
    select_only(bpy.context, [bpy.context.active_object])
    scene.render.engine = "BLENDER_EEVEE_NEXT" if engine == "BLENDER_EEVEE" and bpy.app.version < (5, 0) else engine
    scene.eevee.taa_render_samples = 2
    for picture, depth in photographed(tmp_path, views=2):
        assert 0.25 < (depth > 0).mean() < 0.6 and depth.max() < 6.2
        assert np.mean((depth > 0) != (picture[..., 3] > 0.5)) < 0.04
    assert cube.visible_camera and cube.users_collection == (collection,) and not bpy.data.cameras


def test_each_of_the_users_cameras_sees_a_splat_face_on(load, tmp_path):
    load(Splats.plain([[0, 0, 0]], (0.5, 0.49, 0.48), (1, 0, 0, 0), 0.99, 1))
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.use_denoising = "CYCLES", False
    for angle in (0, np.pi / 2, 2.5):
        bpy.ops.object.camera_add(location=(8 * np.sin(angle), -8 * np.cos(angle), 0), rotation=(np.pi / 2, 0, angle))
    areas = [picture[..., 3].sum() for picture, _ in photographed(tmp_path, views=None)]
    assert min(areas) > 0.85 * max(areas) > 30


def test_the_rest_lights_the_subject_but_an_earlier_splat_of_it_does_not(cube, load, tmp_path):
    cube.scale = (10, 10, 10)  # a glowing red room
    earlier = ball(1000)
    load(Splats.plain(earlier.means * 1.05, earlier.scales, (1, 0, 0, 0), 1, (0, 1, 0))).location = (5, 0, 3)
    bpy.ops.mesh.primitive_uv_sphere_add(location=(5, 0, 3))
    bpy.context.scene.cycles.samples = 2**20  # which would take hours
    for picture, _ in photographed(tmp_path):
        red, green, _, alpha = picture[16, 16]
        assert red > 0.6 and green < 0.1 and alpha == 1 and picture[0, 0, 3] == 0


@pytest.mark.parametrize("painted", [False, True])
def test_relative_and_unsaved_textures_are_rendered(cube, tmp_path, painted):
    Image.new("RGB", (4, 4), (0, 0, 200)).save(tmp_path / "blue.png")
    tree = cube.active_material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image = bpy.data.images.load(str(tmp_path / "blue.png"))
    tree.links.new(texture.outputs[0], tree.nodes["Material Output"].inputs[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    image.filepath = "//blue.png"
    if painted:
        image.pixels = (0, 0.5, 0, 1) * 16
    expected = (0, 0.5, 0, 1) if painted else (0, 0, 200 / 255, 1)
    np.testing.assert_allclose(photographed(tmp_path, views=1)[0][0][16, 16], expected, atol=0.02)
    assert (image.filepath, image.is_dirty, image.packed_file) == ("//blue.png", painted, None)


@pytest.mark.parametrize("ending", ["cancelled", "orphaned", "crashed"])
def test_a_long_render_holds_nothing_up_and_ends_at_once(cube, tmp_path, monkeypatch, ending):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    bpy.context.scene.cycles.samples = 32
    shoot = shoot_photos(bpy.context, 60, 1080, tmp_path)
    try:
        while shoot.message != "Rendering view 1 of 60":
            assert not shoot.poll(0.05)
        time.sleep(0.3)
        if ending == "crashed":
            shoot.process.kill()
            with pytest.raises(SplatelierError, match="The Blender that was rendering stopped"):
                shoot.poll(None)
            return
        shoot.cancel() if ending == "cancelled" else shoot.process.stdin.close()  # as its parent's death does
        shoot.process.wait(2)
        assert not list(temporary.iterdir()) and not (tmp_path / "images/0000.png").exists()
    finally:
        shoot.cancel()


def test_cycles_preferences_that_were_never_saved_reach_the_copy(cube, tmp_path):
    cycles = bpy.context.preferences.addons["cycles"].preferences
    device = cycles.devices.add()
    device.id, device.use, cycles.peer_memory = "a card", False, True
    copy = json.loads(json.dumps(save_copy(bpy.context, tmp_path)))
    device.use, cycles.peer_memory = True, False
    open_copy(tmp_path, copy)
    restored = cycles.peer_memory, cycles.devices[-1].use
    cycles.devices.remove(len(cycles.devices) - 1)
    cycles.peer_memory = False
    assert restored == (True, False)
