"""Make the extension zips, for Blender's Install from Disk.

    python tools/run.py build                                  the small zip, for every platform
    python tools/run.py build --offline linux-x64 --python 3.11    one that also holds the CPU engine's packages

Blender 4.5 has Python 3.11; 5.2 and 5.3 have 3.13, or 3.14 in some Linux distributions.
pip's own settings say where the wheels come from.
"""

import argparse
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from splatelier.core.jobs.engine.installer import PINS, torch_index

ROOT = Path(__file__).resolve().parents[1]
CONTENTS = ("__init__.py", "__main__.py", "LICENSE", "README.md", "core", "scene", "operators", "panels")
PYTHONS = ("3.11", "3.13", "3.14")
LIGHT = ("pillow", "plyfile")  # what Blender's own process imports and Blender does not ship
# Blender's name for a platform -> Python's name, and the tags of its wheels.
PLATFORMS = {
    "linux-x64": ("linux", ["manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(5, 29))]),
    "windows-x64": ("win32", ["win_amd64"]),
    "macos-arm64": ("darwin", ["macosx_14_0_arm64"]),
}


def pins(python: str) -> dict[str, str]:
    wanted = map(Requirement, PINS.read_text().splitlines())
    return {
        one.name: f"{one.name}{one.specifier}"
        for one in wanted
        if not one.marker or one.marker.evaluate({"python_version": python})
    }


def download(requirements: list[str], platform: str, python: str, folder: Path, *options: str) -> None:
    target = [
        "--python-version",
        python,
        *(f"--platform={tag}" for tag in PLATFORMS[platform][1]),
        "--dest",
        str(folder),
    ]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, *target, *options, *requirements], check=True)


def add_engine(wanted: dict[str, str], platform: str, python: str, folder: Path) -> None:
    torch, index = wanted.pop("torch"), torch_index("cpu", PLATFORMS[platform][0])
    download(list(wanted.values()), platform, python, folder)
    download(
        [f"{torch}+cpu" if index else torch],
        platform,
        python,
        folder,
        *(["--index-url", index, "--retries=1"] if index else []),
    )


def blender_ext(*arguments: object) -> None:
    """Blender's own extension tool, from the bpy package."""
    spec = importlib.util.find_spec("bpy")
    assert spec and spec.origin
    tool = next(Path(spec.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, tool, *map(str, arguments)], check=True)


def build(output: Path, offline: str | None = None, python: str = PYTHONS[0], torch: str | None = None) -> Path:
    manifest, platforms = (ROOT / "blender_manifest.toml").read_text(), [offline] if offline else list(PLATFORMS)
    suffix = f"-{offline}-py{python}" if offline else ""
    archive = output / f"splatelier-{tomllib.loads(manifest)['version']}{suffix}.zip"
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        for name in CONTENTS:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copyfile)(ROOT / name, stage / name)
        for platform in platforms:
            for version in [python] if offline else PYTHONS:  # one release of each must suit the oldest Blender too
                download([pins(PYTHONS[0])[name] for name in LIGHT], platform, version, stage / "wheels")
        if offline:
            pinned, staged_pins = pins(python)["torch"], stage / PINS.relative_to(ROOT)
            wanted = f"torch=={torch}" if torch else pinned
            staged_pins.write_text(PINS.read_text().replace(pinned, wanted))
            add_engine(pins(python) | {"torch": wanted}, offline, python, stage / "wheels/engine")
        wheels = [f"./wheels/{wheel.name}" for wheel in sorted(stage.glob("wheels/*.whl"))]
        (stage / "blender_manifest.toml").write_text(
            f"platforms = {json.dumps(platforms)}\nwheels = {json.dumps(wheels)}\n{manifest}"
        )
        output.mkdir(parents=True, exist_ok=True)
        blender_ext("build", "--source-dir", stage, "--output-filepath", archive)
    blender_ext("validate", archive)
    return archive


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--offline", choices=PLATFORMS)
    parser.add_argument("--python", choices=PYTHONS, default=PYTHONS[0])
    parser.add_argument("--torch", metavar="VERSION", help="for the offline engine, in place of the pinned one")
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    build(**vars(parser.parse_args()))
