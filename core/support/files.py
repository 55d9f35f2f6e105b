"""Where files go, and how they get there whole."""

import json
import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import SplatelierError, WouldOverwrite

_unfinished: set[Path] = set()  # the partial files that this process is writing


def check_output(path: Path, *inputs: Path | str) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done. Every job's outputs pass here.

    An input that is a folder stands for every file in it.
    """
    try:
        problems = {
            "it is a folder": path.is_dir(),
            "its folder does not exist": not path.parent.is_dir(),
        }
        if not any(problems.values()):
            if is_among(path, inputs):
                raise WouldOverwrite(f"Cannot write {path}: it is also an input")
            (probe := _partial(path.resolve())).touch()  # permissions say little on Windows and on shares
            probe.unlink(missing_ok=True)
    except OSError as error:
        problems = {str(error.strerror): True}
    if problem := next(filter(problems.get, problems), None):
        raise SplatelierError(f"Cannot write {path}: {problem}")


def is_among(path: Path, inputs: Iterable[Path | str]) -> bool:
    """By identity, so that links and letter case hide nothing."""
    if not path.exists():
        return False
    places = (path, path.parent, path.resolve().parent)
    return any(place.samefile(one) for one in filter(os.path.exists, inputs) for place in places)


def check_replaceable(path: Path, mark: str) -> None:
    """For an output whose name the user did not choose: an earlier one of ours has `mark` near its start."""
    check_output(path)
    with suppress(OSError), path.open("rb") as file:
        if mark.encode() not in file.read(4096):
            raise WouldOverwrite(f"Cannot write {path}: another file of that name is there")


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
def atomic_write(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block succeeds."""
    target = path.resolve()
    _unfinished.add(partial := _partial(target, path.suffix))
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise SplatelierError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        _unfinished.discard(partial)
        with suppress(OSError):
            partial.unlink()


def discard_unfinished() -> None:
    """For a process that must end without unwinding."""
    for partial in list(_unfinished):
        with suppress(OSError):
            partial.unlink()


def write_text(text: str, path: Path) -> None:
    with atomic_write(path) as partial:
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
def atomic_folder(path: Path) -> Iterator[Path]:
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
