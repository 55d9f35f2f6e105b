"""Every panel, menu and list draws in every state."""

from types import SimpleNamespace

import bpy
import pytest
from each_job import job_names, start_job
from layout import Layout
from pair import activate, make_pair, sidebar, state
from samples import ball
from window import Overlay, instance, open_window, registered

from splatelier.core.analysis.settings import MAPS
from splatelier.core.jobs.engine import installer
from splatelier.core.renderers import RENDERERS
from splatelier.operators.engine import OfferEngine
from splatelier.panels.preferences import Preferences
from splatelier.scene import engine_access
from splatelier.scene.file_info import set_file_info
from splatelier.scene.properties import MASKS

ops = bpy.ops.splatelier


@pytest.fixture
def pair(load, tmp_path):
    make_pair(load, tmp_path)


def menu_entries():
    """The functions that we add to Blender's own menus."""
    lists = (getattr(getattr(cls, "draw", None), "_draw_funcs", ()) for cls in bpy.types.Menu.__subclasses__())
    return [draw for functions in lists for draw in functions if draw.__module__.startswith("splatelier.")]


def draw_all():
    """Returns the calls, and for each class that was drawn a call to `draw`."""
    calls, context = [], Overlay(bpy.context, region=SimpleNamespace(width=300))
    for cls in (*registered(bpy.types.Panel), *registered(bpy.types.Menu)):
        if not hasattr(cls, "poll") or cls.poll(context):
            calls.append(SimpleNamespace(function="draw", drawn=cls))
            for name in ("draw_header", "draw_header_preset", "draw"):
                if hasattr(cls, name):
                    getattr(cls, name)(instance(cls, layout=Layout(calls)), context)
    for draw in menu_entries():
        draw(SimpleNamespace(layout=Layout(calls)), context)
    Preferences.draw(instance(Preferences, layout=Layout(calls), bl_rna=Preferences.bl_rna), context)
    return calls


def drawn(argument):
    return {getattr(call, argument) for call in draw_all() if hasattr(call, argument)}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda layout: layout.prop(sidebar(), "lives"),
        lambda layout: layout.prop(sidebar(), '["lives"]'),
        lambda layout: layout.prop(sidebar(), "live", toggled=True),
        lambda layout: layout.label("by position"),
        lambda layout: layout.label(text=None),
        lambda layout: layout.row().label(icon="NO_SUCH_ICON"),
        lambda layout: layout.rows(),
        lambda layout: setattr(layout, "enable", False),
        lambda layout: layout.menu("SPLATELIER_MT_missing"),
        lambda layout: layout.operator("splatelier.missing"),
        lambda layout: layout.operator_menu_enum("splatelier.stylize", "style"),
        lambda layout: setattr(layout.operator("splatelier.move_layer"), "way", "UP"),
        lambda layout: setattr(layout.operator("splatelier.move_layer"), "direction", "LEFT"),
    ],
)
def test_the_layout_refuses_mistakes(mistake):
    with pytest.raises((AssertionError, AttributeError, KeyError)):
        mistake(Layout([]))


def test_without_a_splat():
    assert "Select a splat or a mesh" in drawn("text") and len(menu_entries()) >= 2
    bpy.ops.mesh.primitive_cube_add()
    assert {"splatelier.stylize", "splatelier.refine", "splatelier.mesh_to_splat"} <= drawn("operator")
    bpy.ops.object.editmode_toggle()
    assert "splatelier.stylize" not in drawn("operator")
    bpy.ops.object.editmode_toggle()
    bpy.ops.object.camera_add()
    assert "splatelier.stylize" not in drawn("operator")


@pytest.mark.parametrize("active", ["camera", "mask", "mesh mask"])
def test_layers_and_rendering_stay_within_reach(pair, active):
    activate("b")
    ops.duplicate_layer()
    if active == "camera":
        bpy.context.view_layer.update()
        bpy.ops.object.camera_add()
    else:
        bpy.ops.mesh.primitive_cube_add() if active == "mesh mask" else bpy.ops.object.empty_add()
        name = bpy.context.object.name
        activate("a")
        ops.add_mask(kind="MESH" if active == "mesh mask" else "BOX", shaper=name)
        activate("b")
        bpy.context.view_layer.update()
        activate(name)
    focused = "b" if active == "camera" else "a"
    assert {"Strength", "Brightness", f"Select {focused}"} <= drawn("text")
    assert "splatelier.render_to_file" in drawn("operator") and "splatelier.stylize" not in drawn("operator")
    count = len(state(focused).layers)
    ops.add_layer()
    assert len(state(focused).layers) == count + 1 and "Press Stylize to paint this layer" not in drawn("text")
    ops.select_splat()
    assert bpy.context.object.name == focused


def test_edit_mode_asks_for_no_grey_button(pair):
    ops.add_layer()
    bpy.ops.object.mode_set(mode="EDIT")
    assert {"Back to Object Mode", "Paint Selected"} <= drawn("text") and ops.add_mask.poll()
    assert not any("Stylize" in text for text in drawn("text")) and "splatelier.stylize" not in drawn("operator")


def test_the_count_is_what_an_export_has(painted, exported):
    count = len(exported())
    bpy.context.view_layer.update()
    assert count > 3000 and f"{count:,} splats (3,000 unpainted)" in drawn("text")


def test_unpainted(load, tmp_path):
    load(ball(300))
    assert "splatelier.stylize" in drawn("operator") and "Strength" not in drawn("text")
    ops.add_layer()
    ops.add_blend()
    assert "Press Stylize to paint this layer" in drawn("text")
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "splat.ply"))
    assert "splatelier.stylize" in drawn("operator")


def test_painted(pair):
    ops.duplicate_layer()
    ops.add_blend()
    ops.try_all()
    ops.add_crop_shape()
    ops.remove_floaters(action="SHOW")
    ops.add_mask(kind="BRUSH")
    assert drawn("drawn") == {*registered(bpy.types.Panel), *registered(bpy.types.Menu)} - {
        bpy.types.SPLATELIER_PT_mesh
    }
    assert drawn("list") == set(registered(bpy.types.UIList))
    assert {"Strength", "green", "Remove"} <= drawn("text")
    state("a").settings.automatic_budget = state("a").settings.automatic_samples = True
    ops.use_true_colour()
    assert "Count" not in drawn("text")
    bpy.ops.object.mode_set(mode="EDIT")
    assert "Strength" in drawn("text")


def test_each_mask_and_missing_parts(pair):
    for kind, label, *_ in MASKS:
        ops.set_mask(kind=kind)
        assert ("red Mask" if kind in ("BOX", "SPHERE") else label) in drawn("text")
    ops.set_mask(kind="BOX")
    bpy.data.batch_remove([*bpy.data.images, state("a").layers[0].masks[0].shape])
    assert "thumbnail" not in drawn("property")
    bpy.data.objects["a"].modifiers.clear()
    assert not {"Strength", "Soft Edge", "Viewport"} & drawn("text")


def test_linked(pair, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{tmp_path}/a.blend/Object/", filename="a")
    activate("a")
    assert "Strength" in drawn("text") and not ops.stylize.poll()


def test_without_an_engine_and_with_the_private_one(pair, tmp_path, monkeypatch):
    monkeypatch.delenv("SPLATELIER_PYTHON", raising=False)
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(engine_access, "find_spec", lambda name: None)
    assert "Painting needs the engine" in drawn("text") and "splatelier.train" not in drawn("operator")
    calls = []
    manager = SimpleNamespace(popup_menu=lambda draw, **_: draw(SimpleNamespace(layout=Layout(calls)), bpy.context))
    OfferEngine.invoke(instance(OfferEngine), SimpleNamespace(window_manager=manager), None)
    assert calls[-1].operator == "splatelier.install_engine"
    installer.folder().mkdir(parents=True)
    monkeypatch.setattr(installer, "installed_kind", lambda: "cpu")
    assert {"splatelier.remove_engine", "splatelier.train"} <= drawn("operator")


def test_each_job_running(pair, tmp_path, monkeypatch):
    for name in job_names():
        with monkeypatch.context() as patch, open_window(patch) as window:
            start_job(window, name, tmp_path, patch)
            assert "progress" in drawn("function"), name
            assert ("splatelier.stop_training" in drawn("operator")) == (name == "train")
    assert "progress" not in drawn("function")


def test_inspected(pair, tmp_path):
    ops.inspect(directory=str(tmp_path / "report"))
    state("a").analysis.capture = str(tmp_path)
    for name in {"none", *MAPS} - {"variance"}:  # that one needs photos
        ops.show_map(map=name)
        assert ("splatelier.use_map" in drawn("operator")) == (name != "none")


def test_each_renderer(pair):
    for renderer in RENDERERS:
        set_file_info(bpy.data.objects["a"], meta={"renderer": {"name": renderer}})
        assert ("photos" in drawn("property")) == (renderer == "image-based")
    ops.remove_layer()
    assert "This splat is image-based." in drawn("text")


def test_each_choice_of_each_setting(pair):
    seen = set()
    for group in (sidebar().train, sidebar().render, state("a").settings, state("a").analysis):
        for setting in (one for one in group.bl_rna.properties if one.type == "ENUM"):
            for value in setting.enum_items:
                setattr(group, setting.identifier, value.identifier)
                seen |= drawn("property")
    assert {"views", "keep_renders", "depth_model", "weight", "exposure", "scan"} <= seen
