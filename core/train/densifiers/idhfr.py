"""Improving Densification for High-Fidelity Rendering (arXiv 2508.12313), with that paper's constants."""

import math

import numpy as np

from ...rotations import to_matrices
from ...support.arrays import Array
from ..model import STAT_ABS_GRAD, Model
from .adaptive import mean_gradient
from .base import PRUNE_OPACITY, Densifier, DensifyStep, with_duplicates

_OFFSET = 0.45  # of a child from its parent's centre, in three standard deviations


class IDHFR(Densifier):
    def keep(self, model: Model, event: DensifyStep) -> Array:
        """Those that are slowest to recover from the first two resets go too."""
        period = self.schedule.every(100)
        recovering = self.steps_since_reset(event.step) == 3 * period and event.step < 90 * period
        return model.opacities >= min(
            np.quantile(model.opacities, 0.2) if recovering else PRUNE_OPACITY, model.opacities.max()
        )

    def grow(self, model: Model, event: DensifyStep, kept: Array) -> Model:
        first, last = self.schedule.at(500), self.schedule.at(14_500)
        budget = int(self.cap * math.sqrt(min(1, (event.step - first) / max(1, last - first))))
        gradients, is_late = mean_gradient(model, STAT_ABS_GRAD) * kept, event.step > last
        parents, room = np.flatnonzero(gradients >= (2e-4 if is_late else 3e-4)), max(0, budget - int(kept.sum()))
        if 0 < room < len(parents):
            scores = gradients if is_late else event.edge_scores(max(2, self.schedule.every(10)))
            parents = parents[np.argsort(event.random.exponential(size=len(parents)) / (scores[parents] + 1e-12))]
        model, firsts, copies = with_duplicates(model, kept, parents[:room])
        _split_lengthwise(model, firsts, copies)
        return model


def _split_lengthwise(model: Model, firsts: Array, copies: Array) -> None:
    scales, each = model.scales[firsts], np.arange(len(firsts))
    longest = scales.argmax(axis=1)
    offsets = 3 * _OFFSET * scales[each, longest, None] * to_matrices(model.quats[firsts])[each, :, longest]
    scales *= np.where(np.arange(3) == longest[:, None], 1 - _OFFSET, math.sqrt(1 - _OFFSET**2))
    for rows, sign in ((firsts, 1), (copies, -1)):
        model.means[rows] += sign * offsets
        model.scales[rows] = scales
        model.opacities[rows] *= 0.6
    model.reset_moments(firsts)
