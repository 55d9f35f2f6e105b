"""Splat files. `read_splats` and `write_splats` choose the format by suffix."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ..errors import SplatelierError, note
from ..files import check_output, whole_file
from ..splats import Splats
from .checks import FormatError

# Suffix -> module. The longest suffix that matches wins.
READERS = {".ply": "ply", ".splat": "splat"}
WRITERS = {".ply": "ply", ".splat": "splat"}


def read_splats(path: Path | str) -> Splats:
    """Rows that hold NaNs or infinities are dropped, with a note."""
    path = Path(path)
    try:
        path.stat()
        with np.errstate(all="ignore"):
            splats: Splats = _module(path, READERS).read(path)
    except OSError as error:
        raise SplatelierError(f"Cannot read {path}: {error.strerror or error}") from error
    except FormatError as error:
        raise SplatelierError(f"Cannot read {path}: {error}") from error
    finite = splats.finite_rows()
    if finite.all():
        return splats
    if not finite.any():
        raise SplatelierError(f"Cannot read {path}: every splat in it holds a NaN or an infinity")
    note(f"{path.name}: dropped {len(splats) - finite.sum():,} of {len(splats):,} splats that hold NaNs or infinities")
    return splats[finite]


def check_splat_output(path: Path, *inputs: Path) -> ModuleType:
    """Refuse a path that cannot take a splat; else give its format's module."""
    check_output(path, *inputs)
    try:
        return _module(path, WRITERS)
    except FormatError as error:
        raise SplatelierError(f"Cannot write {path}: {error}") from error


def write_splats(splats: Splats, path: Path | str) -> None:
    """The file is written whole or not at all. What its format cannot hold is named in a note."""
    module = check_splat_output(Path(path))
    try:
        with whole_file(Path(path)) as partial, partial.open("wb") as file:
            losses = module.write(splats, file)
    except FormatError as error:
        raise SplatelierError(f"Cannot write {path}: {error}") from error
    if losses:
        note(f"{Path(path).name}: this format cannot hold {', '.join(losses)}")


def _module(path: Path, table: dict[str, str]) -> ModuleType:
    suffixes = [suffix for suffix in table if path.name.lower().endswith(suffix)]
    if not suffixes:
        raise FormatError(f"its name does not end in {', '.join(table)}")
    return import_module(f".{table[max(suffixes, key=len)]}", __package__)
