"""A scan made of a capture's own depth maps."""

import numpy as np

from ...arrays import Array
from ...captures.capture import Points, View
from ...captures.photos import read_depth, read_photo
from ...errors import SplatelierError


def lifted(view: View, rows: Array, columns: Array, depths: Array) -> Points:
    """Pixels of a photo at these depths, but for those that are transparent or masked."""
    photo = read_photo(view)
    points = Points(view.camera.unproject(columns + 0.5, rows + 0.5, depths), photo.pixels[rows, columns, :3] / 255)
    return points.rows(photo.solid[rows, columns])


def points_from_depth_maps(views: list[View], count: int, random: np.random.Generator) -> Points:
    measured = [(view, view.shot.depth) for view in views if view.shot.depth and view.shot.depth.is_file()]
    if not measured:
        named = next((f", such as {view.shot.depth}" for view in views if view.shot.depth), "")
        raise SplatelierError(f"A scan start needs a point cloud, named with Scan, or the capture's depth maps{named}")
    measured, parts = measured[:: 1 + len(measured) // 200], []
    for view, path in measured:
        depth = read_depth(view, path, view.shot.depth_unit)
        known = np.flatnonzero(depth > 0)
        rows, columns = np.divmod(random.permutation(known)[: 2 * count // len(measured) + 1], depth.shape[1])
        parts.append(lifted(view, rows, columns, depth[rows, columns]))
    return Points.joined(parts)
