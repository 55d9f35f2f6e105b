"""What every densifier is, and the one that only prunes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...arrays import Array
from ..model import OPACITY, PULL, Model
from ..schedule import Schedule

FAINT = 0.005


@dataclass(frozen=True)
class Round:
    """One occasion to change the Gaussians."""

    step: int
    random: np.random.Generator
    edge_scores: Callable[[int], Array]  # how much of the photos' edges each Gaussian draws, over so many views


@dataclass(frozen=True)
class Densifier:
    schedule: Schedule
    cap: int
    resets: bool = True  # opacities, now and then
    LAST_STEP: ClassVar[int] = 15_000

    def begin(self, model: Model) -> None:
        """Adjust the first Gaussians."""

    def forces(self, count: int, step: int, random: np.random.Generator) -> tuple[Array, float, float]:
        """Beside the photo: rows of noise for the means, and the weights of opacity and of scale in the loss."""
        return np.empty((0, 3), np.float32), 0.0, 0.0

    def is_due(self, step: int) -> bool:
        period = self.schedule.every(100)
        return step % period == 0 and max(self.schedule.at(500), period) < step < self.schedule.at(self.LAST_STEP)

    def refine(self, model: Model, now: Round) -> Model:
        model = self.grow(model, now, self.keep(model, now))
        if self.steps_since_reset(now.step) == 0:
            model.opacities[:] = np.minimum(model.opacities, 0.01 * self.schedule.haste**2)
            model.moments[:, :, OPACITY] = 0
        model.tallies[:, PULL:] = 0
        return model

    def keep(self, model: Model, now: Round) -> Array:
        """Which Gaussians outlive this round."""
        is_small = model.scales.max(axis=1) <= 0.1 * self.schedule.extent * self.schedule.haste
        return _unless_none((model.opacities >= FAINT) & (is_small | (self.steps_since_reset(now.step) < 0)))

    def grow(self, model: Model, now: Round, kept: Array) -> Model:
        """The kept Gaussians and any new ones, within the cap."""
        return model.rows(kept)

    def steps_since_reset(self, step: int) -> int:
        """Since opacities were last reset; negative before the first time."""
        period = 30 * self.schedule.every(100)
        return step % period if step >= period and self.resets else -1


def _unless_none(kept: Array) -> Array:
    return kept if kept.any() else ~kept


def with_copies(model: Model, kept: Array, parents: Array) -> tuple[Model, Array, Array]:
    """The kept rows with a fresh copy after each of `parents`; then where the parents and the copies now are."""
    counts = kept + np.bincount(parents, minlength=model.size)
    grown, firsts = model.rows(np.repeat(np.arange(model.size), counts)), (np.cumsum(counts) - counts)[parents]
    grown.forget(firsts + 1)
    return grown, firsts, firsts + 1
