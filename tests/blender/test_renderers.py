"""Weighted-sum and image-based splats in Blender."""

import shutil

import bpy
import numpy as np
import pytest
from samples import ball, psnr, weighted

from splatelier.core.renderers import IMAGE_BASED, SORTED, WEIGHT_EXTRAS, WEIGHTED_SUM, renderer_of

ops = bpy.ops.splatelier


def preview(**given):
    ops.render_preview(**given)
    pixels = np.reshape(bpy.data.images["Splat Preview"].pixels[:], (-1, 4))
    return pixels * pixels[:, 3:]


def add_camera(location, rotation):
    scene, active = bpy.context.scene, bpy.context.active_object
    bpy.ops.object.camera_add(location=location, rotation=rotation)
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.context.active_object, 48, 48
    bpy.context.view_layer.objects.active = active


def test_a_weighted_sum_lives_through_a_blend_file_and_paint(load, exported, tmp_path, style_file):
    load(splats := weighted(ball()))
    add_camera((0, -4, 0), (1.57, 0, 0))
    before = preview()
    assert psnr(before, preview(renderer=SORTED)) < 25
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert np.array_equal(preview(), before)
    np.testing.assert_array_equal(exported().extras[WEIGHT_EXTRAS[5]], splats.extras[WEIGHT_EXTRAS[5]])
    ops.stylize(style=str(style_file))
    assert renderer_of(exported()) == WEIGHTED_SUM and psnr(preview(), before) < 20
    with pytest.raises(RuntimeError, match=r"only plain \.ply"):
        ops.export_splat(filepath=str(tmp_path / "a.spz"))


def test_convert_adds_a_copy(load, exported):
    original = load(ball(1000))
    add_camera((0, -4, 0), (1.57, 0, 0))
    before = preview()
    ops.convert_renderer(steps=300, longest_side=48)
    assert renderer_of(exported()) == WEIGHTED_SUM and original.hide_get() and psnr(preview(), before) > 22


def test_photos_move_with_the_blend_file_and_never_show_through_paint(exported, tmp_path, style_file):
    bpy.ops.mesh.primitive_monkey_add()
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 1
    bpy.context.scene.cycles.use_denoising = False
    bpy.context.scene.world = bpy.data.worlds.new("Sky")
    bpy.context.scene.world.color = (1, 1, 1)
    small = {"source": "objects", "views": 16, "longest_side": 32, "steps": 60, "renderer": IMAGE_BASED}
    with pytest.raises(RuntimeError, match="Keep In"):
        ops.train(**small)
    ops.train(keep_renders=str(tmp_path / "here/renders"), **small)
    bpy.data.objects.remove(bpy.data.objects["Suzanne"])
    add_camera((0, -4, 0), (1.57, 0, 0))
    before = preview()
    assert not np.array_equal(before, preview(renderer=SORTED))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "here/a.blend"))
    shutil.move(tmp_path / "here", tmp_path / "there")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "there/a.blend"))
    assert np.array_equal(preview(), before) and renderer_of(exported()) == IMAGE_BASED
    ops.stylize(style=str(style_file))
    assert np.array_equal(preview(), preview(renderer=SORTED)) and renderer_of(exported()) == SORTED
