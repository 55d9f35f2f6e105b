"""A mesh as triangles with one texture, and even samples of triangles."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, floats, lengths

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Mesh:
    corners: Array  # (triangles, 3, 3), counting from `origin`, in a world whose up is +Z
    normals: Array  # (triangles, 3, 3)
    uvs: Array  # (triangles, 3, 2), into `texture`
    texture: Array  # (side, side, 4) bytes of sRGB and alpha. As in Blender, the first row is the lowest
    origin: Array

    def texels_at(self, triangles: Array, shares: Array) -> Array:
        """(n, 4) in 0..1."""
        side = len(self.texture)
        columns, rows = (interpolated(self.uvs, triangles, shares) * side).astype(np.int32).clip(0, side - 1).T
        return self.texture[rows, columns] / np.float32(255)


def face_vectors(corners: Array) -> Array:
    """Each triangle's normal times its area. Points in a plane get a z of 0."""
    sides = np.pad((corners[:, 1:] - corners[:, :1]).astype(float), [(0, 0), (0, 0), (0, 3 - corners.shape[2])])
    return np.cross(sides[:, 0], sides[:, 1]) / 2


def areas_of(corners: Array) -> Array:
    return lengths(face_vectors(corners))


def even_samples(areas: Array, count: int) -> tuple[Array, Array]:
    """Each sample's triangle, and its three corners' shares. A golden lattice stays even on a triangle of any shape."""
    ends, index = np.cumsum(areas), np.arange(count)
    triangles = np.searchsorted(ends, along := (index + 0.5) * ends[-1] / count)
    outward, across = np.sqrt((1 - (ends[triangles] - along) / areas[triangles]).clip(0, 1)), index * _GOLDEN % 1
    return triangles, floats(np.column_stack([1 - outward, outward * (1 - across), outward * across]))


def interpolated(at_corners: Array, triangles: Array, shares: Array) -> Array:
    return (shares[:, None] @ at_corners[triangles])[:, 0]
