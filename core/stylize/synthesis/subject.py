"""What the paint must keep of the scan: its order of light and dark, and the edges that make it readable.

All of the constants are heuristic gains on the look. Lumas here are in standard deviations of the scan's.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...support.arrays import Array, floats
from .palette import FROM_RGB
from .pyramid import LEVELS, Pyramid

BANDS = 3  # the levels whose detail is put back. Each band is what its level has and the next lacks
_LEAST_CONTRAST = 0.11  # a flatter scan counts as this, so that faint stains stay faint
_EDGE = 0.072  # the root mean square of a band from which it is salient, on a plain surface
# How far it must also stand out from the energy of the whole scan, of the texture around it, and of that in fuzz.
_AGAINST_ALL, _AGAINST_TEXTURE, _AGAINST_FUZZ = 0.06, 0.07, 0.62
# Soft limits on a band's root mean square: in fuzz, or grass would stay a photograph; and against halos, on each level.
_MAX_FUZZ, _MAX_EDGE = 0.55, (1.5, 0.6, 0.5)
_PLAIN, _MOSTLY = (0.22, 0.4), (0.6, 0.75)  # ramps: of the most detailed part's activity, and of the share that is so
_TONES, _MAX_SLOPE = 128, 3.0  # of the tone curve
_SPREAD = 0.85  # the share of the style's range that broad tones take. The rest is left to the marks


class Subject:
    """`colours` are sRGB and `fuzz` is 0..1, for the finest nodes."""

    def __init__(self, pyramid: Pyramid, colours: Array, fuzz: Array) -> None:
        own = colours @ FROM_RGB
        self.colours, fuzziness = pyramid.pooled(pyramid.down(own, 0), 1), pyramid.pooled(fuzz)
        lumas = {0: own[:, 0]} | {level: values[:, 0] for level, values in self.colours.items()}
        mean = np.average(lumas[1], weights=pyramid.levels[1].weights)
        deviation = np.sqrt(np.average((lumas[1] - mean) ** 2, weights=pyramid.levels[1].weights))
        self.contrast = max(float(deviation), _LEAST_CONTRAST)
        self.bands, self._odds, self.edges = list[Array](), list[Array](), list[Array]()
        for level in range(BANDS):
            band = (lumas[level] - pyramid.up(lumas[level + 1], level)) / np.float32(self.contrast)
            energy = pyramid.down(band * band, level)
            texture = np.exp(pyramid.smooth(np.log(energy + 1e-4), level + 1, LEVELS - 2))  # lone edges hardly raise it
            in_fuzz = fuzziness[level + 1] ** 2 * texture
            gain = 1 / np.sqrt(1 + in_fuzz / _MAX_FUZZ**2 + energy / _MAX_EDGE[level] ** 2)
            self.edges.append(gain * np.sqrt(energy))  # on the next coarser level
            self.bands.append(band * pyramid.up(gain, level))
            usual = _EDGE**2 + _AGAINST_ALL * np.average(energy, weights=pyramid.levels[level + 1].weights)
            self._odds.append(
                pyramid.up(energy / (usual + _AGAINST_TEXTURE * texture + _AGAINST_FUZZ * in_fuzz), level) ** 2
            )
        self._activity = pyramid.smooth(self.edges[0], 1, 3)
        self.backdrop = _backdrop(pyramid, self._activity)

    def salience(self, care: float) -> list[Array]:
        """For each band, 0..1: whether a node lies on an edge that must be kept. `care` multiplies the odds."""
        return [1 - 1 / (1 + np.float32(care) * odds) for odds in self._odds]

    def tones(self, weights: Array, style_lumas: Array) -> tuple[Array, Array]:
        """A rising curve from the scan's lumas to the style's, as knots and values. `weights` are level 1's.

        It matches their histograms. But detailed parts count more, the counts are tempered by a square root, and the
        slope is limited: else a plain floor would take all the tones, and what stands on it would be black.
        """
        weights = weights * (0.2 + np.minimum(self._activity / (np.average(self._activity, weights=weights) + 1e-9), 3))
        counts = np.histogram(self.colours[1][:, 0].clip(0, 1), _TONES, (0, 1), weights=weights.astype(float))[0]
        counts = np.sqrt(gaussian_filter1d(counts.clip(0), _TONES / 32))
        matched = np.quantile(style_lumas, 0.05 + 0.94 * np.append(0, counts.cumsum() / counts.sum()))
        matched = style_lumas.mean() + _SPREAD * (matched - style_lumas.mean())
        curve = np.append(0, np.minimum(np.diff(matched), _MAX_SLOPE / _TONES).cumsum())
        curve += np.average((matched - curve)[1:], weights=counts)
        return np.linspace(0, 1, _TONES + 1), floats(curve.clip(matched[0], matched[-1]))


def _backdrop(pyramid: Pyramid, activity: Array) -> Array:
    """0..1 for the finest nodes: the plain parts of a scan that is mostly plain, and has something detailed in it."""
    own, weights = pyramid.pooled(activity, 1)[BANDS], pyramid.levels[BANDS].weights
    order = own.argsort()
    most = np.interp(0.99, weights[order].cumsum() / weights.sum(), own[order])
    plain = floats(np.interp(pyramid.smooth(own, BANDS, LEVELS - 2), most * np.array(_PLAIN), (1, 0)))
    plain *= np.interp(np.average(plain, weights=weights), _MOSTLY, (0, 1)) * np.interp(
        most, (_EDGE, 2.5 * _EDGE), (0, 1)
    )
    for level in reversed(range(BANDS)):
        plain = pyramid.up(plain, level)
    return plain
