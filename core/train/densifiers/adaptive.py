"""The original adaptive density control, and AbsGS, each with its paper's constants."""

from typing import ClassVar

import numpy as np

from ...rotations import to_matrices
from ...support.arrays import Array
from ..model import STAT_ABS_GRAD, STAT_GRAD, STAT_VIEWS, Model
from .base import Densifier, DensifyStep, with_duplicates


def mean_gradient(model: Model, column: int) -> Array:
    return model.stats[:, column] / np.maximum(model.stats[:, STAT_VIEWS], 1)


class Adaptive(Densifier):
    """Where the mean screen-space gradient is large, a small Gaussian is cloned and a large one is split."""

    STAT: ClassVar[int] = STAT_GRAD
    THRESHOLD: ClassVar[float] = 2e-4

    def grow(self, model: Model, event: DensifyStep, kept: Array) -> Model:
        gradients = mean_gradient(model, self.STAT) * kept
        parents = np.flatnonzero(gradients >= self.THRESHOLD)
        parents = parents[np.argsort(-gradients[parents], kind="stable")[: max(0, self.cap - int(kept.sum()))]]
        is_large = model.scales[parents].max(axis=1) > 0.01 * self.schedule.extent
        model, firsts, copies = with_duplicates(model, kept, parents)
        halves = np.concatenate([firsts[is_large], copies[is_large]])
        offsets = model.scales[halves] * event.random.normal(size=(len(halves), 3))
        model.means[halves] += np.einsum("nij,nj->ni", to_matrices(model.quats[halves]), offsets)
        model.scales[halves] /= 1.6
        model.reset_moments(halves)
        return model


class AbsGS(Adaptive):
    """Gradients of opposite sign do not cancel, so a Gaussian that blurs fine detail is split too."""

    STAT, THRESHOLD = STAT_ABS_GRAD, 4e-4
