"""How well a splat draws photos that it was not trained on."""

from collections.abc import Callable
from statistics import fmean

import numpy as np

from ..camera import Camera
from ..captures.capture import View
from ..captures.photos import read_photo
from ..render.frame import Frame
from ..support.arrays import Array
from .loss import photometric

Metric = Callable[[Array, Array], float]  # of two (height, width, 3) pictures in 0..1


def psnr(rendered: Array, photo: Array) -> float:
    return float(-10 * np.log10(max(np.mean(np.square(rendered - photo), dtype=float), 1e-10)))


def ssim(rendered: Array, photo: Array) -> float:
    rendered, photo = (np.pad(one, [(0, 0), (0, 0), (0, 1)]) for one in (rendered, photo))
    return float(photometric(rendered, photo)[1])


def score(render: Callable[[Camera], Frame], views: list[View], **more: Metric) -> dict[str, float]:
    """Means over the views, drawn over black. What a mask leaves out is black in both pictures."""
    metrics: dict[str, Metric] = {"psnr": psnr, "ssim": ssim, **more}
    found: dict[str, list[float]] = {name: [] for name in metrics}
    for view in views:
        photo = read_photo(view)
        counted = photo.mask[..., None] if photo.mask.size else np.True_
        images = render(view.camera).over(0) * counted, photo.colours * counted
        for name, metric in metrics.items():
            found[name].append(metric(*images))
    return {name: fmean(values) for name, values in found.items()}
