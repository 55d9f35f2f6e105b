"""Render to File with the scene's meshes and world."""

import math

import bpy
import numpy as np
import pytest
from PIL import Image

from splatelier.core.splats import Splats

RED, GREEN, BLUE = np.eye(3)


def emit(tree, kind, colour):
    tree.nodes.clear()
    shader, output = tree.nodes.new("ShaderNodeEmission"), tree.nodes.new(f"ShaderNodeOutput{kind}")
    shader.inputs["Color"].default_value = (*colour, 1)
    tree.links.new(shader.outputs[0], output.inputs[0])


@pytest.fixture
def card(load):
    """Seen from above: a slanted red card over a wide green splat, which ends halfway across a blue world."""
    scene = bpy.context.scene
    x, y = np.mgrid[-4:0:0.05, -4:4:0.05].reshape(2, -1)
    load(Splats.plain(np.column_stack([x, y, 0 * x]), (0.06, 0.06, 0.001), (1, 0, 0, 0), 0.99, GREEN))
    bpy.ops.splatelier.set_up_axis(axis="+Z")
    bpy.ops.object.camera_add(location=(0, 0, 6))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Sky")
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 32, False
    scene.render.resolution_x, scene.render.resolution_y, scene.render.dither_intensity = 96, 64, 0
    bpy.ops.splatelier.use_true_colour()
    bpy.ops.mesh.primitive_plane_add(size=1.4, location=(0, 0, 1), rotation=(0, 0, math.radians(20)))
    bpy.context.object.data.materials.append(paint := bpy.data.materials.new("Red"))
    paint.use_nodes = scene.world.use_nodes = True
    emit(paint.node_tree, "Material", RED)
    emit(scene.world.node_tree, "World", BLUE)
    return bpy.context.object


def rendered(folder, name="still.png", **options):
    bpy.ops.splatelier.render_to_file(filepath=str(folder / name), **options)
    return [np.asarray(Image.open(file)) / 255 for file in sorted(folder.glob(f"{name[:-4]}*.png"))]


def test_edges_are_smooth_and_the_world_does_not_leak_into_them(card, tmp_path):
    (picture,) = rendered(tmp_path)
    assert picture[..., 3].min() == 1
    np.testing.assert_allclose(picture[32, [5, 40, 56, 90], :3], [GREEN, RED, RED, BLUE], atol=0.01)
    left = picture[:, :42]
    assert left[..., 2].max() < 0.01 and np.abs(left[..., :3].sum(axis=2) - 1).max() < 0.02
    assert ((left[..., 0] > 0.2) & (left[..., 0] < 0.8)).sum() > 30
    assert not card.hide_render and not bpy.context.scene.render.film_transparent


def test_each_frame_has_the_meshes_where_they_are_then(card, tmp_path):
    bpy.context.scene.frame_end = 2
    for frame, height in ((1, 1), (2, -1)):
        card.location.z = height
        card.keyframe_insert("location", frame=frame)
    over, under = rendered(tmp_path, "move.png", motion="ANIMATION")
    np.testing.assert_allclose([over[32, 41, :3], under[32, 41, :3], under[32, 56, :3]], [RED, GREEN, RED], atol=0.01)


def test_a_turntables_meshes_turn_with_its_splats(card, tmp_path):
    bpy.context.scene.camera.data.shift_y, bpy.context.scene.render.pixel_aspect_y = 0.1, 1.3
    (still,), (first, second) = rendered(tmp_path), rendered(tmp_path, "turn.png", motion="TURNTABLE", frames=2)
    np.testing.assert_allclose(first, still, atol=0.1)
    assert still[..., 0].max() == 1 and second[..., 0].max() == 0  # the camera has gone to the splat's far end


def test_the_world_or_both_can_be_left_transparent(card, tmp_path):
    (holes,) = rendered(tmp_path, composite=False)
    bpy.context.scene.render.film_transparent = True
    (picture,) = rendered(tmp_path, composite=True)
    assert holes[32, [5, 40, 90], 3].tolist() == [1, 0, 0] and picture[32, [5, 40, 90], 3].tolist() == [1, 1, 0]
    assert ((holes[:, :42, 3] > 0.2) & (holes[:, :42, 3] < 0.8)).sum() > 20
