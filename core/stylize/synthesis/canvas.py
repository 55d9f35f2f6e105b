"""A surface that is ready for patch synthesis. Each further style costs only the search and the transfer.

The constants are heuristic gains on the look, at the default Detail and Strokes.
"""

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from ...support.arrays import Array, floats
from ...support.progress import Progress
from ..recipe import Recipe
from ..settings import StylizeSettings
from ..surface import MASK_FLOOR, Surface
from .exemplar import LUMA, Exemplar
from .layout import Layout
from .matching import vote
from .palette import FROM_RGB
from .patches import PATCH_LEVELS
from .pyramid import voxel_pixels
from .subject import BANDS, Subject
from .synthesis import Guide, synthesize

_HARDNESS, _BOLD = 0.8, 1.0  # of the last vote; see `vote`
_GAIN = 1.15  # of the subject's detail, in the style's contrast for each of the scan's
_SALIENT, _PLAIN = (1.5, 1.0, 0.9), (0.05, 0.6, 0.7)  # the share of each band that is put back, on edges and off them
_YIELD = (0.7, 1.0, 0.8)  # the share of the marks' own band that makes way on edges
_TONE = 0.8  # the share of the error in the coarsest tones that is mended
_INK = 1.2
_HUE_YIELD = 0.35
_RELIEF, _PLAIN_RELIEF, _MAX_RELIEF = 1.1, 0.4, 1.5  # what is finer than the nodes: narrow splats' own light and dark
_EQUALIZE = 0.45  # the share of the way to the style's histogram of luma
_FINEST = min(PATCH_LEVELS)


class PatchCanvas:
    def __init__(self, surface: Surface, layout: Layout) -> None:
        self._surface, self._layout, self._pyramid = surface, layout, layout.pyramid
        self._subject = Subject(layout.pyramid, surface.colours, layout.fuzz)
        lumas, salience = (
            surface.transfer @ np.column_stack([surface.colours @ FROM_RGB[:, 0], self._subject.salience[0]])
        ).T
        relief = (surface.own_colours @ FROM_RGB[:, 0] - lumas) / np.float32(self._subject.contrast)
        self._relief = relief / np.sqrt(1 + (relief / _MAX_RELIEF) ** 2) * (_PLAIN_RELIEF + salience)

    def __len__(self) -> int:
        return len(self._surface.weights)

    def paint(self, recipe: Recipe, progress: Progress) -> Array:
        """One sRGB colour for each point of the carrier."""
        settings, layout, surface = recipe.settings, self._layout, self._surface
        progress(0, "Painting")
        exemplar = Exemplar(recipe.pictures, recipe.weights, layout.side, layout.zoom, settings.stroke_angle)
        palette, detail = exemplar.palette, settings.detail / StylizeSettings.detail
        guide = self._guide(recipe, exemplar, gain := _GAIN * palette.contrast)
        places = synthesize(
            self._pyramid, layout.patches, guide, exemplar, settings.seed, lambda: progress(0.5, "Painting")
        )
        marks, boldness = self._marks(exemplar, places), settings.strokes / StylizeSettings.strokes
        if settings.keep_colours:
            return self._in_own_colours(marks[:, LUMA], boldness)
        giving_way = min(detail, 1) * min(2 - boldness, 1)
        palette.without_ramp(marks, min(boldness, 1) * (1 - _HUE_YIELD * giving_way * self._subject.salience[0]))
        luma = self._with_subject(marks[:, LUMA], guide, gain, detail, min(boldness, 1), giving_way, exemplar.ink)
        marks[:, LUMA] = _equalized(luma, guide.weights[0], palette.colours[:, LUMA])
        colours = surface.transfer @ marks[:, :3]
        colours[:, LUMA] += _RELIEF * gain * detail * self._relief
        return palette.to_rgb(colours)

    def _guide(self, recipe: Recipe, exemplar: Exemplar, gain: float) -> Guide:
        """Broad tones go through the tone curve. Detail does not, or it would vanish wherever that is flat."""
        pyramid, subject, sheet = self._pyramid, self._subject, exemplar.sheets[_FINEST]
        weights = {level: nodes.weights for level, nodes in enumerate(pyramid.levels)}
        if recipe.mask is not None:
            mask = pyramid.pooled(recipe.mask[self._surface.sources] + MASK_FLOOR)
            weights = {level: own * mask[level] for level, own in weights.items()}
        usable = sheet.shares > 0
        lumas = np.random.default_rng(0).choice(sheet.texels[..., LUMA][usable], 4096, p=_shares(sheet.shares[usable]))
        broad = floats(np.interp(subject.colours[BANDS][:, LUMA], *subject.tones(weights[1], lumas)))
        for level in reversed(range(1, BANDS)):
            broad = pyramid.up(broad, level) + gain * subject.bands[level]
        limits = np.quantile(exemplar.palette.colours[:, LUMA], [0.005, 0.995])
        return Guide(subject, pyramid.pooled(floats(broad.clip(*limits)), 1), weights)

    def _marks(self, exemplar: Exemplar, places: Array) -> Array:
        """(nodes, 4), from the picture at its finest."""

        def sampled(texels: Array) -> Array:
            points, rows = self._pyramid.levels[0].points, self._pyramid.parents[0]
            scale, bold = voxel_pixels(_FINEST) * exemplar.scale, _BOLD / (2 * exemplar.palette.contrast)
            return vote(
                points, rows, self._layout.patches[_FINEST], places, texels, scale, _HARDNESS * zoom, bold * zoom
            )

        zoom = self._layout.zoom**0.5
        marks = sampled(exemplar.finest)
        if exemplar.magnification > 1.2:
            # An enlarged edge is a ramp between the darkest and the lightest around it, which is made steep again.
            ranges = exemplar.finest.copy()
            ranges[..., 0], ranges[..., 1] = (
                one(exemplar.finest[..., LUMA], 3) for one in (minimum_filter, maximum_filter)
            )
            low, high = sampled(ranges).T[:2]
            middle = (low + high) / 2
            marks[:, LUMA] = (middle + exemplar.magnification * (marks[:, LUMA] - middle)).clip(low, high)
        return marks

    def _with_subject(
        self, marks: Array, guide: Guide, gain: float, detail: float, strength: float, giving_way: float, ink: float
    ) -> Array:
        """The marks' luma with the subject's, band by band: on an edge the marks make way, and elsewhere both add up."""
        pyramid, subject, own = self._pyramid, self._subject, self._pyramid.pooled(marks)
        mended = 1 - strength * (1 - _TONE * detail)
        luma = own[BANDS] + mended * (guide.lumas[BANDS] - own[BANDS])
        for level in reversed(range(BANDS)):
            salience = subject.salience[level]
            band = guide.lumas[level] - pyramid.up(guide.lumas[level + 1], level) if level else gain * subject.bands[0]
            kept = detail * (_PLAIN[level] + (_SALIENT[level] - _PLAIN[level]) * salience)
            band = band - min(max(_INK * ink, 0), 0.7) * np.abs(band) * (level < 2)
            coarser, coarser_marks = pyramid.up(np.column_stack([luma, own[level + 1]]), level).T
            left = strength * (1 - _YIELD[level] * giving_way * salience)
            luma = coarser + left * (own[level] - coarser_marks) + (1 + strength * (kept - 1)) * band
        return luma

    def _in_own_colours(self, marks: Array, boldness: float) -> Array:
        """Dark parts take fainter marks, and half of the scan's fine detail makes way."""
        own, subject = self._surface.colours @ FROM_RGB[:, 0], self._subject
        gains = boldness * np.minimum(0.15 + 2 * self._pyramid.up(subject.colours[1][:, LUMA], 0), 1)
        fine, own_fine = (one - self._pyramid.smooth(one, 0, BANDS) for one in (marks, own))
        change = self._surface.transfer @ (
            gains * fine * (1 - subject.salience[0] / 2) - own_fine * (1 - subject.salience[0]) / 2
        )
        return (self._surface.own_colours + change[:, None]).clip(0, 1)


def _shares(weights: Array) -> Array:
    return weights.astype(float) / weights.sum(dtype=float)


def _equalized(luma: Array, weights: Array, wanted: Array) -> Array:
    some, steps = slice(None, None, len(luma) // 16_384 | 1), np.linspace(0.005, 0.995, 33)
    order = luma[some].argsort()
    found = np.interp(steps, _shares(weights[some][order]).cumsum(), luma[some][order])
    knots = np.linspace(0, 1, 256)
    shifts = floats(_EQUALIZE * np.interp(knots, found, np.quantile(wanted, steps) - found))
    return luma + shifts.take((luma * 255).astype(np.int32), mode="clip")
