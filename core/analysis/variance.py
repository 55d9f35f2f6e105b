"""How much the photos disagree about each Gaussian: the variance of its gradient from view to view."""

from typing import Any, NamedTuple

import numpy as np

from ..captures.capture import View
from ..captures.photos import read_photo
from ..errors import SplatelierError
from ..splats import Splats
from ..support.arrays import Array
from ..support.progress import Progress
from ..train import cpu
from ..train.loss import photometric
from ..train.model import PARAM_COLUMNS, PARAM_QUAT, PARAM_SCALE, PARAM_SH, SH_TERMS, Model
from ..train.rasterization import Rasterization

# The correlation of renders with photos, below which they show different things. Heuristic: more refuses rough splats.
_MIN_CORRELATION = 0.3


class Variance(NamedTuple):
    """One value for each Gaussian. A view that does not show it counts as a gradient of zero."""

    geometry: Array  # of the summed gradients of its log scales
    appearance: Array  # and of its base colours
    covariance: Array
    views: Array  # how many show it
    coverage: Array  # the mean square of its weight in a picture

    @property
    def total(self) -> Array:
        return np.maximum(self.geometry + self.appearance + 2 * self.covariance, 0)

    @property
    def normalised(self) -> Array:
        """The total over the coverage, or it would only point to large splats. NaN where too few views show it."""
        return np.where(self.views >= 2, self.total / np.maximum(self.coverage, 1e-12), np.nan)

    def summary(self, rows: Array) -> dict[str, Any]:
        """Medians over `rows`; for the gradients, over those that at least two views show."""
        views, rows = (
            self.views[rows],
            rows & (self.views >= 2) & (self.geometry > 0) & (self.appearance > 0) & (self.total > 0),
        )
        geometry, appearance, covariance = self.geometry[rows], self.appearance[rows], self.covariance[rows]
        values = {
            "geometry": geometry,
            "appearance": appearance,
            "twice_covariance": np.abs(2 * covariance),
            "covariance_share": np.abs(2 * covariance) / (geometry + appearance + np.abs(2 * covariance)),
            "correlation": np.abs(covariance) / np.sqrt(geometry * appearance),
            "views": views,
        }
        return {name: float(np.median(own)) if len(own) else None for name, own in values.items()}


def gradient_variance(splats: Splats, views: list[View], progress: Progress) -> Variance:
    """Over the views, of g = sum_k dL/d(log scale_k) and a = sum_c dL/d(dc_c): E[g^2] - E[g]^2, and so on."""
    params, sums, correlations = Model.of(splats).params, np.zeros((7, len(splats))), []
    for index, view in enumerate(views):
        progress(index / len(views), "Comparing with the photos")
        raster, photo = Rasterization(params, view.camera), read_photo(view)
        correlations.append(_correlation(raster.image, photo.colours))
        _, _, image_grad = photometric(raster.image, photo.pixels, photo.mask, photo.has_alpha)
        grads = cpu.param_gradients(params, raster.visible, raster.backward(image_grad))
        g = grads[:, PARAM_SCALE:PARAM_QUAT].sum(axis=1, dtype=float)
        a = grads[:, PARAM_SH:PARAM_COLUMNS:SH_TERMS].sum(axis=1, dtype=float)
        weights = raster.accumulate(np.ones(image_grad.shape[:2]))[raster.visible]
        sums[:, raster.visible] += [g, a, g**2, a**2, g * a, weights**2, g != 0]
    if not np.median(correlations) > _MIN_CORRELATION:
        raise SplatelierError(
            "The capture's photos do not show this splat: it is of another capture, or its coordinates were changed"
        )
    *totals, view_counts = sums
    g, a, gg, aa, ga, coverage = (total / len(views) for total in totals)
    return Variance(gg - g**2, aa - a**2, ga - g * a, view_counts, coverage)


def _correlation(image: Array, photo: Array) -> float:
    """Over what the splat covers, which may be a crop of the scene."""
    covered = image[..., 3] > 0.9
    with np.errstate(all="ignore"):
        pair = [one[covered][:, :3].mean(axis=1) for one in (image, photo)]
        return float(np.nan_to_num(np.corrcoef(pair[0], pair[1])[0, 1])) if covered.sum() > 10 else 0.0
