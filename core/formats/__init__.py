"""Splat files. `read_splats` and `write_splats` choose the format by suffix.

In memory a splat is in the frame of 3DGS PLY, right-down-forward; formats with another frame are turned on the way.
"""

import struct
import zlib
from importlib import import_module
from pathlib import Path
from types import ModuleType
from zipfile import BadZipFile

import numpy as np

from ..errors import SplatelierError, note, overwritable_by
from ..renderers import IMAGE_BASED, SORTED, WEIGHTED_SUM, as_sorted, renderer_of
from ..splats import Splats
from ..support.files import atomic_write, check_output
from .checks import FormatError

# Suffix -> module. The longest suffix that matches wins.
READERS = {
    ".ply": "ply",
    ".splat": "splat",
    ".spz": "spz",
    ".sog": "sog",
    ".ksplat": "ksplat",
    ".glb": "gltf",
    ".gltf": "gltf",
    "meta.json": "sog",
}
WRITERS = {
    ".ply": "ply",
    ".compressed.ply": "compressed_ply",
    ".splat": "splat",
    ".spz": "spz",
    ".sog": "sog_writer",
    ".glb": "gltf",
}

_SIGNATURES = {
    b"ply\n": ".ply",
    b"ply\r": ".ply",
    b"\x1f\x8b\x08\x00": ".spz",
    b"NGSP": ".spz",
    b"PK\x03\x04": ".sog",
    b"glTF": ".glb",
}
# What the libraries and our own look-ups raise on a file that is not laid out as its format says.
_DAMAGE = (
    ValueError,
    LookupError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    struct.error,
    zlib.error,
    BadZipFile,
)


def read_splats(path: Path | str) -> Splats:
    """Rows that hold NaNs or infinities are dropped, with a note."""
    path = Path(path)
    try:
        with np.errstate(all="ignore"):
            splats: Splats = _reader(path).read(path)
    except OSError as error:
        raise SplatelierError(f"Cannot read {path}: {error.strerror or error}") from error
    except FormatError as error:
        raise SplatelierError(f"Cannot read {path}: {error}") from error
    except _DAMAGE as error:
        raise SplatelierError(
            f"Cannot read {path}: it is cut short or damaged ({type(error).__name__}: {error})"
        ) from error
    photos = [Path(folder)] if (folder := splats.meta.get("renderer", {}).get("folder")) else []
    splats, finite = splats.read_from(*[path] * path.is_file(), *photos), splats.finite_rows()
    if finite.all():
        return splats
    if not finite.any():
        raise SplatelierError(f"Cannot read {path}: every splat in it holds a NaN or an infinity")
    note(f"{path.name}: dropped {len(splats) - finite.sum():,} of {len(splats):,} splats that hold NaNs or infinities")
    return splats[finite]


def check_splat_output(path: Path, *inputs: Path | str) -> ModuleType:
    """Refuse a path that cannot take a splat; else give its format's module."""
    check_output(path, *inputs)
    try:
        return _module(path, WRITERS)
    except FormatError as error:
        raise SplatelierError(f"Cannot write {path}: {error}") from error


def _holds_renderer(path: Path) -> bool:
    return _module(path, WRITERS).__name__.endswith(".ply")


def check_holds(path: Path, renderer: str) -> None:
    if renderer == WEIGHTED_SUM and not _holds_renderer(path):
        raise SplatelierError(
            f"Cannot write {path}: only plain .ply holds a weighted-sum splat. Convert it to the sorted renderer first"
        )


def write_splats(splats: Splats, path: Path | str, *, overwrite: bool = False) -> None:
    """The file is written whole or not at all. What its format cannot hold is named in a note.

    A file that the splat was read or trained from is replaced only if `overwrite`.
    """
    with overwritable_by("pass overwrite=True"):
        module, renderer = check_splat_output(Path(path), *(() if overwrite else splats.sources)), renderer_of(splats)
    check_holds(Path(path), renderer)
    is_plain = renderer == SORTED or not _holds_renderer(Path(path))
    try:
        with atomic_write(Path(path)) as partial, partial.open("wb") as file:
            losses = module.write(as_sorted(splats) if is_plain else splats, file)
    except FormatError as error:
        raise SplatelierError(f"Cannot write {path}: {error}") from error
    if losses := losses + ["the detail from the photos"] * (is_plain and renderer == IMAGE_BASED):
        note(f"{Path(path).name}: this format cannot hold {', '.join(losses)}")


def is_splat_name(path: Path) -> bool:
    """Or a SOG folder's."""
    if path.is_dir():
        return any(path.glob("meta.json")) or any(path.glob("*_*/meta.json"))
    return path.name.lower().endswith(tuple(READERS))


def splat_name(path: Path) -> str:
    """A file's name without its format's suffixes."""
    if path.name.lower().endswith("meta.json"):
        return path.resolve().parent.name
    return path.name if path.is_dir() else path.stem.removesuffix(".compressed")


def _reader(path: Path) -> ModuleType:
    if path.is_dir():
        return import_module(".sog", __package__)
    with path.open("rb") as file:
        start = file.read(4)
    if not start:
        raise FormatError("it is empty")
    module, suffix = _module(path, READERS), _SIGNATURES.get(start)
    if suffix and not module.__name__.endswith(f".{READERS[suffix]}"):
        raise FormatError(f"its suffix is wrong: it looks like a {suffix} file")
    return module


def _module(path: Path, table: dict[str, str]) -> ModuleType:
    suffixes = [suffix for suffix in table if path.name.lower().endswith(suffix)]
    if not suffixes:
        raise FormatError(f"its name does not end in {', '.join(table)}")
    return import_module(f".{table[max(suffixes, key=len)]}", __package__)
