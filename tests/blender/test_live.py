"""Live: one restyle and one undo step for each change, on the layer that was changed."""

import bpy
import pytest
from pair import colour, make_pair, paint, painted_with, pictures, sidebar, state
from window import PAUSE, open_window


@pytest.fixture
def window(load, tmp_path, monkeypatch):
    make_pair(load, tmp_path)
    with open_window(monkeypatch) as window:
        window.edit(sidebar(), "live", True)
        window.run_timers(PAUSE)
        yield window


def whole(name="a"):
    """All that a change and its restyle alter."""
    settings, layer = state(name).settings, state(name).layers[0]
    return settings.detail, settings.samples, pictures(), layer.made_with, layer.name, paint(name).tobytes()


def set_detail(window, value, name="a"):
    window.edit(state(name).settings, "detail", value)


def pick(window, name):
    window.edit(sidebar(), "style", bpy.data.images[name])


def test_it_rests_while_nothing_changes(window):
    window.settle()
    assert (window.started, window.undo_steps) == ([], ["live"])


def test_it_rests_on_an_image_of_the_users_own(window):
    (image := bpy.data.images.new("own", 8, 8)).generated_color = (0, 1, 0, 1)
    pick(window, image.name)
    window.settle()
    set_detail(window, state("a").settings.detail)
    window.settle()
    assert colour("a") == "green" and len(window.started) == 1


def test_stored_styles_start_nothing(window):
    window.settle()
    sidebar().library.add().image = bpy.data.images["green"]
    state("b").layers[0].styles[0].weight = 0.5
    window.press("duplicate_layer")
    window.edit(state("a"), "active_layer_index", 0)
    assert not window.timers


def test_each_change_is_one_restyle_and_one_undo_step(window):
    changes = [
        lambda: set_detail(window, 0.3),
        lambda: pick(window, "green"),
        lambda: window.press("add_blend"),
        lambda: window.edit(sidebar().blend[0], "weight", 0.2),
        lambda: window.edit(sidebar(), "style_weight", 0.1),
        lambda: window.press("remove_blend", index=0),
        lambda: window.edit(state("a").settings, "automatic_samples", True),
    ]
    history = [whole()]
    for count, change in enumerate(changes, 1):
        change()
        window.settle()
        history.append(whole())
        assert len(window.started) == count and history[-1][-1] != history[-2][-1]
    for expected in history[-2::-1]:
        window.undo()
        window.settle()
        assert whole() == expected and sidebar().live
    for expected in history[1:]:
        window.redo()
        window.settle()
        assert whole() == expected
    assert len(window.started) == len(changes)


def test_changes_that_overtake_their_restyle_are_undone_as_one(window):
    before = whole()
    set_detail(window, 0.3)
    window.run_timers(PAUSE)
    pick(window, "green")
    window.run_timers(PAUSE)
    window.settle()
    assert (colour("a"), painted_with("a", "detail"), window.undo_steps.count("Stylize")) == ("green", 0.3, 1)
    window.undo()
    assert whole() == before


def test_going_back_to_the_painted_recipe_stops_the_restyle(window):
    before = whole()
    set_detail(window, 0.3)
    window.run_timers(PAUSE)
    set_detail(window, 0.8)
    window.run_timers(PAUSE)
    window.settle()
    assert whole() == before and len(window.started) == 1


@pytest.mark.parametrize("rests_at_the_end", [False, True])
def test_a_drag_shows_its_rests_and_is_one_undo_step(window, rests_at_the_end):
    before = whole()
    window.send("LEFTMOUSE")
    for value in (0.5, 0.3):
        state("a").settings.detail = value
        window.run_timers(PAUSE)
        if value == 0.5 or rests_at_the_end:
            window.finish_jobs()
            assert painted_with("a", "detail") == value
    window.send("LEFTMOUSE", "RELEASE")
    window.push("detail")
    window.settle()
    after = whole()
    window.undo()
    assert whole() == before
    window.redo()
    assert whole() == after and painted_with("a", "detail") == 0.3


def test_undo_takes_no_other_edit_with_it(window):
    set_detail(window, 0.3)
    window.run_timers(PAUSE)
    window.edit(bpy.data.objects["b"], "location", (1, 0, 0))
    window.settle()
    window.undo()
    assert bpy.data.objects["b"].location.x == 1
    window.undo()
    assert bpy.data.objects["b"].location.x == 0 and state("a").settings.detail == pytest.approx(0.3)


@pytest.mark.parametrize("seconds", [0, PAUSE], ids=["waiting", "running"])
def test_undo_drops_the_restyle_and_redo_asks_for_it_again(window, seconds):
    before = whole()
    set_detail(window, 0.3)
    window.run_timers(seconds)
    window.undo()
    window.settle()
    assert whole() == before
    window.redo()
    window.settle()
    assert painted_with("a", "detail") == 0.3
    window.undo()
    assert whole() == before


def test_esc_cancels_a_restyle_for_good(window):
    before = paint("a").tobytes()
    set_detail(window, 0.3)
    window.run_timers(PAUSE)
    assert not window.send("ESC")
    window.settle()
    assert paint("a").tobytes() == before


@pytest.mark.parametrize("how", ["turn off", "remove layer", "delete object", "load"])
def test_a_waiting_restyle_is_dropped(window, how):
    set_detail(window, 0.3)
    {
        "turn off": lambda: window.edit(sidebar(), "live", False),
        "remove layer": lambda: window.press("remove_layer"),
        "delete object": lambda: bpy.data.objects.remove(bpy.data.objects["a"]),
        "load": lambda: bpy.ops.wm.read_homefile(use_empty=True),
    }[how]()
    window.settle()
    assert not window.started and not window.reports


@pytest.mark.parametrize("clicked", ["b", "Empty"])
def test_it_paints_the_object_that_was_changed(window, clicked):
    bpy.context.collection.objects.link(bpy.data.objects.new("Empty", None))
    pick(window, "green")
    window.click(bpy.data.objects[clicked])
    window.settle()
    assert (colour("a"), colour("b")) == ("green", "blue")
    assert pictures() == ["blue" if clicked == "b" else "green"]


def test_it_paints_the_layer_that_was_changed(window):
    window.press("duplicate_layer")
    set_detail(window, 0.3)
    window.edit(state("a"), "active_layer_index", 0)
    window.settle()
    assert [painted_with("a", "detail", layer) for layer in (0, 1)] == [0.8, 0.3]
    assert state("a").settings.detail == pytest.approx(0.8)


def test_the_sidebar_catches_up_after_leaving_the_layer_and_coming_back(window):
    window.press("duplicate_layer")
    set_detail(window, 0.3)
    pick(window, "green")
    for index in (0, 1):
        window.edit(state("a"), "active_layer_index", index)
    window.settle()
    assert (state("a").settings.detail, pictures(), colour("a", 1)) == (pytest.approx(0.3), ["green"], "green")


def test_a_script_that_changes_an_inactive_splat_keeps_its_picture(window):
    set_detail(window, 0.3, "b")
    window.settle()
    assert (colour("b"), painted_with("b", "detail"), painted_with("a", "detail")) == ("blue", 0.3, 0.8)


@pytest.mark.parametrize("job", ["stylize", "try_all"])
def test_it_waits_for_another_job_with_every_change(window, job):
    window.press(job, **{"style": "green", "new_layer": True} if job == "stylize" else {})
    set_detail(window, 0.3)
    window.click(bpy.data.objects["b"])
    set_detail(window, 0.5, "b")
    window.run_timers(1)
    assert window.started == [f"splatelier.{job}"]
    window.settle()
    assert [(colour(name), painted_with(name, "detail")) for name in "ab"] == [("red", 0.3), ("blue", 0.5)]
    assert not window.reports and (job == "try_all" or colour("a", 1) == "green")


def test_a_mistake_is_reported_once(window):
    window.press("add_blend")
    window.edit(sidebar(), "style_weight", 0)
    window.edit(sidebar().blend[0], "weight", 0)
    window.settle()
    assert [(kind, "weights" in text) for kind, text in window.reports] == [("ERROR", True)]
