"""Which projected splats touch which tile of the image, nearest first."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Array
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for
from .columns import PROJ_DEPTH, PROJ_RADIUS, PROJ_U, PROJ_V

TILE = 32  # pixels: its 64 blocks are the bits of one integer (see blocks.py)


class Tiles(NamedTuple):
    across: int  # tiles in a row of the image
    starts: Array  # (tiles + 1,): tile t holds entries[starts[t] : starts[t + 1]]
    entries: Array  # rows of `projected`, one for each pair of a splat and a tile that it touches


def depth_order(projected: Array, rows: Array) -> Array:
    """`rows`, from the nearest to the farthest."""
    keys = np.empty(len(rows), np.int64)
    parallel_for(_depth_keys, len(rows), projected.view(np.int32), rows, keys, block=1 << 18)
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def _depth_keys(start: int, stop: int, bits: Array, rows: Array, keys: Array) -> None:
    """key = depth's bits << 32 | row. A float's bits sort as it does, once a negative one's are flipped."""
    for i in range(start, stop):
        depth = np.int64(bits[rows[i], PROJ_DEPTH])
        keys[i] = (depth ^ 0x7FFFFFFF if depth < 0 else depth) << 32 | rows[i]


def bin_into_tiles(projected: Array, order: Array, width: int, height: int) -> Tiles:
    """A counting sort of the rows in `order`, which each tile therefore keeps."""
    across, down = -(-width // TILE), -(-height // TILE)
    block = max(8192, -(-len(order) // 16))  # each block has a count for every tile, so they must be few
    boxes, counts = np.empty((len(order), 4), np.uint16), np.zeros((len(order) // block + 1, across * down), np.int64)
    parallel_for(_count, len(order), projected, order, width, height, boxes, counts, block, block=block)
    ends = np.cumsum(counts.T).reshape(-1, len(counts))
    entries, cursors = np.empty(ends[-1, -1], np.uint32), np.ascontiguousarray(ends.T) - counts
    parallel_for(_scatter, len(order), order, boxes, across, cursors, entries, block, block=block)
    return Tiles(across, np.concatenate([[0], ends[:, -1]]), entries)


@inlined
def pixel_span(centre: float, radius: float, first: int, last: int) -> tuple[int, int]:
    """The first and last pixel whose centre is within `radius`, clamped to `first`..`last`."""
    low, high, half = np.float32(first), np.float32(last), np.float32(0.5)
    return int(min(max(centre - radius + half, low), high)), int(min(max(centre + radius - half, low), high))


@kernel
def _count(
    start: int,
    stop: int,
    projected: Array,
    order: Array,
    width: int,
    height: int,
    boxes: Array,
    counts: Array,
    block: int,
) -> None:
    """Fill `boxes` (n, 4) with each splat's left, right, top and bottom tile, and add to `counts` (blocks, tiles)."""
    own, across = counts[start // block], -(-width // TILE)
    for i in range(start, stop):
        left, right = pixel_span(projected[order[i], PROJ_U], projected[order[i], PROJ_RADIUS], 0, width - 1)
        top, bottom = pixel_span(projected[order[i], PROJ_V], projected[order[i], PROJ_RADIUS + 1], 0, height - 1)
        boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3] = left // TILE, right // TILE, top // TILE, bottom // TILE
    for i in range(start, stop):  # apart from the loop above, whose cache misses then overlap
        for y in range(boxes[i, 2], boxes[i, 3] + 1):
            for x in range(boxes[i, 0], boxes[i, 1] + 1):
                own[y * across + x] += 1


@kernel
def _scatter(
    start: int, stop: int, order: Array, boxes: Array, across: int, cursors: Array, entries: Array, block: int
) -> None:
    """`cursors` (blocks, tiles) says where in `entries` each block's next entry of each tile goes."""
    own = cursors[start // block]
    for i in range(start, stop):
        for y in range(boxes[i, 2], boxes[i, 3] + 1):
            for x in range(boxes[i, 0], boxes[i, 1] + 1):
                entries[own[y * across + x]] = order[i]
                own[y * across + x] += 1
