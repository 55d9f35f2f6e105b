"""Overlapping square patches of the surface, each laid out like a small picture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, floats
from .graph import TAPS, Level, Sparse
from .lattice import Lattice

SIDE, _STRIDE = 35, 19  # nodes
_LEFT, _RIGHT, _UP, _DOWN = 3, 5, 1, 7
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class Patches:
    nodes: Array  # (patches, SIDE * SIDE): the node under each pixel; past the surface's edge, the last one before it
    labels: Array  # (patches,): a hash of each one's place, so that a small edit does not reshuffle all strokes
    feathering: Sparse  # from the pixels of all patches to the nodes


def lay_patches(lattice: Lattice, level: Level) -> Patches:
    """Patches spread from a coarse grid of nodes by following taps, so they bend over edges from chart to chart."""
    cells = np.floor(lattice.points / lattice.cell_sizes[:, None]).astype(np.int32)
    cells[np.arange(len(cells)), lattice.charts % 3] = 0
    centres, taps = np.flatnonzero(~(cells % _STRIDE).any(axis=1)), level.taps.columns.reshape(-1, TAPS)
    spine, spine_moves = _walk(taps, centres, _UP, _DOWN)
    nodes, moves = _walk(taps, spine, _LEFT, _RIGHT)
    window = floats(np.hanning(SIDE + 2)[1:-1] ** 2)
    weights = (np.outer(window, window) * (moves & spine_moves[..., None])).ravel()
    pixels = np.flatnonzero(weights > _LEAST_WEIGHT)
    pixels = np.sort(nodes.ravel()[pixels].astype(np.int64) << 32 | pixels) & 0xFFFFFFFF
    owners, weights = nodes.ravel()[pixels], weights[pixels]
    # Unrelated patches partly cancel where they overlap. Dividing by their root sum of squares keeps the contrast.
    weights /= np.sqrt(np.bincount(owners, weights**2) + 0.01)[owners]
    feathering = Sparse.stacked([(np.bincount(owners, minlength=len(lattice)), pixels.astype(np.int32), weights)])
    mixed = cells[centres] @ np.array([0x9E3779B1, 0x85EBCA77, 0x165667B1]) + lattice.charts[centres]
    return Patches(
        nodes.reshape(len(centres), SIDE * SIDE), (mixed ^ mixed >> 15) * 0x2545F4914F6CDD1D >> 32, feathering
    )


def _walk(taps: Array, starts: Array, back: int, forth: int) -> tuple[Array, Array]:
    """The SIDE nodes in a line through each start, as a new last axis; and whether the walk still moved there."""
    line = [starts.astype(np.int32)]
    for _ in range(SIDE // 2):
        line = [taps[line[0], back], *line, taps[line[-1], forth]]
    nodes = np.stack(line, axis=-1)
    return nodes, np.insert(np.diff(nodes) != 0, SIDE // 2, True, axis=-1)
