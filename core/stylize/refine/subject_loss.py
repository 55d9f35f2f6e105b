"""How much of the subject a crop has lost. It looks at light and dark alone, and leaves colour to the painting."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .features import STRIDES, FeatureNetwork
from .filters import blurred, covered, pooled

# All of these are heuristic.
_FORM_WEIGHTS = (0, 1.05, 1.9)  # of each level's features, at half the size
_PLAIN_WEIGHT = 0.21  # of those features' distance, beside their cosine: it keeps bold motifs off plain parts
_EDGE_WEIGHT, _TONE_WEIGHT = 16.0, 0.8
_SALIENT = 1.3  # times a crop's mean: the energy of edges at which they count by half
_FAINT = 0.3  # a crop's contrast is raised by 1 / (its deviation + this), so that forms show in shadow too
_BUSY = 0.037  # the root mean square of fine detail, in luma, from which a crop is grass or foliage and holds few marks
_LANDMARK_ENERGY, _LANDMARK_CONTRAST = 1.4, 0.05  # of the deepest features, and of fine detail, that count by half
_LANDMARK_WEIGHT, _LEGIBLE = 50.0, 0.35  # a landmark's edges may lose that much of their correlation for free


def subject_loss(
    ours: Tensor, original: Tensor, cover: Tensor, network: FeatureNetwork, deviation: float, agreement: float
) -> Tensor:
    """Of two planes of luma, each with a mean of 0 and a deviation of 1 overall; the scan's had `deviation`.

    `agreement` is as in `Sighting`. Views from many sides want other marks, which partly cancel, while all want the
    same subject. So the subject counts less there, unless the scan is busy.
    """
    contrast = deviation * blurred((original - blurred(original, 2)).square(), 4).sqrt()
    weight = (agreement**2 * ((contrast * cover).sum() / cover.sum() / _BUSY).clamp(min=1) ** 2).clamp(max=1)
    tones = (blurred(pooled(ours - original, 4), 1.5).square() * pooled(cover, 4)).sum() / pooled(cover, 4).sum()
    ours, original = (_standardised(plane, cover) for plane in (ours, original))
    half_ours, half_original, half_cover = (pooled(plane, 2) for plane in (ours, original, cover))
    own, wanted = (
        network((0.5 + 0.2 * one)[None, ..., None].expand(-1, -1, -1, 3)) for one in (half_ours, half_original)
    )
    salience = _salience(half_original, half_cover)
    lost = 1 - _correlation(ours, original)
    lost = weight * _EDGE_WEIGHT * lost + _LANDMARK_WEIGHT * _landmarks(wanted[-1][0], contrast) * F.relu(
        lost - _LEGIBLE
    )
    edges = (lost * _enlarged(salience**2, 2) * cover).sum() / cover.sum()
    return edges + weight * (_form_loss(own, wanted, half_cover, salience) + _TONE_WEIGHT * tones)


def _landmarks(deepest: Tensor, contrast: Tensor) -> Tensor:
    """0..1 for each pixel. Eyes and lettering excite the deepest features, and grass does not, for all its edges."""
    energy = _enlarged(deepest.float().square().mean(2), 2 * STRIDES[-1]) ** 3
    return energy / (energy + _LANDMARK_ENERGY**3) * contrast**4 / (contrast**4 + _LANDMARK_CONTRAST**4)


def _enlarged(plane: Tensor, factor: int) -> Tensor:
    return F.interpolate(plane[None, None], scale_factor=factor, mode="bilinear")[0, 0]


def _standardised(plane: Tensor, cover: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(plane.detach()[cover > 0.7])
    return (plane - mean) * ((1 + _FAINT) / (deviation + _FAINT))


def _salience(original: Tensor, cover: Tensor) -> Tensor:
    """0..1: where the scan has edges, such as a face's or lettering's. Elsewhere the painting's marks are free."""
    energy = blurred((blurred(original, 0.7) - blurred(original, 3)).square(), 2.5)
    return energy / (energy + _SALIENT * (energy * cover).sum() / cover.sum() + 1e-4)


def _correlation(ours: Tensor, original: Tensor) -> Tensor:
    """Of the finest detail, around each pixel."""
    a, b = (plane - blurred(plane, 2.5) for plane in (ours, original))
    return blurred(a * b, 3) / ((blurred(a * a, 3) + 2e-2) * (blurred(b * b, 3) + 1e-3)).sqrt()


def _form_loss(ours: list[Tensor], original: list[Tensor], cover: Tensor, salience: Tensor) -> Tensor:
    """Of the features at half the size, which see forms and hardly see strokes."""
    loss = cover.new_zeros(())
    for own, wanted, stride, weight in zip(ours, original, STRIDES, _FORM_WEIGHTS, strict=True):
        if weight and len(cells := covered(cover, stride)) > 1:
            a, b = (one.flatten(0, 2).index_select(0, cells).float() for one in (own, wanted))
            unlikeness = 1 - F.cosine_similarity(a - a.mean(0), b - b.mean(0), eps=0.5)
            salient = (pooled(salience, stride).flatten()[cells] * unlikeness).mean()
            loss = loss + weight * (salient + _PLAIN_WEIGHT * F.mse_loss(a, b))
    return loss
