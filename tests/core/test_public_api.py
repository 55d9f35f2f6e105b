"""`import splatelier`, as docs/scripting.md shows it."""

import ast
import json
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from samples import ball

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
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.S)).replace("steps=1500", "steps=5"), names := {})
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
