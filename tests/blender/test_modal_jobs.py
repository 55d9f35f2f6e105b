"""Every job as the interface runs it: modally, one at a time, and until Esc."""

import bpy
import pytest
from each_job import job_names, start_job
from pair import activate, colour, make_pair, paint, state
from window import open_window

from splatelier.operators import train
from splatelier.operators.base import Job
from splatelier.scene import attributes
from splatelier.scene.library import trials

BUSY = ("ERROR", "Stylize is still running: wait for it, or press Esc")


@pytest.fixture
def window(load, tmp_path, monkeypatch):
    make_pair(load, tmp_path)
    with open_window(monkeypatch) as window:
        yield window


def census():
    names = [[one.name for one in kind] for kind in (bpy.data.objects, bpy.data.images, bpy.data.node_groups)]
    return names, bpy.data.objects["a"].data.attributes.keys(), paint("a").tobytes()


@pytest.mark.parametrize("how", ["Esc", "close"])
def test_every_job_can_be_cancelled(window, tmp_path, monkeypatch, how):
    before = census()
    for name in job_names():
        with monkeypatch.context() as patch:
            start_job(window, name, tmp_path, patch)
            pending, cancelled = Job.waiting_for, []
            patch.setattr(pending, "cancel", lambda cancel=pending.cancel, seen=cancelled: seen.append(cancel()))
            window.forget()
            assert window.send("G") and window.send("ESC", "RELEASE") and window.handlers, name
            if how == "Esc":
                assert not window.send("ESC"), name
                assert window.reports == [("INFO", f"{Job.label} cancelled")]
            else:
                window.close()
            assert cancelled and not window.handlers, name
            window.settle()
        assert census() == before and not window.undo_steps, name


@pytest.mark.parametrize(
    ("name", "is_done", "undo_steps"),
    [
        ("stylize", lambda folder: colour("a") == "green", 1),
        ("show_stage", lambda folder: "a Filter" in bpy.data.objects, 1),
        ("remove_floaters", lambda folder: attributes.MARKED in bpy.data.objects["a"].data.attributes, 1),
        ("inspect", lambda folder: state("a").inspection and (folder / "report/report.html").exists(), 1),
        ("convert_renderer", lambda folder: "a Weighted-Sum" in bpy.data.objects, 1),
        ("try_all", lambda folder: list(trials) == ["blue", "green", "red"], 0),
        ("render_preview", lambda folder: "Splat Preview" in bpy.data.images, 0),
        ("render_to_file", lambda folder: len(list(folder.glob("turn*.png"))) == 2, 0),
    ],
)
def test_a_job_runs_to_its_end(window, tmp_path, monkeypatch, name, is_done, undo_steps):
    start_job(window, name, tmp_path, monkeypatch)
    window.settle()
    assert is_done(tmp_path) and len(window.undo_steps) == undo_steps


def test_esc_winds_training_down_and_keeps_the_splat(window, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "_PREVIEW_SECONDS", 0.01)
    start_job(window, "train", tmp_path, monkeypatch)
    window.finish_jobs(until=lambda: train.Train.goes_on)
    assert window.send("ESC") and window.handlers
    window.settle()
    assert "capture" in bpy.data.objects and window.undo_steps == ["Train"]


@pytest.mark.parametrize("other", ["object", "layer", "new layer", "job", "script"])
def test_a_running_stylize_is_not_cancelled_by_another(window, other):
    window.press("duplicate_layer")
    window.press("stylize", style="green")
    if other == "script":
        activate("b")
        with pytest.raises(RuntimeError, match=BUSY[1]):
            bpy.ops.splatelier.stylize()
    else:
        activate("b" if other == "object" else "a")
        state("a").active_layer_index = 0 if other == "layer" else 1
        outcome = window.press("try_all") if other == "job" else window.press("stylize", new_layer=other == "new layer")
        assert outcome == {"CANCELLED"} and window.reports == [BUSY]
    window.settle()
    assert (colour("a", 0), colour("a", 1), colour("b"), len(state("a").layers)) == ("red", "green", "blue", 2)


def test_a_duplicate_with_the_same_layers_is_another_object(window):
    window.press("stylize", style="green")
    bpy.ops.object.duplicate()
    assert window.press("stylize") == {"CANCELLED"} and window.reports == [BUSY]


@pytest.mark.parametrize("is_painted", [True, False])
def test_a_stylize_of_the_same_layer_replaces_it(window, is_painted):
    if not is_painted:
        bpy.ops.splatelier.remove_layer()
    window.press("stylize", style="green")
    window.press("stylize", style="blue")
    window.settle()
    assert (colour("a"), len(state("a").layers), window.undo_steps, window.reports) == ("blue", 1, ["Stylize"], [])


def test_a_call_that_fails_replaces_nothing(window, tmp_path):
    window.press("stylize", style="green")
    assert window.press("stylize", style=str(tmp_path / "missing.png")) == {"CANCELLED"}
    window.settle()
    assert colour("a") == "green"


def test_an_engines_error_ends_the_job(window):
    window.press("stylize", style="green", network="nowhere")
    window.settle()
    assert [kind for kind, _ in window.reports] == ["ERROR"] and not window.undo_steps and colour("a") == "red"
