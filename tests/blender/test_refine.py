"""Refine in Blender: layers that hold shapes, the views, and the job."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest
from pair import activate, make_pair, paint, painted_with, sidebar, state
from samples import assert_same, ball, weighted
from window import open_window

from splatelier.core.formats import read_splats
from splatelier.core.jobs.engine.client import Engine
from splatelier.operators import refine
from splatelier.scene import attributes
from splatelier.scene.carriers import coat_views, get_carrier, get_paint, is_refined
from splatelier.scene.editing import remove_points, splats_for_export
from splatelier.scene.layers import active_layer
from splatelier.scene.modifiers import MIX, find_modifier, set_input
from splatelier.scene.objects import FORMAT_VERSION, original_splats, select_only

ops = bpy.ops.splatelier
_saved = {}


@pytest.fixture
def refined(load, style_file, tmp_path, request):
    """Each budget's is refined only once."""
    if (budget := getattr(request, "param", 3000)) not in _saved:
        load(ball(600, degree=1))
        ops.stylize(style=str(style_file), budget=budget)
        ops.refine(effort=0.02)
        _saved[budget] = str(tmp_path / "refined.blend")
        bpy.ops.wm.save_as_mainfile(filepath=_saved[budget], copy=True)
    bpy.ops.wm.read_homefile(filepath=_saved[budget])
    return bpy.context.active_object


def set_strength(obj, value, layer=None):
    set_input(find_modifier(obj, MIX), (layer or active_layer(obj)).strength_input, value)


def by_library(obj, mask=None):
    return get_carrier(obj).painted(original_splats(obj), get_paint(obj, active_layer(obj)), mask=mask)


def in_the_world(obj):
    return splats_for_export(bpy.context, obj, "+Z")


@pytest.mark.parametrize("refined", [3000, 0], indirect=True)
def test_the_modifier_blends_shapes_as_the_library_does(refined, exported):
    original, layer = original_splats(refined), active_layer(refined)
    assert_same(original, ball(600, degree=1), 1e-6)
    unrefined = get_carrier(refined).painted(original, replace(get_paint(refined, layer), shapes=None))
    assert_same(exported(), by_library(refined))
    assert np.abs(exported().means - unrefined.means).max() > 1e-4
    attributes.put(refined.data, "soft", "FLOAT", mask := (original.means[:, 0] + 0.5).clip(0, 1))
    bpy.ops.splatelier.add_mask(kind="ATTRIBUTE", attribute="soft")
    set_strength(refined, 0.8)
    assert_same(exported(), by_library(refined, mask * np.float32(0.8)), 1e-4)
    set_strength(refined, 0)
    assert_same(exported(), original, 1e-6)


def test_a_layer_on_top_hides_the_shapes_and_costs_no_second_refining(refined, exported, style_file):
    below, key = exported(), refined.splatelier.carrier_key
    ops.stylize(style=str(style_file), new_layer=True, budget=3000)
    assert refined.splatelier.carrier_key == key and not is_refined(refined, active_layer(refined))
    assert_same(exported(), by_library(refined))
    set_strength(refined, 0)
    assert_same(exported(), below)


def test_a_new_budget_refines_the_layer_again_and_stylize_takes_it_back(refined, style_file):
    ops.stylize(style=str(style_file), new_layer=True, budget=2000)
    assert is_refined(refined, refined.splatelier.layers[0])
    refined.splatelier.active_layer_index = 0
    ops.stylize()
    assert not is_refined(refined, active_layer(refined)) and not painted_with("splat", "refine")


def test_duplicating_and_removing_take_the_shapes_along(refined, exported):
    before, names = exported(), len(refined.splatelier.carrier.data.attributes)
    ops.duplicate_layer()
    refined.splatelier.active_layer_index = 0
    ops.remove_layer()
    assert_same(exported(), before)
    assert len(refined.splatelier.carrier.data.attributes) == names


def test_apply_and_join_keep_the_shapes(refined, load):
    refined.rotation_euler, refined.scale = (0.4, 1, 2), (1.5, 1.5, 1.5)
    before, eye = in_the_world(refined), np.array(refined.matrix_world) @ [*coat_views(refined)[0].eye, 1]
    select_only(bpy.context, [refined])
    bpy.ops.object.transform_apply()
    assert_same(in_the_world(refined), before, 1e-4)
    np.testing.assert_allclose(coat_views(refined)[0].eye, eye[:3], atol=1e-4)
    other = load(ball(100, degree=1), "other")
    select_only(bpy.context, [other, refined])
    bpy.ops.object.join()
    assert_same(in_the_world(other)[100:].bare(), before, 1e-4)


def test_pressing_again_goes_further_even_after_an_edit(refined, exported):
    remove_points(bpy.context, refined, np.arange(600) < 50)
    before = exported()
    ops.refine(effort=0.02)
    assert painted_with("splat", "effort") == 0.04 and len(exported()) == len(before)
    assert 0 < np.abs(exported().colours - before.colours).mean() < 0.05


def test_each_source_of_views(load, style_file, tmp_path):
    obj, scene = load(ball(300)), bpy.context.scene
    obj.location.x = 10

    def eyes(**arguments):
        ops.stylize(style=str(style_file), budget=500)
        ops.refine(effort=0.01, **arguments)
        return np.array([np.array(obj.matrix_world) @ [*view.eye, 1] for view in coat_views(obj)])[:, :3]

    for source, message in (("CAMERAS", "no camera"), ("ANIMATION", "no active camera"), ("FILE", "Choose a file")):
        with pytest.raises(RuntimeError, match=message):
            ops.refine(seen_from=source) if obj.splatelier.layers else eyes(seen_from=source)
    scene.collection.objects.link(camera := bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera")))
    scene.camera, scene.frame_end, scene.frame_current = camera, 3, 2
    for frame in (1, 3):
        camera.location = 10, 0, 4 + frame
        camera.keyframe_insert("location", frame=frame)
    np.testing.assert_allclose(eyes(seen_from="ANIMATION"), [(10, 0, 5), (10, 0, 6), (10, 0, 7)], atol=1e-4)
    np.testing.assert_allclose(eyes(seen_from="CAMERAS"), [(10, 0, 6)], atol=1e-4)
    (tmp_path / "views.json").write_text(
        json.dumps([{"eye": [4, 0, 0], "target": [0, 0, 0], "up": [0, 1, 0], "fov": 45}])
    )
    np.testing.assert_allclose(eyes(views=str(tmp_path / "views.json")), [(14, 0, 0)], atol=1e-4)


def test_a_layer_is_refined_again_for_every_camera_that_it_had(load, style_file, tmp_path, monkeypatch):
    obj = load(ball(300))
    ops.stylize(style=str(style_file), budget=500)
    for x in (4, -4, 4):
        (path := tmp_path / "views.json").write_text(
            json.dumps([{"eye": [x, 0, 0], "target": [0, 0, 0], "up": [0, 1, 0], "fov": 45}])
        )
        ops.refine(effort=0.01, views=str(path))
    with pytest.raises(RuntimeError, match="not both"):
        ops.refine(views=str(path), seen_from="CAMERAS")
    remove_points(bpy.context, obj, np.arange(300) < 10)
    recipes, submit = [], Engine.submit
    monkeypatch.setattr(Engine, "submit", lambda *args, **own: recipes.append(own["recipe"]) or submit(*args, **own))
    ops.stylize(style=str(style_file), new_layer=True, budget=500)
    assert [round(view.eye[0]) for view in (*recipes[-1].views, *recipes[-1].further_views)] == [4, -4]
    assert is_refined(obj, obj.splatelier.layers[0])


def test_a_weighted_sum_is_refused(load):
    load(weighted(ball(300)))
    with pytest.raises(RuntimeError, match="convert it to sorted"):
        ops.refine()


def test_a_file_of_layout_1_opens_whole_and_can_be_refined(stored, exported):
    bpy.ops.wm.read_homefile(filepath=str(stored / "two_layers.blend"))
    obj, expected = bpy.data.objects["ball"], read_splats(stored / "two_layers.ply")
    assert [[mask.kind for mask in one.masks] for one in obj.splatelier.layers] == [[], ["BOX"]]
    assert_same(exported(obj), expected)
    ops.duplicate_layer()  # which builds the modifier anew
    ops.remove_layer()
    assert_same(exported(obj), expected)
    ops.refine(effort=0.01)
    assert obj.splatelier.version == FORMAT_VERSION == 2 and painted_with("ball", "detail", 1) == 0.5
    assert [is_refined(obj, one) for one in obj.splatelier.layers] == [False, True]


@pytest.fixture
def window(load, tmp_path, monkeypatch):
    make_pair(load, tmp_path)
    monkeypatch.setattr(refine, "_SECONDS", 0)
    with open_window(monkeypatch) as window:
        yield window


@pytest.mark.parametrize("how", ["Esc", "button"])
def test_it_grows_and_can_be_stopped_and_kept(window, how):
    window.press("refine", effort=50)
    window.finish_jobs(until=lambda: painted_with("a", "refine"))
    first = paint("a")
    assert window.send("ESC") if how == "Esc" else ops.stop_refining() == {"FINISHED"}
    window.settle()
    assert window.undo_steps == ["Refine"] and painted_with("a", "effort") < 1 and not np.array_equal(paint("a"), first)


def test_the_button_follows_the_sidebar_and_live_leaves_its_work_alone(window):
    window.edit(state("a").settings, "detail", 0.25)
    window.press("refine", effort=0.01)
    window.settle()
    assert painted_with("a", "detail") == 0.25
    for name in "ba":
        activate(name)
    window.edit(sidebar(), "live", True)
    window.edit(state("a").refine, "effort", 2)
    window.settle()
    assert painted_with("a", "refine")
