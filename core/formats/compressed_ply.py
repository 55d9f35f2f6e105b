"""PlayCanvas's compressed PLY: four 32-bit words a splat, relative to the bounds of its chunk of 256."""

from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from plyfile import PlyData, PlyElement

from ..harmonics import COUNTS, to_dc
from ..points.ordering import spatial_order
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.parallel import parallel_for
from .checks import FormatError, check_not_empty, common_losses
from .coding import empty_splats, from_planes, join_largest, log_scales, split_largest, to_bytes
from .ply_file import PlyFile, comments_of, rest_names

_CHUNK = 256
_WORDS = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
_BOUNDS = [
    f"{end}_{name}"
    for names in ("x y z", "scale_x scale_y scale_z", "r g b")
    for end in ("min", "max")
    for name in names.split()
]
_VECTOR_BITS, _TURN_BITS, _COLOUR_BITS = (11, 10, 11), (10, 10, 10), (8, 8, 8, 8)
_HARMONICS = floats(np.r_[-4, (np.arange(1, 255) + 0.5) / 32 - 4, 4])  # the value of each byte


def is_compressed(ply: PlyFile) -> bool:
    return _WORDS[0] in ply.names("vertex")


def decode(ply: PlyFile) -> Splats:
    count, rest = ply.count("vertex"), rest_names(len(ply.names("sh")))
    if ply.count("chunk") != -(-count // _CHUNK) or (rest and ply.count("sh") != count):
        raise FormatError("its counts of chunks, splats and harmonics disagree")
    if len(rest) not in [3 * one for one in COUNTS]:
        raise FormatError(f"its {len(rest)} harmonics make no whole degree")
    chunks, rows, sh = ply.rows("chunk")[:], ply.rows("vertex"), ply.rows("sh") if rest else None
    bounds = np.tile(floats([[0] * 3, [1] * 3]), (len(chunks), 3, 1, 1))  # early files have no bounds for colour
    named = _BOUNDS if "min_r" in ply.names("chunk") else _BOUNDS[:12]
    bounds.reshape(-1, 18)[:, : len(named)] = structured_to_unstructured(chunks[named])
    splats = empty_splats(count, len(rest) // 3)

    def decode_block(start: int, stop: int) -> None:
        here, block = slice(start, stop), rows[start:stop]
        position, rotation, scale, colour = (block[name].astype(np.uint32) for name in _WORDS)
        own = bounds[start // _CHUNK : -(-stop // _CHUNK)]

        def within(kind: int, planes: list[Array]) -> Array:
            low, high = (np.repeat(own[:, kind, end], _CHUNK, axis=0)[: stop - start] for end in (0, 1))
            return low + from_planes(planes) * (high - low)

        *rgb, splats.opacities[here] = _unpack(colour, _COLOUR_BITS)
        with np.errstate(all="ignore"):
            splats.means[here] = within(0, _unpack(position, _VECTOR_BITS))
            splats.scales[here] = np.exp(within(1, _unpack(scale, _VECTOR_BITS)))
            splats.dc[here] = to_dc(within(2, rgb))
        splats.quats[here] = join_largest(rotation >> 30, [2 * plane - 1 for plane in _unpack(rotation, _TURN_BITS)])
        if sh is not None:
            codes = structured_to_unstructured(sh[here][rest], np.uint8).reshape(-1, 3, len(rest) // 3)
            splats.harmonics[:, here] = _HARMONICS.take(codes.transpose(2, 0, 1))

    if count:
        parallel_for(decode_block, count)
    return splats


def _unpack(words: Array, bits: tuple[int, ...]) -> list[Array]:
    """Fields in 0..1, the highest first."""
    return [
        floats((words >> sum(bits[index + 1 :])) & (1 << width) - 1) / ((1 << width) - 1)
        for index, width in enumerate(bits)
    ]


def _pack(values: Array, bits: tuple[int, ...]) -> Array:
    words = np.zeros(len(values), np.uint32)
    for plane, width in zip(values.T, bits, strict=True):
        words = words << np.uint32(width) | np.rint(plane.clip(0, 1) * ((1 << width) - 1)).astype(np.uint32)
    return words


def write(splats: Splats, file: BinaryIO) -> list[str]:
    check_not_empty(splats)
    losses, order = common_losses(splats, 3, antialiased=True, up=True), spatial_order(splats.means)
    ordered, starts, bounds, shares = splats.bare()[order], np.arange(0, len(splats), _CHUNK), [], []
    for values in (ordered.means, log_scales(ordered.scales).clip(-20, 20), ordered.colours):
        bounds += [np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)]
        low, high = (np.repeat(end, _CHUNK, axis=0)[: len(splats)] for end in bounds[-2:])
        shares.append((values - low) / np.maximum(high - low, 1e-30))
    largest, others = split_largest(ordered.quats)
    words = [
        _pack(shares[0], _VECTOR_BITS),
        _pack(others / 2 + 0.5, _TURN_BITS) | largest.astype(np.uint32) << 30,
        _pack(shares[1], _VECTOR_BITS),
        _pack(np.column_stack([shares[2], ordered.opacities]), _COLOUR_BITS),
    ]
    tables = {"chunk": (np.hstack(bounds), _BOUNDS), "vertex": (np.column_stack(words), _WORDS)}
    if len(harmonics := splats.harmonics[: COUNTS[3]]):
        codes = np.stack([to_bytes(32 * plane + 127.5).take(order, axis=0) for plane in harmonics], axis=2)
        tables["sh"] = (codes.reshape(len(splats), -1), rest_names(3 * len(harmonics)))
        losses += ["harmonics beyond ±4"] * bool(max(harmonics.max(), -harmonics.min()) > 4.02)
    elements = [
        PlyElement.describe(unstructured_to_structured(rows, names=names), name)
        for name, (rows, names) in tables.items()
    ]
    PlyData(elements, byte_order="<", comments=comments_of(splats)).write(file)
    return losses
