"""The carrier is the cloud that holds paint: the splats themselves and, after each, its discs of the coat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .harmonics import to_dc
from .renderers import WEIGHTED_SUM, as_sorted, renderer_of
from .rotations import slerp
from .splats import Splats
from .support.arrays import Array
from .support.fingerprint import fingerprint

FULL_WEIGHT = 1 - 1e-6  # above it paint counts as full, as in the Mix modifier, which allows for rounding


@dataclass(frozen=True, eq=False)
class Paint:
    """What a layer holds for each point of a carrier.

    Refined paint has `shapes`, laid out as the carrier's children but with the parents' own scales and rotations too.
    """

    colours: Array  # (carrier points, 3), sRGB
    shapes: Splats | None = None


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

    @cached_property
    def is_disc(self) -> Array:
        return np.diff(self.parents, prepend=-1) == 0

    def shapes(self, original: Splats) -> Splats:
        """The shapes of paint that is not refined; see `Paint`."""
        parents = original.bare()[self.parents]
        if self.children is None:
            return replace(parents, means=np.zeros_like(parents.means), opacities=np.ones_like(parents.opacities))
        is_disc = self.is_disc[:, None]
        return replace(
            self.children,
            scales=np.where(is_disc, self.children.scales, parents.scales),
            quats=np.where(is_disc, self.children.quats, parents.quats),
            dc=np.where(is_disc, self.children.dc, parents.dc),
        )

    def painted(self, original: Splats, paint: Paint, sheen: float = 0.0, mask: Array | None = None) -> Splats:
        """What the Mix modifier gives for one layer at full strength. `sheen` is the share of harmonics kept.

        `mask` is float32 (splats,) in 0..1. With w the mask at a point's parent:

            colour = lerp(unpainted colour, paint, w)         harmonics = lerp(1, sheen, w) * the parent's
            shape = lerp(the carrier's, the paint's, w), for place, scale, rotation and own opacity
            a disc's opacity = min(2 w, 1) * its own          a parent's = lerp(1, its share, max(2 w - 1, 0)) * its own

        So the discs are whole before the wide splats begin to fade, and no holes open.
        """
        original = original if renderer_of(original) == WEIGHTED_SUM else as_sorted(original)
        if mask is not None:
            return self._masked(original, paint, sheen, mask)
        faded = replace(original, harmonics=original.harmonics * np.float32(sheen) if sheen else original.harmonics[:0])
        if (shapes := self.children if paint.shapes is None else paint.shapes) is None:
            return replace(faded, dc=to_dc(paint.colours))
        rows = np.flatnonzero(shapes.opacities > 0)
        children = replace(shapes[rows], dc=to_dc(paint.colours.take(rows, axis=0)))
        return self._coated(faded, children, rows, has_every_shape=paint.shapes is not None)

    def _masked(self, original: Splats, paint: Paint, sheen: float, mask: Array) -> Splats:
        faded = replace(original, harmonics=original.harmonics * _lerp(1, sheen, mask)[:, None])
        weights, shapes = mask[self.parents], self.shapes(original)
        if paint.shapes is not None:
            shapes = _blended(shapes, paint.shapes, weights)
        full, dc = shapes.opacities, _lerp(shapes.dc, to_dc(paint.colours), weights[:, None])
        opacities = np.where(self.is_disc, _lerp(0, full, 2 * weights), _lerp(1, full, 2 * weights - 1))
        rows = np.flatnonzero(np.where(self.is_disc, weights > 0, (full > 0) | (weights <= FULL_WEIGHT)))
        return self._coated(faded, replace(shapes, opacities=opacities, dc=dc)[rows], rows, has_every_shape=True)

    def _coated(self, original: Splats, children: Splats, rows: Array, has_every_shape: bool) -> Splats:
        """The carrier's `rows` as splats. `children` holds those rows alone."""
        inherited, is_disc = original[self.parents[rows]], self.is_disc[rows]
        has_shape = is_disc[:, None] | has_every_shape
        return replace(
            inherited,
            means=inherited.means + children.means,
            scales=np.where(has_shape, children.scales, inherited.scales),
            quats=np.where(has_shape, children.quats, inherited.quats),
            opacities=np.where(is_disc, children.opacities, np.minimum(children.opacities * inherited.opacities, 1)),
            dc=children.dc,
        )


def _blended(start: Splats, end: Splats, weights: Array) -> Splats:
    return replace(
        start,
        means=_lerp(start.means, end.means, weights[:, None]),
        scales=_lerp(start.scales, end.scales, weights[:, None]),
        quats=slerp(start.quats, end.quats, weights),
        opacities=_lerp(start.opacities, end.opacities, weights),
    )


def _lerp(start: Array | float, end: Array | float, weight: Array) -> Array:
    """With the weight clamped to 0..1, and exact at both ends."""
    weight = weight.clip(0, 1)
    return (1 - weight) * start + weight * end
