"""The sidebar's pictures follow the active splat."""

import bpy
import pytest
from pair import QUICK, activate, colour, make_pair, pictures, sidebar, state
from samples import ball
from window import open_window

ops = bpy.ops.splatelier


@pytest.fixture(autouse=True)
def pair(empty_scene, load, tmp_path):
    make_pair(load, tmp_path)


def switch_to(name):
    activate(name)
    bpy.context.view_layer.update()


def pick(name):
    sidebar().style = bpy.data.images[name]


def paint_a_blend():
    """Of red and blue, on `a`."""
    ops.add_blend()
    sidebar().style_weight, sidebar().blend[0].weight = 0.75, 0.25
    ops.stylize()


def test_a_script_that_switches_repaints_with_the_objects_own_picture():
    activate("b")
    ops.stylize()
    assert (colour("b"), pictures()) == ("blue", ["blue"])
    with bpy.context.temp_override(active_object=bpy.data.objects["a"]):
        ops.stylize()
    assert colour("a") == "red"


def test_the_blend_follows_with_its_weights():
    paint_a_blend()
    switch_to("b")
    assert (pictures(), sidebar().style_weight) == (["blue"], 1)
    switch_to("a")
    assert (pictures(), sidebar().style_weight, sidebar().blend[0].weight) == (["red", "blue"], 0.75, 0.25)


def test_a_picture_chosen_after_the_switch_wins():
    paint_a_blend()
    activate("b")  # with no update, so that the add-on hears of the choice first
    pick("green")
    ops.stylize()
    assert (colour("b"), state("b").layers[0].name) == ("green", "green")


def test_a_blend_chosen_after_the_switch_joins_the_objects_own_picture():
    activate("b")
    sidebar().blend.add().image = bpy.data.images["green"]
    ops.stylize()
    assert state("b").layers[0].name == "blue + green"


def test_an_unpainted_splat_keeps_the_choice(load):
    pick("green")
    load(ball(300), "c")
    ops.stylize(**QUICK)
    assert colour("c") == "green"
    switch_to("a")
    assert pictures() == ["red"]


def test_a_choice_outlasts_all_but_a_switch():
    pick("green")
    bpy.data.objects["a"].name = "renamed"
    state("b").active_layer_index = 0
    ops.show_stage(stage="FILTER")
    ops.set_mask(kind="BOX")
    bpy.context.view_layer.update()
    assert pictures() == ["green"]


def test_undo_and_redo():
    bpy.ops.ed.undo_push()
    activate("b")
    bpy.ops.ed.undo_push()  # as a click does, before any handler has run
    pick("green")
    bpy.ops.ed.undo_push()
    found = []
    for step in (bpy.ops.ed.undo, bpy.ops.ed.undo, bpy.ops.ed.redo, bpy.ops.ed.redo):
        step()
        found += pictures()
    assert found == ["blue", "red", "blue", "green"]


@pytest.mark.parametrize("chosen", [None, "green"])
def test_saving_and_loading(tmp_path, chosen):
    activate("b")
    if chosen:
        pick(chosen)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.context.view_layer.update()
    assert pictures() == [chosen or "blue"]
    switch_to("a")
    assert pictures() == ["red"]


def test_a_file_from_before_the_pictures_followed(tmp_path, monkeypatch):
    """0.2.0 left the sidebar with the pictures of the object that was painted last."""
    paint_a_blend()
    with monkeypatch.context() as patch:
        patch.setattr("splatelier.scene.reactions.follow_active_object", lambda context: None)
        activate("b")
        sidebar().property_unset("chosen_for")
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert pictures() == ["blue"] and len(sidebar().library) == 3
    switch_to("a")
    assert pictures() == ["red", "blue"]


@pytest.mark.parametrize(
    ("clicks", "chosen", "expected"), [("b", None, "blue"), ("ba", None, "green"), ("ba", "blue", "blue")]
)
def test_a_job_that_ends_after_a_switch(monkeypatch, clicks, chosen, expected):
    with open_window(monkeypatch) as window:
        pick("green")
        window.press("stylize", **{} if clicks == "ba" else {"style": "green"})
        for name in clicks:
            window.click(bpy.data.objects[name])
        if chosen:
            pick(chosen)
        window.settle()
    assert (colour("a"), colour("b"), pictures()) == ("green", "blue", [expected])
