"""The report's plots and renders, as PNG or JPEG bytes."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ..camera import Camera
from ..harmonics import to_dc
from ..prediction.mixtures import Mixture
from ..render.outputs import to_bytes
from ..render.renderer import render
from ..splats import Splats
from ..support.arrays import Array, floats
from .settings import RAMP

_SIZE = "ln of the variance"
_AXES = {"opacity": "opacity", "radiance": "mean base colour", "photos' radiance": "mean colour"}


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), dpi=110, pil_kwargs={"compress_level": 3})
    return file.getvalue()


def distribution_plots(distributions: dict[str, dict[str, Any]]) -> bytes:
    rows = -(-len(distributions) // 3)
    figure = Figure((10, 2.5 * rows))
    figure.subplots_adjust(0.02, 0.2 / rows, 0.98, 1 - 0.12 / rows, 0.08, 0.65)
    for index, (name, found) in enumerate(distributions.items()):
        plot, edges = figure.add_subplot(rows, 3, index + 1), found["histogram"]["edges"]
        x = np.linspace(edges[0], edges[-1], 200)
        parts = Mixture(**{key: np.array(values) for key, values in found["mixture"].items()}).component_densities(x)
        plot.stairs(found["histogram"]["densities"], edges, fill=True, color="#c5d2e8")
        plot.plot(x, parts.T, color=RAMP[0], linewidth=0.6)
        plot.plot(x, parts.sum(axis=0), color=RAMP[2])
        plot.set(xlabel=_AXES.get(name, _SIZE), yticks=[])
        plot.set_title(name.capitalize(), y=1)
        plot.locator_params("x", nbins=5)
        plot.spines[["left", "top", "right"]].set_visible(False)
    return _png(figure)


def scaling_plot(trials: list[dict[str, float]]) -> bytes:
    plot = (figure := Figure((10, 3.6), layout="constrained")).add_subplot()
    for size in dict.fromkeys(one["size"] for one in trials):
        own = [(one["claimed"], one["covariance"]) for one in trials if one["size"] == size]
        plot.loglog(*zip(*own, strict=True), "o-", label=f"size {size:g}")
    plot.set(xlabel="|dT/dΣ|² Var(L), from 1,024 rays (left) to 4", ylabel="|Cov|")
    plot.legend(frameon=False)
    return _png(figure)


def view_of(splats: Splats, camera: Camera, values: Array | None) -> bytes:
    """In its own colours, or in those of a map."""
    if values is not None:
        table = np.column_stack([np.interp(np.arange(101), (0, 50, 100), channel) for channel in np.transpose(RAMP)])
        splats = replace(splats, dc=to_dc(floats(table)).take(np.rint(100 * values).astype(np.intp), axis=0))
    Image.fromarray(to_bytes(render(splats, camera).over(0.13))).save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
