"""Apply, Join, Set Origin, Edit Mode and Append, which know nothing of splats."""

import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from samples import assert_same, ball, random_splats, stripes

from splatelier.core.joining import join
from splatelier.core.splats import Splats
from splatelier.core.transform import transformed
from splatelier.scene import attributes
from splatelier.scene.display import NATIVE
from splatelier.scene.editing import splats_for_export
from splatelier.scene.layers import active_layer
from splatelier.scene.modifiers import MIX, find_modifier, set_input
from splatelier.scene.objects import select_only

ops = bpy.ops.splatelier


def shown(obj):
    """In the world, with harmonics even where paint has faded them all."""
    splats = splats_for_export(bpy.context, obj, "+Z")
    return join([splats, random_splats(0, degree=3)])


def place(obj, scale=(1.3, 1.3, 1.3)):
    obj.location, obj.rotation_euler, obj.scale = (0.3, 2, -0.2), (0.4, 1, 2), scale
    return obj


def blenders_join(active, *others):
    select_only(bpy.context, [active, *others])
    bpy.context.view_layer.objects.active = active
    bpy.ops.object.join()


def mask(obj, x=1):
    ops.set_mask(kind="BOX")
    active_layer(obj).masks[0].shape.location.x, active_layer(obj).masks[0].shape.rotation_euler.z = x, 0.5


@pytest.fixture
def blue(tmp_path):
    stripes((10, 20, 200), (40, 160, 250)).save(tmp_path / "blue.png")
    return str(tmp_path / "blue.png")


def test_apply_straight_after_import(load, exported):
    obj = load(splats := random_splats(degree=3))
    bpy.ops.object.transform_apply()
    assert obj.matrix_basis == Matrix.Identity(4)
    assert_same(exported(), splats, 1e-4)


@pytest.mark.parametrize("scale", [(1.3, 1.3, 1.3), (-1, 1, 1), (1.4, 0.8, 1.1)])
@pytest.mark.parametrize("parts", [{}, {"location": False, "rotation": False}, {"scale": False}])
def test_apply_keeps_paint_and_masks_though_all_is_selected(painted, scale, parts):
    mask(painted)
    before = shown(place(painted, scale))
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.transform_apply(**parts)
    assert_same(shown(painted), before, 4e-3)  # stretched harmonics are a best fit


def test_apply_on_flat_points_and_set_origin(load):
    obj = place(load(replace(splats := random_splats(degree=1), means=splats.means * np.float32([1, 1, 0]))))
    before = shown(obj)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    assert_same(shown(obj), before, 1e-4)


@pytest.mark.parametrize("applied", ["original", "duplicate", "both"])
@pytest.mark.parametrize("linked", [False, True])
def test_apply_leaves_duplicates_as_they_are(painted, applied, linked):
    mask(painted)
    bpy.ops.object.duplicate(linked=linked)
    both = [painted, place(bpy.context.active_object)]
    before = list(map(shown, both))
    select_only(bpy.context, chosen := {"original": both[:1], "duplicate": both[1:], "both": both}[applied])
    bpy.context.view_layer.objects.active = chosen[0]
    bpy.ops.object.transform_apply(isolate_users=True)
    for obj, expected in zip(both, before, strict=True):
        assert_same(shown(obj), expected, 2e-3)


@pytest.mark.parametrize("paints", [(None, None), (-1, None), (None, -1), (-1, -1), (0, -1)])
def test_join_keeps_both_looks(load, style_file, blue, paints):
    """`paints` are the budgets of those that are painted."""
    both = []
    for degree, style, budget in zip((1, 2), (str(style_file), blue), paints, strict=True):
        both.append(obj := load(ball(1000 * degree, degree), f"degree {degree}"))
        if budget is not None:
            ops.stylize(style=style, budget=budget)
    if paints[1]:
        mask(obj)
        set_input(find_modifier(obj, MIX), active_layer(obj).strength_input, 0.7)
    place(obj)
    before = join(list(map(shown, both)))
    blenders_join(*both)
    assert_same(shown(both[0]), before, 2e-3)
    bpy.ops.object.transform_apply()
    assert_same(shown(both[0]), before, 2e-3)


def test_joined_duplicates_keep_their_own_paint_until_one_is_painted_again(painted, blue):
    mask(painted)
    bpy.ops.object.duplicate()
    second = place(bpy.context.active_object)
    bpy.ops.object.duplicate()
    (third := bpy.context.active_object).location.x = 9
    ops.set_mask(kind="NONE")
    ops.stylize(style=blue)
    before = join(list(map(shown, (painted, second, third))))
    blenders_join(painted, second, third)
    assert_same(shown(painted), before, 2e-3)
    painted.splatelier.active_layer_index = 2
    ops.stylize(style=blue)
    assert (shown(painted).colours[:, 2] > 0.5).mean() > 0.95


@pytest.mark.parametrize("tool", ["join", "transform_apply"])
def test_undo_and_redo_come_back_to_whole_splats(painted, load, tool):
    """Blender pushes an operator's step before we have mended anything, and an undo restores only what differs."""
    both = [place(painted, (3, 3, 3)), load(ball(500, 2), "other")]
    before = join(list(map(shown, both)))
    select_only(bpy.context, both)
    bpy.context.view_layer.objects.active = painted
    bpy.ops.ed.undo_push()
    getattr(bpy.ops.object, tool)("EXEC_DEFAULT", True)
    for step in (bpy.ops.ed.undo, bpy.ops.ed.redo) * 2:
        step()
        objects = sorted(bpy.context.scene.objects, key=lambda obj: obj.name, reverse=True)
        assert (len(objects) == 2 and objects[0].scale.x == 3) == (step.idname() == "ED_OT_undo")
        assert_same(join(list(map(shown, objects))), before, 2e-3)


def test_a_joined_splats_mask_moves_with_it(painted, load, blue):
    place(other := load(ball(500), "other"))
    ops.stylize(style=blue)
    mask(other)
    blenders_join(painted, other)
    before = shown(painted)
    painted.location.x += 2
    assert "other" not in bpy.data.objects
    assert_same(shown(painted), transformed(before, np.array(Matrix.Translation((2, 0, 0)))), 2e-3)


def test_points_that_are_turned_in_edit_mode(painted):
    before = shown(painted)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.pointcloud.select_all(action="SELECT")
    bpy.ops.pointcloud.duplicate()
    positions, matrix = attributes.get(painted.data, "position"), np.array(Matrix.Rotation(1, 4, "X") * 2)
    matrices = [np.array(Matrix.Rotation(0.5, 4, "Y")), matrix / [[1], [1], [1], [2]]]
    moved = [own @ one[:3, :3].T for own, one in zip(np.split(positions, 2), matrices, strict=True)]
    attributes.put(painted.data, "position", "FLOAT_VECTOR", np.concatenate(moved))
    bpy.ops.object.mode_set(mode="OBJECT")
    world = np.array(painted.matrix_world)
    assert_same(shown(painted), join([transformed(before, world @ one @ world.T) for one in matrices]), 2e-3)


def test_a_script_that_turns_shapes_itself_is_left_alone(load):
    obj = load(splats := random_splats(degree=1))
    attributes.put_splats(obj.data, turned := transformed(splats, np.array(Matrix.Rotation(1, 4, "X"))))
    bpy.context.view_layer.update()
    assert_same(attributes.get_splats(obj.data), turned)


def test_an_apply_without_the_add_on_is_mended_on_opening(painted, tmp_path):
    before = shown(place(painted))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    code = "import bpy, os; bpy.ops.wm.open_mainfile(filepath=os.path.abspath('a.blend'))\n"
    code += "bpy.ops.object.transform_apply(); bpy.ops.wm.save_mainfile(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert_same(shown(bpy.data.objects["splat"]), before, 2e-3)


@pytest.mark.skipif(not NATIVE, reason="Blender's importer makes splats from 5.3 on")
@pytest.mark.parametrize("ours_first", [False, True])
def test_join_with_a_splat_from_blenders_own_importer(load, tmp_path, ours_first):
    ours = load(random_splats(degree=2))
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "splat.ply"))
    both = [ours, place(bpy.context.active_object)][:: 1 if ours_first else -1]
    before = join(list(map(shown, both)))
    blenders_join(*both)
    assert_same(shown(both[0]), before, 1e-4)


def test_a_single_splat_is_joined_rightly(load):
    both = [load(Splats.plain([[1, 0, 0]], (0.1, 0.2, 0.3), (1, 0, 0, 0), 0.9, 0.5), name) for name in "ab"]
    before = join([shown(both[0]), shown(place(both[1]))])
    blenders_join(*both)
    assert_same(shown(both[0]), before, 1e-4)


@pytest.mark.parametrize("kind", ["Object", "Collection"])
def test_an_appended_duplicate_comes_alone(painted, blue, tmp_path, kind):
    mask(painted)
    bpy.ops.object.duplicate()
    (copy := place(bpy.context.active_object)).name = "copy"
    ops.stylize(style=blue)
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("copy"))
    collection.objects.link(copy)
    before, path = shown(copy), str(tmp_path / "a.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{path}/{kind}/", filename="copy")
    assert sorted(obj.name for obj in bpy.context.scene.objects) == ["copy", "stripes Mask"]
    assert len(bpy.data.objects) == 3 and len(bpy.data.pointclouds) == 1
    assert_same(shown(bpy.data.objects["copy"]), before, 2e-3)
    assert NATIVE or bpy.context.scene.cycles.transparent_max_bounces == 512


@pytest.mark.skipif(NATIVE, reason="native splats take no bounces")
def test_cycles_sees_through_a_splat_in_another_scene(load):
    obj, scene = load(ball()), bpy.data.scenes.new("Other")
    scene.collection.objects.link(obj)
    scene.collection.objects.link(camera := bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera")))
    scene.camera, scene.render.engine, scene.render.resolution_percentage = camera, "CYCLES", 1
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    bpy.ops.render.render(scene=scene.name)
    assert scene.cycles.transparent_max_bounces == 512
