"""RMSProp on the splats that a crop shows, within bounds that keep each a dab of paint on its own surface.

The columns of `state`:

    _STATE_HOME      where the splat lay before it was ever refined
    _STATE_PIXEL     the size of a pixel there
    _STATE_LEAST     the least of each of its scales
    _STATE_MOST      the greatest of any
    _STATE_SQUARES   the average squared gradient of each of _GROUPS
    _STATE_BIAS      1 - beta^t, which corrects those averages
"""

import math

import numpy as np

from ...render.columns import PROJ_ABS_GRAD, PROJ_COLOUR, PROJ_OPACITY
from ...render.projection import maximum, minimum
from ...render.simd import scratch
from ...splats import Splats
from ...support.arrays import Array, aligned, floats
from ...support.kernels import inlined, kernel
from ...support.parallel import block_size, parallel_for
from ...train.adam import apply_step
from ...train.gradients import shape_gradient
from ...train.model import PARAM_MEAN, PARAM_OPACITY, PARAM_QUAT, PARAM_SCALE
from .cloud import CLOUD_COLUMNS, PARAM_COLOUR, PARAM_MASK, Cloud, Gradients

_STATE_HOME, _STATE_PIXEL, _STATE_LEAST, _STATE_MOST, _STATE_SQUARES, _STATE_BIAS = 0, 3, 4, 7, 8, 13
_STATE_COLUMNS = 16
# A group's columns share one average. If each channel of a colour had its own, grey noise would turn into rainbows.
_GROUPS = (PARAM_MEAN, PARAM_SCALE, PARAM_QUAT, PARAM_OPACITY, PARAM_COLOUR, PARAM_MASK)
_ONE_MINUS_BETA = np.float32(0.02)

# The rest is heuristic, and lengths are in pixels.
_RATES = (0.12, 0.04, 0.03, 0.15, 0.055)  # of the groups: place, log scales, quaternion, opacity's logit and colour
_GATE = np.float32(0.1)  # a colour gradient that moves at half speed: what hardly shows must not drift
_REACH = 3.0  # how far a splat may move along each axis
_LONGEST, _THINNEST = 2.5, 0.3  # of its scales. Beyond these it would be a needle from close by
_SHRINK = 0.3  # of its first scales: smaller splats would open holes between the views
_PALETTE_PULL = 0.15  # of the way to the painting's nearest colours, in a step


def slack(pixel_sizes: Array) -> Array:
    """How far beyond its first footprint a splat may come to reach."""
    return pixel_sizes * np.float32(_REACH + 3 * _LONGEST)


class Optimizer:
    def __init__(self, cloud: Cloud, home: Splats, pixel_sizes: Array, to_palette: Array, pace: float) -> None:
        """`to_palette` is (n > 1, n, n, 3): the way from each colour of an even grid to the painting's nearest."""
        self._cloud, self._pace, self._pull = cloud, pace, floats(pace * _PALETTE_PULL * to_palette)
        self._state, scales, pixels = aligned(len(home), _STATE_COLUMNS), np.abs(home.scales), pixel_sizes[:, None]
        least = np.maximum(_SHRINK * scales, _THINNEST * pixels)
        most = np.maximum(scales.max(axis=1), _LONGEST * pixel_sizes)
        self._state[:, :_STATE_SQUARES] = np.column_stack([home.means, pixels, least, most])

    def step(self, gradients: Gradients, share_of_rates: float) -> None:
        count, rates = len(gradients.ids), floats(_RATES) * np.float32(self._pace * share_of_rates)
        arguments = self._cloud.params, self._state, gradients, rates, self._pull
        parallel_for(_update, count, *arguments, block=block_size(count, 4096))


@kernel
def _update(
    start: int, stop: int, params: Array, state: Array, gradients: Gradients, rates: Array, pull: Array
) -> None:
    """step = rate gate g / rms(g) in each group, where gate = rms(colour's g) / (that + _GATE)."""
    (ids, (camera, _, grads)), step, rms = gradients, scratch(CLOUD_COLUMNS), scratch(CLOUD_COLUMNS)
    step[:] = 0
    for row in range(start, stop):
        i = ids[row]
        if grads[row, PROJ_ABS_GRAD] == 0 or state[i, _STATE_PIXEL] == 0:  # hidden here, or in none of the views
            continue
        shape_gradient(params, i, camera, grads, row, 0.0, step)
        step[PARAM_OPACITY] = grads[row, PROJ_OPACITY] * (np.float32(1) - params[i, PARAM_OPACITY])
        for channel in range(3):
            step[PARAM_COLOUR + channel] = grads[row, PROJ_COLOUR + channel]
        _average_squares(state, i, step, rms)
        gate = rms[4] / (rms[4] + _GATE)
        for group in range(5):
            factor = gate * rates[group] / rms[group] * (state[i, _STATE_PIXEL] if group == 0 else np.float32(1))
            for k in range(_GROUPS[group], _GROUPS[group + 1]):
                step[k] *= factor
        apply_step(params, i, step)
        _constrain(params, state, i)
        _pull_to_palette(params, i, pull, gate)


@inlined
def _average_squares(state: Array, i: int, gradient: Array, rms: Array) -> None:
    """v += (1 - beta) (mean(g^2) - v), and rms = sqrt(v / (1 - beta^t)), for each group."""
    state[i, _STATE_BIAS] += _ONE_MINUS_BETA * (np.float32(1) - state[i, _STATE_BIAS])
    for group in range(5):
        square, at = np.float32(1e-30), _STATE_SQUARES + group
        for k in range(_GROUPS[group], _GROUPS[group + 1]):
            square += gradient[k] * gradient[k]
        state[i, at] += _ONE_MINUS_BETA * (square / np.float32(_GROUPS[group + 1] - _GROUPS[group]) - state[i, at])
        rms[group] = math.sqrt(state[i, at] / state[i, _STATE_BIAS])


@inlined
def _constrain(params: Array, state: Array, i: int) -> None:
    reach = _REACH * state[i, _STATE_PIXEL]
    for k in range(3):
        home = state[i, _STATE_HOME + k]
        params[i, PARAM_MEAN + k] = _clamped(params[i, PARAM_MEAN + k], home - reach, home + reach)
        params[i, PARAM_SCALE + k] = _clamped(
            params[i, PARAM_SCALE + k], state[i, _STATE_LEAST + k], state[i, _STATE_MOST]
        )
        params[i, PARAM_COLOUR + k] = _clamped(params[i, PARAM_COLOUR + k], 0, 1)


@inlined
def _pull_to_palette(params: Array, i: int, pull: Array, gate: float) -> None:
    """Trilinear. By the nearest cell, flat paint would settle on the cells' walls, as pastel specks."""
    last = np.float32(len(pull) - 1.001)
    x, y, z = last * params[i, PARAM_COLOUR], last * params[i, PARAM_COLOUR + 1], last * params[i, PARAM_COLOUR + 2]
    for corner in range(8):
        r, g, b = int(x) + (corner >> 2), int(y) + (corner >> 1 & 1), int(z) + (corner & 1)
        share = np.float32(gate * (1 - abs(x - r)) * (1 - abs(y - g)) * (1 - abs(z - b)))
        for k in range(3):
            params[i, PARAM_COLOUR + k] = _clamped(params[i, PARAM_COLOUR + k] + share * pull[r, g, b, k], 0, 1)


@inlined
def _clamped(value: float, low: float, high: float) -> float:
    return minimum(maximum(value, low), high)
