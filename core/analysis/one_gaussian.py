"""The paper's model of one Gaussian under a few random rays, as a test of its claim that

Cov(geometry's gradient, appearance's gradient) is proportional to |dT/dSigma|^2 Var(L_app).
"""

from typing import Any

import numpy as np

RAYS, SIZES = (4, 16, 64, 256, 1024), (0.05, 0.1, 0.2, 0.4, 0.8)
_BATCHES = 400  # of rays: enough to estimate a variance to about 7%, if they were normal


def trial(rays: int, size: float, random: np.random.Generator) -> dict[str, float]:
    """On a square from -1 to 1, a round Gaussian of brightness 0.8 learns a noisy one of 1 that is a fifth wider."""
    squares = (random.uniform(-1, 1, (2, _BATCHES, rays)) ** 2).sum(axis=0)
    visibility = np.exp(-squares / (2 * size**2))
    derivative = visibility * squares / (2 * size**4)  # dT/dSigma, where Sigma = size ** 2
    error = np.exp(-squares / (2 * (1.2 * size) ** 2)) + random.normal(0, 0.05, squares.shape) - 0.8 * visibility
    covariance = np.cov((-1.6 * error * derivative).mean(axis=1), (-2 * error * visibility).mean(axis=1))
    return {
        "rays": rays,
        "size": size,
        "covariance": float(abs(covariance[0, 1])),
        "claimed": float((derivative**2).mean() * (error**2).mean(axis=1).var()),
        "covariance_share": float(2 * abs(covariance[0, 1]) / np.abs(covariance).sum()),
    }


def claimed_scaling() -> dict[str, Any]:
    """Where the claim holds, the slope between the two logarithms is 1."""
    random = np.random.default_rng(0)
    trials = [trial(rays, size, random) for size in SIZES for rays in RAYS]
    claimed, found = (
        np.log([one[name] for one in trials]).reshape(len(SIZES), -1) for name in ("claimed", "covariance")
    )

    def slope(axis: int) -> float:
        x, y = (values - values.mean(axis=axis, keepdims=True) for values in (claimed, found))
        return float((x * y).sum() / (x * x).sum())

    return {
        "slope_over_rays": slope(1),
        "slope_over_sizes": slope(0),
        "greatest_share": max(one["covariance_share"] for one in trials),
        "trials": trials,
    }
