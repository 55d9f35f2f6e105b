"""Reading PlayCanvas's SOG, versions 1 and 2: a zip, a folder, or a folder of such folders."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from ..harmonics import COUNTS
from ..joining import join
from ..origin import far_origin
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.parallel import parallel_for
from .checks import FormatError, check_count, check_plausible, file_within
from .coding import empty_splats, join_largest, sigmoid
from .json_schema import NUMBER, load_json

META = "meta.json"
PALETTE_WIDTH = 64  # entries in a row of the harmonics' palette
FIRST_TAG = 252  # a quaternion's fourth byte is this plus the index of its largest component
_SLACK = 1 << 22  # bytes or pixels that a part may have beyond what its splats need

_BOUND = (NUMBER, [NUMBER])
_PART = {"files": [str], "shape": [int], "mins": _BOUND, "maxs": _BOUND, "codebook": [NUMBER | None]}
_SCHEMA = {"version": int, "count": int, **dict.fromkeys(("means", "scales", "quats", "sh0", "shN"), _PART)}
Load = Callable[[str, int], bytes]  # a part's name, and the most bytes that it may have


def read(path: Path) -> Splats:
    if path.is_dir() or path.suffix.lower() == ".json":
        folder = path if path.is_dir() else path.parent
        parts: list[Path] = []
        return join([_decode(_folder_loader(one, parts)) for one in _chunks(folder)]).read_from(*parts)
    if not zipfile.is_zipfile(path):
        raise FormatError("it is cut short, or is no zip archive as a .sog file must be")
    with zipfile.ZipFile(path) as archive:
        return _decode(_archive_loader(archive, path.stat().st_size))


def _chunks(folder: Path) -> list[Path]:
    if (folder / META).is_file():
        return [folder]
    if not (chunks := sorted(meta.parent for meta in folder.glob(f"*/{META}"))):
        raise FormatError(f"it is a folder, but no SOG: neither it nor a folder in it has a {META}")
    # Chunks named LEVEL_PART repeat the scene at each level of detail, and the lowest number is the finest.
    levels = {chunk: int(found[1]) for chunk in chunks if (found := re.fullmatch(r"(\d+)_\d+", chunk.name))}
    return [chunk for chunk in chunks if chunk not in levels or levels[chunk] == min(levels.values())]


def _folder_loader(folder: Path, parts: list[Path]) -> Load:
    """It adds each file that it reads to `parts`."""

    def load(name: str, most: int) -> bytes:
        _check_part(name, (path := file_within(folder, name)).stat().st_size, most)
        parts.append(path)
        return path.read_bytes()

    return load


def _archive_loader(archive: zipfile.ZipFile, size: int) -> Load:
    if not (metas := [name for name in archive.namelist() if PurePosixPath(name).name == META]):
        raise FormatError(f"it is a zip archive without a {META}")
    folder = min(metas, key=len).removesuffix(META)

    def load(name: str, most: int) -> bytes:
        if folder + name not in archive.namelist():
            raise FormatError(f"it names {name}, which is not inside it")
        member = archive.getinfo(folder + name)
        _check_part(name, member.file_size, min(most, 20 * size + _SLACK))
        with archive.open(member) as part:
            return part.read(member.file_size)

    return load


def _check_part(name: str, size: int, most: int) -> None:
    if size > most:
        raise FormatError(f"its {name} unpacks to far more than its count of splats needs")


def _decode(load: Load) -> Splats:
    meta = load_json(load(META, _SLACK), _SCHEMA)
    if (version := meta.get("version", 1)) not in (1, 2):
        raise FormatError(f"it is SOG version {version}; 1 and 2 are known")
    count = meta["count"] if version == 2 else meta["means"]["shape"][0]
    check_count(count)
    wanted = [("means", 0), ("means", 1), ("scales", 0), ("quats", 0), ("sh0", 0)] + [("shN", 1), ("shN", 0)] * (
        "shN" in meta
    )
    files = [(name := meta[part]["files"][index], load(name, 8 * count + 2 * _SLACK)) for part, index in wanted]
    check_plausible(count, sum(len(data) for _, data in files))
    images = parallel_for(lambda index, _: _pixels(*files[index], count), len(files), block=1)
    if any(image.size < 4 * count for image in images[:6]):
        raise FormatError(f"its count is false: its pictures have no room for {count:,} splats")
    low, high, scales, quats, base, *labels = (image.reshape(-1, 4)[:count] for image in images[:6])
    palette = _palette(meta["shN"], images[6]) if labels else []
    least, most = [np.array(meta["means"][end], float).reshape(3) for end in ("mins", "maxs")]
    logs = np.linspace(least, most, 65536, axis=1)
    positions = np.sign(logs) * np.expm1(np.abs(logs))
    positions = floats(positions - (origin := far_origin(positions.T))[:, None])
    sizes = np.exp(_table(meta["scales"]))
    colours = _table(meta["sh0"])
    opacities = floats(np.arange(256) / 255) if version == 2 else sigmoid(colours[3])
    splats = empty_splats(count, len(palette))

    def decode_block(start: int, stop: int) -> None:
        here = slice(start, stop)
        for axis in range(3):
            splats.means[here, axis] = positions[axis].take(high[here, axis].astype(np.intp) << 8 | low[here, axis])
            splats.scales[here, axis] = sizes[axis].take(scales[here, axis])
            splats.dc[here, axis] = colours[axis].take(base[here, axis])
        splats.opacities[here] = opacities.take(base[here, 3])
        splats.quats[here] = join_largest(quats[here, 3] & 3, list(floats(quats[here, :3].T) / 127.5 - 1))
        for plane, entries in zip(splats.harmonics, palette, strict=True):
            plane[here] = entries.take(labels[0][here].view("<u2")[:, 0], axis=0)

    parallel_for(decode_block, count, block=65536)
    return replace(splats, meta={"antialiased": True} if meta.get("antialias") else {}).with_origin(origin)


def _pixels(name: str, data: bytes, count: int) -> Array:
    try:
        with Image.open(io.BytesIO(data), formats=["WEBP", "PNG"]) as image:
            _check_part(name, image.width * image.height, 2 * count + _SLACK)
            return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise FormatError(f"its {name} is cut short or damaged") from error


def _table(part: dict[str, Any]) -> Array:
    """(channels, 256): what each byte stands for."""
    if "codebook" in part:
        return np.broadcast_to(floats([value or 0 for value in part["codebook"]]), (3, 256))
    table = floats(np.linspace(part["mins"], part["maxs"], 256, axis=-1))
    return table if table.ndim == 2 else np.broadcast_to(table, (3, 256))


def _palette(part: dict[str, Any], image: Array) -> list[Array]:
    """For each coefficient, (entries, 3)."""
    if (coefficients := image.shape[1] / PALETTE_WIDTH) not in COUNTS[1:]:
        raise FormatError("its palette of harmonics has a width that fits no degree")
    values, pixels = _table(part)[0], image.view("<u4").reshape(-1, int(coefficients))
    return parallel_for(
        lambda k, _: values.take(pixels[:, k].copy().view(np.uint8).reshape(-1, 4)[:, :3]), pixels.shape[1], block=1
    )
