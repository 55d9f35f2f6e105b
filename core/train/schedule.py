"""The papers' schedules are for 30,000 steps. This fits them to any number."""

import math
from dataclasses import dataclass

from ..arrays import Array, aligned
from ..harmonics import COUNTS
from .model import COLUMNS, HARMONICS, MEAN, OPACITY, QUAT, SCALE, TERMS

_PAPER_STEPS = 30_000


@dataclass(frozen=True)
class Schedule:
    steps: int
    extent: float  # the scene's size, in its own units
    sh_degree: int
    columns: int = COLUMNS

    def at(self, paper_step: int) -> int:
        """The step that is as far through this run."""
        return round(paper_step * self.steps / _PAPER_STEPS)

    def every(self, paper_steps: int) -> int:
        """A period shrinks more slowly than the run: Gaussians need time to settle between two changes."""
        return max(1, round(paper_steps * math.sqrt(max(self.steps, 300) / _PAPER_STEPS)))

    @property
    def haste(self) -> float:
        """A short run takes longer strides."""
        return float(max(1, _PAPER_STEPS / max(self.steps, 500)) ** 0.45)

    def mean_rate(self, step: int) -> float:
        return float(1.6e-4 * self.haste * self.extent * 0.03 ** (step / self.steps))

    def warmth(self, step: int) -> float:
        """All rates cool down towards the end."""
        return min(1, 0.1 + (1 - step / self.steps) / 0.3)

    def rates(self, step: int) -> Array:
        """Adam's learning rate for each column of the table."""
        rates = aligned(self.columns)
        haste = self.haste * self.warmth(step)
        rates[MEAN:SCALE], rates[SCALE:QUAT] = self.mean_rate(step), 5e-3 * haste
        rates[QUAT:OPACITY], rates[OPACITY] = 2.5e-3 * haste, 0.025 * haste
        harmonics, degree = rates[HARMONICS:].reshape(-1, TERMS), min(self.sh_degree, step // max(1, self.at(1000)))
        harmonics[:, 0], harmonics[:, 1 : 1 + COUNTS[degree]] = 3e-3 * haste, 3.75e-4 * haste
        return rates

    @property
    def first_fine_step(self) -> int:
        """Those before it only place and size the Gaussians, for which photos of half the size will do."""
        return self.steps // 2

    def is_coarse(self, step: int) -> bool:
        return step < self.first_fine_step

    def work_left(self, step: int) -> float:
        """In steps like this one. A step at full size costs about twice a coarse one."""
        return self.steps - step + self.is_coarse(step) * self.steps / 2
