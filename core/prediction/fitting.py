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
from .pairs import SYMMETRIC, TARGET_COLUMNS, TARGET_LOG_COV, TARGET_OPACITY, Cloud

POINTS, _BATCH = 128, 3  # that a predictor sees of a block at once, and blocks in a step: small, for a CPU
_LEARNING_RATE = 1e-3  # Adam's default. It falls linearly to 0 over the last third
_PRIOR_WEIGHT = 0.01  # the paper gives none. More draws the scales to the mixture's peaks, away from the targets


class Block(NamedTuple):
    inputs: Tensor
    targets: Tensor
    shape_weight: float


def blocks_of(cloud: Cloud, targets: Array) -> list[Block]:
    return [
        Block(torch.from_numpy(cloud.inputs[rows]), torch.from_numpy(targets[rows]), float(weight))
        for rows, weight in zip(cloud.members, cloud.blocks.shape_weights(), strict=True)
    ]


def new_predictor(kind: str, decoupled: bool, blocks: list[Block], seed: int) -> Predictor:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        predictor = NETWORKS[kind](decoupled)
    targets = torch.cat([block.targets for block in blocks])
    predictor.mean, predictor.spread = targets.mean(0), targets.std(0).clamp(min=1e-3)
    return predictor


@torch.no_grad()
def predict(predictor: Predictor, inputs: Tensor) -> Tensor:
    """For all points of one block, in groups of the size that it was fitted on."""
    order = np.resize(np.random.default_rng(0).permutation(len(inputs)), -(-len(inputs) // POINTS) * POINTS)
    groups, predicted = inputs[order].view(-1, POINTS, inputs.shape[1]), torch.empty(len(inputs), TARGET_COLUMNS)
    outputs = torch.cat([predictor(some) for some in groups.split(16)]).flatten(0, 1)
    predicted[order[: len(inputs)]] = outputs[: len(inputs)]
    return predicted * predictor.spread + predictor.mean


def _log_variances(targets: Tensor) -> Tensor:
    return torch.linalg.eigvalsh(targets[..., TARGET_LOG_COV:TARGET_OPACITY][..., SYMMETRIC])


def _scale_prior(blocks: list[Block]) -> Callable[[Tensor], Tensor]:
    """The negative log-likelihood of some targets' log variances, under a mixture that is fitted to the blocks' own."""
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
        predicted = predictor(torch.stack([one.inputs[rows] for one, rows in picks]))
        targets = torch.stack([one.targets[rows] for one, rows in picks])
        squared_errors = (predicted - (targets - predictor.mean) / predictor.spread) ** 2
        loss = squared_errors.mean()
        errors[step] = loss.item()
        if prior:
            weights = torch.ones(_BATCH, 1, TARGET_COLUMNS)
            weights[:, 0, TARGET_LOG_COV:TARGET_OPACITY] = torch.tensor([[one.shape_weight] for one in batch])
            loss = (weights * squared_errors).mean()
            loss = loss + _PRIOR_WEIGHT * prior(predicted * predictor.spread + predictor.mean)
        adam.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 3 * (1 - step / steps))
        adam.step()
    return errors
