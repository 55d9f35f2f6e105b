"""Which projected splats touch which tile of the picture, nearest first."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, in_blocks
from ..kernels import inlined, kernel
from .projection import DEPTH, REACH, U, V

TILE = 32


class Tiles(NamedTuple):
    across: int
    starts: Array  # tile t holds entries[starts[t] : starts[t + 1]]
    entries: Array  # rows of projected splats


def depth_order(rows: Array, slots: Array) -> Array:
    keys = np.empty(len(slots), np.int64)
    in_blocks(_depth_keys, len(slots), rows.view(np.int32), slots, keys, block=1 << 18)
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def _depth_keys(start: int, stop: int, bits: Array, slots: Array, keys: Array) -> None:
    """A float's bits sort as it does, once a negative one's are flipped. The slot rides in the low half."""
    for i in range(start, stop):
        depth = np.int64(bits[slots[i], DEPTH])
        keys[i] = (depth ^ 0x7FFFFFFF if depth < 0 else depth) << 32 | slots[i]


def bin_into_tiles(rows: Array, order: Array, width: int, height: int) -> Tiles:
    """A counting sort, so each tile keeps `order`."""
    across, down = -(-width // TILE), -(-height // TILE)
    block = max(8192, -(-len(order) // 16))
    boxes, counts = np.empty((len(order), 4), np.uint16), np.zeros((len(order) // block + 1, across * down), np.int64)
    in_blocks(_count, len(order), rows, order, width, height, boxes, counts, block, block=block)
    ends = np.cumsum(counts.T).reshape(-1, len(counts))
    entries = np.empty(ends[-1, -1], np.uint32)
    in_blocks(
        _place, len(order), order, boxes, across, np.ascontiguousarray(ends.T) - counts, entries, block, block=block
    )
    return Tiles(across, np.concatenate([[0], ends[:, -1]]), entries)


@inlined
def pixel_span(centre: float, reach: float, first: int, last: int) -> tuple[int, int]:
    """The first and last pixel within `reach`, held to `first`..`last`."""
    low, high, half = np.float32(first), np.float32(last), np.float32(0.5)
    return int(min(max(centre - reach + half, low), high)), int(min(max(centre + reach - half, low), high))


@kernel
def _count(
    start: int, stop: int, rows: Array, order: Array, width: int, height: int, boxes: Array, counts: Array, block: int
) -> None:
    own, across = counts[start // block], -(-width // TILE)
    for i in range(start, stop):
        left, right = pixel_span(rows[order[i], U], rows[order[i], REACH], 0, width - 1)
        top, bottom = pixel_span(rows[order[i], V], rows[order[i], REACH + 1], 0, height - 1)
        boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3] = left // TILE, right // TILE, top // TILE, bottom // TILE
    for i in range(start, stop):  # apart from the loop above, whose cache misses then overlap
        for y in range(boxes[i, 2], boxes[i, 3] + 1):
            for x in range(boxes[i, 0], boxes[i, 1] + 1):
                own[y * across + x] += 1


@kernel
def _place(
    start: int, stop: int, order: Array, boxes: Array, across: int, places: Array, entries: Array, block: int
) -> None:
    own = places[start // block]
    for i in range(start, stop):
        for y in range(boxes[i, 2], boxes[i, 3] + 1):
            for x in range(boxes[i, 0], boxes[i, 1] + 1):
                entries[own[y * across + x]] = order[i]
                own[y * across + x] += 1
