"""Fitting a predictor, by the coupled scheme (G1) or by the density-aware, decoupled one (G4)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..support.arrays import Array
from ..support.progress import Progress, silent
from .mixtures import fit_mixture
from .networks import NETWORKS, Predictor
from .pairs import OPACITY, SHAPE, SYMMETRIC, TARGETS, Cloud

POINTS, _BATCH = 128, 3  # that a predictor sees of a block at once; and blocks in a step


class Block(NamedTuple):
    inputs: Tensor
    targets: Tensor
    trust: float


def blocks_of(cloud: Cloud, targets: Array) -> list[Block]:
    return [
        Block(torch.from_numpy(cloud.inputs[rows]), torch.from_numpy(targets[rows]), float(trust))
        for rows, trust in zip(cloud.members, cloud.blocks.trust(), strict=True)
    ]


def new_predictor(kind: str, aware: bool, blocks: list[Block], seed: int) -> Predictor:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        predictor = NETWORKS[kind](aware)
    targets = torch.cat([block.targets for block in blocks])
    predictor.mean, predictor.spread = targets.mean(0), targets.std(0).clamp(min=1e-3)
    return predictor


@torch.no_grad()
def predict(predictor: Predictor, inputs: Tensor) -> Tensor:
    """For all points of one block, in groups of the size that it was fitted on."""
    order = np.resize(np.random.default_rng(0).permutation(len(inputs)), -(-len(inputs) // POINTS) * POINTS)
    groups, found = inputs[order].view(-1, POINTS, inputs.shape[1]), torch.empty(len(inputs), TARGETS)
    found[order[: len(inputs)]] = torch.cat([predictor(some) for some in groups.split(16)]).flatten(0, 1)[: len(inputs)]
    return found * predictor.spread + predictor.mean


def _log_variances(targets: Tensor) -> Tensor:
    return torch.linalg.eigvalsh(targets[..., SHAPE:OPACITY][..., SYMMETRIC])


def _scale_prior(blocks: list[Block]) -> Callable[[Tensor], Tensor]:
    """How unlikely some targets' sizes are, under a mixture that is fitted to the blocks' own."""
    mixture = fit_mixture(_log_variances(torch.cat([block.targets for block in blocks])).flatten().numpy())
    weights, means, deviations = (torch.tensor(part, dtype=torch.float32) for part in mixture)
    prior = torch.distributions.MixtureSameFamily(
        torch.distributions.Categorical(weights), torch.distributions.Normal(means, deviations)
    )
    return lambda targets: -prior.log_prob(_log_variances(targets)).mean()


def fit(predictor: Predictor, blocks: list[Block], steps: int, seed: int, progress: Progress = silent) -> Array:
    """By G4 if the predictor has two branches. Returns each step's plain mean squared error."""
    random, adam = np.random.default_rng(seed), torch.optim.Adam(predictor.parameters(), fused=True)
    prior, errors = _scale_prior(blocks) if len(predictor.branches) > 1 else None, np.empty(steps)
    for step in range(steps):
        progress(step / steps, "Fitting a predictor")
        batch = [blocks[index] for index in random.integers(len(blocks), size=_BATCH)]
        picks = [(one, np.resize(random.permutation(len(one.inputs)), POINTS)) for one in batch]
        found = predictor(torch.stack([one.inputs[rows] for one, rows in picks]))
        squares = (
            found - (torch.stack([one.targets[rows] for one, rows in picks]) - predictor.mean) / predictor.spread
        ) ** 2
        loss = squares.mean()
        errors[step] = loss.item()
        if prior:
            weights = torch.ones(_BATCH, 1, TARGETS)
            weights[:, 0, SHAPE:OPACITY] = torch.tensor([[one.trust] for one in batch])
            loss = (weights * squares).mean() + 0.01 * prior(found * predictor.spread + predictor.mean)
        adam.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = 1e-3 * min(1, 3 * (1 - step / steps))
        adam.step()
    return errors
