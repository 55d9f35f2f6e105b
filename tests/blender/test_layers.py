import os
import subprocess
from dataclasses import replace

import bpy
import numpy as np
import pytest
from samples import assert_same, ball, stripes

from splatelier.core.formats import read_splats
from splatelier.core.jobs.engine.tasks import painting
from splatelier.core.stylize.recipe import Recipe
from splatelier.core.stylize.settings import StylizeSettings
from splatelier.core.stylize.style_picture import read_style
from splatelier.scene import attributes
from splatelier.scene.editing import remove_points
from splatelier.scene.engine_access import engine, required_python
from splatelier.scene.layers import active_layer
from splatelier.scene.modifiers import MIX, find_modifier, input_property, set_input
from splatelier.scene.objects import original_splats

ops = bpy.ops.splatelier


@pytest.fixture
def blue(tmp_path):
    stripes((10, 20, 200), (40, 160, 250)).save(tmp_path / "blue.png")
    return str(tmp_path / "blue.png")


def put(obj, what, value, layer=None):
    owner = active_layer(obj).masks[0] if what == "softness" else layer or active_layer(obj)
    set_input(find_modifier(obj, MIX), getattr(owner, f"{what}_input"), value)


def blueness(splats):
    """Near 1 in the blue style, and near -1 in the red one."""
    return (splats.colours[:, 2] - splats.colours[:, 0]) / 0.77


@pytest.mark.parametrize(
    "settings", [{}, {"sheen": 0.5, "detail": 0.2}, {"budget": 0}, {"preset": "paper", "samples": 500}]
)
def test_the_modifier_shows_what_the_library_paints(load, exported, style_file, settings):
    obj = load(ball(degree=1))
    splats = original_splats(obj)
    ops.stylize(style=str(style_file), **settings)
    recipe = Recipe([read_style(style_file)], [1], StylizeSettings(**settings))
    result = engine().submit(painting.paint, splats=splats.bare(), recipe=recipe, known_carrier="").wait()
    assert_same(exported(), result["carrier"].painted(splats, result["paint"], recipe.settings.sheen))
    assert_same(original_splats(obj), splats, 0)


@pytest.mark.parametrize("settings", [{}, {"sheen": 0.5}, {"budget": 0}, {"preset": "paper", "samples": 500}])
def test_the_librarys_mask_is_the_modifiers(load, exported, style_file, settings, tmp_path):
    obj = load(ball(degree=1))
    splats = original_splats(obj)
    mask = (splats.means[:, 0] + 0.5).clip(0, 1)
    attributes.put(obj.data, "soft", "FLOAT", mask)
    ops.add_layer()
    ops.set_mask(kind="ATTRIBUTE")
    active_layer(obj).masks[0].attribute = "soft"
    ops.stylize(style=str(style_file), **settings)
    lines = [
        "import splatelier as s; ball = s.read_splats('splat.ply'); mask = (ball.means[:, 0] + 0.5).clip(0, 1)",
        f"s.write_splats(s.stylize(ball, {str(style_file)!r}, s.StylizeSettings(**{settings}), mask=mask), 'own.ply')",
    ]
    subprocess.run([required_python(), "-c", "\n".join(lines)], cwd=tmp_path, check=True)
    assert_same(exported(), read_splats(tmp_path / "own.ply"), 1e-4)


def test_strength_zero_and_hidden_are_the_original(painted, exported):
    assert len(exported()) > 4000
    put(painted, "strength", 0)
    assert_same(exported(), ball(degree=1))
    put(painted, "strength", 1)
    put(painted, "visible", False)
    assert_same(exported(), ball(degree=1))


def test_paint_fades_in_from_the_original(painted, exported):
    put(painted, "strength", 1e-4)
    found = exported()
    assert len(found) > 7000
    assert_same(found[found.opacities > 1e-3], ball(degree=1), 2e-4)


def test_keyframed_strength_mixes_colours_and_harmonics(load, exported, style_file):
    obj = load(splats := ball(degree=1))
    ops.stylize(style=str(style_file), budget=0)
    full, (owner, name) = exported(), input_property(find_modifier(obj, MIX), active_layer(obj).strength_input)
    for frame, strength in ((1, 0), (3, 1)):
        put(obj, "strength", strength)
        owner.keyframe_insert(name, frame=frame)
    ops.stylize(style=str(style_file), budget=0)
    bpy.context.scene.frame_set(2)
    assert_same(exported(), replace(splats, dc=(splats.dc + full.dc) / 2, harmonics=splats.harmonics / 2))


def test_order_duplicate_remove_and_bake(painted, exported, blue):
    red = exported()
    ops.stylize(style=blue, new_layer=True)
    assert [layer.name for layer in painted.splatelier.layers] == ["stripes", "blue"]
    on_top = exported()
    assert blueness(on_top).mean() > 0.9
    ops.move_layer(direction="DOWN")
    assert_same(exported(), red)
    ops.duplicate_layer()
    ops.move_layer(direction="UP")
    assert_same(exported(), on_top)
    ops.remove_layer()
    assert_same(exported(), red)
    ops.bake_layers()
    assert not painted.splatelier.layers and len(bpy.data.objects) == 1
    assert_same(original_splats(painted), red)
    ops.stylize(style=blue)
    assert blueness(exported()).mean() > 0.9


def test_choosing_a_layer_brings_back_its_recipe(painted, blue):
    ops.stylize(style=blue, new_layer=True, detail=0.25)
    assert painted.splatelier.settings.detail == 0.25
    painted.splatelier.active_layer_index = 0
    assert (painted.splatelier.settings.detail, bpy.context.scene.splatelier.style.name) == (
        pytest.approx(0.8),
        "stripes",
    )


def test_a_new_budget_repaints_every_layer(painted, exported, blue):
    ops.stylize(style=blue, new_layer=True, budget=0)
    put(painted, "visible", False)
    assert len(exported()) == 3000 and blueness(exported()).mean() < -0.9


@pytest.mark.parametrize("kind", ["BOX", "SPHERE", "MESH"])
def test_a_shape_mask_follows_its_object(painted, exported, blue, kind):
    ops.stylize(style=blue, new_layer=True)
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.view_layer.objects.active = painted
    ops.set_mask(kind=kind)
    shaper = active_layer(painted).masks[0].shape
    shaper.scale = (20, 20, 20)
    put(painted, "softness", 0)
    for side in (1, -1):
        shaper.location = (20 * side, 0, 0)
        found = exported()
        assert blueness(found)[found.means[:, 0] * side > 0.3].min() > 0.3
        assert blueness(found)[found.means[:, 0] * side < -0.3].max() < -0.3
    put(painted, "softness", 1.5)
    found = exported()
    assert np.abs(blueness(found)[np.abs(found.means[:, 0]) < 0.05].mean()) < 0.25
    assert np.abs(blueness(found)[np.abs(found.means[:, 0]) < 0.05]).max() < 0.7


@pytest.mark.parametrize("kind", ["SELECTION", "ATTRIBUTE"])
def test_unmasked_points_stay_themselves_and_the_mask_sets_the_statistics(load, exported, style_file, kind):
    splats = ball(degree=1)
    chosen = splats.means[:, 0] > 0.5
    splats.dc[chosen] -= 1.2
    obj = load(splats)
    attributes.put(obj.data, ".selection" if kind == "SELECTION" else "mine", "BOOLEAN", chosen)
    ops.add_layer()
    ops.set_mask(kind=kind)
    active_layer(obj).masks[0].attribute = "mine"
    ops.stylize(style=str(style_file), budget=0)
    found = exported()
    assert_same(found[~chosen], splats[~chosen])
    np.testing.assert_allclose(found.colours[chosen].mean(axis=0), np.array([240, 130, 45]) / 255, atol=0.04)


def test_paint_follows_edited_points(load, exported, style_file):
    obj = load(ball())
    ops.stylize(style=str(style_file), budget=0)
    before = exported()
    doomed = np.arange(3000) % 3 == 0
    remove_points(bpy.context, obj, doomed)
    assert_same(exported(), before[~doomed])


def test_apply_transform_moves_the_coat(painted, exported):
    painted.rotation_euler, painted.scale, painted.location = (1, 2, 3), (1, -2, 1.5), (3, 0, 0)
    before = exported()
    ops.apply_transform()
    assert_same(exported(), before, 1e-4)


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_is_painted_alone(painted, exported, blue, linked):
    red = exported()
    bpy.ops.object.duplicate(linked=linked)
    copy, painted.name = bpy.context.active_object, "renamed"
    ops.stylize(style=blue)
    ops.stylize(style=blue, new_layer=True, budget=0)
    assert blueness(exported(copy)).mean() > 0.9
    assert_same(exported(painted), red)


@pytest.mark.parametrize("how", ["open", "append", "link"])
def test_layers_come_back_from_a_file(painted, exported, blue, tmp_path, how):
    ops.stylize(style=blue, new_layer=True)
    ops.set_mask(kind="SPHERE")
    active_layer(painted).masks[0].shape.location.x = 1
    before, path = exported(), str(tmp_path / "scene.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    (tmp_path / "blue.png").unlink()
    bpy.ops.wm.read_homefile(use_empty=True)
    if how == "open":
        bpy.ops.wm.open_mainfile(filepath=path)
    else:
        getattr(bpy.ops.wm, how)(directory=f"{path}/Object/", filename="splat")
    assert_same(exported(obj := bpy.data.objects["splat"]), before)
    assert [layer.styles[0].image.name for layer in obj.splatelier.layers] == ["stripes", "blue"]
    if how != "link":
        ops.stylize(style="blue", budget=0)
        assert len(exported()) == 3000


def test_undo_and_redo(load, exported, style_file):
    load(ball())
    bpy.ops.ed.undo_push()
    ops.stylize(style=str(style_file))
    bpy.ops.ed.undo_push()
    after = exported()
    bpy.ops.ed.undo()
    assert_same(exported(), ball())
    bpy.ops.ed.redo()
    assert_same(exported(), after)


def test_a_layer_adds_at_most_16_bytes_a_point(load, style_file, tmp_path):
    obj, sizes = load(ball(40_000)), []
    for _ in range(2):
        ops.stylize(style=str(style_file), new_layer=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), compress=False, copy=True)
        sizes.append((tmp_path / "a.blend").stat().st_size)
    assert sizes[1] - sizes[0] <= 16 * len(obj.splatelier.carrier.data.vertices)


def test_a_removed_layers_keyframes_do_not_take_over_the_next(painted, exported, blue):
    put(painted, "strength", 0)
    owner, name = input_property(find_modifier(painted, MIX), active_layer(painted).strength_input)
    owner.keyframe_insert(name, frame=1)
    ops.remove_layer()
    ops.stylize(style=blue)
    bpy.context.scene.frame_set(2)
    assert blueness(exported()).mean() > 0.9


def test_a_moved_duplicate_keeps_its_masked_paint(painted, exported):
    ops.set_mask(kind="BOX")
    active_layer(painted).masks[0].shape.location.x = 1
    before = exported()
    assert len(before) > 3100
    bpy.ops.object.duplicate()
    bpy.context.active_object.location.x = 16
    found = exported()
    assert_same(replace(found, means=found.means - np.float32((16, 0, 0))), before)


def test_a_deleted_mask_shape_is_made_anew(painted):
    ops.set_mask(kind="BOX")
    bpy.context.collection.objects.unlink(active_layer(painted).masks[0].shape)
    ops.set_mask(kind="BOX")
    assert active_layer(painted).masks[0].shape.users_scene


def test_blenders_own_apply_does_not_paint_twice(painted, exported):
    before = exported()
    bpy.ops.object.modifier_apply(modifier="Splat Mix")
    ops.add_layer()
    assert_same(exported(), before)


def test_joined_points_stay_unpainted_with_their_harmonics(painted, load, exported):
    load(other := ball(100, degree=1), "other")
    painted.select_set(True)
    bpy.context.view_layer.objects.active = painted
    bpy.ops.object.join()
    assert_same(exported()[-100:], other)


def test_bake_refuses_what_it_would_get_wrong(painted):
    find_modifier(painted, MIX).show_viewport = False
    with pytest.raises(RuntimeError, match="must be shown"):
        ops.bake_layers()
    assert painted.splatelier.layers


@pytest.mark.skipif(bpy.app.version < (5, 3) or "OLDEST_BPY_PYTHON" not in os.environ, reason="needs 5.3 and 4.5")
def test_keyframes_from_5_3_play_in_4_5(painted, exported, tmp_path):
    owner, name = input_property(find_modifier(painted, MIX), active_layer(painted).strength_input)
    for frame, strength in ((3, 0), (1, 1)):
        put(painted, "strength", strength)
        owner.keyframe_insert(name, frame=frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "new.blend"), copy=True)
    lines = [
        "import bpy, os, splatelier; splatelier.register()",
        "bpy.ops.wm.open_mainfile(filepath=os.path.abspath('new.blend')); bpy.context.scene.frame_set(2)",
        "bpy.ops.splatelier.export_splat(filepath='old.ply'); os._exit(0)",
    ]
    subprocess.run([os.environ["OLDEST_BPY_PYTHON"], "-c", "\n".join(lines)], cwd=tmp_path, check=True)
    bpy.context.scene.frame_set(2)
    assert_same(read_splats(tmp_path / "old.ply"), exported(), 1e-4)
