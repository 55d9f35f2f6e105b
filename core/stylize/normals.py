"""Surface normals of a point cloud, and the frames that lay a picture's axes on the surface."""

import math

import numpy as np

from ..support.arrays import Array, floats
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for

NEIGHBOURS = 30


def estimate_normals(points: Array, near: Array) -> Array:
    """The direction in which each row of `near` varies least, with arbitrary sign: Open3D's estimator."""
    normals = np.empty((len(near), 3), np.float32)
    parallel_for(_estimate, len(near), points, near, normals)
    return normals


@kernel
def _estimate(start: int, stop: int, points: Array, near: Array, normals: Array) -> None:
    for i in range(start, stop):
        first, n = near[i, 0], near.shape[1]
        x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        for j in near[i]:
            a = 1.0 * (points[j, 0] - points[first, 0])
            b = 1.0 * (points[j, 1] - points[first, 1])
            c = 1.0 * (points[j, 2] - points[first, 2])  # in float64
            x, y, z = x + a, y + b, z + c
            xx, xy, xz, yy, yz, zz = xx + a * a, xy + a * b, xz + a * c, yy + b * b, yz + b * c, zz + c * c
        normals[i, 0], normals[i, 1], normals[i, 2] = least_axis(
            xx - x * x / n, xy - x * y / n, xz - x * z / n, yy - y * y / n, yz - y * z / n, zz - z * z / n
        )


@inlined
def least_axis(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> tuple[float, float, float]:
    """The unit eigenvector of a symmetric matrix's smallest eigenvalue."""
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if not spread > 1e-100:
        return 0.0, 0.0, 1.0
    xx, xy, xz, yy, yz, zz = xx / spread, xy / spread, xz / spread, yy / spread, yz / spread, zz / spread
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = math.acos(min(max(determinant / 2, -1.0), 1.0))
    least = 2 * math.cos(angle / 3 + 2 * math.pi / 3)
    xx, yy, zz = xx - least, yy - least, zz - least
    best, axis = 1e-30, (0.0, 0.0, 1.0)
    for a, b, c in (  # the cross products of the rows; the longest is the accurate one
        (xy * yz - xz * yy, xz * xy - xx * yz, xx * yy - xy * xy),
        (xy * zz - xz * yz, xz * xz - xx * zz, xx * yz - xy * xz),
        (yy * zz - yz * yz, yz * xz - xy * zz, xy * yz - yy * xz),
    ):
        length = math.sqrt(a * a + b * b + c * c)
        if length > best:
            best, axis = length, (a / length, b / length, c / length)
    return axis


def oriented(points: Array, normals: Array, near: Array) -> Array:
    """The normals, flipped to agree with their neighbours and, patch by patch, to point outwards."""
    signs, patches = _spread_signs(normals, near)
    normals = normals * signs[:, None]
    outward = np.bincount(patches, np.einsum("ni,ni->n", normals, points - np.median(points, axis=0)))
    return facing(normals, normals * np.sign(outward)[patches, None])


def facing(normals: Array, guides: Array) -> Array:
    """The normals, each flipped to the side of its guide."""
    return floats(np.where((np.einsum("ni,ni->n", normals, guides) < 0)[:, None], -normals, normals))


@kernel
def _spread_signs(normals: Array, near: Array) -> tuple[Array, Array]:
    """Flood each connected patch along its flattest edges first, so that creases are crossed last."""
    buckets, width = 32, near.shape[1]
    signs, patches = np.zeros(len(near), np.float32), np.zeros(len(near), np.int64)
    heads, links = np.full(buckets, -1), np.empty(near.size, np.int64)  # one stack of edges per flatness
    for seed in range(len(near)):
        node, sign = seed, 1.0
        while node >= 0:
            if signs[node] == 0:
                signs[node], patches[node] = sign, seed
                for k in range(width):
                    if signs[near[node, k]] == 0:
                        bucket = min(int(abs(dot(normals, node, normals, near[node, k])) * buckets), buckets - 1)
                        links[node * width + k], heads[bucket] = heads[bucket], node * width + k
            node = -1
            for bucket in range(buckets - 1, -1, -1):
                edge = heads[bucket]
                if edge >= 0:
                    heads[bucket], source, node = links[edge], edge // width, near[edge // width, edge % width]
                    sign = signs[source] if dot(normals, source, normals, node) >= 0 else -signs[source]
                    break
    return signs, patches


@inlined
def dot(a: Array, i: int, b: Array, j: int) -> float:
    return a[i, 0] * b[j, 0] + a[i, 1] * b[j, 1] + a[i, 2] * b[j, 2]


def frames(normals: Array, up: Array) -> Array:
    """(n, 2, 3): the directions of a picture's right and down on the surface, seen from outside."""
    result = np.empty((len(normals), 2, 3), np.float32)
    spare = np.eye(3)[np.abs(up).argmin()]
    parallel_for(_gram_schmidt, len(normals), normals, floats([up / np.linalg.norm(up), spare]), result)
    return result


@kernel
def _gram_schmidt(start: int, stop: int, normals: Array, ups: Array, result: Array) -> None:
    for i in range(start, stop):
        choice = 0 if abs(dot(normals, i, ups, 0)) < 0.999 else 1  # a normal along "up" leaves nothing of it
        along = dot(normals, i, ups, choice)
        for axis in range(3):
            result[i, 1, axis] = (along * normals[i, axis] - ups[choice, axis]) / math.sqrt(1 - along * along)
        for axis in range(3):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            result[i, 0, axis] = normals[i, a] * result[i, 1, b] - normals[i, b] * result[i, 1, a]
