"""Carrying paint from one coat of a splat to another, where it cannot be painted again."""

import numpy as np

from ..carrier import Carrier, Paint
from ..points.neighbours import Neighbours
from ..splats import Splats
from ..support.arrays import lengths

_NEAREST = 4


def carried(splats: Splats, source: Carrier, paint: Paint, target: Carrier) -> Paint:
    """Each splat keeps its colour. A disc takes those of the nearest points that show, by inverse squared distance."""
    colours = paint.colours[~source.is_disc][target.parents]
    if target.children is not None:
        shapes = source.shapes(splats)
        shown = np.flatnonzero(shapes.opacities > 0)
        points = splats.means[source.parents[shown]] + shapes.means[shown]
        discs = (splats.means[target.parents] + target.children.means)[target.is_disc]
        nearest = Neighbours(points).nearest(discs, _NEAREST)
        distances = lengths(points[nearest] - discs[:, None]) + 1e-30
        weights = (distances[:, :1] / distances) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        colours[target.is_disc] = np.einsum("nk,nkc->nc", weights, paint.colours[shown[nearest]])
    return Paint(colours)
