"""3DGS PLY, read by property name."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData, PlyElement

from ..harmonics import COUNTS
from ..origin import far_origin
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.parallel import parallel_for
from . import compressed_ply
from .checks import FormatError
from .coding import empty_splats, log_scales, logit, sigmoid
from .ply_file import BinaryRows, PlyFile, comments_of, rest_names
from .ply_renderer import read_renderer, renderer_elements

_MEANS, _DC, _OPACITY = ["x", "y", "z"], ["f_dc_0", "f_dc_1", "f_dc_2"], ["opacity"]
_SCALES, _QUATS = ["scale_0", "scale_1", "scale_2"], ["rot_0", "rot_1", "rot_2", "rot_3"]
_THINNESS = 1e-3  # the third scale that a 2DGS disc gets, as a share of its second
_BLOCK = 4096  # rows that stay in the cache while their columns are split


def read(path: Path) -> Splats:
    with PlyFile(path) as ply:
        if compressed_ply.is_compressed(ply):
            return replace(compressed_ply.decode(ply), meta=ply.meta())
        _check_kind(ply, names := ply.names("vertex"))
        splats = decode(ply.rows("vertex"), names)
        return replace(splats, meta=splats.meta | ply.meta() | read_renderer(ply, path.resolve().parent))


def _check_kind(ply: PlyFile, names: list[str]) -> None:
    missing = [name for name in (*_MEANS, *_DC, *_OPACITY, *_SCALES[:2], *_QUATS) if name not in names]
    if not missing:
        return
    if ply.count("face"):
        raise FormatError("it is a mesh, not a Gaussian splat")
    if "rot_0" in missing and "x" in names:
        raise FormatError("it is a plain point cloud, not a Gaussian splat: its points have no shapes")
    raise FormatError(f"it is no Gaussian splat: its vertices lack {', '.join(missing)}")


def decode(rows: Array | BinaryRows, names: list[str]) -> Splats:
    """The splats in rows with these properties."""
    rest, flat = rest_names(sum(name.startswith("f_rest_") for name in names)), "scale_2" not in names
    if len(rest) not in [3 * count for count in COUNTS] or not set(rest) <= set(names):
        raise FormatError("its f_rest properties make no whole degree: expected 0, 9, 24, 45 or 72, from f_rest_0")
    count, used = len(rows), [*_MEANS, *_DC, *_OPACITY, *_SCALES[: 3 - flat], *_QUATS, *rest]
    splats = empty_splats(count, len(rest) // 3)
    means, scales, quats, dc = splats.means, splats.scales, splats.quats, splats.dc
    extras = {name: np.empty(count, rows.dtype[name].newbyteorder("=")) for name in names if name not in used}

    origin = _origin_of(rows)
    # One look-up table splits a block's columns several times faster than numpy's strided copies do.
    starts = len(names) * np.arange(min(count, _BLOCK))[:, None]
    groups = [
        starts + np.array([names.index(name) for name in group])
        for group in (_MEANS, _DC, _QUATS, _SCALES[: 3 - flat], _OPACITY)
    ]
    planes = np.ascontiguousarray(
        starts + np.array([names.index(name) for name in rest], int).reshape(3, -1).T[:, None]
    )

    def decode_block(start: int, stop: int) -> None:
        block, here = rows[start:stop], slice(start, stop)
        with np.errstate(all="ignore"):
            table = floats(structured_to_unstructured(block[names], np.float32)).ravel()
            means[here], dc[here], turns, sizes, logits = (
                table.take(group[: len(block)], mode="clip") for group in groups
            )
            if origin.any():
                means[here] = _exact_means(block) - origin
            quats[here] = normalised(turns)
            scales[here, : 3 - flat] = np.exp(sizes)
            splats.opacities[here] = sigmoid(logits[:, 0])
        splats.harmonics[:, here] = table.take(planes[:, : len(block)], mode="clip")
        for name, values in extras.items():
            values[here] = block[name]

    if count:
        parallel_for(decode_block, count, block=_BLOCK)
    if flat:
        scales[:, 2] = _THINNESS * np.minimum(scales[:, 0], scales[:, 1])
    return replace(splats, extras=extras).with_origin(origin)


def _exact_means(rows: Array) -> Array:
    return structured_to_unstructured(rows[_MEANS], np.float64)


def _origin_of(rows: Array | BinaryRows) -> Array:
    """Only doubles and integers can hold more than float32 does."""
    if len(rows) == 0 or all(np.can_cast(rows.dtype[name], np.float32) for name in _MEANS):
        return np.zeros(3)
    starts = range(0, len(rows), max(256, len(rows) // 16))
    return far_origin(np.concatenate([_exact_means(rows[start : start + 256]) for start in starts]))


def write(splats: Splats, file: BinaryIO) -> list[str]:
    standard = [*_MEANS, *_DC, *rest_names(3 * len(splats.harmonics)), *_OPACITY, *_SCALES, *_QUATS]
    extras = {name: values for name, values in splats.extras.items() if _fits(name, values) and name not in standard}
    normals = [name for name in ("nx", "ny", "nz") if name in extras]  # some readers expect these after x, y, z
    doubles = _MEANS * bool(splats.origin.any())
    layout: list[tuple[str, Any]] = [(name, "<f8" if name in doubles else "<f4") for name in standard]
    layout[3:3] = [(name, extras[name].dtype.newbyteorder("<")) for name in normals]
    layout += [(name, values.dtype.newbyteorder("<")) for name, values in extras.items() if name not in normals]
    element = PlyElement.describe(np.broadcast_to(np.zeros(1, layout), len(splats)), "vertex")
    record = renderer_elements(splats.meta, Path(file.name).parent)
    file.write(PlyData([element, *record], byte_order="<", comments=comments_of(splats)).header.encode() + b"\n")
    rows = np.empty(16 * _BLOCK, layout)
    for start in range(0, len(splats), len(rows)):
        count = min(len(rows), len(splats) - start)
        parallel_for(_encode_block, count, splats, extras, start, rows, block=_BLOCK)
        file.write(rows[:count].data)
    file.writelines(one.data.tobytes() for one in record)
    return [f"the property {name!r}" for name in splats.extras if name not in extras]


def _fits(name: str, values: Array) -> bool:
    return (
        re.fullmatch(r"[!-~]+", name) is not None and re.fullmatch("[iu][124]|f[48]", values.dtype.str[1:]) is not None
    )


def _encode_block(start: int, stop: int, splats: Splats, extras: dict[str, Array], first: int, rows: Array) -> None:
    here, block = slice(first + start, first + stop), rows[start:stop]

    def put(name: str, values: Array) -> None:
        """Fill the columns from `name` onwards, which are of its type."""
        kind, offset = block.dtype.fields[name][:2]  # type: ignore[index]
        np.ndarray(values.shape, kind, block, offset, (block.itemsize, kind.itemsize))[:] = values

    put("x", splats.means[here] + splats.origin if splats.origin.any() else splats.means[here])
    put("f_dc_0", splats.dc[here])
    put("opacity", logit(splats.opacities[here, None]))
    put("scale_0", log_scales(splats.scales[here]))
    put("rot_0", splats.quats[here])
    for channel in range(3 if len(splats.harmonics) else 0):
        put(f"f_rest_{channel * len(splats.harmonics)}", splats.harmonics[:, here, channel].T)
    for name, values in extras.items():
        block[name] = values[here]
