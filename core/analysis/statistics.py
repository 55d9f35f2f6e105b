"""How a splat's sizes, opacities and radiances are distributed."""

from typing import Any

import numpy as np

from ..prediction.mixtures import fit_mixture
from ..splats import Splats
from ..support.arrays import Array


def sorted_scales(splats: Splats) -> Array:
    """(3, n): each splat's shortest, middle and longest axis."""
    a, b, c = np.abs(splats.scales).T
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.maximum([np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)], 1e-20)


def distributions(splats: Splats) -> dict[str, dict[str, Any]]:
    """Sizes are the logarithms of the covariance's eigenvalues."""
    sample = splats.bare()[np.random.default_rng(0).permutation(len(splats))[:30_000]]
    logs = 2 * np.log(sorted_scales(sample))
    values = {
        "scale": logs.ravel(),
        "opacity": sample.opacities,
        "radiance": sample.colours.mean(axis=1),
        **dict(zip(("shortest axis", "middle axis", "longest axis"), logs, strict=True)),
    }
    return {name: distribution(own) for name, own in values.items()}


def distribution(values: Array) -> dict[str, Any]:
    low, median, high = np.quantile(values, [0.002, 0.5, 0.998]).tolist()
    mixture, pad = fit_mixture(values.clip(low, high)), 0.05 * (high - low < 1e-3)
    counts, edges = np.histogram(values.astype(float).clip(low, high), 60, (low - pad, high + pad), density=True)
    return {
        "median": median,
        "modes": mixture.modes(),
        "ashman_d": mixture.separation(),
        "mixture": {name: part.tolist() for name, part in mixture._asdict().items()},
        "histogram": {"edges": edges.tolist(), "densities": counts.tolist()},
    }
