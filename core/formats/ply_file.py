"""The PLY container: plyfile reads the header, and rows are read only once their size is known to be true."""

import io
import re
import threading
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError

from ..axes import DEFAULT_UP, up_axis
from ..splats import Splats
from ..support.arrays import Array
from .checks import FormatError, check_count, check_size

_LONGEST_HEADER = 1 << 20
ANTIALIASED = re.compile(r"SplatRenderMode:?\s*mip|(postshot\.)?anti_?alias(ed|ing)(\s*[:= ]\s*(1|true))?\s*$", re.I)
_VERTICAL = re.compile(r"Vertical axis:\s*([xyz])\s*$|Up axis: ([+-][XYZ])$", re.I)  # Brush's, and ours
_BRUSH_UP = {"x": "+X", "y": "-Y", "z": "-Z"}  # what Brush means by each letter


class BinaryRows:
    """An element on disk, sliced like an array, so that a large file never lies in memory twice."""

    def __init__(self, file: BinaryIO, offset: int, dtype: np.dtype[Any], count: int) -> None:
        self.dtype, self._file, self._offset, self._count, self._lock = dtype, file, offset, count, threading.Lock()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self._count)
        with self._lock:
            self._file.seek(self._offset + start * self.dtype.itemsize)
            return np.frombuffer(self._file.read((stop - start) * self.dtype.itemsize), self.dtype)


class PlyFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> "PlyFile":
        with self._path.open("rb") as file:
            self._header, self._body = _parse_header(file.read(_LONGEST_HEADER))
        self._file, self._size = self._path.open("rb"), self._path.stat().st_size
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def count(self, element: str) -> int:
        return int(self._header[element].count) if element in self._header else 0

    def names(self, element: str) -> list[str]:
        """The element's scalar properties."""
        properties = self._header[element].properties if element in self._header else ()
        return [one.name for one in properties if not isinstance(one, PlyListProperty)]

    def meta(self) -> dict[str, Any]:
        comments = [*self._header.comments, *(line for element in self._header for line in element.comments)]
        meta: dict[str, Any] = {"comments": comments} if comments else {}
        if any(ANTIALIASED.match(line) for line in comments):
            meta["antialiased"] = True
        return meta | ({"up": up} if (up := _named_up(comments)) else {})

    def rows(self, name: str) -> Array | BinaryRows:
        element = self._header[name]
        earlier = self._header.elements[: self._header.elements.index(element)]
        for one in (*earlier, element):
            check_count(one.count)
        if self._header.text or any(_has_lists(one) for one in (*earlier, element)):
            return self._parsed_rows(earlier, element)
        sizes = [one.count * one.dtype().itemsize for one in (*earlier, element)]
        check_size(self._size, self._body + sum(sizes))
        if element is self._header.elements[-1] and self._size - self._body - sum(sizes) >= max(
            8, element.dtype().itemsize
        ):
            raise FormatError(f"its count is false: more data follows the {element.count:,} rows that it declares")
        return BinaryRows(
            self._file, self._body + sum(sizes[:-1]), element.dtype(self._header.byte_order), element.count
        )

    def _parsed_rows(self, earlier: tuple[PlyElement, ...], element: PlyElement) -> Array:
        check_size(self._size, self._body + sum(one.count * len(one.properties) for one in (*earlier, element)))
        self._file.seek(self._body)
        try:
            if self._header.text and not _has_lists(element):
                return self._text_rows(sum(one.count for one in earlier), element)
            for one in (*earlier, element):
                one._read(self._file, self._header.text, self._header.byte_order, mmap=False)
            return np.asarray(element.data)
        except (PlyParseError, ValueError, OverflowError) as error:
            raise FormatError(f"its rows are cut short or damaged ({str(error).partition(';')[0]})") from error

    def _text_rows(self, skip: int, element: PlyElement) -> Array:
        """numpy is many times faster at this than plyfile."""
        if element.count == 0:
            return np.empty(0, element.dtype())
        # Text may have more digits than its declared type, and a georeferenced position needs them.
        layout = [(one.name, "f8" if one.name in ("x", "y", "z") else one.dtype()) for one in element.properties]
        with warnings.catch_warnings(action="ignore"):  # it warns of blank lines, which are harmless
            rows = np.loadtxt(self._file, layout, skiprows=skip, max_rows=element.count, ndmin=1)
        if len(rows) < element.count:
            raise ValueError(f"{len(rows):,} rows of {element.count:,}")
        if element is self._header.elements[-1] and self._file.read(4096).strip():
            raise FormatError(f"its count is false: more data follows the {element.count:,} rows that it declares")
        return rows


def comments_of(splats: Splats) -> list[str]:
    """The header comments that carry a splat's flags."""
    lines = [" ".join(line.split()).encode("ascii", "replace").decode() for line in splats.meta.get("comments", ())]
    lines = [f"SH degree: {splats.sh_degree}" if line.startswith("SH degree:") else line for line in lines]
    if splats.antialiased and not any(ANTIALIASED.match(line) for line in lines):
        lines.append("SplatRenderMode: mip")
    if (_named_up(lines) or DEFAULT_UP) != up_axis(splats):
        lines = [*(line for line in lines if not _VERTICAL.match(line)), f"Up axis: {up_axis(splats)}"]
    return lines


def _named_up(comments: list[str]) -> str | None:
    found = next(filter(None, map(_VERTICAL.match, comments)), None)
    return found and (_BRUSH_UP[found[1].lower()] if found[1] else found[2].upper())


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(one, PlyListProperty) for one in element.properties)


def _parse_header(start: bytes) -> tuple[PlyData, int]:
    """The header, and where the rows begin."""
    if not start.removeprefix(b"\xef\xbb\xbf").startswith(b"ply"):
        raise FormatError("it is no PLY file; its suffix may be wrong" if start else "it is empty")
    if (end := re.search(rb"[\r\n]end_header[ \t]*(\r\n|\n|\r)", start)) is None:
        raise FormatError("its header has no end: the file is cut short")
    lines = [line.strip() for line in start[: end.end()].decode("utf-8-sig", "replace").splitlines()]
    text = "".join(f"{line}\n" for line in lines if line)
    try:
        return PlyData._parse_header(io.BytesIO(text.encode("ascii", "replace"))), end.end()
    except (PlyParseError, ValueError) as error:
        raise FormatError(f"its header is damaged ({error})") from error


def rest_names(count: int) -> list[str]:
    return [f"f_rest_{index}" for index in range(count)]
