"""antimatter15's .splat: 32 bytes a splat and no header."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..harmonics import to_dc
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, floats, lengths, unit
from ..support.parallel import parallel_for
from .checks import FormatError, check_count, check_not_empty, common_losses
from .coding import copy_rows, empty_splats, to_bytes

ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("quat", "u1", 4)])


def read(path: Path) -> Splats:
    count, remainder = divmod(path.stat().st_size, ROW.itemsize)
    check_count(count)
    if remainder or not count:
        raise FormatError("it is cut short, or is no .splat file: those hold one or more rows of 32 bytes")
    rows, splats = np.fromfile(path, ROW), empty_splats(count, 0)
    # With no header to check, the numbers must tell: other data has negative scales and quaternions of any length.
    sample = rows[:: 1 + count // 1000]
    if (sample["scale"] < 0).mean() > 0.1 or (np.abs(lengths(floats(sample["quat"]) - 128) - 128) > 16).mean() > 0.5:
        raise FormatError("it does not hold .splat rows; its suffix may be wrong")
    parallel_for(_decode_block, count, rows, splats, block=32768)
    return splats


def _decode_block(start: int, stop: int, rows: Array, splats: Splats) -> None:
    block, here = rows[start:stop], slice(start, stop)
    copy_rows(block["mean"], splats.means[here])
    np.abs(copy_rows(block["scale"], splats.scales[here]), out=splats.scales[here])
    splats.quats[here] = normalised(floats(copy_rows(block["quat"])) - 128)
    splats.dc[here] = to_dc(floats(copy_rows(block["rgba"][:, :3])) / 255)
    splats.opacities[here] = floats(block["rgba"][:, 3]) / 255


def write(splats: Splats, file: BinaryIO) -> list[str]:
    check_not_empty(splats)
    rows, colours = np.empty(len(splats), ROW), splats.colours
    rows["mean"], rows["scale"] = splats.means, splats.scales
    rows["rgba"] = to_bytes(255 * np.column_stack([colours, splats.opacities]))
    rows["quat"] = np.concatenate(parallel_for(_quat_bytes, len(splats), splats.quats))
    file.write(rows.data)
    return common_losses(splats, 0) + ["colours outside 0..1"] * bool((np.abs(colours - 0.5) > 0.51).any())


def _quat_bytes(start: int, stop: int, quats: Array) -> Array:
    """Readers normalise, so the length is free. Choosing it well also gives a .splat file its own turns back."""
    quats = np.ascontiguousarray(quats[start:stop].T)
    largest = np.abs(quats).max(axis=0)
    best, least = quats, np.full(len(largest), np.inf, np.float32)
    for step in (0, -1, 1, -2, 2):
        candidate = np.rint(quats * ((np.rint(128 * largest) + step) / largest)).clip(-128, 127)
        error = lengths(unit(candidate.T) - quats.T)
        better = error < least - 1e-6
        best, least = np.where(better, candidate, best), np.where(better, error, least)
    return to_bytes(best.T + 128)
