"""A training step's loops on the CPU. cuda.py has the same functions."""

import numpy as np

from ..render.backward import blend_backward
from ..render.blending import blend
from ..render.projection import CameraParams
from ..render.simd import scratch
from ..render.weighted_sum import DepthWeighting
from ..support.arrays import Array
from ..support.kernels import kernel
from ..support.parallel import block_size, parallel_for
from .adam import NO_REGULARIZERS, Regularizers, update_row
from .gradients import ViewGradients, project_row, row_gradient
from .model import SH_TERMS, Model

__all__ = ["blend", "blend_backward", "download", "project", "update", "upload"]


def upload(model: Model) -> Model:
    return model


download = upload


def project(params: Array, camera: CameraParams, weighting: DepthWeighting, projected: Array) -> Array:
    """Fill the rows of `projected` (n, 16) of the Gaussians that the camera sees, and return their indices."""
    block = block_size(len(params), 4096)
    return np.concatenate(parallel_for(_project, len(params), params, camera, weighting, projected, block=block))


@kernel
def _project(
    start: int, stop: int, params: Array, camera: CameraParams, weighting: DepthWeighting, projected: Array
) -> Array:
    """`project_row` on the rows from `start` to `stop`. Returns those that are visible."""
    terms, visible, count = scratch(SH_TERMS), np.empty(stop - start, np.int64), 0
    for i in range(start, stop):
        visible[count] = i
        count += project_row(params, i, camera, weighting, terms, projected)
    return visible[:count]


def update(
    model: Model,
    visible: Array,
    view: ViewGradients,
    learning_rates: Array,
    regularizers: Regularizers = NO_REGULARIZERS,
) -> None:
    block = block_size(len(visible), 1024)
    parallel_for(_update, len(visible), model, visible, view, learning_rates, regularizers, block=block)


@kernel
def _update(
    start: int,
    stop: int,
    model: Model,
    visible: Array,
    view: ViewGradients,
    learning_rates: Array,
    regularizers: Regularizers,
) -> None:
    """`update_row` on the rows `visible[start:stop]`."""
    terms, step = scratch(SH_TERMS), scratch(model.params.shape[1])
    for i in visible[start:stop]:
        update_row(model, i, view, learning_rates, regularizers, terms, step)


def param_gradients(params: Array, visible: Array, view: ViewGradients) -> Array:
    """What `update` would act on: (visible, columns)."""
    gradients = np.zeros((len(visible), params.shape[1]), np.float32)
    parallel_for(_param_gradients, len(visible), params, visible, view, gradients)
    return gradients


@kernel
def _param_gradients(
    start: int, stop: int, params: Array, visible: Array, view: ViewGradients, gradients: Array
) -> None:
    """gradients[k] = `row_gradient` of the row visible[k]."""
    terms = scratch(SH_TERMS)
    for index in range(start, stop):
        row_gradient(params, visible[index], view, terms, gradients[index])
