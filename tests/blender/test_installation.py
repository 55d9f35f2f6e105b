"""The whole path, in a process of its own: a clean profile, the zip, the engine, a painted splat."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from samples import ball

from splatelier.core.formats import read_splats, write_splats

ROOT = Path(__file__).resolve().parents[2]
ENGINE = os.environ.get("SPLATELIER_PYTHON", sys.executable)
# The real installer takes minutes, so one Blender runs it; the others name an interpreter.
OFFLINE = (sys.platform, platform.machine(), sys.version_info[:2]) == ("linux", "x86_64", (3, 11))
OLDEST_TORCH = "2.13.0"  # that pyproject.toml admits; all other tests run on the pinned one

SCRIPT = """
import os, sys, traceback
import bpy

def refused(operator, cause, **arguments):
    try:
        operator(**arguments)
    except RuntimeError as error:
        return cause in str(error)

try:
    archive, style, named = sys.argv[1:]
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    addon, ops = "bl_ext.user_default.splatelier", bpy.ops.splatelier
    access = sys.modules[f"{addon}.scene.engine_access"]
    access._PACKAGES = ("absent_as_torch_is_in_blender",)
    ops.import_splat(filepath="in.ply")
    ops.export_splat(filepath="plain.sog")
    assert refused(ops.stylize, "Install Engine", style=style)
    assert refused(ops.install_engine, "Allow Online Access", kind="cuda")
    if named:
        bpy.context.preferences.addons[addon].preferences.python = named
    else:
        ops.install_engine(kind="cpu")
        assert access.engine_python().startswith(os.environ["SPLATELIER_HOME"])
        kernels = sorted(access.installer.user_folder().rglob("*.nbc"))
    ops.stylize(style=style)
    ops.render_preview()
    ops.export_splat(filepath="out.ply")
    if not named:
        assert kernels == sorted(access.installer.user_folder().rglob("*.nbc")), "the installer compiles every kernel"
        failing = access.installer.Command([sys.executable, "-c", "1 / 0"], 0, "Repair")
        access.installer.commands = lambda kind: [failing]
        assert refused(ops.install_engine, "Repair failed", kind="cpu")
        access.stop_engine()
        ops.stylize(style=style, seed=1)  # the old engine is still whole
        ops.remove_engine()
        assert os.listdir(os.environ["SPLATELIER_HOME"]) == ["py311.lock"]
except BaseException:
    traceback.print_exc()
    os._exit(1)
os._exit(0)
"""


def test_from_the_zip_to_a_painted_splat(tmp_path, style_file):
    flags = ["--offline", "linux-x64", "--torch", OLDEST_TORCH] if OFFLINE else []
    subprocess.run([sys.executable, ROOT / "tools/build_extension.py", "--output", tmp_path, *flags], check=True)
    write_splats(ball(), tmp_path / "in.ply")
    (profile := tmp_path / "a profile").mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "SPLATELIER_PYTHON"}
    environment |= {"BLENDER_USER_RESOURCES": str(profile), "SPLATELIER_HOME": str(tmp_path / "home")}
    arguments = [next(tmp_path.glob("*.zip")), style_file, "" if OFFLINE else ENGINE]
    subprocess.run([sys.executable, "-c", SCRIPT, *arguments], cwd=tmp_path, env=environment, check=True)
    assert read_splats(tmp_path / "out.ply").colours[:, 0].mean() > 0.8
