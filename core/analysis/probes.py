"""Learnability probes: how much of a trained splat follows from the capture's points alone."""

from itertools import product
from typing import Any

import numpy as np
import torch

from ..captures.capture import Points
from ..errors import SplatelierError
from ..points.density import STRATA
from ..prediction.fitting import Block, blocks_of, fit, new_predictor, predict
from ..prediction.networks import NETWORKS, Predictor
from ..prediction.pairs import Cloud
from ..splats import Splats
from ..support.arrays import Array
from ..support.progress import Progress, part

SCHEMES = {"G1": False, "G4": True}


def probe(splats: Splats, points: Points, steps: int, seeds: int, progress: Progress) -> list[dict[str, Any]]:
    """A row for each network, scheme and stratum. Errors are medians over blocks, of standardised targets."""
    cloud = Cloud(points)
    if len(cloud.blocks) < 9:
        raise SplatelierError(f"The probes need about 600 of the capture's points, and it has {len(points.positions)}")
    blocks, strata, rows = blocks_of(cloud, cloud.targets(splats)), cloud.blocks.strata, []
    runs = list(product(NETWORKS, SCHEMES))
    for index, (network, scheme) in enumerate(runs):
        held, errors, oscillations = [], [], []
        for seed in range(seeds):
            held.append(_held_out(strata, seed))
            training = [block for block, is_held in zip(blocks, held[-1], strict=True) if not is_held]
            predictor = new_predictor(network, SCHEMES[scheme], training, seed)
            initial, share = _errors(predictor, blocks), (index * seeds + seed + np.array([0, 1])) / (len(runs) * seeds)
            losses = fit(predictor, training, steps, seed, part(progress, *share))
            oscillations.append(np.diff(losses[steps // 2 :]).std())
            errors.append([initial, _errors(predictor, blocks), _errors(predictor, blocks, by_mean=True)])
        (initial, final, by_mean), is_held = np.array(errors).transpose(1, 0, 2), np.array(held)
        for stratum, name in enumerate(STRATA):
            tested, fitted = is_held & (strata == stratum), ~is_held & (strata == stratum)
            medians = {
                "initial": np.median(initial[tested]),
                "final": np.median(final[tested]),
                "improvement": 1 - np.median(final[tested]) / np.median(initial[tested]),
                "mean_baseline": np.median(by_mean[tested]),
                "on_training_blocks": np.median(final[fitted]),
                "oscillation": np.mean(oscillations),
            }
            row = {"network": network, "scheme": scheme, "stratum": name, "blocks": int(tested.sum())}
            rows.append(row | {key: float(value) for key, value in medians.items()})
    return rows


def _held_out(strata: Array, seed: int) -> Array:
    """A third of each stratum. Three seeds in turn hold every block out once."""
    order = np.lexsort((np.random.default_rng(seed // 3).random(len(strata)), strata))
    return np.argsort(order) % 3 == seed % 3


def _errors(predictor: Predictor, blocks: list[Block], by_mean: bool = False) -> list[float]:
    def error(block: Block) -> float:
        found = predictor.mean if by_mean else predict(predictor, block.inputs[:1024])
        return float(torch.mean(((found - block.targets[:1024]) / predictor.spread) ** 2))

    return list(map(error, blocks))
