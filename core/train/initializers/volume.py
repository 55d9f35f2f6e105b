"""A start that needs nothing but the cameras."""

import numpy as np

from ...captures.capture import Points, View, camera_centres, camera_extent
from .depth_maps import lifted


def subject_distance(views: list[View]) -> float:
    """How far away the cameras' axes meet; if they do not, a guess from how far the cameras are apart."""
    axes, centres, extent = (
        np.array([view.camera.view[2, :3] for view in views]),
        camera_centres(views),
        camera_extent(views) or 1.0,
    )
    across = np.eye(3) - axes[:, :, None] * axes[:, None]
    meeting = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, centres), rcond=None)[0]
    distance = float(np.median(np.einsum("ni,ni->n", meeting - centres, axes)))
    return distance if 0.2 * extent < distance < 30 * extent else 2 * extent


def random_points(views: list[View], count: int, random: np.random.Generator) -> Points:
    """Random pixels of the photos, at random depths about the subject's."""
    distance, chosen, parts = subject_distance(views), views[:: 1 + len(views) // 100], []
    each = min(count, 20_000) // len(chosen) + 1
    for view in chosen:
        rows, columns = random.integers(view.camera.height, size=each), random.integers(view.camera.width, size=each)
        parts.append(lifted(view, rows, columns, distance * np.exp(random.normal(0, 0.35, each))))
    return Points.joined(parts)
