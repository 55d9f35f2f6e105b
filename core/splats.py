"""The splat, as every part of the product holds it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .errors import SplatelierError
from .harmonics import COUNTS, to_colour, to_dc
from .origin import is_far
from .support.arrays import Array, floats
from .support.parallel import parallel_for

MAX_SPLATS = 100_000_000
PER_POINT = ("means", "scales", "quats", "opacities", "dc")


@dataclass(frozen=True, eq=False)
class Splats:
    """float32 arrays in activated form. `origin + means` is in the coordinates of the file that they came from.

    `meta` holds JSON values: "antialiased" (bool), "up" (an axis such as "-Y", if the file names one),
    "comments" (a PLY header's other lines), "origin" (of a georeferenced splat) and "renderer" (see renderers.py).
    """

    means: Array  # (n, 3)
    scales: Array  # (n, 3), standard deviations
    quats: Array  # (n, 4), unit length, w first
    opacities: Array  # (n,), 0..1
    dc: Array  # (n, 3), the base colour as a harmonic coefficient
    harmonics: Array  # (0, 3, 8, 15 or 24, n, 3): one plane per higher coefficient, as Blender stores them
    extras: dict[str, Array] = field(default_factory=dict)  # further (n,) arrays, which follow the points
    meta: dict[str, Any] = field(default_factory=dict)
    sources: Sequence[str] = ()  # the files and folders that it was made from, which no output may replace

    def __post_init__(self) -> None:
        """Kernels and writers read these arrays unchecked."""
        for name in (*PER_POINT, "harmonics"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))
        n = len(self.means) if self.means.ndim else 0
        shapes = {"means": (n, 3), "scales": (n, 3), "quats": (n, 4), "opacities": (n,), "dc": (n, 3)}
        for name, shape in shapes.items():
            if (found := getattr(self, name).shape) != shape:
                raise SplatelierError(f"The {name} of {n:,} splats must have the shape {shape}, not {found}")
        if (found := self.harmonics.shape) not in [(count, n, 3) for count in COUNTS]:
            raise SplatelierError(f"The harmonics must have the shape (k, {n}, 3) with k in {COUNTS}, not {found}")
        for name, values in self.extras.items():
            if (found := np.shape(values)) != (n,):
                raise SplatelierError(f"The extra {name!r} must have the shape {(n,)}, not {found}")

    @classmethod
    def plain(cls, means: Any, scales: Any, quats: Any, opacities: Any, colours: Any) -> "Splats":
        """Splats that look the same from every side. Any argument but `means` may be one value for all."""
        count = len(means)
        return cls(
            floats(means),
            floats(np.full((count, 3), scales)),
            floats(np.full((count, 4), quats)),
            floats(np.full(count, opacities)),
            to_dc(floats(np.full((count, 3), colours))),
            np.empty((0, count, 3), np.float32),
        )

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, selection: Array | slice | int) -> "Splats":
        """The points that a mask, a slice, an index or an array of indices picks."""
        rows = np.atleast_1d(np.arange(len(self))[selection])
        return replace(
            self,
            **{name: getattr(self, name).take(rows, axis=0) for name in PER_POINT},
            harmonics=self.harmonics.take(rows, axis=1),
            extras={name: values[rows] for name, values in self.extras.items()},
        )

    @property
    def colours(self) -> Array:
        """(n, 3) sRGB base colours, not clipped."""
        return to_colour(self.dc)

    @property
    def sh_degree(self) -> int:
        return COUNTS.index(len(self.harmonics))

    @property
    def antialiased(self) -> bool:
        return bool(self.meta.get("antialiased"))

    @property
    def origin(self) -> Array:
        """(3,) doubles; zero unless the splat is georeferenced."""
        return np.array(self.meta.get("origin", (0, 0, 0)), float)

    def with_origin(self, origin: Array) -> "Splats":
        """The same means, counting from another place."""
        meta = {name: value for name, value in self.meta.items() if name != "origin"}
        return replace(self, meta=meta | ({"origin": origin.tolist()} if origin.any() else {}))

    def rebased(self, origin: Array) -> "Splats":
        """The same places, counting from another origin."""
        if np.array_equal(origin, self.origin):
            return self
        return replace(self.with_origin(origin), means=floats(self.means + (self.origin - origin)))

    def can_count_from(self, origin: Array) -> bool:
        return len(self) == 0 or not is_far(self.origin - origin, float(np.ptp(self.means, axis=0).max()))

    def read_from(self, *paths: Path) -> "Splats":
        return replace(self, sources=(*self.sources, *(str(path.absolute()) for path in paths)))

    def bare(self) -> "Splats":
        """Shapes and base colours alone, sharing their memory."""
        return replace(self, harmonics=self.harmonics[:0], extras={})

    def check_finite(self) -> None:
        if not self.finite_rows().all():
            raise SplatelierError("Some of the splat's values are NaN or infinite")

    def finite_rows(self) -> Array:
        finite, arrays = np.ones(len(self), bool), [*(getattr(self, name) for name in PER_POINT), *self.harmonics]
        clean = parallel_for(lambda index, _: np.isfinite(arrays[index]).all(), len(arrays), block=1)
        for values in itertools.compress(arrays, np.logical_not(clean)):
            finite &= np.isfinite(values).reshape(len(self), -1).all(axis=1)
        return finite
