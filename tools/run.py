"""Run a task in the checkout's own environments, which are made on first use.

python tools/run.py demo                 paint a generated scene, and write it to demo/
python tools/run.py test [PYTEST ARGS]   run the tests
python tools/run.py lint                 run ruff and mypy
python tools/run.py build [ARGS]         make the extension zips in dist/
python tools/run.py bench [ARGS]         measure speed

.venv holds the library, and is the engine. Each release of Blender's module needs one older Python, so each has a
.venv-3.N of its own, without torch, as in a real Blender.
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
PYTHONS = ((ROOT / ".python-version").read_text().strip(), "3.13", "3.12", "3.11")  # pycolmap has no build for 3.15
BPY = {"3.11": "bpy==4.5.18", "3.13": "bpy==5.3.1"}
LINTERS = ["ruff==0.17.8", "mypy==2.5.0"]


def call(*command: object, **environment: str) -> None:
    if code := subprocess.call(list(map(str, command)), cwd=ROOT, env={**os.environ, **environment}):
        sys.exit(code)


def find_python(*versions: str) -> str | None:
    """The first that is on the PATH, or that pyenv has."""
    code = "import sys; print(sys.executable) if sys.argv[1] == '%d.%d' % sys.version_info[:2] else None"
    for version in versions:
        for python in filter(None, (sys.executable, shutil.which(f"python{version}"))):
            named = os.environ | {"PYENV_VERSION": version}
            if found := subprocess.run([python, "-c", code, version], capture_output=True, text=True, env=named).stdout:
                return found.strip()
    return None


def environment(name: str, *versions: str) -> Path | None:
    python = ROOT / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        if (base := find_python(*versions)) is None:
            return None
        call(base, "-m", "venv", ROOT / name)
    return python


def install(python: Path, *arguments: object) -> None:
    """Does nothing if the same request has succeeded before."""
    request = f"{arguments}{PINS.read_text()}{(ROOT / 'pyproject.toml').read_text()}"
    stamp = python.parents[1] / f"installed-{hashlib.sha256(request.encode()).hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {python.parents[1].name}:", *arguments, flush=True)
        call(python, "-m", "pip", "install", "--quiet", *arguments)
        stamp.touch()


def blenders() -> dict[str, Path]:
    """Those whose Python is here, by that Python's version, with what the extension's zip gives them."""
    found = {version: python for version in BPY if (python := environment(f".venv-{version}", version))}
    for version, python in found.items():
        install(python, BPY[version], "plyfile==1.1.3", "pillow", "packaging", "pytest")
        install(python, "--no-deps", "--editable", ".")
    return found


def a_blender() -> Path:
    return next(iter(blenders().values()), None) or sys.exit(f"Blender's module needs Python {' or '.join(BPY)}.")


def test(python: Path, arguments: list[str]) -> None:
    install(python, "--constraint", PINS, "--editable", ".[test]")
    if arguments:
        is_blenders = any(Path(one).as_posix().startswith("tests/blender") for one in arguments)
        return call(a_blender() if is_blenders else python, "-m", "pytest", *arguments, SPLATELIER_PYTHON=str(python))
    call(python, "-m", "pytest", "tests/core")
    return test_blenders(python)


def test_blenders(engine: Path) -> None:
    found = blenders()
    oldest = {"OLDEST_BPY_PYTHON": str(found["3.11"])} if "3.11" in found else {}
    for python in found.values():
        call(python, "-m", "pytest", "tests/blender", SPLATELIER_PYTHON=str(engine), **oldest)
    for version in BPY.keys() - found.keys():
        print(f"Not tested on {BPY[version]}, because python{version} is not on the PATH.")
        if os.environ.get("CI") and (ROOT.parent / "shared").exists():  # the project's own CI must cover both
            sys.exit(1)


def lint(python: Path) -> None:
    install(python, *LINTERS)
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    # The checkout is the package, and mypy needs its folder to bear the package's name.
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "splatelier")).symlink_to(ROOT, target_is_directory=True)
        sources = ["__init__.py", "__main__.py", "core", "scene", "operators", "panels", "tools", "benchmarks"]
        call(python, "-m", "mypy", *(link / name for name in sources))


def main(task: str = "", *arguments: str) -> None:
    if task not in ("demo", "test", "lint", "build", "bench"):
        sys.exit(__doc__)
    if task == "build":
        return call(a_blender(), "tools/build_extension.py", *arguments)
    python = environment(".venv", *PYTHONS) or sys.exit(f"Install Python {PYTHONS[0]}: a library has no newer build.")
    install(python, "--constraint", PINS, "--editable", ".")
    if task == "demo":
        return call(python, "tools/demo.py", *arguments)
    if task == "bench":
        pythons = {"SPLATELIER_PYTHON": str(python), "SPLATELIER_BPY_PYTHON": str(a_blender())}
        return call(python, "benchmarks/run.py", *arguments, **pythons)
    return test(python, list(arguments)) if task == "test" else lint(python)


if __name__ == "__main__":
    main(*sys.argv[1:])
