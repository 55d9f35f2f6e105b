"""Combing grass and fur flat, so that the coat can stand in for them.

Paint on a deep layer of splats that point every way is speckle from any view but one. Such a layer is found as a slab:
at some scale its splats lie about a plane, yet their own normals disagree with it. They are moved onto that plane, by
moving least squares on grids of doubling size. Thin sheets stay as they are, and so do bushes, which have no plane.
"""

import math
from typing import NamedTuple

import numpy as np

from ...points.voxels import CORNER_STEPS, group, voxel_keys
from ...support.arrays import Array
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from ..normals import smallest_eigenvector

# All are heuristic, with lengths in the subject's size. A pair is where something begins, and where it is whole.
_VOXELS = (1 / 128, 1 / 64, 1 / 32, 1 / 16)
_MAX_VOXEL = (
    16.0,
    8.0,
)  # in the radius of a splat's neighbourhood: a small, dense thing is no fuzz of the wall behind it
_FLATNESS = (0.55, 0.35)  # the slab's thickness over its width
_SPLATS = (6.0, 12.0)  # that it holds, in effect
_THICKNESS = (0.0007, 0.0014)  # its standard deviation: about a cell of the coat
_AGREEMENT = (0.85, 0.65)  # the mean squared cosine between the splats' normals and its own
_REGION, _REGION_SHARE = 1 / 8, (0.4, 0.55)  # and how much must be fuzzy, far around it
_SQUASH = 0.9  # the share of its depth that a splat loses
_PAIRS = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))  # a symmetric matrix is stored as these entries
# The sums over a voxel's splats of w, w^2, w p, w (p p^T + covariance) and w n n^T.
_SUM_WEIGHT, _SUM_SQUARE, _SUM_MEAN, _SUM_SCATTER, _SUM_NORMALS, _SUM_COLUMNS = 0, 1, 2, 5, 11, 17
# A plane n . p = offset; the weight of its splats; and from 0 to 1, whether they are a slab, and a fuzzy one.
_OFFSET, _WEIGHT, _IS_SLAB, _IS_FUZZY, _PLANE_COLUMNS = 3, 4, 5, 6, 7
# What the grids ask of a splat: its move, the sum of n n^T, how fuzzy it is, and how far a slab has been found for it.
_MOVE, _NORMALS, _FUZZ, _SETTLED, _COMB_COLUMNS = 0, 3, 9, 10, 11


class Gaussians(NamedTuple):
    means: Array  # (n, 3)
    covariances: Array  # (n, 6)
    opacities: Array  # (n,)


def comb(gaussians: Gaussians, normals: Array, radii: Array) -> Array:
    """Changes the means, covariances and `normals` in place. Returns how fuzzy each splat was, from 0 to 1."""
    combs = np.zeros((len(radii), _COMB_COLUMNS), np.float32)
    for side in _VOXELS:
        voxels, corners = _grid(gaussians.means, side)
        planes = _fit_planes(_corner_sums(gaussians, normals, voxels, corners, side), side)
        parallel_for(_project, len(radii), gaussians.means, radii, voxels, corners, planes, side, combs)
    voxels, corners = _grid(gaussians.means, _REGION)
    fuzzy, count = (np.bincount(corners.ravel(), np.bincount(voxels, one).repeat(8)) for one in (combs[:, _FUZZ], None))
    parallel_for(_keep_to_regions, len(radii), gaussians.means, voxels, corners, fuzzy / count, combs)
    parallel_for(_flatten, len(radii), combs, gaussians, normals)
    return combs[:, _FUZZ].copy()


def _grid(means: Array, side: float) -> tuple[Array, Array]:
    """Each splat's voxel (n,), and each voxel's corners (m, 8)."""
    voxels, firsts = group(keys := voxel_keys(means, np.full(len(means), side, np.float32)))
    return voxels, group((keys[firsts, None] + CORNER_STEPS).ravel())[0].reshape(-1, 8)


@inlined
def _trilinear(means: Array, i: int, side: float, corner: int) -> float:
    u, v, w = means[i, 0] / side % 1, means[i, 1] / side % 1, means[i, 2] / side % 1
    return float((u if corner & 4 else 1 - u) * (v if corner & 2 else 1 - v) * (w if corner & 1 else 1 - w))


@inlined
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1)


@inlined
def _quadratic(matrix: Array, first: int, x: float, y: float, z: float) -> float:
    """v^T M v, for the symmetric matrix stored from `first` on."""
    xx, xy, xz, yy, yz, zz = matrix[first : first + 6]
    return x * x * xx + y * y * yy + z * z * zz + 2 * (x * y * xy + x * z * xz + y * z * yz)


@kernel
def _corner_sums(gaussians: Gaussians, normals: Array, voxels: Array, corners: Array, side: float) -> Array:
    """(corners, _SUM_COLUMNS) over the eight voxels around each, in voxels. `voxels` is (n,) and `corners` (m, 8).

    A splat's weight is its opacity, and its covariance is shrunk to fit in a voxel.
    """
    means, covariances, opacities = gaussians
    own, sums = np.zeros((len(corners), _SUM_COLUMNS)), np.zeros((corners.max() + 1, _SUM_COLUMNS))
    for i, voxel in enumerate(voxels):
        weight, trace = opacities[i], covariances[i, 0] + covariances[i, 3] + covariances[i, 5]
        shrink = 1 / max(side * side, 2 * trace)
        own[voxel, _SUM_WEIGHT] += weight
        own[voxel, _SUM_SQUARE] += weight * weight
        for a in range(3):
            own[voxel, _SUM_MEAN + a] += weight * (means[i, a] / side)
        for k, (a, b) in enumerate(_PAIRS):
            own[voxel, _SUM_SCATTER + k] += weight * (
                means[i, a] / side * (means[i, b] / side) + shrink * covariances[i, k]
            )
            own[voxel, _SUM_NORMALS + k] += weight * normals[i, a] * normals[i, b]
    for voxel in range(len(corners)):
        for corner in corners[voxel]:
            for k in range(_SUM_COLUMNS):
                sums[corner, k] += own[voxel, k]
    return sums


@kernel
def _fit_planes(sums: Array, side: float) -> Array:
    """(corners, _PLANE_COLUMNS), by the principal axes of each corner's scatter C.

    With l its least eigenvalue, the other two have the sum s = tr(C) - l and the product (C's minors) - l s.
    """
    planes, scatter = np.empty((len(sums), _PLANE_COLUMNS), np.float32), np.empty(6)
    for i in range(len(sums)):
        weight = sums[i, _SUM_WEIGHT] + 1e-30
        mean = (sums[i, _SUM_MEAN] / weight, sums[i, _SUM_MEAN + 1] / weight, sums[i, _SUM_MEAN + 2] / weight)
        for k, (a, b) in enumerate(_PAIRS):
            scatter[k] = sums[i, _SUM_SCATTER + k] / weight - mean[a] * mean[b]
        xx, xy, xz, yy, yz, zz = scatter
        x, y, z = smallest_eigenvector(xx, xy, xz, yy, yz, zz)
        least = max(_quadratic(scatter, 0, x, y, z), 0)
        others = xx + yy + zz - least
        product = xx * yy + yy * zz + xx * zz - xy * xy - xz * xz - yz * yz - least * others
        middle = max(others / 2 - math.sqrt(max(others * others / 4 - product, 0)), 1e-9)
        planes[i, 0], planes[i, 1], planes[i, 2] = x, y, z
        planes[i, _OFFSET], planes[i, _WEIGHT] = (x * mean[0] + y * mean[1] + z * mean[2]) * side, weight
        count, agreement = (
            weight**2 / (sums[i, _SUM_SQUARE] + 1e-30),
            _quadratic(sums[i], _SUM_NORMALS, x, y, z) / weight,
        )
        planes[i, _IS_SLAB] = _ramp(math.sqrt(least / middle), _FLATNESS) * _ramp(count, _SPLATS)
        planes[i, _IS_FUZZY] = _ramp(math.sqrt(least) * side, _THICKNESS) * _ramp(agreement, _AGREEMENT)
    return planes


@kernel
def _project(
    start: int,
    stop: int,
    means: Array,
    radii: Array,
    voxels: Array,
    corners: Array,
    planes: Array,
    side: float,
    combs: Array,
) -> None:
    """Add to `combs` (n, _COMB_COLUMNS) the trilinear mean of the moves onto each splat's eight corners' planes.

    The finest grid that finds a slab decides: a coarser one has only the share that is not yet settled.
    """
    weights = np.empty(8)
    for i in range(start, stop):
        share = (1 - combs[i, _SETTLED]) * _ramp(side / (radii[i] + 1e-30), _MAX_VOXEL)
        if share == 0:
            continue
        x, y, z, total, slab, fuzzy = means[i, 0], means[i, 1], means[i, 2], 1e-300, 0.0, 0.0
        for k in range(8):
            corner = corners[voxels[i], k]
            weights[k] = _trilinear(means, i, side, k) * planes[corner, _WEIGHT]
            total += weights[k]
            slab, fuzzy = slab + weights[k] * planes[corner, _IS_SLAB], fuzzy + weights[k] * planes[corner, _IS_FUZZY]
        share *= _ramp(slab / total, (0.2, 0.7))
        combs[i, _SETTLED] += share
        share *= _ramp(fuzzy / total, (0.2, 0.7))
        combs[i, _FUZZ] += share
        for k in range(8 if share else 0):
            corner, weight = corners[voxels[i], k], share * weights[k] / total
            height = planes[corner, _OFFSET] - x * planes[corner, 0] - y * planes[corner, 1] - z * planes[corner, 2]
            for a in range(3):
                combs[i, _MOVE + a] += weight * height * planes[corner, a]
            for entry, (a, b) in enumerate(_PAIRS):
                combs[i, _NORMALS + entry] += weight * planes[corner, a] * planes[corner, b]


@kernel
def _keep_to_regions(
    start: int, stop: int, means: Array, voxels: Array, corners: Array, shares: Array, combs: Array
) -> None:
    """Fade `combs` out where the `shares` of fuzz around the corners are low: a crease or a carving is no lawn."""
    for i in range(start, stop):
        if combs[i, _FUZZ]:
            share = 0.0
            for k in range(8):
                share += _trilinear(means, i, _REGION, k) * shares[corners[voxels[i], k]]
            combs[i] *= _ramp(share, _REGION_SHARE)


@kernel
def _flatten(start: int, stop: int, combs: Array, gaussians: Gaussians, normals: Array) -> None:
    """Move each splat, give it the slab's normal n, and squash it: C = A C A, with A = I - _SQUASH fuzz n n^T."""
    (means, covariances, _), matrix = gaussians, np.empty(6)
    for i in range(start, stop):
        fuzz = combs[i, _FUZZ]
        if fuzz == 0:
            continue
        for k, (a, b) in enumerate(_PAIRS):
            matrix[k] = -combs[i, _NORMALS + k] - 0.2 * (1 - fuzz) * normals[i, a] * normals[i, b]
        xx, xy, xz, yy, yz, zz = matrix
        x, y, z = n = smallest_eigenvector(xx, xy, xz, yy, yz, zz)
        matrix[:] = covariances[i]
        xx, xy, xz, yy, yz, zz = matrix
        product = (xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z)
        squash, depth = _SQUASH * fuzz, _quadratic(matrix, 0, x, y, z)
        for k, (a, b) in enumerate(_PAIRS):
            covariances[i, k] += squash * (squash * depth * n[a] * n[b] - n[a] * product[b] - product[a] * n[b])
        for a in range(3):
            means[i, a] += combs[i, _MOVE + a]
            normals[i, a] = n[a]
