"""cpu.py's loops on an NVIDIA GPU. The model stays on it; sorting and the loss run on the CPU."""

from typing import Any

import numpy as np
from numba import cuda

from ..render.cuda import blend, blend_backward, check_available, grid_over
from ..render.projection import CameraParams
from ..render.weighted_sum import DepthWeighting
from ..support.arrays import Array
from .adam import NO_REGULARIZERS, Regularizers, update_row
from .gradients import ViewGradients, project_row
from .model import PARAM_COLUMNS, SH_TERMS, Model

__all__ = ["blend", "blend_backward", "download", "project", "update", "upload"]
_MAX_COLUMNS = PARAM_COLUMNS + SH_TERMS


def upload(model: Model) -> Model:
    check_available()
    return Model(*map(cuda.to_device, model))


def download(model: Any) -> Model:
    return Model(*(array.copy_to_host() for array in model))


def project(params: Array, camera: CameraParams, weighting: DepthWeighting, projected: Array) -> Array:
    visible, on_device = cuda.device_array(len(params), np.bool_), cuda.device_array_like(projected)
    _project[grid_over(len(params))](params, camera, weighting, on_device, visible)
    on_device.copy_to_host(projected)
    return np.flatnonzero(visible.copy_to_host())


@cuda.jit
def _project(params: Array, camera: CameraParams, weighting: DepthWeighting, projected: Array, visible: Array) -> None:
    """A thread for each Gaussian: visible[i] = `project_row`."""
    i, terms = cuda.grid(1), cuda.local.array(SH_TERMS, np.float32)
    if i < len(visible):
        visible[i] = project_row(params, i, camera, weighting, terms, projected)


def update(
    model: Model,
    visible: Array,
    view: ViewGradients,
    learning_rates: Array,
    regularizers: Regularizers = NO_REGULARIZERS,
) -> None:
    view = ViewGradients(view.camera, cuda.to_device(view.projected), cuda.to_device(view.projected_grads))
    regularizers = regularizers._replace(noise=cuda.to_device(regularizers.noise))
    _update[grid_over(len(visible))](model, cuda.to_device(visible), view, cuda.to_device(learning_rates), regularizers)


@cuda.jit
def _update(
    model: Model, visible: Array, view: ViewGradients, learning_rates: Array, regularizers: Regularizers
) -> None:
    """A thread for each of the rows `visible`: `update_row`."""
    index = cuda.grid(1)
    terms, step = cuda.local.array(SH_TERMS, np.float32), cuda.local.array(_MAX_COLUMNS, np.float32)
    if index < len(visible):
        for k in range(_MAX_COLUMNS):
            step[k] = 0
        update_row(model, visible[index], view, learning_rates, regularizers, terms, step)
