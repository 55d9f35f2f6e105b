"""Draw further points from the Gaussians, to raise the graph's resolution."""

import numpy as np

from ...rotations import to_matrices
from ...splats import Splats
from ...support.arrays import Array


def sample_points(splats: Splats, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Points, and the index of the splat that each came from. Large and opaque splats give the most."""
    size = splats.scales @ np.ones(3)
    size = np.minimum(size, np.quantile(size, 0.99))  # or a few splats of sky would take every sample
    weights = size * splats.opacities + 1e-30
    sources = np.repeat(np.arange(len(splats)), random.multinomial(count, weights / weights.sum()))
    local = random.standard_normal((count, 3), np.float32) * splats.scales.take(sources, axis=0)
    offsets = np.einsum("nij,nj->ni", to_matrices(splats.quats.take(sources, axis=0)), local)
    return splats.means.take(sources, axis=0) + offsets, sources
