"""The original adaptive density control, and AbsGS."""

from typing import ClassVar

import numpy as np

from ...arrays import Array
from ...rotations import to_matrices
from ..model import ABSOLUTE_PULL, PULL, SEEN, Model
from .base import Densifier, Round, with_copies


def mean_pull(model: Model, tally: int) -> Array:
    return model.tallies[:, tally] / np.maximum(model.tallies[:, SEEN], 1)


class Adaptive(Densifier):
    """Where the photos pull hard at a Gaussian, a small one is cloned and a large one is split."""

    TALLY: ClassVar[int] = PULL
    THRESHOLD: ClassVar[float] = 2e-4

    def grow(self, model: Model, now: Round, kept: Array) -> Model:
        pulls = mean_pull(model, self.TALLY) * kept
        parents = np.flatnonzero(pulls >= self.THRESHOLD)
        parents = parents[np.argsort(-pulls[parents], kind="stable")[: max(0, self.cap - int(kept.sum()))]]
        is_large = model.scales[parents].max(axis=1) > 0.01 * self.schedule.extent
        model, firsts, copies = with_copies(model, kept, parents)
        halves = np.concatenate([firsts[is_large], copies[is_large]])
        offsets = model.scales[halves] * now.random.normal(size=(len(halves), 3))
        model.means[halves] += np.einsum("nij,nj->ni", to_matrices(model.quats[halves]), offsets)
        model.scales[halves] /= 1.6
        model.forget(halves)
        return model


class AbsGS(Adaptive):
    """Pulls in opposite directions add up, so a Gaussian that blurs fine detail is split too."""

    TALLY, THRESHOLD = ABSOLUTE_PULL, 4e-4
