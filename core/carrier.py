"""The carrier is the cloud that holds paint: the splats themselves, or smaller children in their place."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array
from .harmonics import to_dc
from .splats import Splats


@dataclass(frozen=True)
class Carrier:
    parents: Array  # for each point, its index in the original; sorted
    children: Splats | None = None  # means are offsets from the parent's. None: each point is its parent

    @classmethod
    def unrefined(cls, count: int) -> "Carrier":
        return cls(np.arange(count, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.parents)

    def unpainted(self, original: Splats) -> Splats:
        if self.children is None:
            return original
        inherited, own = original[self.parents], self.children
        return replace(
            inherited,
            means=inherited.means + own.means,
            scales=own.scales,
            quats=own.quats,
            opacities=own.opacities,
            dc=own.dc,
        )

    def painted(self, original: Splats, colours: Array, sheen: float = 0.0) -> Splats:
        """What the Mix modifier gives for one layer at full strength. `sheen` is the share of harmonics kept."""
        faded = original.harmonics * np.float32(sheen) if sheen else original.harmonics[:0]
        return replace(self.unpainted(replace(original, harmonics=faded)), dc=to_dc(colours))
