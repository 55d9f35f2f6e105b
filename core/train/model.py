"""Gaussians as the trainer holds them: one row each, so that a step touches few cache lines.

The columns of `params`. Values are in activated form, as in Splats; gradients are of log scales and of opacity's logit.

    PARAM_MEAN, PARAM_SCALE, PARAM_QUAT, PARAM_OPACITY
    PARAM_PLANE       image-based splatting's normal and offset
    PARAM_DAMPING     the density-aware scheme's: the share of a shape's step that is dropped
    PARAM_SH          SH_TERMS coefficients of red, then of green, then of blue
    PARAM_WEIGHT_SH   only in a weighted sum: SH_TERMS coefficients of a factor on the opacity, less 1

The columns of `stats`:

    STAT_BIAS         1 - beta1^t and 1 - beta2^t, for Adam's bias correction
    STAT_GRAD         the sum of |dL/d(u, v)| in normalised device coordinates, since the last densification
    STAT_ABS_GRAD     the same for AbsGS's gradient
    STAT_VIEWS        how many views went into those sums
"""

from typing import Any, NamedTuple

import numpy as np

from ..harmonics import COUNTS
from ..splats import Splats
from ..support.arrays import Array, aligned

SH_TERMS = 16  # up to degree 3
PARAM_MEAN, PARAM_SCALE, PARAM_QUAT, PARAM_OPACITY, PARAM_PLANE, PARAM_DAMPING, PARAM_SH = 0, 3, 6, 10, 11, 15, 16
PARAM_COLUMNS = PARAM_WEIGHT_SH = PARAM_SH + 3 * SH_TERMS
STAT_BIAS, STAT_GRAD, STAT_ABS_GRAD, STAT_VIEWS, STAT_COLUMNS = 0, 2, 3, 4, 5


class Model(NamedTuple):
    params: Array  # (n, columns)
    moments: Array  # (n, 2, columns): Adam's averages of the gradient and of its square
    stats: Array  # (n, STAT_COLUMNS)

    @classmethod
    def of(cls, splats: Splats, columns: int = PARAM_COLUMNS) -> "Model":
        model = cls.blank(len(splats), columns)
        model.means[:], model.scales[:], model.quats[:] = splats.means, splats.scales, splats.quats
        model.opacities[:], model.coefficients[0] = splats.opacities, splats.dc
        model.coefficients[1 : 1 + len(splats.harmonics)] = splats.harmonics[: SH_TERMS - 1]
        return model

    @classmethod
    def blank(cls, count: int, columns: int) -> "Model":
        return cls(aligned(count, columns), aligned(count, 2, columns), aligned(count, STAT_COLUMNS))

    @property
    def size(self) -> int:
        return len(self.params)

    @property
    def means(self) -> Array:
        return self.params[:, PARAM_MEAN:PARAM_SCALE]

    @property
    def scales(self) -> Array:
        return self.params[:, PARAM_SCALE:PARAM_QUAT]

    @property
    def quats(self) -> Array:
        return self.params[:, PARAM_QUAT:PARAM_OPACITY]

    @property
    def opacities(self) -> Array:
        return self.params[:, PARAM_OPACITY]

    @property
    def coefficients(self) -> Array:
        """(SH_TERMS, n, 3), a view of `params`."""
        return self.params[:, PARAM_SH:PARAM_COLUMNS].reshape(-1, 3, SH_TERMS).transpose(2, 0, 1)

    def splats(self, degree: int, **meta: Any) -> Splats:
        means, scales, quats, opacities = (
            part.copy() for part in (self.means, self.scales, self.quats, self.opacities)
        )
        dc, higher = self.coefficients[0].copy(), self.coefficients[1 : 1 + COUNTS[degree]].copy()
        return Splats(means, scales, quats, opacities, dc, higher, meta=meta)

    def rows(self, picked: Array | slice) -> "Model":
        """The rows that indices or a mask pick. A row may be picked twice."""
        indices = np.arange(self.size)[picked]
        chosen = Model.blank(len(indices), self.params.shape[1])
        for source, target in zip(self, chosen, strict=True):
            source.take(indices, axis=0, out=target, mode="clip")
        return chosen

    def reset_moments(self, picked: Array) -> None:
        """Start Adam afresh on these rows."""
        self.moments[picked], self.stats[picked] = 0, 0
