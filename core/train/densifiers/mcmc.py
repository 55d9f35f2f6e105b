"""3D Gaussian Splatting as Markov Chain Monte Carlo (arXiv 2404.09591), with that paper's constants."""

import math

import numpy as np

from ...support.arrays import Array, floats
from ..adam import MAX_OPACITY, Regularizers
from ..model import Model
from .base import PRUNE_OPACITY, Densifier, DensifyStep

_MOST_COPIES = 51  # the paper's: beyond it, the series below cancels badly
_REGULARIZER = 0.01  # the paper's, on the mean opacity and on the mean scale
_NOISE_ROWS = 1021  # a prime, so that no pattern in the Gaussians' order lines up with it


class MCMC(Densifier):
    LAST_STEP = 25_000

    def initialize(self, model: Model) -> None:
        model.opacities[:] = 0.5
        model.scales[:] *= min(1, 0.1 * self.schedule.lr_scale**2)

    def regularizers(self, count: int, step: int, random: np.random.Generator) -> Regularizers:
        """The paper's constants are for a scene whose extent is about 1."""
        extent = self.schedule.extent
        noise = 5e5 * self.schedule.mean_learning_rate(step) / extent**2 * random.normal(size=(_NOISE_ROWS, 3))
        return Regularizers(floats(noise), _REGULARIZER / count, _REGULARIZER / (3 * count * extent))

    def densify(self, model: Model, event: DensifyStep) -> Model:
        """Dead Gaussians, and 5% more, become copies of live ones."""
        chances = np.where(model.opacities > PRUNE_OPACITY, model.opacities, 0).astype(float)
        if not chances.any():
            return model
        wanted = min(self.cap, math.ceil(1.05 * model.size)) - np.count_nonzero(chances)
        counts = (chances > 0) + event.random.multinomial(max(0, int(wanted)), chances / chances.sum())
        model, counts = model.rows(np.repeat(np.arange(model.size), counts)), np.repeat(counts, counts)
        shared = np.flatnonzero(counts > 1)
        model.opacities[shared], shrink = shared_among(model.opacities[shared], counts[shared].clip(1, _MOST_COPIES))
        model.scales[shared] *= shrink[:, None]
        model.reset_moments(shared)
        return model


def shared_among(opacities: Array, copies: Array) -> tuple[Array, Array]:
    """The opacity, and the factor on the scale, at which so many copies together look as the one did.

    o' = 1 - (1 - o)^(1/n), and the factor is o / sum_j C(n, j) (-1)^(j-1) o'^j / sqrt(j).
    """
    each = 1 - (1 - opacities.astype(float)) ** (1 / copies)
    cover, term = np.zeros(len(each)), -np.ones(len(each))
    for j in range(1, copies.max(initial=0) + 1):
        term *= -each * (copies - j + 1) / j  # the binomial series, which ends by itself at j = copies
        cover += term / math.sqrt(j)
    return each.clip(PRUNE_OPACITY, MAX_OPACITY), opacities / cover
