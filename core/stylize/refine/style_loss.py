"""How unlike the painting a crop is.

Two of the parts find an error e for each of some rows x, and are mean(x e), whose gradient is e.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .features import STRIDES, FeatureNetwork
from .filters import covered, patches
from .painting import PATCH, Bank, Painting

# All of these are heuristic.
_LEVEL_WEIGHTS = (1.0, 1.0, 0.6)
_COVARIANCE_WEIGHT, _MEAN_WEIGHT = 1.0, 0.5  # beside the nearest feature's 1: they call for marks where there are none
_BOLDNESS = 1.2  # on the painting's features: the mean of many views' nearest ones is fainter than any
_HANDICAP = 0.5  # of a feature's best likeness to any of the crop's, so that not only the blandest are used
_PATCH_WEIGHT = 9.0  # more is cleaner and flatter, and has fewer fine lines
_COLOUR_WEIGHT = 1.7
_QUERIES, _FEATURE_KEYS, _PATCH_KEYS = 4096, 3072, 1536  # at most so many are compared in a step

COLOURS = 1024  # so many stand for a crop
_BLOCK = 384  # queries
_LANES = 64  # the keys' counts are multiples of it


def style_loss(
    picture: Tensor,
    cover: Tensor,
    painting: Painting,
    network: FeatureNetwork,
    elsewhere: Tensor,
    random: np.random.Generator,
) -> Tensor:
    """`elsewhere` has (n, 3) colours of other crops: the whole should have the painting's, and not every part."""
    rows = patches(picture, PATCH, PATCH).index_select(0, covered(cover, PATCH))
    loss = _PATCH_WEIGHT * (rows - _nearest_patches(rows.detach(), painting, random)).abs().mean()
    rows = picture[::2, ::2].flatten(0, 1).index_select(0, covered(cover, 2))
    loss = loss + _COLOUR_WEIGHT * (rows * _colour_errors(rows.detach(), painting, elsewhere, random)).mean()
    levels = zip(network(picture[None]), STRIDES, painting.banks, _LEVEL_WEIGHTS, strict=True)
    for features, stride, bank, weight in levels:
        cells = covered(cover, stride)
        cells = cells[torch.from_numpy(random.permutation(len(cells))[:_QUERIES]).to(cells.device)]
        rows = features.flatten(0, 2).index_select(0, cells).float()
        loss = loss + weight * (rows * _feature_errors(rows.detach(), bank, random)).mean()
    return loss


def _feature_errors(rows: Tensor, bank: Bank, random: np.random.Generator) -> Tensor:
    """((x - the nearest by cosine) + (mean - its mean) + (x - mean) (C - its C) tr(its C) / |its C|^2) / its variance.

    The painting's side is times _BOLDNESS.
    Each side is matched about its own mean, so that a plain crop finds more than the painting's plain parts.
    """
    picked = _sample(torch.arange(len(bank.rows), device=rows.device), _FEATURE_KEYS, random)
    centred, keys = rows - (mean := rows.mean(0)), bank.directions.index_select(0, picked)
    queries = F.normalize(centred).to(keys.dtype)
    nearest = picked[_nearest(queries, keys, -_HANDICAP * (queries[:_BLOCK] @ keys.T).amax(0))]
    variance, some = bank.covariance.trace() + 1e-2 * rows.shape[1], centred.to(keys.dtype)
    excess = (some.T @ some).float() / len(rows) - _BOLDNESS**2 * bank.covariance
    excess *= variance / (bank.covariance.square().sum() + variance)
    errors = centred.sub(bank.rows.index_select(0, nearest), alpha=_BOLDNESS)
    errors += (1 + _MEAN_WEIGHT) * (mean - bank.mean)
    return errors.add_(some @ excess.to(keys.dtype), alpha=_COVARIANCE_WEIGHT).mul_(rows.shape[1] / variance)


def _nearest_patches(rows: Tensor, painting: Painting, random: np.random.Generator) -> Tensor:
    """Features cannot tell grain and false colours from paint, but the painting's own pixels can."""
    keys = _sample(painting.patches, _PATCH_KEYS, random)
    return keys.index_select(0, _nearest(rows, keys, -keys.square().sum(1) / 2))


def _colour_errors(rows: Tensor, painting: Painting, elsewhere: Tensor, random: np.random.Generator) -> Tensor:
    """Sliced optimal transport: along three random axes, x less the painting's colour of the same rank."""
    axes = rows.new_tensor(np.linalg.qr(random.normal(size=(3, 3)))[0])
    ours = torch.cat([_sample(one, COLOURS, random) for one in (rows, elsewhere) if len(one)])
    ours, theirs = ((axes @ one.T).sort(1).values for one in (ours, _sample(painting.colours, len(ours), random)))
    ranks = torch.searchsorted(ours, along := axes @ rows.T).clamp_(max=ours.shape[1] - 1)
    return (along - theirs.gather(1, ranks)).T @ axes / (theirs.var(1).mean() + 1e-2)


def _sample(rows: Tensor, count: int, random: np.random.Generator) -> Tensor:
    return rows.index_select(0, torch.from_numpy(random.integers(len(rows), size=count)).to(rows.device))


def _nearest(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """argmax_k (query . key_k + bias_k), in blocks that stay in the cache."""
    scores = keys.new_empty(_BLOCK, len(keys))
    blocks = queries.split(_BLOCK)
    return torch.cat([_argmax(torch.addmm(bias, block, keys.T, out=scores[: len(block)])) for block in blocks])


def _argmax(scores: Tensor) -> Tensor:
    """Of each row. torch vectorises a maximum but not its index, so the index is sought among few."""
    groups = scores.view(len(scores), -1, _LANES)
    lane = groups.amax(1).max(1).indices
    return groups.gather(2, lane[:, None, None].expand(-1, groups.shape[1], 1))[..., 0].max(1).indices * _LANES + lane
