"""A surface that is ready for patch synthesis. Each further style costs only the search and the transfer.

The constants are heuristic gains on the look, at the default Detail and Strokes.
"""

from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from ...errors import note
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

_HARDNESS, _BOLD = 0.5, 0.5  # of the last vote; see `vote`
_GAIN = 1.15  # of the subject's detail, in the style's contrast for each of the scan's
# Off edges and on them: the share of each of the subject's bands that is put back, and of the marks' that stays.
_SUBJECT = ((0.05, 1.5), (0.6, 1.0), (0.7, 0.9))
_MARKS = ((1.0, 0.3), (1.0, 0.0), (1.0, 0.2))
_TONE, _HUE = (0.6, 0.95), (1.15, 0.8)  # likewise: of the error in broad tones that is mended, and of the marks' hues
_RELIEF, _MAX_RELIEF = (0.45, 1.5), 1.5  # what is finer than the nodes: the light and dark of narrow splats
_BACKDROP = 0.55  # the share of the marks that a plain floor goes without, so that it does not outshine its subject
_INK = 1.2  # how far a style of dark lines draws the subject's edges so
_EQUALIZE = 0.8  # the share of the way to the style's histogram of luma
_STRETCH = 1.15  # of that histogram, since discs blend on the screen
_FINEST = min(PATCH_LEVELS)


class PatchCanvas:
    def __init__(self, surface: Surface, layout: Layout) -> None:
        self._surface, self._layout, self._pyramid = surface, layout, layout.pyramid
        self._subject, luma = Subject(layout.pyramid, surface.colours, layout.fuzz), FROM_RGB[:, LUMA]
        relief = (surface.own_colours @ luma - surface.transfer @ (surface.colours @ luma)) / self._subject.contrast
        salience = surface.transfer @ self._subject.salience(1)[0]
        self._relief = relief / np.sqrt(1 + (relief / _MAX_RELIEF) ** 2) * _between(_RELIEF, salience)

    def __len__(self) -> int:
        return len(self._surface.weights)

    def paint(self, recipe: Recipe, progress: Progress) -> Array:
        """One sRGB colour for each point of the carrier."""
        settings, layout = recipe.settings, self._layout
        if layout.widening > 1:
            least = settings.brush_width * layout.widening
            note(f"The surface is too coarse for a Brush Width under {least:.2g}, so that is used. More budget helps")
        check = partial(progress, 0.5, "Painting")
        exemplar = Exemplar(recipe.pictures, recipe.weights, layout.side, layout.zoom, settings.stroke_angle)
        detail, boldness = settings.detail / StylizeSettings.detail, settings.strokes / StylizeSettings.strokes
        # Against a large brush everything would be an edge.
        guide = self._guide(recipe, exemplar, care=(detail / max(boldness, 1)) ** 4 / layout.zoom**3)
        marks = self._marks(exemplar, synthesize(self._pyramid, layout.patches, guide, exemplar, settings.seed, check))
        if settings.keep_colours:
            return self._in_own_colours(marks[:, LUMA], guide.salience[0], boldness)
        palette, strength = exemplar.palette, np.minimum(boldness * (1 - _BACKDROP * self._subject.backdrop), 1)
        palette.without_ramp(marks, strength * _between(_HUE, guide.salience[0]))
        luma = self._with_subject(marks[:, LUMA], guide, exemplar, detail, strength)
        marks[:, LUMA] = _equalized(luma, guide.weights[0], float(strength.mean()) ** 2, palette.colours[:, LUMA])
        colours = self._surface.transfer @ marks[:, :3]
        colours[:, LUMA] += _GAIN * palette.contrast * detail * self._relief
        return palette.to_rgb(colours)

    def _guide(self, recipe: Recipe, exemplar: Exemplar, care: float) -> Guide:
        """Broad tones go through the tone curve. Detail does not, or it would vanish wherever that is flat."""
        pyramid, subject, palette = self._pyramid, self._subject, exemplar.palette
        weights = {level: nodes.weights for level, nodes in enumerate(pyramid.levels)}
        if recipe.mask is not None:
            mask = pyramid.pooled(recipe.mask[self._surface.sources] + MASK_FLOOR)
            weights = {level: own * mask[level] for level, own in weights.items()}
        texels, shares = exemplar.sheets[_FINEST]
        tones = np.random.default_rng(0).choice(texels[..., LUMA].ravel(), 4096, p=_shares(shares.ravel()))
        lumas = floats(np.interp(subject.colours[BANDS][:, LUMA], *subject.tones(weights[1], tones)))
        for level in reversed(range(1, BANDS)):
            lumas = pyramid.up(lumas, level) + _GAIN * palette.contrast * subject.bands[level]
        lumas = floats(lumas.clip(*np.quantile(palette.colours[:, LUMA], [0.005, 0.995])))
        return Guide(subject, subject.salience(care), pyramid.pooled(lumas, 1), weights)

    def _marks(self, exemplar: Exemplar, places: Array) -> Array:
        """(nodes, 4), from the picture at its finest."""
        points, rows, patches = self._pyramid.levels[0].points, self._pyramid.parents[0], self._layout.patches[_FINEST]
        sampled = partial(
            vote,
            *(points, rows, patches, places),
            scale=voxel_pixels(_FINEST) * exemplar.scale,
            hardness=_HARDNESS * self._layout.zoom,
            bold=_BOLD / exemplar.palette.contrast,
        )
        marks = sampled(exemplar.finest)
        if exemplar.magnification > 1.2:
            # An enlarged edge is a ramp between the darkest and the lightest around it, which is made steep again.
            ranges, luma = exemplar.finest.copy(), exemplar.finest[..., LUMA]
            ranges[..., 0], ranges[..., 1] = minimum_filter(luma, 3), maximum_filter(luma, 3)
            low, high = sampled(ranges).T[:2]
            middle = (low + high) / 2
            marks[:, LUMA] = (middle + 1.5 * exemplar.magnification * (marks[:, LUMA] - middle)).clip(low, high)
        return marks

    def _with_subject(self, marks: Array, guide: Guide, exemplar: Exemplar, detail: float, strength: Array) -> Array:
        """The marks' luma with the subject's, band by band. At `strength` 0 it is the subject's alone."""
        pyramid, own, ink = self._pyramid, self._pyramid.pooled(marks), min(max(_INK * exemplar.ink, 0), 0.7)
        strengths = pyramid.pooled(strength)
        unmended = strengths[BANDS] * (1 - _between(_TONE, pyramid.down(guide.salience[BANDS - 1], BANDS - 1)))
        luma = guide.lumas[BANDS] + unmended * (own[BANDS] - guide.lumas[BANDS])
        for level in reversed(range(BANDS)):
            if level:
                band = guide.lumas[level] - pyramid.up(guide.lumas[level + 1], level)
            else:
                band = _GAIN * exemplar.palette.contrast * self._subject.bands[0]
            band = band - ink * np.abs(band) if level < 2 else band
            salience, strength = guide.salience[level], strengths[level]
            coarser, coarser_marks = pyramid.up(np.column_stack([luma, own[level + 1]]), level).T
            luma = coarser + strength * _between(_MARKS[level], salience) * (own[level] - coarser_marks)
            luma += (1 - strength + strength * detail * _between(_SUBJECT[level], salience)) * band
        return luma

    def _in_own_colours(self, marks: Array, salience: Array, boldness: float) -> Array:
        """Dark parts take fainter marks, and off edges half of the scan's fine detail makes way."""
        pyramid, own = self._pyramid, self._surface.colours @ FROM_RGB[:, LUMA]
        gains = boldness * np.minimum(0.15 + 2 * pyramid.up(self._subject.colours[1][:, LUMA], 0), 1)
        fine, own_fine = (one - pyramid.smooth(one, 0, BANDS) for one in (marks, own))
        change = gains * fine * (1 - salience / 2) - own_fine * (1 - salience) / 2
        return (self._surface.own_colours + (self._surface.transfer @ change)[:, None]).clip(0, 1)


def _between(ends: tuple[float, float], salience: Array) -> Array:
    return ends[0] + (ends[1] - ends[0]) * salience


def _shares(weights: Array) -> Array:
    return weights.astype(float) / weights.sum(dtype=float)


def _equalized(luma: Array, weights: Array, share: float, wanted: Array) -> Array:
    some, steps = slice(None, None, len(luma) // 16_384 | 1), np.linspace(0.005, 0.995, 33)
    order = luma[some].argsort()
    found = np.interp(steps, _shares(weights[some][order]).cumsum(), luma[some][order])
    knots, wanted = np.linspace(0, 1, 256), wanted.mean() + _STRETCH * (wanted - wanted.mean())
    shifts = floats(_EQUALIZE * np.interp(knots, found, np.quantile(wanted, steps) - found))
    return luma + share * shifts.take((luma * 255).astype(np.int32), mode="clip")
