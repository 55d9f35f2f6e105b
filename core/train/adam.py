"""Adam on one Gaussian, fused with its gradient. Only the Gaussians that a view shows are updated."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import inlined, matrix_of
from ..render.projection import DEPTH, REACH, U, V, larger, smaller
from .gradients import row_gradient
from .model import ABSOLUTE_PULL, CAUTION, MEAN, OPACITY, PULL, QUAT, SCALE, SEEN, WARMTH

_FIRST, _SECOND = np.float32(0.1), np.float32(0.001)  # one less Adam's betas
_EPSILON = np.float32(1e-15)
_CLEARING = 0.3  # of opacity's rate: how fast a Gaussian fades for being right in front of a camera
_ROUNDING = 0.01  # of the scales' rate
MOST_OPACITY = 0.9999


class Forces(NamedTuple):
    """What moves a Gaussian in one step, beside its gradient."""

    rates: Array  # Adam's, for each column of the table
    shaking: Array = np.empty((0, 3), np.float32)  # rows of noise for the means
    fading: float = 0.0  # the weight of opacity in the loss
    shrinking: float = 0.0  # and of scale
    near: float = 0.0  # what is nearer than this may be haze that suits one photo alone: it fades, and is slow to split
    decay: float = 0.0  # of opacity's rate: how fast any Gaussian fades that the photos do not hold up


@inlined
def update_row(model: Any, i: int, view: Any, forces: Any, terms: Array, step: Array) -> None:
    """`terms` and `step` are room for one channel's coefficients and for one row."""
    table, moments, tallies = model
    constants, rows, sums = view
    rates, shaking, fading, shrinking, near, decay = forces
    trust = (rows[i, DEPTH] / near) ** 2 if rows[i, DEPTH] < near else 1.0
    across, down = 0.5 * constants[4][4], 0.5 * constants[4][5]
    absolute = _length(sums[i, REACH] * across, sums[i, REACH + 1] * down)
    tallies[i, SEEN] += 1
    if absolute == 0 and fading == 0:  # hidden behind others
        return
    tallies[i, PULL] += trust * _length(sums[i, U] * across, sums[i, V] * down)
    tallies[i, ABSOLUTE_PULL] += trust * absolute
    row_gradient(table, i, constants, rows, sums, terms, step)
    step[OPACITY] += fading * table[i, OPACITY] * (1 - table[i, OPACITY])
    for k in range(SCALE, QUAT):
        step[k] += shrinking * table[i, k]
    _adam(moments, tallies, i, rates, step)
    step[OPACITY] += rates[OPACITY] * (_CLEARING * (1 - trust) + decay)
    if table[i, CAUTION] > 0:
        _hold_back(table, i, rates[SCALE], step)
    _apply(table, i, step)
    if len(shaking) and table[i, OPACITY] < 0.1:
        _shake(table, i, shaking)


@inlined
def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def _adam(moments: Array, tallies: Array, i: int, rates: Array, step: Array) -> None:
    """Turn a gradient into a step. Each Gaussian has its own bias correction, since each has its own age."""
    one = np.float32(1)
    tallies[i, WARMTH] += _FIRST * (one - tallies[i, WARMTH])
    tallies[i, WARMTH + 1] += _SECOND * (one - tallies[i, WARMTH + 1])
    correction = np.float32(math.sqrt(tallies[i, WARMTH + 1]) / tallies[i, WARMTH])
    for k in range(len(rates)):
        gradient = step[k] + _EPSILON * np.float32(1e-2)  # or idle averages decay into denormal numbers, which are slow
        first = moments[i, 0, k] + _FIRST * (gradient - moments[i, 0, k])
        second = moments[i, 1, k] + _SECOND * (gradient * gradient - moments[i, 1, k])
        moments[i, 0, k], moments[i, 1, k] = first, second
        step[k] = correction * rates[k] * first / (math.sqrt(second) + _EPSILON)


@inlined
def _hold_back(table: Array, i: int, rate: float, step: Array) -> None:
    """Where points are sparse, a shape changes slowly, and its axes are drawn towards one length."""
    caution, volume = table[i, CAUTION], np.float64(table[i, SCALE]) * table[i, SCALE + 1] * table[i, SCALE + 2]
    for k in range(SCALE, OPACITY):
        step[k] *= 1 - caution
    for k in range(SCALE, QUAT):
        step[k] += _ROUNDING * caution * rate * (math.log(table[i, k]) - math.log(volume) / 3)


@inlined
def _growth(step: float) -> float:
    """e ** -step, for a step as small as Adam's."""
    return 1 - step * (1 - step * (0.5 - step * (1 / 6 - step / 24)))


@inlined
def _apply(table: Array, i: int, step: Array) -> None:
    """The step is in log scales and opacity's logit, and the table is not."""
    for k in range(SCALE, QUAT):
        step[k] = table[i, k] - larger(table[i, k] * _growth(step[k]), 1e-12)
    opacity = table[i, OPACITY]
    odds = opacity * _growth(step[OPACITY])
    step[OPACITY] = opacity - smaller(odds / (odds + 1 - opacity), MOST_OPACITY)
    square = np.float32(0)
    for k in range(QUAT, OPACITY):
        square += (table[i, k] - step[k]) * (table[i, k] - step[k])
    for k in range(table.shape[1]):
        table[i, k] -= step[k]
    for k in range(QUAT, OPACITY):
        table[i, k] /= math.sqrt(square)


@inlined
def _shake(table: Array, i: int, shaking: Array) -> None:
    """MCMC's random walk: a nearly transparent Gaussian moves by its covariance times a row of `shaking`."""
    m, row = matrix_of(table[i, QUAT], table[i, QUAT + 1], table[i, QUAT + 2], table[i, QUAT + 3]), i % len(shaking)
    gate = 1 / (1 + math.exp(100 * (table[i, OPACITY] - 0.005)))
    for index, (x, y, z) in enumerate(((m[0], m[3], m[6]), (m[1], m[4], m[7]), (m[2], m[5], m[8]))):
        size = table[i, SCALE + index]
        move = gate * size * size * (x * shaking[row, 0] + y * shaking[row, 1] + z * shaking[row, 2])
        table[i, MEAN] += move * x
        table[i, MEAN + 1] += move * y
        table[i, MEAN + 2] += move * z
