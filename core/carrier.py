"""The carrier is the cloud that holds paint: the splats themselves and, after each, its discs of the coat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .harmonics import to_dc
from .renderers import WEIGHTED_SUM, as_sorted, renderer_of
from .splats import Splats
from .support.arrays import Array
from .support.fingerprint import fingerprint

FULL_WEIGHT = 1 - 1e-6  # above it paint counts as full, as in the Mix modifier, which allows for rounding


@dataclass(frozen=True)
class Carrier:
    """A parent's first point is the parent itself; there, `children` holds only the share of its opacity that stays
    under full paint. Its further points are discs, with means as offsets from it. Discs are invisible until painted.
    """

    parents: Array  # for each point, its index in the original; sorted
    children: Splats | None = None  # None: there are no discs

    @classmethod
    def uncoated(cls, count: int) -> "Carrier":
        return cls(np.arange(count, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def key(self) -> str:
        """The same for two carriers only if one's paint fits the other."""
        shapes = () if self.children is None else (self.children.means, self.children.opacities, self.children.dc)
        return fingerprint(self.parents, *shapes)

    def painted(self, original: Splats, colours: Array, sheen: float = 0.0, mask: Array | None = None) -> Splats:
        """What the Mix modifier gives for one layer at full strength. `sheen` is the share of harmonics kept.

        `colours` is (carrier points, 3), and `mask` is float32 (splats,) in 0..1. With w the mask at a point's parent:

            colour = lerp(unpainted colour, paint, w)         harmonics = lerp(1, sheen, w) * the parent's
            a disc's opacity = min(2 w, 1) * its own          a parent's = lerp(1, its share, max(2 w - 1, 0)) * its own

        So the discs are whole before the wide splats begin to fade, and no holes open.
        """
        original = original if renderer_of(original) == WEIGHTED_SUM else as_sorted(original)
        if mask is not None:
            return self._masked(original, to_dc(colours), sheen, mask)
        faded = replace(original, harmonics=original.harmonics * np.float32(sheen) if sheen else original.harmonics[:0])
        if self.children is None:
            return replace(faded, dc=to_dc(colours))
        rows = np.flatnonzero(self.children.opacities > 0)
        return self._coated(faded, self.children[rows], rows, to_dc(colours.take(rows, axis=0)))

    def _masked(self, original: Splats, paint: Array, sheen: float, mask: Array) -> Splats:
        faded = replace(original, harmonics=original.harmonics * _lerp(1, sheen, mask)[:, None])
        if self.children is None:
            return replace(faded, dc=_lerp(faded.dc, paint, mask[:, None]))
        weights, is_disc, full = mask[self.parents], self._is_disc(), self.children.opacities
        opacities = np.where(is_disc, _lerp(0, full, 2 * weights), _lerp(1, full, 2 * weights - 1))
        dc = _lerp(np.where(is_disc[:, None], self.children.dc, faded.dc[self.parents]), paint, weights[:, None])
        rows = np.flatnonzero(np.where(is_disc, weights > 0, (full > 0) | (weights <= FULL_WEIGHT)))
        return self._coated(faded, replace(self.children, opacities=opacities)[rows], rows, dc[rows])

    def _is_disc(self) -> Array:
        return np.diff(self.parents, prepend=-1) == 0

    def _coated(self, original: Splats, children: Splats, rows: Array, dc: Array) -> Splats:
        """The carrier's `rows` as splats. `children` and `dc` hold those rows alone."""
        inherited, is_disc = original[self.parents[rows]], self._is_disc()[rows, None]
        return replace(
            inherited,
            means=inherited.means + children.means,
            scales=np.where(is_disc, children.scales, inherited.scales),
            quats=np.where(is_disc, children.quats, inherited.quats),
            opacities=np.where(is_disc[:, 0], children.opacities, children.opacities * inherited.opacities),
            dc=dc,
        )


def _lerp(start: Array | float, end: Array | float, weight: Array) -> Array:
    """With the weight clamped to 0..1, and exact at both ends."""
    weight = weight.clip(0, 1)
    return (1 - weight) * start + weight * end
