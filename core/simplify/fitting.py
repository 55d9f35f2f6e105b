"""Fitting the merged splats to renders of the whole, with the trainer's loss and optimizer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..splats import Splats
from ..support.arrays import Array, aligned
from ..support.progress import Progress
from ..train import cpu
from ..train.loss import photometric
from ..train.model import PARAM_COLUMNS, PARAM_OPACITY, PARAM_QUAT, PARAM_SCALE, PARAM_SH, SH_TERMS, Model
from ..train.rasterization import Rasterization

# Chosen by PSNR on a statue, a plush toy and a flat. That of the means is a share of a typical splat's width.
_MEAN_LR, _SCALE_LR, _QUAT_LR, _OPACITY_LR, _DC_LR, _SH_LR = 0.012, 0.02, 0.0025, 0.05, 0.01, 0.0007


class Target(NamedTuple):
    camera: Camera
    antialiased: bool
    pixels: Array  # (height, width, 4) bytes, premultiplied


def fitted(start: Splats, targets: list[Target], steps: int, progress: Progress) -> Splats:
    """The same rows, so extras stay. So do harmonics of degree 4, which `targets` must be drawn without."""
    model, rates = Model.of(start), aligned(PARAM_COLUMNS)
    rates[:PARAM_SCALE] = _MEAN_LR * np.median(np.median(start.scales, axis=1))
    rates[PARAM_SCALE:PARAM_QUAT], rates[PARAM_QUAT:PARAM_OPACITY] = _SCALE_LR, _QUAT_LR
    rates[PARAM_OPACITY], colours = _OPACITY_LR, rates[PARAM_SH:].reshape(3, SH_TERMS)
    colours[:, 0], colours[:, 1 : 1 + len(start.harmonics)] = _DC_LR, _SH_LR
    for step in range(steps):
        progress(step / steps, "Fitting to the whole splat")
        camera, antialiased, pixels = targets[step % len(targets)]
        raster = Rasterization(model.params, camera, antialiased=antialiased)
        gradients = raster.backward(photometric(raster.image, pixels, alpha=True)[2])
        cpu.update(model, raster.visible, gradients, rates * np.float32(min(1, 0.03 + (1 - step / steps) / 0.7)))
    own = model.splats(min(start.sh_degree, 3))
    harmonics = np.concatenate([own.harmonics, start.harmonics[SH_TERMS - 1 :]])
    return replace(own, harmonics=harmonics, extras=start.extras, meta=start.meta, sources=start.sources)
