"""A style's colours: their tones, the hue that goes with each tone, and the colours that it is made of."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from ...support.arrays import Array, floats
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for

FROM_RGB = floats([[0.3, 0.55, 0.15], [0.52, 0, -0.52], [-0.3, 0.6, -0.3]]).T  # to luma, red-blue and green-purple
TO_RGB = floats(np.linalg.inv(FROM_RGB))
_SAMPLES, _TONES, _CUBE = 12_000, 32, 24
# Both heuristic: the reach of a mean shift, in steps of the cube, and the share of it that is taken.
_BANDWIDTH, _PULL = 1.1, 0.5


class Palette:
    """Of some pictures' (n, 3) colours, as luma and chroma."""

    def __init__(self, colours: list[Array], weights: list[float]) -> None:
        counts = [max(1, round(_SAMPLES * weight / sum(weights))) for weight in weights]
        random = np.random.default_rng(0)
        self.colours = np.concatenate([random.choice(own, count) for own, count in zip(colours, counts, strict=True)])
        self.contrast = float(self.colours[:, 0].std()) + 1e-4
        tones = (self.colours[:, 0] * (_TONES - 1)).round().astype(int).clip(0, _TONES - 1)
        sums = np.stack([np.bincount(tones, one, _TONES) for one in (None, *self.colours[:, 1:].T)], axis=1)
        sums = gaussian_filter1d(sums, 2.5, 0) + 1e-6 * sums.sum(axis=0)
        self._ramp = floats(sums[:, 1:] / sums[:, :1])

    def chroma_at(self, luma: Array) -> Array:
        """(n, 2): the mean chroma of each tone. Shadows of a blue painting are blue, and not grey."""
        return np.stack([floats(np.interp(luma, np.linspace(0, 1, _TONES), one)) for one in self._ramp.T], axis=1)

    def without_ramp(self, colours: Array, keep: Array) -> None:
        """In place, leaves the share `keep` of how each chroma differs from that of its tone."""
        parallel_for(_without_ramp, len(colours), self._ramp, keep, colours)

    def to_rgb(self, colours: Array) -> Array:
        """From luma and the chroma that `without_ramp` left.

        Colours move towards where the picture's are dense, so a print's few inks give flat areas.
        """
        rgb = np.empty_like(colours)
        parallel_for(_to_rgb, len(colours), colours, self._ramp, self._mean_shifts(), rgb)
        return rgb

    def _mean_shifts(self) -> Array:
        rgb = (self.colours @ TO_RGB).clip(0, 1)
        cells = np.ravel_multi_index((rgb * (_CUBE - 1)).round().astype(int).T, (_CUBE,) * 3)
        sums = floats([np.bincount(cells, one, _CUBE**3) for one in (*rgb.T, None)]).reshape(4, *(_CUBE,) * 3)
        near, far = (gaussian_filter(sums, sigma, mode="constant", axes=(1, 2, 3)) for sigma in (_BANDWIDTH, 4))
        sums, grid = near + 1e-3 * far, np.indices((_CUBE,) * 3) / (_CUBE - 1)
        return floats(np.moveaxis(_PULL * (sums[:3] - sums[3] * grid) / (sums[3] + 1e-12), 0, -1))


@inlined
def _between(value: float, steps: int) -> tuple[int, Any]:
    """In a table over 0..1, the entry below a value, and how far it lies towards the next."""
    place = min(max(value * np.float32(steps - 1), np.float32(0)), np.float32(steps - 1.001))
    return int(place), place - np.float32(int(place))


@inlined
def _on_ramp(ramp: Array, luma: float, channel: int) -> float:
    tone, rest = _between(luma, _TONES)
    return ramp[tone, channel] + rest * (ramp[tone + 1, channel] - ramp[tone, channel])


@kernel
def _without_ramp(start: int, stop: int, ramp: Array, keep: Array, colours: Array) -> None:
    """chroma = keep (chroma - ramp(luma)), for `colours` (n, 3 or more), `keep` (n,) and `ramp` (_TONES, 2)."""
    for i in range(start, stop):
        for k in range(2):
            colours[i, 1 + k] = keep[i] * (colours[i, 1 + k] - _on_ramp(ramp, colours[i, 0], k))


@kernel
def _to_rgb(start: int, stop: int, colours: Array, ramp: Array, shifts: Array, rgb: Array) -> None:
    """rgb = c + shifts(c), trilinear in the (_CUBE, _CUBE, _CUBE, 3) table, with c = (luma, chroma + ramp) TO_RGB."""
    one = np.float32(1)
    for i in range(start, stop):
        luma = colours[i, 0]
        a, b = colours[i, 1] + _on_ramp(ramp, luma, 0), colours[i, 2] + _on_ramp(ramp, luma, 1)
        red = luma * TO_RGB[0, 0] + a * TO_RGB[1, 0] + b * TO_RGB[2, 0]
        green = luma * TO_RGB[0, 1] + a * TO_RGB[1, 1] + b * TO_RGB[2, 1]
        blue = luma * TO_RGB[0, 2] + a * TO_RGB[1, 2] + b * TO_RGB[2, 2]
        (x, dx), (y, dy), (z, dz) = _between(red, _CUBE), _between(green, _CUBE), _between(blue, _CUBE)
        for corner in range(8):
            u, v, w = corner >> 2, corner >> 1 & 1, corner & 1
            weight = (dx if u else one - dx) * (dy if v else one - dy) * (dz if w else one - dz)
            red += weight * shifts[x + u, y + v, z + w, 0]
            green += weight * shifts[x + u, y + v, z + w, 1]
            blue += weight * shifts[x + u, y + v, z + w, 2]
        rgb[i, 0], rgb[i, 1], rgb[i, 2] = min(max(red, 0), 1), min(max(green, 0), 1), min(max(blue, 0), 1)
