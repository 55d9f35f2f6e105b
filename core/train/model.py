"""Gaussians as the trainer holds them: one row each, so that a step touches few cache lines."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, aligned
from ..harmonics import COUNTS
from ..splats import Splats

# A row of the table. Values are in activated form, as in Splats; gradients are of log scales and of opacity's logit.
# PLANE is image-based splatting's, and CAUTION the density-aware scheme's: the share of a shape's step that is dropped.
MEAN, SCALE, QUAT, OPACITY, PLANE, CAUTION, HARMONICS = 0, 3, 6, 10, 11, 15, 16
TERMS = 16  # coefficients of one colour channel; the channels follow each other
COLUMNS = WEIGHT = HARMONICS + 3 * TERMS  # a weighted sum has TERMS more: a factor on the opacity, less 1
# A row of the tallies: how far each of Adam's averages has warmed up, then sums since the last densification.
WARMTH, PULL, ABSOLUTE_PULL, SEEN, TALLIES = 0, 2, 3, 4, 5


class Model(NamedTuple):
    table: Array  # (n, COLUMNS)
    moments: Array  # (n, 2, COLUMNS): Adam's averages of the gradient and of its square
    tallies: Array  # (n, TALLIES)

    @classmethod
    def of(cls, splats: Splats, columns: int = COLUMNS) -> "Model":
        model = cls.blank(len(splats), columns)
        model.means[:], model.scales[:], model.quats[:] = splats.means, splats.scales, splats.quats
        model.opacities[:], model.coefficients[0] = splats.opacities, splats.dc
        model.coefficients[1 : 1 + len(splats.harmonics)] = splats.harmonics[: TERMS - 1]
        return model

    @classmethod
    def blank(cls, count: int, columns: int) -> "Model":
        return cls(aligned(count, columns), aligned(count, 2, columns), aligned(count, TALLIES))

    @property
    def size(self) -> int:
        return len(self.table)

    @property
    def means(self) -> Array:
        return self.table[:, MEAN:SCALE]

    @property
    def scales(self) -> Array:
        return self.table[:, SCALE:QUAT]

    @property
    def quats(self) -> Array:
        return self.table[:, QUAT:OPACITY]

    @property
    def opacities(self) -> Array:
        return self.table[:, OPACITY]

    @property
    def coefficients(self) -> Array:
        """(TERMS, n, 3), a view of the table."""
        return self.table[:, HARMONICS:COLUMNS].reshape(-1, 3, TERMS).transpose(2, 0, 1)

    def splats(self, degree: int, **meta: Any) -> Splats:
        means, scales, quats, opacities = (
            part.copy() for part in (self.means, self.scales, self.quats, self.opacities)
        )
        dc, higher = self.coefficients[0].copy(), self.coefficients[1 : 1 + COUNTS[degree]].copy()
        return Splats(means, scales, quats, opacities, dc, higher, meta=meta)

    def rows(self, picked: Array | slice) -> "Model":
        """The rows that indices or a mask pick. A row may be picked twice."""
        indices = np.arange(self.size)[picked]
        chosen = Model.blank(len(indices), self.table.shape[1])
        for source, target in zip(self, chosen, strict=True):
            source.take(indices, axis=0, out=target, mode="clip")
        return chosen

    def forget(self, picked: Array) -> None:
        """Start Adam afresh on these rows."""
        self.moments[picked], self.tallies[picked] = 0, 0
