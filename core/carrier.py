"""The carrier is the cloud that holds paint: the splats themselves and, after each, its discs of the coat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .harmonics import to_dc
from .renderers import WEIGHTED_SUM, as_sorted, renderer_of
from .splats import Splats
from .support.arrays import Array
from .support.fingerprint import fingerprint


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

    def painted(self, original: Splats, colours: Array, sheen: float = 0.0) -> Splats:
        """What the Mix modifier gives for one layer at full strength. `sheen` is the share of harmonics kept."""
        original = original if renderer_of(original) == WEIGHTED_SUM else as_sorted(original)
        faded = replace(original, harmonics=original.harmonics * np.float32(sheen) if sheen else original.harmonics[:0])
        if self.children is None:
            return replace(faded, dc=to_dc(colours))
        rows = np.flatnonzero(self.children.opacities > 0)
        inherited, own = faded[self.parents[rows]], self.children[rows]
        is_disc = (np.diff(self.parents, prepend=-1) == 0)[rows, None]
        return replace(
            inherited,
            means=inherited.means + own.means,
            scales=np.where(is_disc, own.scales, inherited.scales),
            quats=np.where(is_disc, own.quats, inherited.quats),
            opacities=np.where(is_disc[:, 0], own.opacities, own.opacities * inherited.opacities),
            dc=to_dc(colours.take(rows, axis=0)),
        )
