"""A training step's loops on the processor. cuda.py has the same functions."""

from typing import Any

import numpy as np

from ..arrays import Array, in_blocks, share_of
from ..kernels import kernel
from ..render.backward import blend_backward
from ..render.blending import blend
from ..render.lanes import scratch
from .adam import Forces, update_row
from .gradients import project_row, row_gradient
from .model import TERMS, Model

__all__ = ["blend", "blend_backward", "download", "project", "update", "upload"]


def upload(model: Model) -> Model:
    return model


download = upload


def project(table: Array, constants: Any, weighing: Any, rows: Array) -> Array:
    """Fill the rows of the Gaussians that the camera sees, and return their indices."""
    return np.concatenate(
        in_blocks(_project, len(table), table, constants, weighing, rows, block=share_of(len(table), 4096))
    )


@kernel
def _project(start: int, stop: int, table: Array, constants: Any, weighing: Any, rows: Array) -> Array:
    terms, seen, count = scratch(TERMS), np.empty(stop - start, np.int64), 0
    for i in range(start, stop):
        seen[count] = i
        count += project_row(table, i, constants, weighing, terms, rows)
    return seen[:count]


def update(model: Model, seen: Array, view: Any, forces: Forces) -> None:
    in_blocks(_update, len(seen), tuple(model), seen, view, tuple(forces), block=share_of(len(seen), 1024))


@kernel
def _update(start: int, stop: int, model: Any, seen: Array, view: Any, forces: Any) -> None:
    terms, step = scratch(TERMS), scratch(model[0].shape[1])
    for i in seen[start:stop]:
        update_row(model, i, view, forces, terms, step)


def gradients(table: Array, seen: Array, view: Any) -> Array:
    """What `update` would act on: a row for each of `seen`."""
    found = np.zeros((len(seen), table.shape[1]), np.float32)
    in_blocks(_gradients, len(seen), table, seen, *view, found)
    return found


@kernel
def _gradients(
    start: int, stop: int, table: Array, seen: Array, constants: Any, rows: Array, sums: Array, found: Array
) -> None:
    terms = scratch(TERMS)
    for index in range(start, stop):
        row_gradient(table, seen[index], constants, rows, sums, terms, found[index])
