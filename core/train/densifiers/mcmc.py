"""3D Gaussian Splatting as Markov Chain Monte Carlo (arXiv 2404.09591)."""

import math

import numpy as np

from ...arrays import Array, floats
from ..adam import MOST_OPACITY
from ..model import Model
from .base import FAINT, Densifier, Round

_MOST_COPIES = 51
_REGULARISER = 0.01


class MCMC(Densifier):
    LAST_STEP = 25_000

    def begin(self, model: Model) -> None:
        model.opacities[:] = 0.5
        model.scales[:] *= min(1, 0.1 * self.schedule.haste**2)

    def forces(self, count: int, step: int, random: np.random.Generator) -> tuple[Array, float, float]:
        """The paper's constants are for a scene whose extent is about 1."""
        extent = self.schedule.extent
        noise = 5e5 * self.schedule.mean_rate(step) / extent**2 * random.normal(size=(1021, 3))
        return floats(noise), _REGULARISER / count, _REGULARISER / (3 * count * extent)

    def refine(self, model: Model, now: Round) -> Model:
        """Dead Gaussians, and 5% more, become copies of live ones."""
        chances = np.where(model.opacities > FAINT, model.opacities, 0).astype(float)
        if not chances.any():
            return model
        wanted = min(self.cap, math.ceil(1.05 * model.size)) - np.count_nonzero(chances)
        counts = (chances > 0) + now.random.multinomial(max(0, wanted), chances / chances.sum())
        model, counts = model.rows(np.repeat(np.arange(model.size), counts)), np.repeat(counts, counts)
        shared = np.flatnonzero(counts > 1)
        model.opacities[shared], shrink = shared_among(model.opacities[shared], counts[shared].clip(1, _MOST_COPIES))
        model.scales[shared] *= shrink[:, None]
        model.forget(shared)
        return model


def shared_among(opacities: Array, copies: Array) -> tuple[Array, Array]:
    """The opacity, and the factor on the scale, at which so many copies together look as the one did."""
    each = 1 - (1 - opacities.astype(float)) ** (1 / copies)
    cover, term = np.zeros(len(each)), -np.ones(len(each))
    for j in range(1, copies.max(initial=0) + 1):
        term *= -each * (copies - j + 1) / j  # the binomial series, which ends by itself at j = copies
        cover += term / math.sqrt(j)
    return each.clip(FAINT, MOST_OPACITY), opacities / cover
