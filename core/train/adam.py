"""Adam on one Gaussian, fused with its gradient. Only the Gaussians that a view shows are updated."""

import math
from typing import NamedTuple

import numpy as np

from ..render.columns import PROJ_ABS_GRAD, PROJ_DEPTH, PROJ_U, PROJ_V
from ..render.projection import maximum, minimum, quat_to_matrix
from ..support.arrays import Array
from ..support.kernels import inlined
from .gradients import ViewGradients, quat_of, row_gradient
from .model import (
    PARAM_DAMPING,
    PARAM_MEAN,
    PARAM_OPACITY,
    PARAM_QUAT,
    PARAM_SCALE,
    STAT_ABS_GRAD,
    STAT_BIAS,
    STAT_GRAD,
    STAT_VIEWS,
    Model,
)

# 3DGS's betas of 0.9 and 0.999, and its epsilon.
_ONE_MINUS_BETA1, _ONE_MINUS_BETA2, _EPSILON = np.float32(0.1), np.float32(0.001), np.float32(1e-15)
_NEAR_DECAY = 0.3  # of opacity's learning rate, right at a camera. Under 1, so that a steady gradient still wins
_ISOTROPY_REG = 0.01  # of the scales' learning rate: weak, so that it shapes only what the photos leave free
MAX_OPACITY = 0.9999  # at 1 the logit would be infinite, and its gradient zero


class Regularizers(NamedTuple):
    """What moves a Gaussian in one step, beside the photo's gradient."""

    noise: Array = np.empty((0, 3), np.float32)  # (k, 3): MCMC's, for the means. Gaussian i takes row i % k
    opacity_reg: float = 0.0  # the weight of each opacity in the loss
    scale_reg: float = 0.0  # and of each scale
    near_depth: float = 0.0  # what is nearer may be haze that suits one photo alone: it decays, and is slow to split
    opacity_decay: float = 0.0  # of opacity's learning rate, in every step that shows a Gaussian


NO_REGULARIZERS = Regularizers()


@inlined
def update_row(
    model: Model,
    i: int,
    view: ViewGradients,
    learning_rates: Array,
    regularizers: Regularizers,
    terms: Array,
    step: Array,
) -> None:
    """One step of row `i`. `learning_rates` and the scratch `step` are (columns,); the scratch `terms`, (SH_TERMS,)."""
    (params, moments, stats), (camera, projected, grads) = model, view
    noise, opacity_reg, scale_reg, near_depth, opacity_decay = regularizers
    # A splat's footprint, and so its gradient, grows as 1 / depth^2 towards a camera, which would breed floaters.
    grad_scale = (projected[i, PROJ_DEPTH] / near_depth) ** 2 if projected[i, PROJ_DEPTH] < near_depth else 1.0
    half_width, half_height = 0.5 * camera.width, 0.5 * camera.height  # from pixels to normalised device coordinates
    abs_grad = _norm(grads[i, PROJ_ABS_GRAD] * half_width, grads[i, PROJ_ABS_GRAD + 1] * half_height)
    stats[i, STAT_VIEWS] += 1
    if abs_grad == 0 and opacity_reg == 0:  # hidden behind others
        return
    stats[i, STAT_GRAD] += grad_scale * _norm(grads[i, PROJ_U] * half_width, grads[i, PROJ_V] * half_height)
    stats[i, STAT_ABS_GRAD] += grad_scale * abs_grad
    row_gradient(params, i, view, terms, step)
    # d(opacity)/d(logit) = opacity (1 - opacity), and d(scale)/d(log scale) = scale
    step[PARAM_OPACITY] += opacity_reg * params[i, PARAM_OPACITY] * (1 - params[i, PARAM_OPACITY])
    for k in range(PARAM_SCALE, PARAM_QUAT):
        step[k] += scale_reg * params[i, k]
    _adam(moments, stats, i, learning_rates, step)
    step[PARAM_OPACITY] += learning_rates[PARAM_OPACITY] * (_NEAR_DECAY * (1 - grad_scale) + opacity_decay)
    if params[i, PARAM_DAMPING] > 0:
        _damp_shape(params, i, learning_rates[PARAM_SCALE], step)
    apply_step(params, i, step)
    if len(noise) and params[i, PARAM_OPACITY] < 0.1:  # above it, the gate is under 1e-4
        _add_noise(params, i, noise)


@inlined
def _norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def _adam(moments: Array, stats: Array, i: int, learning_rates: Array, step: Array) -> None:
    """From the gradient g in `step` to lr sqrt(1 - beta2^t) / (1 - beta1^t) m / (sqrt(v) + epsilon), in place.

    m += (1 - beta1) (g - m), and v += (1 - beta2) (g^2 - v). Each Gaussian has its own t, since each has its own age.
    """
    one = np.float32(1)
    stats[i, STAT_BIAS] += _ONE_MINUS_BETA1 * (one - stats[i, STAT_BIAS])
    stats[i, STAT_BIAS + 1] += _ONE_MINUS_BETA2 * (one - stats[i, STAT_BIAS + 1])
    correction = np.float32(math.sqrt(stats[i, STAT_BIAS + 1]) / stats[i, STAT_BIAS])
    for k in range(len(learning_rates)):
        gradient = step[k] + _EPSILON * np.float32(1e-2)  # or idle averages decay into denormal numbers, which are slow
        first = moments[i, 0, k] + _ONE_MINUS_BETA1 * (gradient - moments[i, 0, k])
        second = moments[i, 1, k] + _ONE_MINUS_BETA2 * (gradient * gradient - moments[i, 1, k])
        moments[i, 0, k], moments[i, 1, k] = first, second
        step[k] = correction * learning_rates[k] * first / (math.sqrt(second) + _EPSILON)


@inlined
def _damp_shape(params: Array, i: int, learning_rate: float, step: Array) -> None:
    """Where points are sparse, a shape's step shrinks by 1 - damping, and each log scale decays towards their mean."""
    damping = params[i, PARAM_DAMPING]
    volume = np.float64(params[i, PARAM_SCALE]) * params[i, PARAM_SCALE + 1] * params[i, PARAM_SCALE + 2]
    for k in range(PARAM_SCALE, PARAM_OPACITY):
        step[k] *= 1 - damping
    for k in range(PARAM_SCALE, PARAM_QUAT):
        step[k] += _ISOTROPY_REG * damping * learning_rate * (math.log(params[i, k]) - math.log(volume) / 3)


@inlined
def _exp_minus(step: float) -> float:
    """e^-step by its Taylor series, for a step as small as Adam's."""
    return 1 - step * (1 - step * (0.5 - step * (1 / 6 - step / 24)))


@inlined
def apply_step(params: Array, i: int, step: Array) -> None:
    """params -= step, where the step is in log scales and opacity's logit; then the quaternion is normalised."""
    for k in range(PARAM_SCALE, PARAM_QUAT):
        step[k] = params[i, k] - maximum(params[i, k] * _exp_minus(step[k]), 1e-12)
    opacity = params[i, PARAM_OPACITY]
    odds = opacity * _exp_minus(step[PARAM_OPACITY])
    step[PARAM_OPACITY] = opacity - minimum(odds / (odds + 1 - opacity), MAX_OPACITY)
    square = np.float32(0)
    for k in range(PARAM_QUAT, PARAM_OPACITY):
        square += (params[i, k] - step[k]) * (params[i, k] - step[k])
    for k in range(params.shape[1]):
        params[i, k] -= step[k]
    for k in range(PARAM_QUAT, PARAM_OPACITY):
        params[i, k] /= math.sqrt(square)


@inlined
def _add_noise(params: Array, i: int, noise: Array) -> None:
    """MCMC's random walk, with its paper's gate: mean += sigmoid(-100 (opacity - 0.005)) R S^2 R^T noise."""
    w, qx, qy, qz = quat_of(params, i)
    m, row = quat_to_matrix(w, qx, qy, qz), i % len(noise)
    gate = 1 / (1 + math.exp(100 * (params[i, PARAM_OPACITY] - 0.005)))
    for index, (x, y, z) in enumerate(((m[0], m[3], m[6]), (m[1], m[4], m[7]), (m[2], m[5], m[8]))):
        scale = params[i, PARAM_SCALE + index]
        move = gate * scale * scale * (x * noise[row, 0] + y * noise[row, 1] + z * noise[row, 2])
        params[i, PARAM_MEAN] += move * x
        params[i, PARAM_MEAN + 1] += move * y
        params[i, PARAM_MEAN + 2] += move * z
