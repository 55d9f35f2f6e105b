"""Mark Kellogg's .ksplat, for reading only."""

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..harmonics import COUNTS, to_dc
from ..joining import join
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, floats
from .checks import FormatError, check_count, check_size

_HEADER, _SECTION_HEADER = 4096, 1024
_MAIN = struct.Struct("<BB2xI8xIH14xff")  # version, sections, count, compression level, range of 8-bit harmonics
# count, rows, bucket capacity, buckets, bucket side, bytes a bucket, position range, full and partial buckets, degree
_SECTION = struct.Struct("<IIIIfH2xI4xIIH")
_TYPES = (("<f4", "<f4", "<f4"), ("<u2", "<f2", "<f2"), ("<u2", "<f2", "u1"))  # by level: position, shape, harmonics


def read(path: Path) -> Splats:
    data = path.read_bytes()
    check_size(len(data), _HEADER)
    major, minor, sections, count, level, low, high = _MAIN.unpack_from(data)
    if major != 0 or minor < 1 or level >= len(_TYPES):
        raise FormatError("it is no .ksplat file of a known version; its suffix may be wrong")
    check_count(count)
    check_size(len(data), at := _HEADER + sections * _SECTION_HEADER)
    parts = []
    for index in range(sections):
        part, at = _section(data, _HEADER + index * _SECTION_HEADER, at, level, (low or -1.5, high or 1.5))
        parts.append(part)
    if not parts or sum(map(len, parts)) != count:
        raise FormatError(f"its count is false: it declares {count:,} splats and holds {sum(map(len, parts)):,}")
    return join(parts)


def _section(data: bytes, header: int, at: int, level: int, span: tuple[float, float]) -> tuple[Splats, int]:
    """A section's splats, and where the next one begins."""
    count, room, capacity, buckets, side, bucket_bytes, half, full, partial, degree = _SECTION.unpack_from(data, header)
    position, shape, harmonic = _TYPES[level]
    geometry = [("mean", position, (3,)), ("scale", shape, (3,)), ("quat", shape, (4,))]
    row = np.dtype([*geometry, ("rgba", "u1", (4,)), ("sh", harmonic, (3 * COUNTS[degree],))])
    first = at + 4 * partial + buckets * bucket_bytes
    check_size(len(data), first + count * row.itemsize)
    rows = np.frombuffer(data, row, count, first)
    means, rgba, sh = floats(rows["mean"]), floats(rows["rgba"]) / 255, floats(rows["sh"])
    if level:
        centres, half = np.frombuffer(data, "<f4", 3 * buckets, at + 4 * partial).reshape(-1, 3), half or 32767
        sizes = np.r_[np.full(min(full, buckets), capacity), np.frombuffer(data, "<u4", partial, at)]
        means = (means - half) * (side / 2 / half) + centres[np.cumsum(sizes).searchsorted(np.arange(count), "right")]
    if level == 2:
        sh = span[0] + sh * ((span[1] - span[0]) / 255)
    shapes = floats(rows["scale"]), normalised(floats(rows["quat"]))
    splats = Splats(floats(means), *shapes, floats(rgba[:, 3]), to_dc(rgba[:, :3]), _planes(sh, degree))
    return splats, first + room * row.itemsize


def _planes(sh: Array, degree: int) -> Array:
    """A row holds one degree after another, and within each all red, all green, all blue."""
    planes = np.empty((COUNTS[degree], len(sh), 3), np.float32)
    for start, stop in pairwise(COUNTS[: degree + 1]):
        planes[start:stop] = sh[:, 3 * start : 3 * stop].reshape(len(sh), 3, stop - start).transpose(2, 0, 1)
    return planes
