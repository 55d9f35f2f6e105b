"""Plain point clouds: scans, fused stereo and sparse points."""

from pathlib import Path

import numpy as np

from ..errors import SplatelierError, needs_extra
from ..formats.checks import FormatError
from ..formats.ply_file import PlyFile
from ..harmonics import to_colour
from .capture import Points

_OPEN3D = (".pcd", ".pts", ".xyz", ".xyzn", ".xyzrgb")


def read_cloud(path: Path) -> Points:
    """Points without colours are grey. PLY, which captures often name, needs no extra."""
    if path.suffix.lower() not in (".ply", *_OPEN3D):
        raise SplatelierError(f"Cannot read {path}: a point cloud's name ends in .ply, {', '.join(_OPEN3D)}")
    try:
        path.stat()
        points = _read_ply(path) if path.suffix.lower() == ".ply" else _read_other(path)
    except (OSError, FormatError, ValueError) as error:
        raise SplatelierError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    points = points.rows(np.isfinite(points.positions).all(axis=1))
    if len(points.positions) == 0:
        raise SplatelierError(f"Cannot read {path}: it holds no points")
    return points


def _read_ply(path: Path) -> Points:
    with PlyFile(path) as ply:
        names, rows = ply.names("vertex"), ply.rows("vertex")[0 : ply.count("vertex")]
        positions = np.column_stack([rows[axis] for axis in "xyz"])
        if "red" in names:
            colours = np.column_stack([rows[name] for name in ("red", "green", "blue")])
            return Points(positions, colours / (np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1))
        if "f_dc_0" in names:
            return Points(positions, to_colour(np.column_stack([rows[f"f_dc_{k}"] for k in range(3)])))
        return Points(positions, np.full(positions.shape, 0.5))


def _read_other(path: Path) -> Points:
    with needs_extra("scans", f"Reading {path.suffix}"):
        import open3d

    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        cloud = open3d.io.read_point_cloud(path)
    positions = np.asarray(cloud.points)
    return Points(positions, np.asarray(cloud.colors) if cloud.has_colors() else np.full(positions.shape, 0.5))
