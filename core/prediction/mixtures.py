"""Mixtures of Gaussians on a line, fitted by scikit-learn."""

import warnings
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array

_SAMPLES = 2000  # more would be slower, and would let the BIC admit ever finer components
_MAX_COMPONENTS = 5  # heuristic: each further one is another fit


class Mixture(NamedTuple):
    """Its components are in order of their means."""

    weights: Array
    means: Array
    deviations: Array

    def component_densities(self, x: Array) -> Array:
        """(components, len(x)) densities."""
        weights, means, deviations = (values[:, None] for values in self)
        return weights * np.exp(-0.5 * ((x - means) / deviations) ** 2) / (deviations * np.sqrt(2 * np.pi))

    def modes(self) -> int:
        """Peaks that stand out by at least a twentieth of the highest."""
        heights = self.component_densities(np.linspace(self.means[0], self.means[-1], 400)).sum(axis=0)
        prominence, count, low, high = heights.max() / 20, 0, 0.0, 0.0
        for height in [*heights, 0.0]:
            if high - low >= prominence and high - height >= prominence:
                count, low, high = count + 1, height, height
            low, high = (height, height) if height < low else (low, max(high, height))
        return count

    def separation(self) -> float:
        """Ashman's D of the two heaviest components. Above 2, they are well apart."""
        pair = np.argsort(self.weights)[-2:]
        return float(np.sqrt(2) * np.ptp(self.means[pair]) / np.sqrt((self.deviations[pair] ** 2).sum()))


def fit_mixture(values: Array) -> Mixture:
    """Of one to five components, whichever has the least BIC, on evenly spaced quantiles of the values."""
    from sklearn.mixture import GaussianMixture

    ordered = np.sort(values[:: 1 + len(values) // 100_000]).astype(float)
    count = min(len(ordered), _SAMPLES)
    sample = ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int), None]
    if (std := sample.std()) < 1e-6:
        return Mixture(np.ones(1), sample[0], np.array([1e-3]))
    fits = []
    for components in range(1, min(_MAX_COMPONENTS, 1 + count // 20, len(np.unique(sample))) + 1):
        start = {
            "weights_init": np.full(components, 1 / components),
            "means_init": np.quantile(sample, (np.arange(components) + 0.5) / components, axis=0),
            "precisions_init": np.full(components, (components / std) ** 2),
        }
        with warnings.catch_warnings(action="ignore"):  # one that has not quite converged still draws well
            model = GaussianMixture(
                components,
                covariance_type="spherical",
                tol=2e-4,
                reg_covar=(std / 20) ** 2,
                init_params="random",
                **start,
            )
            fits.append(model.fit(sample))
    best = min(fits, key=lambda one: one.bic(sample))
    order = np.argsort(best.means_[:, 0])
    return Mixture(best.weights_[order], best.means_[order, 0], np.sqrt(best.covariances_[order]))
