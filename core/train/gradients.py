"""Projecting one row of `params`, and the backward pass of that. These run on the CPU and on CUDA.

The symbols are those of render/projection.py. Cameras are perspective, and means are in the world's frame.
"""

from typing import Any, NamedTuple

import numpy as np

from ..harmonics import SH_0
from ..render.columns import PROJ_COLOUR, PROJ_CONIC, PROJ_DEPTH, PROJ_NORMAL, PROJ_OPACITY, PROJ_U, PROJ_V
from ..render.projection import (
    CameraParams,
    Vector3,
    dot,
    maximum,
    project_mean,
    project_shape,
    quat_to_matrix,
    sh_basis,
    view_direction,
)
from ..render.weighted_sum import DepthWeighting, depth_weight
from ..support.arrays import Array
from ..support.kernels import inlined
from .model import PARAM_MEAN, PARAM_OPACITY, PARAM_PLANE, PARAM_QUAT, PARAM_SCALE, PARAM_SH, PARAM_WEIGHT_SH, SH_TERMS

# A weighted sum has no normals. Its rows of `projected` keep the view's factor f and the depth weight's falloff there.
PROJ_FACTOR, PROJ_FALLOFF = PROJ_NORMAL, PROJ_NORMAL + 1


class ViewGradients(NamedTuple):
    """What the backward pass of blending leaves for that of projection."""

    camera: CameraParams
    projected: Array  # (n, 16)
    projected_grads: Array  # (n, 16)


@inlined
def vector_of(params: Array, i: int, first: int) -> Vector3:
    return params[i, first], params[i, first + 1], params[i, first + 2]


@inlined
def quat_of(params: Array, i: int) -> tuple[float, float, float, float]:
    return params[i, PARAM_QUAT], params[i, PARAM_QUAT + 1], params[i, PARAM_QUAT + 2], params[i, PARAM_QUAT + 3]


@inlined
def _fill_basis(direction: Any, terms: Array) -> None:
    """terms[k] = Y_k(direction), (SH_TERMS,)."""
    t = sh_basis(direction[0], direction[1], direction[2])
    terms[0], terms[1], terms[2], terms[3], terms[4], terms[5] = SH_0, t[0], t[1], t[2], t[3], t[4]
    terms[6], terms[7], terms[8], terms[9], terms[10] = t[5], t[6], t[7], t[8], t[9]
    terms[11], terms[12], terms[13], terms[14], terms[15] = t[10], t[11], t[12], t[13], t[14]


@inlined
def _evaluate_sh(params: Array, i: int, channel: int, terms: Array) -> Any:
    """sum_k terms[k] sh[channel, k]. Channel 3 is a weighted sum's factor."""
    value = np.float32(0)
    for k in range(SH_TERMS):
        value += terms[k] * params[i, PARAM_SH + channel * SH_TERMS + k]
    return value


@inlined
def project_row(
    params: Array, i: int, camera: CameraParams, weighting: DepthWeighting, terms: Array, projected: Array
) -> bool:
    """Fill `projected[i]` as `splat_weight` and `project_splat` would. `terms` is scratch space, (SH_TERMS,)."""
    mean, opacity = vector_of(params, i, PARAM_MEAN), np.float64(params[i, PARAM_OPACITY])
    if weighting.kind:
        _fill_basis(view_direction(mean, camera), terms)
        factor, (weight, falloff) = 1 + _evaluate_sh(params, i, 3, terms), depth_weight(mean, camera, weighting)
        opacity, projected[i, PROJ_FACTOR], projected[i, PROJ_FALLOFF] = opacity * factor * weight, factor, falloff
    if not project_shape(mean, vector_of(params, i, PARAM_SCALE), quat_of(params, i), opacity, camera, projected, i):
        return False
    if not weighting.kind:
        _fill_basis(view_direction(mean, camera), terms)
    for channel in range(3):
        projected[i, PROJ_COLOUR + channel] = maximum(0.5 + _evaluate_sh(params, i, channel, terms), 0.0)
    return True


@inlined
def row_gradient(params: Array, i: int, view: ViewGradients, terms: Array, gradient: Array) -> None:
    """Fill `gradient`, laid out as a row of `params`. `terms` is scratch space, (SH_TERMS,).

    From PROJ_NORMAL on, `projected_grads[i]` has the gradient of the row's plane in the world's frame, if it has one.
    """
    camera, projected, grads = view
    is_weighted, grad_log_opacity = params.shape[1] > PARAM_WEIGHT_SH, grads[i, PROJ_OPACITY]
    # d(log depth weight)/dz = -falloff / z
    by_weight = grad_log_opacity * projected[i, PROJ_FALLOFF] / projected[i, PROJ_DEPTH] if is_weighted else 0
    shape_gradient(params, i, camera, grads, i, grads[i, PROJ_DEPTH] - by_weight, gradient)
    # d(log opacity)/d(logit) = 1 - opacity
    gradient[PARAM_OPACITY] = grad_log_opacity * (np.float32(1) - params[i, PARAM_OPACITY])
    for k in range(4):
        gradient[PARAM_PLANE + k] = grads[i, PROJ_NORMAL + k]
    direction = view_direction(vector_of(params, i, PARAM_MEAN), camera)
    _fill_basis(direction, terms)
    # dL/d(sh[c, k]) = Y_k dL/dc, unless the colour was clamped at 0; and dL/df = dL/d(log opacity) / f
    red = grads[i, PROJ_COLOUR] * np.float32(projected[i, PROJ_COLOUR] > 0)
    green = grads[i, PROJ_COLOUR + 1] * np.float32(projected[i, PROJ_COLOUR + 1] > 0)
    blue = grads[i, PROJ_COLOUR + 2] * np.float32(projected[i, PROJ_COLOUR + 2] > 0)
    grad_factor = grad_log_opacity / projected[i, PROJ_FACTOR] if is_weighted else np.float32(0)
    for k in range(SH_TERMS * is_weighted):
        gradient[PARAM_WEIGHT_SH + k] = grad_factor * terms[k]
    for k in range(SH_TERMS):  # `terms` turns into dL/dY_k
        at, term = PARAM_SH + k, terms[k]
        gradient[at], gradient[at + SH_TERMS], gradient[at + 2 * SH_TERMS] = red * term, green * term, blue * term
        terms[k] = red * params[i, at] + green * params[i, at + SH_TERMS] + blue * params[i, at + 2 * SH_TERMS]
    for k in range(SH_TERMS * is_weighted):
        terms[k] += grad_factor * params[i, PARAM_WEIGHT_SH + k]
    # With r the direction, dL/dmean += (I - r r^T) dL/dr / |mean - eye|, and -normal dL/d(offset) from the plane.
    grad_direction = _basis_gradient(direction[0], direction[1], direction[2], terms)
    radial = dot(direction, grad_direction[0], grad_direction[1], grad_direction[2])
    for k in range(3):
        by_direction = (grad_direction[k] - radial * direction[k]) * direction[3]
        gradient[PARAM_MEAN + k] += by_direction - params[i, PARAM_PLANE + k] * grads[i, PROJ_NORMAL + 3]


@inlined
def _basis_gradient(x: float, y: float, z: float, w: Array) -> Vector3:
    """The gradient of sum_k w[k] Y_k(x, y, z), for the Y_k of `harmonics.basis` up to degree 3."""
    a, b, c, d, e = 0.4886025119, 1.0925484306, 1.7701307698, 2.8906114426, 0.4570457995
    xx_yy, ezz = x * x - y * y, e * (5 * z * z - 1)
    return (
        -a * w[3] + b * (y * w[4] - z * w[7] + x * w[8]) - c * (2 * x * y * w[9] + xx_yy * w[15])
        + d * z * (y * w[10] + x * w[14]) - ezz * w[13],
        -a * w[1] + b * (x * w[4] - z * w[5] - y * w[8]) + c * (2 * x * y * w[15] - xx_yy * w[9])
        + d * z * (x * w[10] - y * w[14]) - ezz * w[11],
        a * w[2] - b * (y * w[5] + x * w[7]) + 1.8923493915 * z * w[6] + d * (x * y * w[10] + 0.5 * xx_yy * w[14])
        - 10 * e * z * (y * w[11] + x * w[13]) + 1.1195289978 * (5 * z * z - 1) * w[12],
    )  # fmt: skip


@inlined
def _combine(a: float, first: Any, b: float, second: Any) -> Vector3:
    return a * first[0] + b * second[0], a * first[1] + b * second[1], a * first[2] + b * second[2]


@inlined
def shape_gradient(
    params: Array, i: int, camera: CameraParams, grads: Array, row: int, grad_depth: float, gradient: Array
) -> None:
    """Of the mean, the log scales and the quaternion, from `grads[row]`.

    Sigma2D = sum_k m_k m_k^T, where m_k = J W a_k, and a_k is the splat's kth axis: column k of R S.
    """
    right, down, forward, fx, fy = camera.right, camera.down, camera.forward, camera.fx, camera.fy
    _, inverse_z, u, v, clamped_u, clamped_v = project_mean(vector_of(params, i, PARAM_MEAN), camera)
    jacobian_u = _combine(fx * inverse_z, right, -clamped_u * inverse_z, forward)  # the two rows of J W
    jacobian_v = _combine(fy * inverse_z, down, -clamped_v * inverse_z, forward)
    w, qx, qy, qz = quat_of(params, i)
    m = quat_to_matrix(w, qx, qy, qz)
    xx, xy, yy = grads[row, PROJ_CONIC], grads[row, PROJ_CONIC + 1], grads[row, PROJ_CONIC + 2]
    grad_log_size = grad_clamped_u = grad_clamped_v = tx = ty = tz = 0.0
    for index, axis in enumerate(((m[0], m[3], m[6]), (m[1], m[4], m[7]), (m[2], m[5], m[8]))):
        scale = params[i, PARAM_SCALE + index]
        x, y, z = axis[0] * scale, axis[1] * scale, axis[2] * scale
        du, dv, dz = dot(jacobian_u, x, y, z), dot(jacobian_v, x, y, z), dot(forward, x, y, z) * inverse_z
        # dL/dm_k = 2 dL/dSigma2D m_k, and dL/d(log s_k) = m_k . dL/dm_k
        grad_du, grad_dv = xx * du + xy * dv, xy * du + yy * dv
        gradient[PARAM_SCALE + index] = grad_du * du + grad_dv * dv
        # J scales every m_k by 1 / z, and dm_k/du = -(W a_k)_z / z
        grad_log_size = grad_log_size + grad_du * du + grad_dv * dv
        grad_clamped_u, grad_clamped_v = grad_clamped_u - grad_du * dz, grad_clamped_v - grad_dv * dz
        # dL/da_k = (J W)^T dL/dm_k. The gradient by a small rotation is the torque t = sum_k a_k x dL/da_k.
        gx, gy, gz = _combine(grad_du, jacobian_u, grad_dv, jacobian_v)
        tx, ty, tz = tx + y * gz - z * gy, ty + z * gx - x * gz, tz + x * gy - y * gx
    # dL/dq = 2 (0, t) q, as a product of quaternions
    gradient[PARAM_QUAT] = -2 * (tx * qx + ty * qy + tz * qz)
    gradient[PARAM_QUAT + 1] = 2 * (tx * w + ty * qz - tz * qy)
    gradient[PARAM_QUAT + 2] = 2 * (ty * w + tz * qx - tx * qz)
    gradient[PARAM_QUAT + 3] = 2 * (tz * w + tx * qy - ty * qx)
    # u = fx x / z, so du/dx = fx / z and du/dz = -u / z; then dL/dmean = W^T dL/d(x, y, z)
    grad_u = grads[row, PROJ_U] + grad_clamped_u * (clamped_u == u)
    grad_v = grads[row, PROJ_V] + grad_clamped_v * (clamped_v == v)
    lateral = _combine(grad_u * fx * inverse_z, right, grad_v * fy * inverse_z, down)
    grad_depth -= (grad_u * u + grad_v * v + grad_log_size) * inverse_z
    gradient[PARAM_MEAN], gradient[PARAM_MEAN + 1], gradient[PARAM_MEAN + 2] = _combine(
        1.0, lateral, grad_depth, forward
    )
