"""The papers' schedules are for 30,000 steps. This fits them to any number."""

import math
from dataclasses import dataclass

from ..harmonics import COUNTS
from ..support.arrays import Array, aligned
from .model import PARAM_COLUMNS, PARAM_MEAN, PARAM_OPACITY, PARAM_QUAT, PARAM_SCALE, PARAM_SH, SH_TERMS

_PAPER_STEPS = 30_000
# Learning rates at 30,000 steps. Those of means, scales and opacities are 3DGS's. The others, and the shapes of the
# curves below, were chosen by held-out PSNR on short runs of plush and fern.
_MEAN_LR, _SCALE_LR, _QUAT_LR, _OPACITY_LR, _DC_LR, _SH_LR = 1.6e-4, 5e-3, 2.5e-3, 0.025, 3e-3, 3.75e-4
_FINAL_MEAN_LR = 0.03  # of the first


@dataclass(frozen=True)
class Schedule:
    steps: int
    extent: float  # the scene's size, in its own units
    sh_degree: int
    columns: int = PARAM_COLUMNS

    def at(self, paper_step: int) -> int:
        """The step that is as far through this run."""
        return round(paper_step * self.steps / _PAPER_STEPS)

    def every(self, paper_steps: int) -> int:
        """A period shrinks with the square root of the run: Gaussians need time to settle between two changes."""
        return max(1, round(paper_steps * math.sqrt(max(self.steps, 300) / _PAPER_STEPS)))

    @property
    def lr_scale(self) -> float:
        """A short run has as far to go in fewer steps: (30,000 / steps)^0.45, up to 6.3."""
        return float(max(1, _PAPER_STEPS / max(self.steps, 500)) ** 0.45)

    def lr_decay(self, step: int) -> float:
        """Falls linearly to 0.1 over the last 27% of the run, which averages out the noise of the higher rates."""
        return min(1, 0.1 + (1 - step / self.steps) / 0.3)

    def mean_learning_rate(self, step: int) -> float:
        return float(_MEAN_LR * self.lr_scale * self.extent * _FINAL_MEAN_LR ** (step / self.steps))

    def learning_rates(self, step: int) -> Array:
        """For each column of `params`. Another degree of harmonics joins every 30th of the run, as in 3DGS."""
        rates, scale = aligned(self.columns), self.lr_scale * self.lr_decay(step)
        rates[PARAM_MEAN:PARAM_SCALE], rates[PARAM_SCALE:PARAM_QUAT] = self.mean_learning_rate(step), _SCALE_LR * scale
        rates[PARAM_QUAT:PARAM_OPACITY], rates[PARAM_OPACITY] = _QUAT_LR * scale, _OPACITY_LR * scale
        harmonics, degree = rates[PARAM_SH:].reshape(-1, SH_TERMS), min(self.sh_degree, step // max(1, self.at(1000)))
        harmonics[:, 0], harmonics[:, 1 : 1 + COUNTS[degree]] = _DC_LR * scale, _SH_LR * scale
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
