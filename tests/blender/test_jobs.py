"""The style library, and what happens when a job goes wrong."""

import subprocess
import sys
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from PIL import Image
from samples import assert_same, ball, stripes

from splatelier.core.errors import SplatelierError
from splatelier.operators.stylize import Stylize
from splatelier.scene import attributes
from splatelier.scene.engine_access import engine
from splatelier.scene.library import library_images, trials

ops = bpy.ops.splatelier


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "styles").mkdir()
    stripes().save(folder / "red.JPG", "JPEG")
    stripes((10, 20, 200), (40, 160, 250)).save(folder / "blue.png")
    (folder / "notes.txt").write_text("no picture")
    (folder / "broken.png").write_text("no picture")
    return folder


def census():
    return [
        [one.name for one in kind]
        for kind in (bpy.data.objects, bpy.data.images, bpy.data.node_groups, bpy.data.meshes)
    ]


def test_try_all_then_pick_one(load, exported, folder, tmp_path):
    obj = load(ball())
    ops.add_styles(directory=str(folder))
    ops.add_styles(filepath=str(folder / "blue.png"))
    assert [image.name for image in library_images(bpy.context.scene)] == ["blue", "red"]
    ops.try_all(filepath=str(tmp_path / "sheet.png"))
    sheet = np.array(Image.open(tmp_path / "sheet.png"), int)
    assert sheet[192, 192, 2] > sheet[192, 192, 0] + 100 and sheet[192, 576, 0] > sheet[192, 576, 2] + 100
    assert list(trials) == ["blue", "red"] and not obj.splatelier.layers
    ops.stylize(style="red")
    assert exported().colours[:, 0].mean() > 0.8


def test_styles_blend_by_weight(load, exported, folder):
    obj, state = load(ball()), bpy.context.scene.splatelier
    ops.add_styles(directory=str(folder))
    ops.add_blend()
    state.style_weight, state.blend[0].weight = 0.25, 0.75
    ops.stylize()
    assert obj.splatelier.layers[0].name == "blue + red"
    np.testing.assert_allclose(exported().colours.mean(axis=0), (0.73, 0.47, 0.35), atol=0.04)


@pytest.mark.parametrize("kind", ["file", "packed", "generated", "float"])
def test_images_in_the_blend_file(load, exported, tmp_path, kind):
    load(ball())
    if kind in ("file", "packed"):
        Image.new("RGB", (8, 8), (51, 102, 204)).save(tmp_path / "a.png")
        image = bpy.data.images.load(str(tmp_path / "a.png"))
    else:
        image = bpy.data.images.new("made", 8, 8, float_buffer=kind == "float")
        image.pixels = [*((0.0331, 0.1329, 0.6038) if kind == "float" else (0.2, 0.4, 0.8)), 1] * 64
    if kind == "packed":
        image.pack()
        (tmp_path / "a.png").unlink()
    bpy.context.scene.splatelier.style = image
    ops.stylize(detail=0)
    np.testing.assert_allclose(exported().colours.mean(axis=0), (0.2, 0.4, 0.8), atol=0.01)


def test_mistakes_raise_and_change_nothing(load, folder):
    load(ball())
    before = census()
    mistakes = {
        "Choose a style": {},
        "not a picture": {"style": str(folder / "broken.png")},
        "mps is not available": {"style": str(folder / "blue.png"), "device": "mps"},
        "vgg_r41.pth is missing": {"style": str(folder / "blue.png"), "network": str(folder)},
    }
    for cause, arguments in mistakes.items():
        with pytest.raises(RuntimeError, match=cause):
            ops.stylize(**arguments)
        assert census() == before


def paused_job(style_file):
    """Stylize as it stands while the engine works: the modal operator resumes these same steps."""
    job = SimpleNamespace(
        style=str(style_file), new_layer=False, views="", properties=SimpleNamespace(is_property_set=lambda name: False)
    )
    job._styles = lambda: Stylize._styles(job)
    job._paint_splat = lambda *arguments: Stylize._paint_splat(job, *arguments)
    steps = Stylize.work(job)
    return steps, next(steps)


@pytest.mark.parametrize("change", ["move points", "delete object", "other file", "remove layer"])
def test_a_result_that_no_longer_fits_is_dropped(painted, style_file, change):
    steps, ticket = paused_job(style_file)
    {
        "move points": lambda: attributes.put(painted.data, "position", "FLOAT_VECTOR", ball().means[::-1]),
        "delete object": lambda: bpy.data.objects.remove(painted),
        "other file": lambda: bpy.ops.wm.read_homefile(use_empty=True),
        "remove layer": ops.remove_layer,
    }[change]()
    before = census()
    with pytest.raises(SplatelierError, match="no longer fits"):
        steps.send(ticket.wait())
    assert census() == before


def test_the_next_run_works_after_the_engine_is_killed(painted, exported, style_file):
    before = exported()
    (dying := engine()).process.kill()
    dying.process.wait()
    ops.stylize(style=str(style_file))
    assert_same(exported(), before)


@pytest.mark.parametrize(("stage", "least"), [("FILTER", 3000), ("SAMPLES", 5000), ("GRAPH", 200)])
def test_show_stage(load, exported, stage, least):
    obj = load(ball())
    ops.show_stage(stage=stage)
    assert bpy.context.active_object == obj
    drawing = exported(bpy.data.objects[f"splat {stage.title()}"])
    assert len(drawing) >= least
    assert np.abs(np.median(np.linalg.norm(drawing.means - drawing.means.mean(axis=0), axis=1)) - 1) < 0.1


def test_a_saved_file_renders_without_the_add_on(painted, tmp_path):
    bpy.ops.object.camera_add(location=(0, 0, 4))
    scene = bpy.context.scene
    scene.camera, scene.render.engine, scene.render.filepath = bpy.context.object, "CYCLES", str(tmp_path / "out.png")
    scene.render.resolution_x = scene.render.resolution_y = 16
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    ops.use_true_colour()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    code = "import bpy, os; bpy.ops.wm.open_mainfile(filepath=os.path.abspath('a.blend'))\n"
    code += "bpy.ops.render.render(write_still=True); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    red, _, blue, _ = np.array(Image.open(tmp_path / "out.png"))[4:12, 4:12].mean((0, 1))
    assert red > 200 and blue < 90


def test_blenders_own_process_stays_light(painted):
    assert not {"torch", "numba", "open3d"} & set(sys.modules)
