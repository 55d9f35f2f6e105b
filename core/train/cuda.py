"""A training step's loops on an NVIDIA GPU. The model stays on it; sorting and the loss run on the processor."""

from typing import Any

import numpy as np
from numba import cuda

from ..arrays import Array
from ..render.cuda import blend, blend_backward, check_available, spread_over
from .adam import update_row
from .gradients import project_row
from .model import COLUMNS, TERMS, Model

__all__ = ["blend", "blend_backward", "download", "project", "update", "upload"]
_MOST_COLUMNS = COLUMNS + TERMS


def upload(model: Model) -> Model:
    check_available()
    return Model(*map(cuda.to_device, model))


def download(model: Any) -> Model:
    return Model(*(array.copy_to_host() for array in model))


def project(table: Array, constants: Any, weighing: Any, rows: Array) -> Array:
    seen, on_device = cuda.device_array(len(table), np.bool_), cuda.device_array_like(rows)
    _project[spread_over(len(table))](table, constants, weighing, on_device, seen)
    on_device.copy_to_host(rows)
    return np.flatnonzero(seen.copy_to_host())


@cuda.jit
def _project(table: Array, constants: Any, weighing: Any, rows: Array, seen: Array) -> None:
    i, terms = cuda.grid(1), cuda.local.array(TERMS, np.float32)
    if i < len(seen):
        seen[i] = project_row(table, i, constants, weighing, terms, rows)


def update(model: Model, seen: Array, view: Any, forces: Any) -> None:
    (constants, rows, sums), (rates, shaking, *weights) = view, forces
    seen_there, rows, sums, rates, shaking = map(cuda.to_device, (seen, rows, sums, rates, shaking))
    _update[spread_over(len(seen))](tuple(model), seen_there, (constants, rows, sums), (rates, shaking, *weights))


@cuda.jit
def _update(model: Any, seen: Array, view: Any, forces: Any) -> None:
    index, terms, step = cuda.grid(1), cuda.local.array(TERMS, np.float32), cuda.local.array(_MOST_COLUMNS, np.float32)
    if index < len(seen):
        for k in range(_MOST_COLUMNS):
            step[k] = 0
        update_row(model, seen[index], view, forces, terms, step)
