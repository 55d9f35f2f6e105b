"""Niantic's SPZ, versions 1 to 4. Its frame is right-up-back, unless an extension names another."""

import gzip
import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..harmonics import COUNTS, MAX_DEGREE
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.parallel import parallel_for
from ..transform import flip_axes, transformed
from .checks import FormatError, check_count, check_not_empty, check_plausible, check_size, common_losses
from .coding import empty_splats, from_planes, join_largest, log_scales, split_largest, to_bytes

_HEADER = struct.Struct("<4sIIBBBB")  # magic, version, count, degree, fraction bits, flags, streams
_MAGIC, _ANTIALIASED, _EXTENDED = b"NGSP", 1, 2
_AXES_EXTENSION = 0xADBE0003
# By that extension's number:
_FRAMES = "RUB LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU".split()  # noqa: SIM905
_DIRECTIONS = {"R": (1, 0, 0), "L": (-1, 0, 0), "D": (0, 1, 0), "U": (0, -1, 0), "F": (0, 0, 1), "B": (0, 0, -1)}
_COLOUR_SCALE = 0.15 * 255
_MOST_EXTENSIONS = 1 << 20  # bytes


def read(path: Path) -> Splats:
    splats, frame = decode(path.read_bytes())
    to_ply = np.eye(4)
    to_ply[:3, :3] = np.transpose([_DIRECTIONS[letter] for letter in frame])
    return flip_axes(splats, to_ply.diagonal()[:3]) if to_ply[1, 1] else transformed(splats, to_ply)


def decode(data: bytes) -> tuple[Splats, str]:
    """The splats as they are stored, and the letters of their frame."""
    stream: BinaryIO = gzip.GzipFile(fileobj=io.BytesIO(data)) if data[:2] == b"\x1f\x8b" else io.BytesIO(data)  # type: ignore[assignment]
    if not (header := stream.read(_HEADER.size)).startswith(_MAGIC):
        raise FormatError("it is no SPZ file; its suffix may be wrong")
    _, version, count, degree, bits, flags, _ = _HEADER.unpack(header)
    if not 1 <= version <= 4 or degree > MAX_DEGREE or bits > 30:
        raise FormatError(f"it is SPZ version {version} of degree {degree}; versions 1 to 4 and degrees to 4 are known")
    check_count(count)
    check_plausible(count, len(data))
    widths = [6 if version == 1 else 9, 1, 3, 3, 3 if version < 3 else 4, 3 * COUNTS[degree]]
    sizes = [count * width for width in widths]
    parts, extensions = _zstd_parts(data, sizes) if version == 4 else _plain_parts(stream, sizes, flags)
    planes = [np.frombuffer(part, np.uint8).reshape(count, width) for part, width in zip(parts, widths, strict=True)]
    splats = empty_splats(count, COUNTS[degree])
    parallel_for(_decode_block, count, planes, bits, splats)
    return replace(splats, meta={"antialiased": True} if flags & _ANTIALIASED else {}), _frame(extensions)


def _plain_parts(stream: BinaryIO, sizes: list[int], flags: int) -> tuple[list[bytes], bytes]:
    parts = [stream.read(size) for size in sizes]
    check_size(sum(map(len, parts)), sum(sizes))
    extensions = stream.read(_MOST_EXTENSIONS if flags & _EXTENDED else 0)
    if stream.read(1):
        raise FormatError("its count is false: it unpacks to more than its header declares")
    return parts, extensions


def _zstd_parts(data: bytes, sizes: list[int]) -> tuple[list[bytes], bytes]:
    import zstandard

    (table,), streams = struct.unpack_from("<I", data, _HEADER.size), data[_HEADER.size - 1]
    entries, at, parts = struct.iter_unpack("<QQ", data[table : table + 16 * streams]), table + 16 * streams, []
    for size in sizes:
        packed, declared = next(entries, (0, 0)) if size else (0, 0)
        check_size(len(data), at + packed)
        if declared != size:
            raise FormatError("its count is false: its streams are of another size")
        try:
            parts.append(zstandard.ZstdDecompressor().stream_reader(memoryview(data)[at : at + packed]).read(size))
        except zstandard.ZstdError as error:
            raise ValueError(error) from error
        check_size(len(parts[-1]), size)
        at += packed
    return parts, data[32:table][:_MOST_EXTENSIONS]


def _frame(extensions: bytes) -> str:
    at = 0
    while at + 12 <= len(extensions):
        kind, size, value = struct.unpack_from("<III", extensions, at)
        if kind == _AXES_EXTENSION:
            return _FRAMES[value]
        at += 8 + size
    return _FRAMES[0]


def _decode_block(start: int, stop: int, planes: list[Array], bits: int, splats: Splats) -> None:
    here = slice(start, stop)
    positions, alphas, colours, scales, turns, harmonics = (plane[here] for plane in planes)
    if positions.shape[1] == 6:
        splats.means[here] = positions.view("<f2")
    else:
        low, middle, high = positions.reshape(-1, 3).T
        whole = high.astype(np.int8).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low
        splats.means[here] = floats(whole).reshape(-1, 3) * 2.0**-bits
    splats.opacities[here], splats.dc[here] = floats(alphas[:, 0]) / 255, (floats(colours) - 127.5) / _COLOUR_SCALE
    splats.scales[here] = np.exp(floats(scales) / 16 - 10)
    if turns.shape[1] == 3:
        x, y, z = floats(turns.T) / 127.5 - 1
        splats.quats[here] = normalised(from_planes([np.sqrt(np.maximum(1 - x * x - y * y - z * z, 0)), x, y, z]))
    else:
        words = turns.view("<u4")[:, 0]
        others = [floats(words >> shift & 511) / 511 * (1 - floats(words >> shift + 8 & 2)) for shift in (20, 10, 0)]
        splats.quats[here] = np.roll(join_largest(words >> 30, others), 1, axis=1)
    if harmonics.size:
        values = (floats(harmonics) / 128 - 1).view("V12")  # whole colours move faster than single numbers
        splats.harmonics.view("V12")[:, here, 0] = values.T


def write(splats: Splats, file: BinaryIO) -> list[str]:
    """Version 3, which every current reader knows. The fraction bits are as many as the coordinates leave."""
    check_not_empty(splats)
    stored = flip_axes(splats[:], (1, -1, -1))
    reach = float(np.abs(stored.means).max())
    bits = min(22, int(np.floor(np.log2((2**23 - 1) / max(reach, 1e-9)))))
    if bits < 0:
        raise FormatError(f"SPZ cannot hold coordinates as large as {reach:,.0f}: move the splat nearer to the origin")
    whole = np.rint(stored.means.astype(float) * 2**bits).astype("<i4", order="C")
    largest, others = split_largest(np.roll(stored.quats, -1, axis=1))
    fields = np.rint(np.abs(others).clip(0, 1) * 511).astype(np.uint32) | (others < 0).astype(np.uint32) << 9
    words = largest.astype(np.uint32) << 30 | fields[:, 0] << 20 | fields[:, 1] << 10 | fields[:, 2]
    scales = (log_scales(stored.scales) + 10) * 16
    harmonics = [to_bytes(128 * plane + 128) for plane in stored.harmonics]
    parts = [
        whole.view(np.uint8).reshape(-1, 4)[:, :3],
        to_bytes(255 * stored.opacities),
        to_bytes(stored.dc * _COLOUR_SCALE + 127.5),
        to_bytes(scales),
        words.astype("<u4"),
        np.stack(harmonics, axis=1) if harmonics else np.empty(0),
    ]
    with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
        packed.write(_HEADER.pack(_MAGIC, 3, len(splats), splats.sh_degree, bits, _ANTIALIASED * splats.antialiased, 0))
        for part in parts:
            packed.write(part.tobytes())
    sizes = scales.max(axis=1)
    losses = {
        f"positions finer than {2.0**-bits:g}": bits < 12 and 2.0**-bits > np.median(stored.scales.max(axis=1)) / 8,
        "sizes outside 0.00005..379": sizes.max() > 256 or (sizes < -1).mean() > 0.01,
        "colours outside -0.44..1.44": np.abs(stored.dc).max() * _COLOUR_SCALE > 128.5,
        "harmonics beyond ±1": any(np.abs(plane).max() > 1.01 for plane in stored.harmonics),
    }
    return common_losses(splats, MAX_DEGREE, antialiased=True) + [what for what, lost in losses.items() if lost]
