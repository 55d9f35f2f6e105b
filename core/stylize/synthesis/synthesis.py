"""Choosing a place on the sheet for every patch, coarse to fine.

Each round, the nodes ask for what they have now, moved towards the subject; the patches find that on the sheet; and
they paint the nodes anew (Wexler et al., 2007). Places that are used too much get dearer, or the plainest would win
everywhere. All of the constants are heuristic.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from ...points.neighbours import Neighbours
from ...support.arrays import Array, floats
from .exemplar import ENERGY, LUMA, Exemplar, Sheet
from .matching import search, vote
from .patches import PATCH_LEVELS, SIDE, Frames, Patches, on_patches
from .pyramid import Pyramid
from .subject import Subject

_ROUNDS, _TRIES = {2: 10, 1: 4}, {2: 128, 1: 48}  # on each level
_COHERENCE = {2: (0.8, 0.85), 1: (0.25, 0.85)}  # off edges, where large pieces stay whole, and on them
_SOFTNESS = 0.15  # of the votes between rounds
_CONTRAST = 1.2  # the nodes ask for more than they have, since votes average it away
_TONE, _EDGES, _LINES, _HUE, _CALM = 1.0, 0.6, 0.5, 0.2, 0.3  # how hard the subject pulls on each
_PRICE_STEP, _MAX_PRICE = 0.2, 0.7  # in the variance of the style's luma
_FORBIDDEN = 1e3


class Guide(NamedTuple):
    """The subject in the style's tones."""

    subject: Subject
    salience: list[Array]  # of each band
    lumas: dict[int, Array]  # from level 1 on
    weights: dict[int, Array]  # likewise: what counts in the style's statistics


def synthesize(
    pyramid: Pyramid, laid: dict[int, Patches], guide: Guide, exemplar: Exemplar, seed: int, check: Callable[[], None]
) -> Array:
    """The places of the finest patches."""
    places = prices = np.empty(0)
    for level in PATCH_LEVELS:
        patches, sheet, wishes = laid[level], exemplar.sheets[level], _Wishes(pyramid, level, guide, exemplar)
        points, demand = pyramid.levels[level].points, guide.weights[level + 1][patches.nodes]
        if is_first := level + 1 not in laid:
            places, prices = np.full((len(demand), 2), SIDE / 2, np.float32), np.zeros_like(sheet.shares)
        else:
            places, prices = _handed_down(laid[level + 1].frames, places, patches, sheet), _doubled(prices)
        salience = pyramid.down(guide.salience[level], level)[patches.nodes]
        coherence = floats(np.interp(salience, (0.3, 0.9), _COHERENCE[level]))
        for index in range(_ROUNDS[level]):
            check()
            if is_first and index == 0:
                values = wishes.start
            else:
                values = vote(
                    points, np.arange(len(points), dtype=np.int32), patches, places, sheet.texels, 1, _SOFTNESS, 0
                )
            costs = floats(
                np.where(sheet.shares > 0, (prices - prices.min()) * exemplar.palette.contrast**2, _FORBIDDEN)
            )
            own_seed = 64 * seed + 16 * level + index
            places = search(patches, wishes.of(values), sheet.texels, costs, places, _TRIES[level], coherence, own_seed)
            prices = (prices + _PRICE_STEP * _overuse(places, demand, sheet, level)).clip(-_MAX_PRICE / 3, _MAX_PRICE)
    return places


class _Wishes:
    """What one level's nodes ask for."""

    def __init__(self, pyramid: Pyramid, level: int, guide: Guide, exemplar: Exemplar) -> None:
        subject, palette, sheet = guide.subject, exemplar.palette, exemplar.sheets[level]
        self._pyramid, self._level, self._weights = pyramid, level, guide.weights[level] / guide.weights[level].sum()
        self._luma, self._tone = guide.lumas[level], pyramid.up(guide.lumas[level + 1], level)
        self._salience, energies = guide.salience[level], sheet.texels[..., ENERGY][sheet.shares > 0]
        self._mean_energy, edges = energies.mean(), subject.edges[level - 1]
        lines = np.sqrt(edges / (self._weights @ edges + 0.02) + 0.3)
        self._energy = self._mean_energy + 2 * palette.contrast * (lines - self._weights @ lines)
        hues = subject.colours[level][:, 1:] - self._weights @ subject.colours[level][:, 1:]
        strength = np.square(hues).sum(axis=1, keepdims=True)
        self._chroma, self._hue = palette.chroma_at(self._luma) + 2 * hues, _HUE * strength / (strength + 0.06**2)
        self.start = np.column_stack([self._luma, self._chroma - hues, self._energy])

    def of(self, values: Array) -> Array:
        """For nodes that have the `values` (n, 4) now."""
        around = self._pyramid.smooth(values, self._level, self._level + 1)
        wanted = around + _CONTRAST * (values - around)
        wanted[:, LUMA] += _TONE * (self._tone - around[:, LUMA])
        wanted[:, LUMA] += _EDGES * self._salience * (self._luma - wanted[:, LUMA])
        wanted[:, 1:3] += self._hue * (self._chroma - around[:, 1:3])
        wanted[:, ENERGY] += _CALM * (self._energy - around[:, ENERGY])
        wanted[:, ENERGY] += _LINES * self._salience * (self._energy - wanted[:, ENERGY])
        wanted[:, ENERGY] += self._mean_energy - self._weights @ wanted[:, ENERGY]
        return wanted


def _handed_down(coarse: Frames, places: Array, patches: Patches, sheet: Sheet) -> Array:
    """Each patch starts where the nearest coarser one has it."""
    parents = Neighbours(coarse.centres).nearest(patches.frames.centres)[:, 0]
    places = 2 * (places[parents] + on_patches(coarse, parents, patches.frames.centres))
    return floats(places.clip(SIDE / 2, np.array(sheet.shares.shape[::-1]) - SIDE / 2))


def _doubled(prices: Array) -> Array:
    return prices.repeat(2, axis=0).repeat(2, axis=1)


def _overuse(places: Array, demand: Array, sheet: Sheet, level: int) -> Array:
    """How many times too much each part of the sheet is used, from -1 to 4."""
    columns, rows = places.astype(int).T
    used = np.bincount(rows * sheet.shares.shape[1] + columns, demand / demand.sum(), sheet.shares.size)
    both = floats([used.reshape(sheet.shares.shape), sheet.shares / sheet.shares.sum()])
    used, due = gaussian_filter(both, 8 / 2**level, truncate=2.5, axes=(1, 2))
    return (used / (due + 1e-12) - 1).clip(-1, 4)
