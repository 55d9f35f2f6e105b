"""Bringing a guessed depth map, of unknown scale and shift, into a capture's units."""

import math

import numpy as np

from ...support.arrays import Array, floats

_TOLERANCE = 0.05  # of an inlier, as a share of its depth, so that the capture's unit does not matter
_MOST_TRIALS, _ROUND = 2500, 50  # RANSAC's limit; and how many samples are solved in one call
_LEAST_ANCHORS = 6  # a sample takes four, so fewer could confirm nothing


def aligned(guess: Array, rows: Array, columns: Array, depths: Array, random: np.random.Generator) -> Array | None:
    """`guess` is depth or inverse depth, whichever fits, and NaN where unknown. Anchors are pixels of known depth."""
    from scipy.ndimage import median_filter

    known = np.isfinite(guess[rows, columns])
    rows, columns, depths = rows[known], columns[known], depths[known]
    if len(depths) < _LEAST_ANCHORS:
        return None
    fits = {power: _robust_line(guess[rows, columns], depths**power, random) for power in (1, -1)}
    power = max(fits, key=lambda power: fits[power][1])
    (slope, shift), inliers = fits[power]
    if inliers < max(_LEAST_ANCHORS, len(depths) / 10):
        return None
    with np.errstate(divide="ignore"):
        rough = np.maximum(slope * guess + shift, 0) ** power
    ratios = depths / rough[rows, columns].clip(1e-30, 1e30)
    # The paper's anchors are all truly seen. Ours may lie behind a surface, and those must not bend the map.
    kept = np.flatnonzero(np.abs(np.log(ratios)) < 4 * _TOLERANCE)
    kept = kept[_agrees_with_neighbours(np.column_stack([rows, columns])[kept], ratios[kept])]
    order = kept[np.argsort(rough[rows, columns][kept])]
    # Piecewise through the anchors. Their ratio, smoothed, also extends past the nearest and the farthest.
    bend = np.interp(rough, rough[rows, columns][order], median_filter(ratios[order], 1 + 2 * (len(order) // 40)))
    return median_filter(floats(np.nan_to_num(rough * bend, nan=0, posinf=0)), 3, mode="nearest")


def _robust_line(x: Array, y: Array, random: np.random.Generator) -> tuple[Array, int]:
    """LO-RANSAC for a rising line: slope and shift, and how many points it fits."""
    design = np.column_stack([x, np.ones(len(x))]) / y[:, None]  # residuals are shares of y
    best, most, best_sample, trials, needed = np.zeros(2), 0, 0, 0, float(_MOST_TRIALS)
    while trials < needed:
        lines = np.linalg.pinv(design[random.integers(len(x), size=(_ROUND, 4))]).sum(axis=2)
        inside = (np.abs(lines @ design.T - 1) < _TOLERANCE) & (lines[:, :1] > 0)
        winner, trials = inside[inside.sum(axis=1).argmax()], trials + _ROUND
        if winner.sum() > best_sample:
            best_sample, line = winner.sum(), np.linalg.pinv(design[winner]).sum(axis=1)
            if line[0] > 0 and (count := int((np.abs(design @ line - 1) < _TOLERANCE).sum())) > most:
                best, most = line, count
                needed = min(_MOST_TRIALS, math.log(0.001) / math.log1p(-min((most / len(x)) ** 4, 0.999)))
    return best, most


def _agrees_with_neighbours(pixels: Array, ratios: Array) -> Array:
    """False for the anchors whose ratio differs most from those around them, unless they stand alone."""
    from sklearn.neighbors import LocalOutlierFactor

    outliers = LocalOutlierFactor(min(10, len(pixels) - 1))
    alone = outliers.fit_predict(pixels + np.linspace(0, 0.1, len(pixels))[:, None]) < 0
    errors = np.abs(ratios - np.median(ratios[outliers.kneighbors(n_neighbors=5, return_distance=False)], axis=1))
    return alone | (errors <= max(np.quantile(errors, 0.99), 0.001))
