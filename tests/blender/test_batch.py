"""Job files from Blender."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from jobs import statuses, write_job
from samples import assert_same

from splatelier.core.formats import read_splats
from splatelier.operators import batch

JOB = """
splats = "scans/a.ply"
styles = "styles/red.png"
outputs = ["out/{splat}.ply", {path = "out/{splat}.blend", size = [48, 32]}]
settings.detail = 0.5
"""


def test_a_blend_file_is_ready_to_work_on(tmp_path, exported):
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.splatelier.batch(filepath=str(write_job(tmp_path, JOB)))
    assert [obj.name for obj in bpy.data.objects] == ["Cube"]
    assert sorted(file.name for file in (tmp_path / "out").glob("*.*")) == [
        ".splatelier",
        "a.blend",
        "a.ply",
        "job.report.json",
    ]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/a.blend"))
    obj, expected = bpy.context.active_object, read_splats(tmp_path / "out/a.ply")
    assert ([layer.name for layer in obj.splatelier.layers], obj.splatelier.settings.detail) == (["red"], 0.5)
    assert_same(exported(), expected, tolerance=1e-4)
    bpy.ops.splatelier.stylize()
    assert_same(exported(), expected, tolerance=1e-3)
    bpy.ops.splatelier.render_preview()
    assert 0.2 < np.mean(bpy.data.images["Splat Preview"].pixels[:][3::4]) < 0.8
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.wm.save_mainfile()
    bpy.ops.splatelier.batch(filepath=str(tmp_path / "job.toml"), threads=1)
    assert statuses(tmp_path)["a.blend"] == "kept", "an artist's work on it stays"


def test_the_documented_script_has_a_true_exit_code(tmp_path):
    page = (Path(__file__).parents[2] / "docs/batches.md").read_text("utf-8")
    script = page.split("```python\n")[1].split("```")[0]
    job = write_job(
        tmp_path, 'splats = ["scans/a.ply", "gone.ply"]\nstyles = "styles/red.png"\noutputs = "out/{splat}.ply"'
    )
    code = f"""
import bpy, os, splatelier
splatelier.register()
try:
    exec({script!r})
except SystemExit as end:
    os._exit(end.code)
except RuntimeError as error:
    os._exit(1 if "Some of the batch failed" in str(error) else 9)
"""
    assert subprocess.run([sys.executable, "-c", code, "--", job]).returncode == 1
    assert statuses(tmp_path) == {"a.ply": "made", "gone.ply": "failed"}


def test_blenders_command_is_the_command_line(tmp_path, capfd):
    assert batch._command([str(write_job(tmp_path, JOB)), "--dry-run"]) == 0
    assert batch._command(["info", str(tmp_path / "gone.ply")]) == 2
    out, errors = capfd.readouterr()
    assert "2 planned" in out and "gone.ply" in errors
    with pytest.raises(RuntimeError, match="exit code 2"):
        bpy.ops.splatelier.batch(filepath=str(tmp_path / "job.toml"), shard="3/2")


def test_a_blend_file_with_a_limit_holds_the_simplified_painting(tmp_path, exported):
    bpy.ops.splatelier.batch(filepath=str(write_job(tmp_path, JOB + "settings.max_splats = 200")))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/a.blend"))
    assert len(bpy.context.active_object.data.points) == 200
    assert_same(exported(), read_splats(tmp_path / "out/a.ply"), tolerance=1e-4)
