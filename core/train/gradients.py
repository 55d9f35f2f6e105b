"""One Gaussian of the table on its way to the picture, and its gradient on the way back. For the processor and CUDA."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..harmonics import SH_0
from ..kernels import inlined, matrix_of
from ..render import projection
from ..render.projection import (
    COLOUR,
    CONIC,
    DEPTH,
    NORMAL,
    U,
    V,
    basis_at,
    dot,
    larger,
    place_splat,
    ray_to,
    seen_centre,
)
from ..render.weighted_sum import depth_weight
from .model import HARMONICS, MEAN, OPACITY, PLANE, QUAT, SCALE, TERMS, WEIGHT

FACTOR, STEEPNESS = NORMAL, NORMAL + 1  # what a weighted sum's projected row keeps for its gradient


@inlined
def _triple(table: Array, i: int, first: int) -> Any:
    return table[i, first], table[i, first + 1], table[i, first + 2]


@inlined
def _quat(table: Array, i: int) -> Any:
    return table[i, QUAT], table[i, QUAT + 1], table[i, QUAT + 2], table[i, QUAT + 3]


@inlined
def _fill_terms(ray: Any, terms: Array) -> None:
    t = basis_at(ray[0], ray[1], ray[2])
    terms[0], terms[1], terms[2], terms[3], terms[4], terms[5] = SH_0, t[0], t[1], t[2], t[3], t[4]
    terms[6], terms[7], terms[8], terms[9], terms[10] = t[5], t[6], t[7], t[8], t[9]
    terms[11], terms[12], terms[13], terms[14], terms[15] = t[10], t[11], t[12], t[13], t[14]


@inlined
def _channel(table: Array, i: int, channel: int, terms: Array) -> Any:
    value = np.float32(0)
    for k in range(TERMS):
        value += terms[k] * table[i, HARMONICS + channel * TERMS + k]
    return value


@inlined
def project_row(table: Array, i: int, constants: Any, weighing: Any, terms: Array, rows: Array) -> bool:
    """As the renderer's `splat_weight` and `project_splat`. `terms` is room for TERMS numbers."""
    centre, opacity = _triple(table, i, MEAN), np.float64(table[i, OPACITY])
    if weighing[0]:
        _fill_terms(ray_to(centre, constants), terms)
        factor, (weight, steepness) = 1 + _channel(table, i, 3, terms), depth_weight(centre, constants, weighing)
        opacity, rows[i, FACTOR], rows[i, STEEPNESS] = opacity * factor * weight, factor, steepness
    if not place_splat(centre, _triple(table, i, SCALE), _quat(table, i), opacity, constants, rows, i):
        return False
    if not weighing[0]:
        _fill_terms(ray_to(centre, constants), terms)
    for channel in range(3):
        rows[i, COLOUR + channel] = larger(0.5 + _channel(table, i, channel, terms), 0.0)
    return True


@inlined
def row_gradient(table: Array, i: int, constants: Any, rows: Array, sums: Array, terms: Array, gradient: Array) -> None:
    """Fill `gradient`, laid out as a row of the table, from the backward pass's `sums[i]`.

    From NORMAL on, `sums[i]` has the gradient of the table's plane, if it has one.
    """
    is_weighted, opacity_pull = table.shape[1] > WEIGHT, sums[i, projection.OPACITY]
    deeper = sums[i, DEPTH] - (opacity_pull * rows[i, STEEPNESS] / rows[i, DEPTH] if is_weighted else 0)
    _shape_gradient(table, i, constants, sums, deeper, gradient)
    gradient[OPACITY] = opacity_pull * (np.float32(1) - table[i, OPACITY])
    for k in range(4):
        gradient[PLANE + k] = sums[i, NORMAL + k]
    ray = ray_to(_triple(table, i, MEAN), constants)
    _fill_terms(ray, terms)
    red = sums[i, COLOUR] * np.float32(rows[i, COLOUR] > 0)
    green = sums[i, COLOUR + 1] * np.float32(rows[i, COLOUR + 1] > 0)
    blue = sums[i, COLOUR + 2] * np.float32(rows[i, COLOUR + 2] > 0)
    factor = opacity_pull / rows[i, FACTOR] if is_weighted else np.float32(0)
    for k in range(TERMS * is_weighted):
        gradient[WEIGHT + k] = factor * terms[k]
    for k in range(TERMS):
        at, term = HARMONICS + k, terms[k]
        gradient[at], gradient[at + TERMS], gradient[at + 2 * TERMS] = red * term, green * term, blue * term
        terms[k] = red * table[i, at] + green * table[i, at + TERMS] + blue * table[i, at + 2 * TERMS]
    for k in range(TERMS * is_weighted):
        terms[k] += factor * table[i, WEIGHT + k]
    slope = _basis_slope(ray[0], ray[1], ray[2], terms)
    along = dot(ray, slope[0], slope[1], slope[2])
    for k in range(3):
        gradient[MEAN + k] += (slope[k] - along * ray[k]) * ray[3] - table[i, PLANE + k] * sums[i, NORMAL + 3]


@inlined
def _basis_slope(x: float, y: float, z: float, w: Array) -> Any:
    """The gradient of the sum of `harmonics.basis` up to degree 3, each term weighted by `w[1:]`."""
    a, b, c, d, e = 0.4886025119, 1.0925484306, 1.7701307698, 2.8906114426, 0.4570457995
    ring, tall = x * x - y * y, e * (5 * z * z - 1)
    return (
        -a * w[3] + b * (y * w[4] - z * w[7] + x * w[8]) - c * (2 * x * y * w[9] + ring * w[15])
        + d * z * (y * w[10] + x * w[14]) - tall * w[13],
        -a * w[1] + b * (x * w[4] - z * w[5] - y * w[8]) + c * (2 * x * y * w[15] - ring * w[9])
        + d * z * (x * w[10] - y * w[14]) - tall * w[11],
        a * w[2] - b * (y * w[5] + x * w[7]) + 1.8923493915 * z * w[6] + d * (x * y * w[10] + 0.5 * ring * w[14])
        - 10 * e * z * (y * w[11] + x * w[13]) + 1.1195289978 * (5 * z * z - 1) * w[12],
    )  # fmt: skip


@inlined
def _mix(a: float, first: Any, b: float, second: Any) -> Any:
    return a * first[0] + b * second[0], a * first[1] + b * second[1], a * first[2] + b * second[2]


@inlined
def _shape_gradient(table: Array, i: int, constants: Any, sums: Array, deeper: float, gradient: Array) -> None:
    """Of the mean, the log scales and the quaternion, under a perspective camera."""
    right, down, forward, fx, fy = constants[0], constants[1], constants[2], constants[4][0], constants[4][1]
    _, shrink, u, v, slope_u, slope_v = seen_centre(_triple(table, i, MEAN), constants)
    # How far a step in the world moves a point of the splat across the picture, and down it.
    across = _mix(fx * shrink, right, -slope_u * shrink, forward)
    below = _mix(fy * shrink, down, -slope_v * shrink, forward)
    w, qx, qy, qz = _quat(table, i)
    m = matrix_of(w, qx, qy, qz)
    xx, xy, yy = sums[i, CONIC], sums[i, CONIC + 1], sums[i, CONIC + 2]
    growth = tilt_u = tilt_v = tx = ty = tz = 0.0
    for index, axis in enumerate(((m[0], m[3], m[6]), (m[1], m[4], m[7]), (m[2], m[5], m[8]))):
        size = table[i, SCALE + index]
        x, y, z = axis[0] * size, axis[1] * size, axis[2] * size
        du, dv, ahead = dot(across, x, y, z), dot(below, x, y, z), dot(forward, x, y, z) * shrink
        pull_u, pull_v = xx * du + xy * dv, xy * du + yy * dv
        gradient[SCALE + index] = pull_u * du + pull_v * dv
        growth, tilt_u, tilt_v = growth + pull_u * du + pull_v * dv, tilt_u - pull_u * ahead, tilt_v - pull_v * ahead
        px, py, pz = _mix(pull_u, across, pull_v, below)
        tx, ty, tz = tx + y * pz - z * py, ty + z * px - x * pz, tz + x * py - y * px  # the torque
    gradient[QUAT] = -2 * (tx * qx + ty * qy + tz * qz)
    gradient[QUAT + 1] = 2 * (tx * w + ty * qz - tz * qy)
    gradient[QUAT + 2] = 2 * (ty * w + tz * qx - tx * qz)
    gradient[QUAT + 3] = 2 * (tz * w + tx * qy - ty * qx)
    pull_u, pull_v = sums[i, U] + tilt_u * (slope_u == u), sums[i, V] + tilt_v * (slope_v == v)
    sideways = _mix(pull_u * fx * shrink, right, pull_v * fy * shrink, down)
    deeper -= (pull_u * u + pull_v * v + growth) * shrink
    gradient[MEAN], gradient[MEAN + 1], gradient[MEAN + 2] = _mix(1.0, sideways, deeper, forward)
