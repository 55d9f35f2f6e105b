"""Brushing a mask onto points, by where they are on the screen."""

from dataclasses import dataclass

import numpy as np

from .settings import Settings, setting
from .support.arrays import Array, floats, lengths


@dataclass(frozen=True)
class BrushSettings(Settings):
    radius: int = setting(50, "Radius", "Of the mask's brush, on the screen", limits=(2, 2000), subtype="PIXEL")
    softness: float = setting(
        0.5, "Soft Edge", "The share of the radius over which the brush fades", limits=(0, 1), subtype="FACTOR"
    )


class Stroke:
    """`pixels` is (n, 2), and NaN for a point that is hidden. Within one stroke, dabs do not pile up."""

    def __init__(self, before: Array, pixels: Array, erases: bool) -> None:
        self.values, self._erases = before.copy(), erases
        self._rows = np.flatnonzero(np.isfinite(pixels[:, 0]))
        self._pixels, self._last = pixels[self._rows], list[Array]()

    def extend(self, x: float, y: float, brush: BrushSettings) -> None:
        """In a straight line from the last place."""
        end = floats((x, y))
        start, self._last = (self._last or [end])[0], [end]
        offsets, along = self._pixels - start, end - start
        shares = (offsets @ along / max(float(along @ along), 1e-9)).clip(0, 1)
        depths = 1 - lengths(offsets - shares[:, None] * along) / brush.radius
        rows, ramp = self._rows[depths > 0], (depths[depths > 0] / max(brush.softness, 1e-9)).clip(0, 1)
        cover = ramp * ramp * (3 - 2 * ramp)
        self.values[rows] = (
            np.minimum(self.values[rows], 1 - cover) if self._erases else np.maximum(self.values[rows], cover)
        )
