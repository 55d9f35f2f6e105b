"""Several masks on a layer, the brush, and the grade."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from samples import assert_same, ball

from splatelier.core.colour import LUMA
from splatelier.core.joining import join
from splatelier.panels.overlay import marked_values
from splatelier.scene import attributes
from splatelier.scene.layers import active_layer
from splatelier.scene.masks import mask_values
from splatelier.scene.modifiers import MIX, find_modifier, get_input, input_property, set_input

ops = bpy.ops.splatelier
X, Y, Z = ball().means.T  # in the file's frame, where -Y is up


@pytest.fixture
def tinted(load, style_file):
    """It stands as in its file, and has no coat, so its rows stay."""
    obj = load(ball())
    ops.set_up_axis(axis="+Z")
    ops.stylize(style=str(style_file), budget=0)
    return obj


def half_space(axis, operation):
    bpy.ops.object.empty_add(location=20.00005 * np.eye(3)[axis])
    bpy.context.object.scale = (20, 20, 20)
    ops.add_mask(kind="BOX", operation=operation, shaper=bpy.context.object.name)


def is_painted(splats):
    return np.abs(splats.dc - ball().dc).max(axis=1) > 1e-4


def values(obj):
    return mask_values(bpy.context, obj, active_layer(obj))


@pytest.mark.parametrize(
    ("operations", "expected"),
    [
        (["ADD", "ADD"], (X > 0) | (Y > 0)),
        (["ADD", "SUBTRACT"], (X > 0) & (Y <= 0)),
        (["ADD", "INTERSECT"], (X > 0) & (Y > 0)),
        (["SUBTRACT"], X < 0),
        (["ADD", "SUBTRACT", "ADD"], (X > 0) & (Y <= 0) | (Z > 0)),
    ],
)
def test_masks_combine_in_order(tinted, exported, operations, expected):
    for axis, operation in enumerate(operations):
        half_space(axis, operation)
    np.testing.assert_array_equal(is_painted(exported(tinted)), expected)
    np.testing.assert_array_equal(values(tinted), expected)


def test_masks_are_moved_copied_removed_undone_and_saved(tinted, exported, tmp_path):
    half_space(0, "ADD")
    half_space(1, "SUBTRACT")
    ops.move_mask(direction="UP")
    moved = exported(tinted)
    np.testing.assert_array_equal(is_painted(moved), (Y <= 0) | (X > 0))
    ops.duplicate_layer()
    tinted.splatelier.active_layer_index = 0
    ops.remove_layer()
    assert_same(exported(), moved)
    bpy.ops.ed.undo_push()
    active_layer(tinted).active_mask_index = 0
    ops.remove_mask()
    bpy.ops.ed.undo_push()
    np.testing.assert_array_equal(is_painted(exported()), X > 0)
    bpy.ops.ed.undo()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert_same(exported(), moved)


def test_a_join_keeps_every_mask_and_the_grade(tinted, load, exported):
    ops.add_mask(kind="SPHERE", operation="SUBTRACT")
    active_layer(tinted).masks[0].shape.location.x = 1
    attributes.put(tinted.data, ".selection", "BOOLEAN", Y > 0)
    ops.add_mask(kind="SELECTION", operation="INTERSECT")
    set_input(find_modifier(tinted, MIX), active_layer(tinted).saturation_input, 0.3)
    before = exported()
    load(ball(100), "other")
    ops.set_up_axis(axis="+Z")
    tinted.select_set(True)
    bpy.ops.object.join()
    assert 0.3 < is_painted(before).mean() < 0.5
    assert_same(exported()[100:], before)


def test_a_mask_from_0_2_0_keeps_its_place_and_its_inputs(stored):
    bpy.ops.wm.open_mainfile(filepath=str(stored / "two_layers.blend"))
    obj = bpy.data.objects["ball"]
    (mask,) = obj.splatelier.layers[1].masks
    assert (mask.kind, mask.shape.name, mask.softness_input) == ("BOX", "blue Mask", "Socket_11")
    assert get_input(find_modifier(obj, MIX), mask.softness_input) > 0 and obj.splatelier.version == 2
    assert not any("mask_object" in layer for layer in obj.splatelier.layers)


def look_down():
    bpy.ops.object.camera_add(location=(0, 0, 5))
    scene = bpy.context.scene
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.context.object, 400, 400


def stroke(*places, **options):
    ops.mask_stroke(path=[{"name": "", "loc": place, "time": 0} for place in places], **options)


@pytest.mark.parametrize("lens", ["PERSP", "ORTHO"])
def test_the_brush_is_soft_and_stays_on_the_side_that_is_seen(tinted, exported, lens):
    look_down()
    bpy.context.object.data.type, bpy.context.object.data.ortho_scale = lens, 3
    stroke((200, 240), radius=50, softness=0.6)
    found, distances = values(tinted), np.hypot(X, Y - 0.3)
    assert found[(Z > 0) & (distances < 0.1)].min() == 1 and found[(Z < 0) | (distances > 0.45)].max() == 0
    assert ((found > 0.1) & (found < 0.9)).sum() > 20
    assert is_painted(exported(tinted))[found > 0.1].all() and not is_painted(exported())[found == 0].any()
    stroke((100, 240), (300, 240), radius=20, softness=0, erase=True)
    assert values(tinted)[np.abs(Y - 0.3) < 0.08].max() == 0 < values(tinted).max()


def test_the_brush_does_not_reach_through_a_near_wall_or_a_mesh(load):
    inner = replace(ball(), means=ball().means * 0.8)
    obj = load(join([ball(), inner]))
    ops.set_up_axis(axis="+Z")
    bpy.ops.mesh.primitive_plane_add(location=(1, 0, 2))
    look_down()
    stroke((200, 200), radius=70, softness=0)
    outer, within = np.split(values(obj), 2)
    assert outer[(Z > 0.9) & (X < -0.05)].min() == 1 and outer[X > 0.05].max() == within.max() == 0


def test_the_overlay_dots_the_selection_and_the_mask(tinted):
    attributes.put(tinted.data, ".selection", "BOOLEAN", X > 0)
    ops.add_mask(kind="SELECTION")
    assert marked_values(bpy.context) is None
    bpy.context.scene.splatelier.show_mask = True
    np.testing.assert_array_equal(marked_values(bpy.context)[2](), X > 0)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.pointcloud.select_all(action="INVERT")
    np.testing.assert_array_equal(marked_values(bpy.context)[2](), X < 0)


@pytest.mark.parametrize(
    ("name", "value", "formula"),
    [
        ("brightness", 0.2, lambda paint, own, original: paint + 0.2),
        ("contrast", 1.5, lambda paint, own, original: 0.5 + 1.5 * (paint - 0.5)),
        ("saturation", 0, lambda paint, own, original: own + 0 * paint),
        ("keep_light", 1, lambda paint, own, original: paint - own + original),
    ],
)
def test_the_grade_follows_its_keyframes(tinted, exported, name, value, formula):
    plain, mix, key = exported(), find_modifier(tinted, MIX), getattr(active_layer(tinted), f"{name}_input")
    owner, path = input_property(mix, key)
    owner.keyframe_insert(path, frame=1)
    set_input(mix, key, value)
    owner.keyframe_insert(path, frame=5)
    bpy.context.scene.frame_set(5)
    expected = formula(plain.colours, *((one.colours @ LUMA)[:, None] for one in (plain, ball())))
    np.testing.assert_allclose(exported().colours, expected.clip(0, 1), atol=1e-5)
    bpy.context.scene.frame_set(1)
    assert_same(exported(), plain, 0)
