"""Run a task in the checkout's own environment, which is made on first use.

python tools/run.py demo                 paint a generated scene, and write it to demo/
python tools/run.py test [PYTEST ARGS]   run the tests
python tools/run.py lint                 run ruff and mypy
python tools/run.py build [ARGS]         make the extension zips in dist/
python tools/run.py bench [ARGS]         measure speed
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "core/jobs/engine/requirements.txt"
BPY = {"3.11": "bpy==4.5.18", "3.13": "bpy==5.3.1"}  # each release of Blender's module needs its own Python
LINTERS = ["ruff==0.17.8", "mypy==2.5.0"]


def call(*command: object, **environment: str) -> None:
    if code := subprocess.call(list(map(str, command)), cwd=ROOT, env={**os.environ, **environment}):
        sys.exit(code)


def version_of(python: object) -> str:
    code = "import sys; print(*sys.version_info[:2], sep='.')"
    return subprocess.run([str(python), "-c", code], capture_output=True, text=True).stdout.strip()


def find_python(*versions: str) -> str | None:
    candidates = [sys.executable, *(shutil.which(f"python{version}") for version in versions)]
    return next((one for one in candidates if one and version_of(one) in versions), None)


def environment(name: str, base: str) -> Path:
    python = ROOT / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        call(base, "-m", "venv", ROOT / name)
    return python


def install(python: Path, *packages: str) -> None:
    """Does nothing if the same request has succeeded before."""
    request = f"{packages}{PINS.read_text()}{(ROOT / 'pyproject.toml').read_text()}"
    stamp = python.parents[1] / f"installed-{hashlib.sha256(request.encode()).hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {python.parents[1].name}: {' '.join(packages)}", flush=True)
        call(python, "-m", "pip", "install", "--quiet", "--constraint", PINS, *packages)
        stamp.touch()


def test(python: Path, arguments: list[str]) -> None:
    install(python, "--editable", ".[test]")
    if arguments:
        return call(python, "-m", "pytest", *arguments)
    call(python, "-m", "pytest", "tests/core")
    call(python, "-m", "pytest", "tests/blender")
    (version,) = set(BPY) - {version_of(python)}
    if (base := find_python(version)) is None:
        print(f"Not tested on {BPY[version]}, because python{version} is not on the PATH.")
        # The project's own CI, which has ../shared, must cover both. Any other checkout passes on one.
        sys.exit(1 if os.environ.get("CI") and (ROOT.parent / "shared").exists() else 0)
    other = environment(f".venv-{version}", base)  # it has no torch, as in a real Blender: the first is its engine
    install(other, BPY[version], "plyfile", "pillow", "pytest")
    install(other, "--no-deps", "--editable", ".")
    return call(other, "-m", "pytest", "tests/blender", SPLATELIER_PYTHON=str(python))


def lint(python: Path, arguments: list[str]) -> None:
    install(python, *LINTERS)
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    # The checkout is the package, and mypy needs its folder to bear the package's name.
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "splatelier")).symlink_to(ROOT, target_is_directory=True)
        sources = ["__init__.py", "__main__.py", "core", "scene", "operators", "panels", "tools", "benchmarks"]
        call(python, "-m", "mypy", *(link / name for name in sources))


def main(task: str = "", *arguments: str) -> None:
    scripts = {"demo": "tools/demo.py", "build": "tools/build_extension.py", "bench": "benchmarks/run.py"}
    if task not in (*scripts, "test", "lint"):
        sys.exit(__doc__)
    base = find_python(*BPY) or sys.exit("Blender's Python module needs Python 3.11 or 3.13; install one of them.")
    python = environment(".venv", base)
    install(python, BPY[version_of(python)], "packaging", "--editable", ".")
    if task in scripts:
        call(python, scripts[task], *arguments)
    else:
        {"test": test, "lint": lint}[task](python, list(arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
