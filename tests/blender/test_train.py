"""Training in Blender."""

import json
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from PIL import Image
from samples import psnr

from splatelier.core.camera import FROM_OPENGL
from splatelier.core.storage import user_folder
from splatelier.operators import train
from splatelier.scene.cameras import object_camera
from splatelier.scene.objects import is_splat, original_splats

ops = bpy.ops.splatelier
SMALL = {"longest_side": 64, "steps": 200}


@pytest.fixture
def cube():
    """A glowing red one, selected, above a floor."""
    bpy.ops.mesh.primitive_plane_add(size=100, location=(0, 0, -1))
    bpy.context.active_object.visible_camera = False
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
    assert min(frame["transform_matrix"][2][3] for frame in frames) > -1, "no view from under the floor"
    ops.stylize(style=str(style_file))
    assert exported().colours[:, 1].mean() > 0.2
    with pytest.raises(RuntimeError, match="not empty"):
        ops.train(source="objects", keep_renders=str(tmp_path / "renders"))


def test_the_users_cameras_make_a_capture_whose_cameras_come_back(cube, tmp_path):
    scene = bpy.context.scene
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
