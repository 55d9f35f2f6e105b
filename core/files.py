"""Where files go, and how they get there whole."""

import json
import os
import shutil
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import SplatelierError


def user_folder() -> Path:
    """Holds compiled kernels and the private engine. Short, because torch's paths nearly fill Windows' limit."""
    if chosen := os.environ.get("SPLATELIER_HOME"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "Splatelier")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/Splatelier"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "splatelier")


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done."""
    try:
        problems = {
            "it is a folder": path.is_dir(),
            "its folder does not exist": not path.parent.is_dir(),
            "it is also an input": path.exists() and any(one.exists() and path.samefile(one) for one in inputs),
        }
        if not any(problems.values()):
            (probe := _partial(path.resolve())).touch()  # permissions say little on Windows and on shares
            probe.unlink(missing_ok=True)
    except OSError as error:
        problems = {str(error.strerror): True}
    if problem := next(filter(problems.get, problems), None):
        raise SplatelierError(f"Cannot write {path}: {problem}")


def _mark(target: Path) -> str:
    """How the names of a file's partial copies begin."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}"


def _partial(target: Path, suffix: str = "") -> Path:
    return target.with_name(f"{_mark(target)}{uuid.uuid4().hex[:8]}.partial{suffix}")


def discard_partials(paths: list[Path], older_than: float = 0) -> None:
    """Remove what killed writers of these files, which share a folder, have left. The age is in seconds."""
    targets = [path.resolve() for path in paths]
    marks = set(map(_mark, targets))
    for partial in targets[0].parent.glob(".*.partial*"):
        with suppress(OSError):
            if partial.name[:9] in marks and (not older_than or partial.stat().st_mtime < time.time() - older_than):
                partial.unlink()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block succeeds."""
    target = path.resolve()
    partial = _partial(target, path.suffix)
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise SplatelierError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(text: str, path: Path) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, "utf-8")


def write_json(value: object, path: Path) -> None:
    write_text(json.dumps(value, indent=2) + "\n", path)


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SplatelierError(f"Cannot make {path}: {error.strerror}") from error
    return path


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A temporary folder that becomes `path` if the block succeeds, unless another process has made that meanwhile."""
    partial = make_folder(path.with_name(f".{uuid.uuid4().hex[:12]}.partial"))
    try:
        yield partial
        partial.rename(path)
    except OSError as error:
        if not path.is_dir():
            raise SplatelierError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def relative_to(folder: Path, path: str) -> str:
    with suppress(ValueError):  # on another drive, it stays whole
        path = os.path.relpath(Path(path).resolve(), folder.resolve())
    return Path(path).as_posix()
