"""How a splat stands in the world."""

from typing import NamedTuple

import numpy as np

from .axes import nearest_axis, up_axis, upright
from .splats import Splats
from .support.arrays import Array, unit


class Placement(NamedTuple):
    up: tuple[float, ...]  # the world's, in the splat's coordinates
    scale: float  # scene units for each of the splat's

    @classmethod
    def of(cls, splats: Splats, to_world: Array | None = None) -> "Placement":
        """`to_world` is an object's matrix, in a world whose up is +Z. Rounded, since Blender's is float32."""
        matrix = upright(up_axis(splats)) if to_world is None else np.asarray(to_world, float)[:3, :3]
        if not 0 < (volume := abs(np.linalg.det(matrix))) < np.inf:  # an object that is scaled to nothing
            return cls.of(splats)
        return cls(tuple((unit(matrix[2]).round(5) + 0.0).tolist()), float(f"{volume ** (1 / 3):.5g}"))

    @property
    def frame(self) -> Array:
        """The 3 x 3 turn that takes `up` to +Z, and is nearest to that of an axis."""
        up = unit(np.array(self.up))
        ahead = unit(np.cross(up, upright(nearest_axis(up))[0]))
        return np.array([np.cross(ahead, up), ahead, up])
