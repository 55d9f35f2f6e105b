"""glTF and GLB with KHR_gaussian_splatting. Their frame is left-up-forward."""

import json
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..colour import to_linear, to_srgb
from ..harmonics import COUNTS, to_dc
from ..joining import join
from ..origin import far_origin, translation
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, floats
from ..transform import flip_axes, transformed
from . import spz
from .checks import FormatError, check_count, check_not_empty, check_plausible, common_losses
from .coding import to_bytes
from .gltf_file import EXTENSION, SPZ_EXTENSION, GltfFile

_FROM_PLY = (-1, -1, 1)
_HARMONICS = [f"SH_DEGREE_{degree}_COEF_{index}" for degree in (1, 2, 3) for index in range(2 * degree + 1)]
_FLOAT, _UNSIGNED_BYTE, _POINTS, _VERTEX_DATA = 5126, 5121, 0, 34962


def read(path: Path) -> Splats:
    file, parts, count = GltfFile(path), [], 0
    for primitive, matrix in file.primitives():
        if EXTENSION in primitive.get("extensions", {}):
            splats = _primitive(file, primitive)
            check_count(count := count + len(splats))
            check_plausible(count, file.size)
            parts.append(_placed(splats, matrix))
    if not parts:
        raise FormatError(f"it holds no Gaussian splat: none of its meshes uses {EXTENSION}")
    return flip_axes(join(parts), _FROM_PLY).read_from(*file.parts)


def _placed(splats: Splats, matrix: Array) -> Splats:
    """A node's translation is in doubles, and may be a georeference."""
    sample = splats.means[:: 1 + len(splats) // 4096] @ matrix[:3, :3].T + matrix[:3, 3]
    return transformed(splats, translation(-(origin := far_origin(sample))) @ matrix).with_origin(origin)


def _primitive(file: GltfFile, primitive: dict[str, Any]) -> Splats:
    extension = primitive["extensions"][EXTENSION]
    if packed := extension.get("extensions", {}).get(SPZ_EXTENSION):
        return spz.decode(bytes(file.view(packed["bufferView"])))[0]
    names = {name.removeprefix(f"{EXTENSION}:"): index for name, index in primitive["attributes"].items()}
    count = file.json["accessors"][names["POSITION"]]["count"]

    def column(name: str, width: int) -> Array:
        if (values := file.accessor(names[name])).shape != (count, width):
            raise FormatError(f"its {name} does not have {width} numbers for each of {count:,} splats")
        return values

    means = column("POSITION", 3)
    if "SH_DEGREE_0_COEF_0" in names:
        dc, opacities = column("SH_DEGREE_0_COEF_0", 3), column("OPACITY", 1)[:, 0]
    else:
        dc, opacities = to_dc((rgba := column("COLOR_0", 4))[:, :3]), floats(rgba[:, 3])
    harmonics = np.empty((max(n for n in COUNTS[:4] if set(_HARMONICS[:n]) <= set(names)), count, 3), np.float32)
    for plane, name in zip(harmonics, _HARMONICS, strict=False):
        plane[:] = column(name, 3)
    quats = normalised(np.roll(column("ROTATION", 4), 1, axis=1))
    splats = Splats(means, np.abs(column("SCALE", 3)), quats, opacities.clip(0, 1), dc, harmonics)
    return _to_srgb(splats) if extension.get("colorSpace", "").startswith("lin_") else splats


def _to_srgb(splats: Splats) -> Splats:
    """Base colours exactly, and harmonics by the curve's slope there."""
    colours = to_srgb(splats.colours)
    slope = (to_srgb(splats.colours + 0.02) - to_srgb(splats.colours - 0.02)) / 0.04
    return replace(splats, dc=to_dc(colours), harmonics=splats.harmonics * slope)


def write(splats: Splats, file: BinaryIO) -> list[str]:
    check_not_empty(splats)
    stored = flip_axes(replace(splats, harmonics=splats.harmonics[: COUNTS[3]])[:], _FROM_PLY)
    own = {"ROTATION": np.roll(stored.quats, -1, axis=1), "SCALE": stored.scales, "OPACITY": stored.opacities[:, None]}
    own |= {"SH_DEGREE_0_COEF_0": stored.dc, **dict(zip(_HARMONICS, stored.harmonics, strict=False))}
    for_plain_viewers = to_bytes(255 * np.column_stack([to_linear(stored.colours.clip(0, 1)), stored.opacities]))
    columns = {"POSITION": stored.means, "COLOR_0": for_plain_viewers} | {f"{EXTENSION}:{k}": v for k, v in own.items()}
    text = json.dumps(_document(columns, stored.origin), separators=(",", ":")).encode()
    text, size = text + b" " * (-len(text) % 4), sum(values.nbytes for values in columns.values())
    if 28 + len(text) + size >= 2**32:
        raise FormatError("a GLB file cannot be larger than 4 GB")
    file.write(struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON") + text)
    file.write(struct.pack("<I4s", size, b"BIN\0"))
    for values in columns.values():
        file.write(np.ascontiguousarray(values).data)
    return common_losses(splats, 3, origin=True)


def _document(columns: dict[str, Array], origin: Array) -> dict[str, Any]:
    views, accessors, at = [], list[dict[str, Any]](), 0
    for index, values in enumerate(columns.values()):
        views.append({"buffer": 0, "byteOffset": at, "byteLength": values.nbytes, "target": _VERTEX_DATA})
        kind = (
            {"componentType": _UNSIGNED_BYTE, "normalized": True} if values.itemsize == 1 else {"componentType": _FLOAT}
        )
        shape = "SCALAR" if values.shape[1] == 1 else f"VEC{values.shape[1]}"
        accessors.append({"bufferView": index, "count": len(values), "type": shape, **kind})
        at += values.nbytes
    accessors[0] |= {"min": columns["POSITION"].min(axis=0).tolist(), "max": columns["POSITION"].max(axis=0).tolist()}
    primitive = {
        "attributes": {name: index for index, name in enumerate(columns)},
        "mode": _POINTS,
        "extensions": {EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}},
    }
    return {
        "asset": {"version": "2.0", "generator": "Splatelier"},
        "extensionsUsed": [EXTENSION],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0} | ({"translation": origin.tolist()} if origin.any() else {})],
        "meshes": [{"primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": at}],
    }
