"""The private engine: a virtual environment in the user's folder, filled with pinned packages."""

import atexit
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...errors import SplatelierError
from ...support.files import make_folder
from ...support.storage import KERNELS, user_folder
from ..processes import child_options

PINS = Path(__file__).with_name("requirements.txt")
_WHEELS = Path(__file__).parents[3] / "wheels/engine"
_READY = "ready.txt"
_GIGABYTES = {"cpu": 1.8, "cuda": 6.4}  # on disk


def folder() -> Path:
    return user_folder() / f"py{sys.version_info.major}{sys.version_info.minor}"


def staging_folder() -> Path:
    """Where an engine is built, while the old one goes on working. Its name is no longer than the final one."""
    return folder().with_name(folder().name.replace("py", "up"))


def python(environment: Path | None = None) -> str:
    return str((environment or folder()) / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def kinds() -> tuple[str, ...]:
    """On a Mac the one build serves the CPU and the GPU."""
    return ("cpu",) if sys.platform == "darwin" else ("cpu", "cuda")


def describe(kind: str) -> str:
    return f"{'this Mac' if sys.platform == 'darwin' else kind.upper()} ({_GIGABYTES[kind]:g} GB)"


def torch_index(kind: str, platform: str = sys.platform) -> str | None:
    """PyPI's torch is the CUDA build on Linux and the CPU build elsewhere; PyTorch's own index has the others."""
    build = {("cpu", "linux"): "cpu", ("cuda", "win32"): "cu132"}.get((kind, platform))
    return build and f"https://download.pytorch.org/whl/{build}"


def is_bundled(kind: str) -> bool:
    return kind == "cpu" and any(_WHEELS.glob(f"torch-*-cp{sys.version_info.major}{sys.version_info.minor}-*.whl"))


def installed_kind() -> str | None:
    """None unless an installation of this release's pins ran to its end, and its interpreter is still there."""
    if not ((folder() / _READY).is_file() and Path(python()).exists()):
        return None
    kind, _, pins = (folder() / _READY).read_text().partition("\n")
    return kind if pins == PINS.read_text() else None


def activate(kind: str) -> None:
    """Put the staged engine in the old one's place. An environment may move, since it runs none of its scripts."""
    old = folder().with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    try:
        (staging_folder() / _READY).write_text(f"{kind}\n{PINS.read_text()}")
        if folder().exists():
            folder().rename(old)
        staging_folder().rename(folder())
    except OSError as error:
        if old.exists():
            old.rename(folder())
        raise SplatelierError(f"Cannot replace the engine ({error.strerror}): close other Blenders first") from error
    shutil.rmtree(old, ignore_errors=True)


def discard_staged() -> None:
    shutil.rmtree(staging_folder(), ignore_errors=True)


@contextmanager
def installation_lock() -> Iterator[None]:
    """Around a change to the engine. SQLite has the standard library's one portable lock that ends with its process."""
    lock = make_folder(user_folder()) / f"{folder().name}.lock"
    with ExitStack() as stack:
        try:
            stack.enter_context(closing(sqlite3.connect(lock, timeout=0))).execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            is_held = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another Blender is installing it" if is_held else f"{user_folder()} cannot be written to"
            raise SplatelierError(f"Cannot change the engine: {cause}") from error
        yield


def remove() -> None:
    (folder() / _READY).unlink(missing_ok=True)
    for path in (folder(), staging_folder(), KERNELS.folder):
        shutil.rmtree(path, ignore_errors=True)


def commands(kind: str) -> list["Command"]:
    """They fill the staging folder."""
    make_folder(user_folder())
    if (free := shutil.disk_usage(user_folder()).free / 1e9) < _GIGABYTES[kind]:
        raise SplatelierError(f"The engine needs {_GIGABYTES[kind]:g} GB in {user_folder()}, and {free:.1f} GB is free")
    pip = [
        python(staging_folder()),
        "-I",
        "-m",
        "pip",
        "install",
        "--no-cache-dir",
        "--disable-pip-version-check",
        "--only-binary=:all:",
    ]
    steps = [Command([sys.executable, "-I", "-m", "venv", str(staging_folder())], 0.02, "Making the environment")]
    if is_bundled(kind):
        pip += ["--no-index", "--find-links", _WHEELS.as_uri()]
    elif index := torch_index(kind):
        torch = next(line for line in PINS.read_text().split() if line.startswith("torch=="))
        steps.append(Command([*pip, "--no-deps", "--index-url", index, torch], 0.1, "Downloading torch"))
    return [*steps, Command([*pip, "--requirement", str(PINS)], 0.45, "Installing packages")]


@dataclass
class Command:
    """One program of the installation, which can be polled like an engine's Ticket."""

    arguments: list[str]
    fraction: float
    message: str
    result: None = None

    def start(self) -> "Command":
        self._log: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        self._process = subprocess.Popen(self.arguments, **streams, **child_options(python()))  # type: ignore[call-overload]
        atexit.register(self.cancel)
        return self

    def poll(self, timeout: float | None = 0) -> bool:
        try:
            code = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return False
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        self.cancel()
        if code:
            print(*lines, sep="\n", file=sys.stderr)
            raise SplatelierError(f"{self.message} failed: {lines[-1] if lines else code}")
        return True

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
        atexit.unregister(self.cancel)
