"""What every densifier is, and the one that only prunes.

Steps, periods and thresholds are those of 3DGS unless another paper is named, and the schedule fits them to the run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...support.arrays import Array
from ..adam import NO_REGULARIZERS, Regularizers
from ..model import PARAM_OPACITY, STAT_GRAD, Model
from ..schedule import Schedule

PRUNE_OPACITY = 0.005


@dataclass(frozen=True)
class DensifyStep:
    """One occasion to change the Gaussians."""

    step: int
    random: np.random.Generator
    edge_scores: Callable[[int], Array]  # how much of the photos' edges each Gaussian draws, over so many views


@dataclass(frozen=True)
class Densifier:
    schedule: Schedule
    cap: int
    resets_opacity: bool = True  # every 3,000 steps
    LAST_STEP: ClassVar[int] = 15_000

    def initialize(self, model: Model) -> None:
        """Adjust the first Gaussians."""

    def regularizers(self, count: int, step: int, random: np.random.Generator) -> Regularizers:
        return NO_REGULARIZERS

    def is_due(self, step: int) -> bool:
        period = self.schedule.every(100)
        return step % period == 0 and max(self.schedule.at(500), period) < step < self.schedule.at(self.LAST_STEP)

    def densify(self, model: Model, event: DensifyStep) -> Model:
        model = self.grow(model, event, self.keep(model, event))
        if self.steps_since_reset(event.step) == 0:
            # A short run has less time to recover, so its reset is milder.
            model.opacities[:] = np.minimum(model.opacities, 0.01 * self.schedule.lr_scale**2)
            model.moments[:, :, PARAM_OPACITY] = 0
        model.stats[:, STAT_GRAD:] = 0
        return model

    def keep(self, model: Model, event: DensifyStep) -> Array:
        """Which Gaussians outlive this round."""
        is_small = model.scales.max(axis=1) <= 0.1 * self.schedule.extent * self.schedule.lr_scale
        return _unless_none((model.opacities >= PRUNE_OPACITY) & (is_small | (self.steps_since_reset(event.step) < 0)))

    def grow(self, model: Model, event: DensifyStep, kept: Array) -> Model:
        """The kept Gaussians and any new ones, within the cap."""
        return model.rows(kept)

    def steps_since_reset(self, step: int) -> int:
        """Since opacities were last reset; negative before the first time."""
        period = 30 * self.schedule.every(100)
        return step % period if step >= period and self.resets_opacity else -1


def _unless_none(kept: Array) -> Array:
    return kept if kept.any() else ~kept


def with_duplicates(model: Model, kept: Array, parents: Array) -> tuple[Model, Array, Array]:
    """The kept rows with a fresh copy after each of `parents`; then where the parents and the copies now are."""
    counts = kept + np.bincount(parents, minlength=model.size)
    grown, firsts = model.rows(np.repeat(np.arange(model.size), counts)), (np.cumsum(counts) - counts)[parents]
    grown.reset_moments(firsts + 1)
    return grown, firsts, firsts + 1
