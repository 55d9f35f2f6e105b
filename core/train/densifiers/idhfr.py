"""Improving Densification for High-Fidelity Rendering (arXiv 2508.12313)."""

import math

import numpy as np

from ...arrays import Array
from ...rotations import to_matrices
from ..model import ABSOLUTE_PULL, Model
from .adaptive import mean_pull
from .base import FAINT, Densifier, Round, with_copies

_OFFSET = 0.45  # of a child from its parent's centre, in three standard deviations


class IDHFR(Densifier):
    def keep(self, model: Model, now: Round) -> Array:
        """Those that are slowest to recover from the first two resets go too."""
        period = self.schedule.every(100)
        recovering = self.steps_since_reset(now.step) == 3 * period and now.step < 90 * period
        return model.opacities >= min(np.quantile(model.opacities, 0.2) if recovering else FAINT, model.opacities.max())

    def grow(self, model: Model, now: Round, kept: Array) -> Model:
        first, last = self.schedule.at(500), self.schedule.at(14_500)
        budget = int(self.cap * math.sqrt(min(1, (now.step - first) / max(1, last - first))))
        pulls, is_late = mean_pull(model, ABSOLUTE_PULL) * kept, now.step > last
        parents, room = np.flatnonzero(pulls >= (2e-4 if is_late else 3e-4)), max(0, budget - int(kept.sum()))
        if 0 < room < len(parents):
            scores = pulls if is_late else now.edge_scores(max(2, self.schedule.every(10)))
            parents = parents[np.argsort(now.random.exponential(size=len(parents)) / (scores[parents] + 1e-12))]
        model, firsts, copies = with_copies(model, kept, parents[:room])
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
    model.forget(firsts)
