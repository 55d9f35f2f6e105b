"""`import splatelier`, as docs/scripting.md shows it."""

import ast
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import assert_same, ball

import splatelier

ROOT = Path(__file__).resolve().parents[2]


def test_it_loads_lazily_and_without_torch():
    code = """
import sys, splatelier
assert "numpy" not in sys.modules
from splatelier import *
assert not {"torch", "bpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_type_checkers_see_what_python_does():
    block = next(node for node in ast.parse((ROOT / "__init__.py").read_text()).body if isinstance(node, ast.If))
    declared = {alias.asname: f"splatelier.{line.module}" for line in block.body for alias in line.names}
    assert {*declared, "__version__"} == set(splatelier.__all__) and (ROOT / "py.typed").exists()
    for name, module in declared.items():
        assert getattr(splatelier, name) is getattr(import_module(module), name)


@pytest.mark.parametrize(
    "path",
    [
        *("formats.read_splats", "formats.write_splats", "errors.SplatelierError", "errors.Note"),
        *("stylize.pipeline.Easel", "stylize.pipeline.stylize", "stylize.settings.StylizeSettings"),
        *("train.run.train", "train.conversion.convert", "render.renderer.render", "analysis.inspection.inspect"),
        "jobs.batch.running.run_batch",
    ],
)
def test_the_names_in_the_docs_of_0_2_0_are_where_they_were(path):
    module, _, name = f"splatelier.core.{path}".rpartition(".")
    assert getattr(import_module(module), name).__module__ == module


def test_the_documented_examples_run(tmp_path, monkeypatch, style_file, capture):
    monkeypatch.chdir(tmp_path)
    splatelier.write_splats(ball(), "scan.ply")
    shutil.copytree(capture, "my-capture")
    for name in ("wave.jpg", "night.jpg"):
        shutil.copy(style_file, name)
    section = (ROOT / "docs/scripting.md").read_text("utf-8").split("## Python")[1].split("## Blender")[0]
    code = "".join(re.findall(r"```python\n(.*?)```", section, re.S))
    exec(code.replace("steps=1500", "steps=5").replace("effort=0.5", "effort=0.01"), names := {})
    assert splatelier.read_splats("night.ply").colours[:, 0].mean() > 0.8 and names["frame"].alpha.max() > 0.9
    assert json.loads(Path("report/report.json").read_text())["count"] == len(names["trained"])


def test_render_takes_its_settings():
    camera = splatelier.Camera.look_at((0, 0, -40), (0, 0, 0), (0, -1, 0), 40, 32, 32)
    settings = (splatelier.RenderSettings(antialiasing=one) for one in ("off", "on"))
    plain, dimmed = (splatelier.render(ball(), camera, one) for one in settings)
    assert np.sum(dimmed.alpha) < 0.8 * np.sum(plain.alpha)


def test_the_package_runs_as_the_command_line():
    version = subprocess.check_output([sys.executable, "-m", "splatelier", "--version"], text=True)
    assert version.strip() == splatelier.__version__


def test_arrays_of_doubles_give_the_same_files_and_paint(tmp_path, style_file):
    splats = ball(500)
    doubles = replace(splats, **{name: getattr(splats, name).astype(float) for name in ("means", "scales", "dc")})
    splatelier.write_splats(doubles, tmp_path / "a.glb")
    assert_same(splatelier.read_splats(tmp_path / "a.glb"), splats, 1e-4)
    assert_same(splatelier.stylize(doubles, style_file), splatelier.stylize(splats, style_file))


@pytest.mark.parametrize(
    ("name", "shape"), [("harmonics", (500, 15, 3)), ("opacities", 100), ("opacities", (500, 1)), ("dc", (500, 1, 3))]
)
def test_arrays_of_another_shape_are_refused(name, shape):
    with pytest.raises(splatelier.SplatelierError, match=f"{name}.*shape"):
        replace(ball(500), **{name: np.zeros(shape)})


def test_an_index_picks_one_splat():
    assert_same(ball()[3], ball()[3:4])


def test_a_style_in_memory_paints_as_its_file_does(style_file):
    image, splats, easel = Image.open(style_file).convert("RGB"), ball(500), splatelier.Easel()
    expected = splatelier.stylize(splats, style_file, easel=easel)
    for style in (image, np.asarray(image), np.asarray(image) / 255):
        assert_same(splatelier.stylize(splats, style, easel=easel), expected)


@pytest.mark.parametrize(
    ("style", "weights", "cause"),
    [
        (np.ones((3, 64, 64)), None, "shape"),
        (np.full((64, 64, 3), 200.0), None, "from 0 to 1"),
        ([], None, "empty"),
        (np.ones((64, 64, 3)), [], "0 weights"),
    ],
)
def test_ambiguous_styles_are_refused(style, weights, cause):
    with pytest.raises(splatelier.SplatelierError, match=cause):
        splatelier.stylize(ball(), style, weights=weights)


def test_settings_take_numpys_numbers_and_no_other_kind():
    assert type(splatelier.StylizeSettings(seed=np.int64(1)).seed) is int
    for name, value in (("seed", 1.5), ("keep_colours", "no"), ("detail", "0.5")):
        with pytest.raises(splatelier.SplatelierError, match=f"{name} must be"):
            splatelier.StylizeSettings(**{name: value})


def test_a_cameras_near_plane_and_its_mistakes():
    camera = splatelier.Camera.look_at((0, 0, -4), (0, 0, 400), (0, -1, 0), 40, 32.0, 32, near=0.1)
    assert splatelier.render(splats=ball(), camera=camera).alpha.max() > 0.9
    with pytest.raises(splatelier.SplatelierError, match="field of view"):
        splatelier.Camera.look_at((0, 0, -4), (0, 0, 0), (0, -1, 0), 0, 32, 32)
    for view, cause in ((np.eye(4)[:3], "4 x 4"), (np.full((4, 4), np.nan), "NaN")):
        with pytest.raises(splatelier.SplatelierError, match=cause):
            splatelier.render(ball(), replace(camera, view=view))
