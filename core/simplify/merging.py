"""Merging pairs of neighbours, those that show the least change first, until few enough are left.

A merged Gaussian has the pair's mean and covariance, by their weights w: how many pixels each draws. With m = opacity
times area, its own m is (w_a + w_b)^2 / (w_a^2 / m_a + w_b^2 / m_b): the sum if both show alike, m_a if b is hidden.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ..points.neighbours import Neighbours
from ..rotations import from_matrices, to_matrices
from ..splats import Splats
from ..support.arrays import Array, lengths
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for
from ..support.progress import Progress

_MEAN, _COLOUR, _COVARIANCE, _MASS, _WEIGHT = 0, 3, 6, 15, 16  # the columns of `table`
_CANDIDATES = 6
# All heuristic.
_SAME_COLOUR, _SAME_SHAPE = 0.01, 0.05  # squared differences that even twins are charged
_UNSEEN = 0.02  # of the mean weight. Everything counts so much, so that what no view shows is coarse but not gone
_OPACITIES = (0.005, 0.98)  # beyond these the fit could hardly change one


def merged(splats: Splats, weights: Array, count: int, progress: Progress) -> Splats:
    """Each has the extras of its most visible member. `splats` should be in spatial order."""
    weights, scales = weights + (_UNSEEN * weights.mean() or 1), np.abs(splats.scales).astype(float) + 1e-20
    axes = to_matrices(splats.quats) * scales[:, None]
    covariances, masses = (axes @ axes.transpose(0, 2, 1)).reshape(-1, 9), splats.opacities * _areas(scales)
    table, groups = (
        np.column_stack([splats.means, splats.colours, covariances, masses, weights]),
        np.arange(len(splats)),
    )
    while len(table) > count:
        progress(math.log(len(splats) / len(table), len(splats) / count), "Merging splats")
        table, targets = _after_a_round(table, len(table) - count)
        groups = targets[groups]
    variances, axes = np.linalg.eigh(table[:, _COVARIANCE:_MASS].reshape(-1, 3, 3))
    scales = np.sqrt(np.maximum(variances, 1e-10 * variances[:, 2:]))
    plain = Splats.plain(
        table[:, :_COLOUR],
        scales,
        from_matrices(axes * np.linalg.det(axes)[:, None, None]),
        (table[:, _MASS] / _areas(scales)).clip(*_OPACITIES),
        table[:, _COLOUR:_COVARIANCE],
    )
    mean = csr_array((np.float32(weights / table[groups, _WEIGHT]), (groups, np.arange(len(groups)))))
    leaders = np.asarray(mean.argmax(axis=1)).ravel() if splats.extras else groups[:0]
    return replace(
        plain,
        harmonics=np.reshape([mean @ plane for plane in splats.harmonics], (-1, count, 3)),
        extras={name: values[leaders] for name, values in splats.extras.items()},
        meta=splats.meta,
        sources=splats.sources,
    )


def _areas(scales: Array) -> Array:
    """In proportion to the root mean square of a Gaussian's footprint, over all directions."""
    return lengths(scales * np.roll(scales, 1, axis=1))


def _after_a_round(table: Array, most: int) -> tuple[Array, Array]:
    """The table with up to `most` pairs merged, and each old row's new one. Only the cheaper half may choose."""
    near = Neighbours(means := table[:, :_COLOUR]).nearest(means, _CANDIDATES + 1)
    partners, costs, targets = np.empty(len(table), np.int64), np.empty(len(table)), np.arange(len(table))
    parallel_for(_choose_partners, len(table), table, near, partners, costs)
    _merge_pairs(table, np.argsort(costs)[: len(table) // 2], partners, most, targets)
    stays = targets == np.arange(len(table))
    return table[stays], (np.cumsum(stays) - 1)[targets]


@inlined
def _squared_distance(a: Array, b: Array, start: int, stop: int) -> float:
    total = 0.0
    for k in range(start, stop):
        total += (a[k] - b[k]) ** 2
    return total


@kernel
def _choose_partners(start: int, stop: int, table: Array, near: Array, partners: Array, costs: Array) -> None:
    """cost = w_a w_b / (w_a + w_b) |colour difference|^2 (distance^2 / t + |covariance difference|^2 / t^2).

    t is the sum of both traces, so the cost has no unit of length.
    """
    for i in range(start, stop):
        a, costs[i] = table[i], np.inf
        for j in near[i]:
            b, trace = table[j], 0.0
            for k in range(_COVARIANCE, _MASS, 4):
                trace += a[k] + b[k]
            shape = _squared_distance(a, b, _MEAN, _COLOUR) + _squared_distance(a, b, _COVARIANCE, _MASS) / trace
            colour, weight = _squared_distance(a, b, _COLOUR, _COVARIANCE), 1 / (1 / a[_WEIGHT] + 1 / b[_WEIGHT])
            cost = weight * (colour + _SAME_COLOUR) * (shape / trace + _SAME_SHAPE)
            if j != i and not cost >= costs[i]:
                partners[i], costs[i] = j, cost


@kernel
def _merge_pairs(table: Array, order: Array, partners: Array, most: int, targets: Array) -> None:
    """Each row of `order` takes in its partner, unless either has been merged in this round."""
    is_used = np.zeros(len(table), np.bool_)
    for i in order:
        j = partners[i]
        if most == 0 or is_used[i] or is_used[j]:
            continue
        is_used[i], is_used[j], targets[j], most = True, True, i, most - 1
        a, b = table[i], table[j]
        share = b[_WEIGHT] / (a[_WEIGHT] + b[_WEIGHT])
        for k in range(9):
            spread = (b[k // 3] - a[k // 3]) * (b[k % 3] - a[k % 3])
            a[_COVARIANCE + k] += share * (b[_COVARIANCE + k] - a[_COVARIANCE + k] + (1 - share) * spread)
        for k in range(_COVARIANCE):
            a[k] += share * (b[k] - a[k])
        a[_MASS], a[_WEIGHT] = 1 / ((1 - share) ** 2 / a[_MASS] + share**2 / b[_MASS]), a[_WEIGHT] + b[_WEIGHT]
