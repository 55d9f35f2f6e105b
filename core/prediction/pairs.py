"""What a predictor is told about a point, and what it must say about that point's Gaussian.

Lengths count in the distance to the point's eighth neighbour, so neither depends on the scene's unit.
"""

from dataclasses import replace

import numpy as np

from ..captures.capture import Points
from ..formats.coding import logit, sigmoid
from ..harmonics import to_dc
from ..points.density import Blocks, knn_radii
from ..points.neighbours import Neighbours
from ..rotations import from_matrices, to_matrices
from ..splats import Splats
from ..support.arrays import Array, floats

# A row of `inputs`: the position in its block (3), the colour (3), the log radius (1), and of the local PCA the log
# eigenvalues (3) and the log covariance (6).
INPUTS = 16
# A row of `targets`: the offset, the matrix logarithm of the covariance (which, unlike a quaternion, is unique), the
# opacity's logit, and the colour less the point's.
TARGET_OFFSET, TARGET_LOG_COV, TARGET_OPACITY, TARGET_COLOUR, TARGET_COLUMNS = 0, 3, 9, 10, 13
SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_LOG_RANGE = (-12.0, 4.0)  # of a variance: scales from 1 / 400 to 7 radii, so that no outlier dominates the MSE


def _packed(axes: Array, logs: Array) -> Array:
    """The upper triangle (n, 6) of axes diag(logs) axes^T."""
    return np.einsum("nik,nk,njk->nij", axes, logs, axes)[:, *np.triu_indices(3)]


class Cloud:
    def __init__(self, points: Points) -> None:
        self.points, self.blocks, self.radii = points, Blocks(points.positions), knn_radii(points.positions)
        self.members, positions = self.blocks.members(points.positions), points.positions
        in_block = np.empty(positions.shape)
        for rows in self.members:
            low, high = np.quantile(positions[rows], [0.02, 0.98], axis=0)
            in_block[rows] = ((2 * positions[rows] - low - high) / ((high - low).max() or 1)).clip(-1, 1)
        neighbourhoods = positions[Neighbours(positions).nearest(positions, 16)]
        neighbourhoods = (neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True)) / self.radii[:, None, None]
        variances, axes = np.linalg.eigh(
            np.einsum("nki,nkj->nij", neighbourhoods, neighbourhoods) / neighbourhoods.shape[1]
        )
        logs, size = np.log(np.maximum(variances, 1e-4)) / 3, np.log(self.radii / np.median(self.radii))
        self.inputs = floats(np.column_stack([in_block, 2 * points.colours - 1, size, logs, _packed(axes, logs)]))

    def targets(self, reference: Splats) -> Array:
        """Of each point's nearest Gaussian."""
        own = reference.bare()[Neighbours(reference.means).nearest(self.points.positions)[:, 0]]
        radii = self.radii[:, None]
        logs = (2 * np.log(np.maximum(np.abs(own.scales) / radii, 1e-9))).clip(*_LOG_RANGE)
        parts = [
            ((own.means - self.points.positions) / radii).clip(-3, 3),
            _packed(to_matrices(own.quats), logs),
            logit(own.opacities).clip(-6, 6),
            own.colours.clip(0, 1) - self.points.colours,
        ]
        return floats(np.column_stack(parts))

    def splats(self, targets: Array) -> Splats:
        """The inverse of `targets`."""
        logs, axes = np.linalg.eigh(targets[:, TARGET_LOG_COV:TARGET_OPACITY][:, SYMMETRIC])
        means, scales = targets[:, TARGET_OFFSET:TARGET_LOG_COV], np.exp(logs.clip(*_LOG_RANGE) / 2)
        quats, radii = from_matrices(axes * np.linalg.det(axes)[:, None, None]), self.radii[:, None]
        plain = Splats.plain(
            self.points.positions + means * radii, scales * radii, quats, sigmoid(targets[:, TARGET_OPACITY]), 0
        )
        return replace(plain, dc=to_dc(floats(self.points.colours + targets[:, TARGET_COLOUR:]).clip(0.01, 1)))
