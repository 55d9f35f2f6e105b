"""A mesh as triangles with one texture, and even samples of triangles."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, lengths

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


def even_samples(corners: Array, count: int) -> tuple[Array, Array]:
    """Each sample's triangle, and its three corners' shares.

    A golden lattice stays even when it is stretched, but not when it is sheared. So it runs along each triangle's
    longest side, x from 0 to 1, and straight up from that; the apex stands over x = foot.
    """
    ends, index = np.cumsum(areas := areas_of(corners)), np.arange(count)
    triangles = np.searchsorted(ends, along := (index + 0.5) * ends[-1] / count)
    before = (1 - (ends[triangles] - along) / areas[triangles]).clip(0, 1)  # the share of the area left of x
    order = np.argsort(lengths(np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)))  # by the opposite side
    first, second, apex = np.take_along_axis(corners, order[..., None], 1).astype(float).transpose(1, 0, 2)
    foot = (((apex - first) * (second - first)).sum(axis=1) / (lengths(second - first) ** 2 + 1e-300))[triangles].clip(
        1e-9, 1 - 1e-9
    )
    height = np.sqrt(np.minimum(before / foot, (1 - before) / (1 - foot)))
    x, y = np.where(before < foot, height * foot, 1 - height * (1 - foot)), height * (index * _GOLDEN % 1)
    shares = np.empty((count, 3), np.float32)
    np.put_along_axis(shares, order[triangles], np.column_stack([1 - x - y * (1 - foot), x - y * foot, y]), 1)
    return triangles, shares


def interpolated(at_corners: Array, triangles: Array, shares: Array) -> Array:
    return (shares[:, None] @ at_corners[triangles])[:, 0]
