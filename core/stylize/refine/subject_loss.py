"""How much of the subject a crop has lost. It looks at light and dark alone, and leaves colour to the painting."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .features import STRIDES, FeatureNetwork
from .filters import blurred, covered, pooled

# All of these are heuristic.
_FORM_WEIGHTS = (0, 0.3, 0.5)  # of each level's features, at half the size
_PLAIN_WEIGHT = 0.4  # of those features' distance, beside their cosine: it keeps bold motifs off plain parts
_EDGE_WEIGHT, _TONE_WEIGHT = 8.0, 0.4
_SALIENT = 1.3  # times a crop's mean: the energy of edges at which they count by half
_FAINT = 0.3  # a crop's contrast is raised by 1 / (its deviation + this), so that forms show in shadow too


def subject_loss(ours: Tensor, original: Tensor, cover: Tensor, network: FeatureNetwork) -> Tensor:
    """Of two planes of luma, each with a mean of 0 and a deviation of 1 over the whole splat."""
    tones = (blurred(pooled(ours - original, 4), 1.5).square() * pooled(cover, 4)).sum() / pooled(cover, 4).sum()
    ours, original = (_standardised(plane, cover) for plane in (ours, original))
    half_ours, half_original, half_cover = (pooled(plane, 2) for plane in (ours, original, cover))
    salience = _salience(half_original, half_cover)
    edge_weights = F.interpolate(salience[None, None] ** 2, scale_factor=2)[0, 0] * cover / cover.sum()
    forms = _form_loss(half_ours, half_original, half_cover, salience, network)
    return forms + _TONE_WEIGHT * tones + _EDGE_WEIGHT * _edge_loss(ours, original, edge_weights)


def _standardised(plane: Tensor, cover: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(plane.detach()[cover > 0.7])
    return (plane - mean) * ((1 + _FAINT) / (deviation + _FAINT))


def _salience(original: Tensor, cover: Tensor) -> Tensor:
    """0..1: where the scan has edges, such as a face's or lettering's. Elsewhere the painting's marks are free."""
    energy = blurred((blurred(original, 0.7) - blurred(original, 3)).square(), 2.5)
    return energy / (energy + _SALIENT * (energy * cover).sum() / cover.sum() + 1e-4)


def _edge_loss(ours: Tensor, original: Tensor, weights: Tensor) -> Tensor:
    """1 - the local correlation of the finest detail."""
    a, b = (plane - blurred(plane, 2.5) for plane in (ours, original))
    correlation = blurred(a * b, 3) / ((blurred(a * a, 3) + 2e-2) * (blurred(b * b, 3) + 1e-3)).sqrt()
    return (weights * (1 - correlation)).sum()


def _form_loss(ours: Tensor, original: Tensor, cover: Tensor, salience: Tensor, network: FeatureNetwork) -> Tensor:
    """At half the size, features see forms and hardly see strokes."""
    maps = (network((0.5 + 0.2 * plane)[None, ..., None].expand(-1, -1, -1, 3)) for plane in (ours, original))
    loss = ours.new_zeros(())
    for own, wanted, stride, weight in zip(*maps, STRIDES, _FORM_WEIGHTS, strict=True):
        if weight and len(cells := covered(cover, stride)) > 1:
            a, b = (one.flatten(0, 2).index_select(0, cells).float() for one in (own, wanted))
            unlikeness = 1 - F.cosine_similarity(a - a.mean(0), b - b.mean(0), eps=0.5)
            salient = (pooled(salience, stride).flatten()[cells] * unlikeness).mean()
            loss = loss + weight * (salient + _PLAIN_WEIGHT * F.mse_loss(a, b))
    return loss
