"""Whether a mesh's UVs give each part of it a place of its own in an image."""

import numpy as np

from ..support.arrays import Array
from .mesh import areas_of, even_samples, interpolated

_CELLS, _PER_CELL = 192, 16  # along the image; and the samples in a cell that is covered once
_SLIGHT = 0.002  # of the surface
_SQUEEZED = 1 / 30  # of the mean texels for an area


def has_squeezed_faces(corners: Array, uvs: Array) -> bool:
    """Their paint would be streaks."""
    surface, flat = areas_of(corners), areas_of(uvs)
    return bool(surface[flat * surface.sum() <= _SQUEEZED * surface * flat.sum()].sum() > 5 * _SLIGHT * surface.sum())


def layout_fault(corners: Array, uvs: Array) -> str:
    """What keeps these UVs from holding paint, or ""."""
    if not (np.abs(uvs - 0.5) < 0.501).all():
        return "reach outside the image"
    if has_squeezed_faces(corners, uvs):
        return "squeeze some faces to next to nothing"
    if (covered := areas_of(uvs).sum()) > 1.01:
        return "overlap"
    triangles, shares = even_samples(uvs, max(1, round(covered * _PER_CELL * _CELLS**2)))
    cells = (interpolated(uvs, triangles, shares) * _CELLS).astype(int).clip(0, _CELLS - 1) @ (1, _CELLS)
    return "overlap" if (np.bincount(cells)[cells] > 1.75 * _PER_CELL).mean() > _SLIGHT else ""
