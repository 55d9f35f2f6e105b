"""A scan made of a capture's own depth maps."""

import numpy as np

from ...captures.capture import Points, View
from ...captures.photos import read_depth, read_photo
from ...errors import SplatelierError
from ...support.arrays import Array


def lifted(view: View, rows: Array, columns: Array, depths: Array) -> Points:
    """Pixels of a photo at these depths, but for those that are transparent or masked."""
    photo = read_photo(view)
    points = Points(view.camera.unproject(columns + 0.5, rows + 0.5, depths), photo.pixels[rows, columns, :3] / 255)
    return points.rows(photo.opaque[rows, columns])


def points_from_depth_maps(views: list[View], count: int, random: np.random.Generator) -> Points:
    measured = [(view, view.frame.depth) for view in views if view.frame.depth and view.frame.depth.is_file()]
    if not measured:
        named = next((f", such as {view.frame.depth}" for view in views if view.frame.depth), "")
        raise SplatelierError(f"A scan start needs a point cloud, named with Scan, or the capture's depth maps{named}")
    measured, parts = measured[:: 1 + len(measured) // 200], []
    for view, path in measured:
        depth = read_depth(view, path, view.frame.depth_unit)
        known = np.flatnonzero(depth > 0)
        rows, columns = np.divmod(random.permutation(known)[: 2 * count // len(measured) + 1], depth.shape[1])
        parts.append(lifted(view, rows, columns, depth[rows, columns]))
    return Points.joined(parts)
