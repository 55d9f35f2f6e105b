"""The first Gaussians. Each initializer is a function of the training views alone, and gives coloured points."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...captures.capture import Capture, Points, camera_extent
from ...captures.clouds import read_cloud
from ...errors import SplatelierError, note
from ...points.neighbours import neighbour_distances
from ...splats import Splats
from ...support.arrays import floats
from ...support.progress import Progress, silent
from ..settings import TrainSettings
from .depth_maps import points_from_depth_maps
from .volume import random_points

_ENOUGH = 100  # fewer sparse points than this are no start
_OPACITY, _WIDTH = 0.2, 0.7  # of a first Gaussian. Half the area and twice the opacity of the paper's: quicker to draw


def first_points(capture: Capture, settings: TrainSettings, count: int, progress: Progress = silent) -> Points:
    """A dense initializer gives at most `count` points. Sparse points stay whole."""
    kind, random = _chosen(capture, settings), np.random.default_rng(settings.seed)
    if kind in ("sfm", "predicted"):
        return sparse_points(capture, progress)
    if kind == "scan" and settings.scan:
        points = read_cloud(Path(settings.scan)).moved(-capture.origin)
    elif kind == "scan":
        points = points_from_depth_maps(capture.views, count, random)
    elif kind == "stereo":
        from .stereo import stereo_points

        points = stereo_points(capture, count, random, progress)
    elif kind == "monocular":
        from .monocular import monocular_points

        capture = replace(capture, points=sparse_points(capture, progress))
        points = monocular_points(capture, settings.depth_model, random, progress)
    else:
        points = random_points(capture.views, count, random)
    if len(points.positions) < _ENOUGH and not settings.scan:
        if settings.init != "auto":
            raise SplatelierError(f"The {kind} start found only {len(points.positions)} points: choose another start")
        note(f"The {kind} start found too few points, so training starts from random ones")
        points = random_points(capture.views, count, random)
    return thinned(points, count, random)


def _chosen(capture: Capture, settings: TrainSettings) -> str:
    if settings.scan and settings.init not in ("auto", "scan"):
        raise SplatelierError(f"A scan was named, and the {settings.init} start would not use it")
    if settings.init != "auto":
        return settings.init
    if settings.scan or any(view.frame.depth for view in capture.views):
        return "scan"
    return "sfm" if capture.points and len(capture.points.positions) >= _ENOUGH else "stereo"


def sparse_points(capture: Capture, progress: Progress = silent) -> Points:
    from ...captures.posing import triangulate

    if (points := capture.points or triangulate(capture.views, progress)) is None:
        raise SplatelierError("The capture has no sparse points, and too few features match to make any")
    return points


def thinned(points: Points, count: int, random: np.random.Generator) -> Points:
    total = len(points.positions)
    return points if total <= count else points.rows(np.sort(random.choice(total, count, replace=False)))


def first_splats(points: Points, capture: Capture, init: str = "auto") -> Splats:
    """Faint balls, nearly as wide as the gaps between them, unless `init` predicts better."""
    positions = floats(points.positions)
    extent = camera_extent(capture.views) or float(np.ptp(positions, axis=0).max()) or 1.0
    gaps = neighbour_distances(positions, 3).mean(axis=1) if len(positions) > 1 else np.array([0.01 * extent])
    # A stray point would otherwise veil whole photos, which is slow to draw and slow to undo.
    sizes = gaps.clip(1e-5 * extent, max(8 * np.median(gaps), 1e-4 * extent))
    plain = Splats.plain(positions, _WIDTH * sizes[:, None], (1, 0, 0, 0), _OPACITY, points.colours.clip(0.01, 1))
    if init != "predicted":
        return plain
    from .predicted import with_predictions

    return with_predictions(plain, points)
