"""Surface normals of a point cloud, and the frames that lay a picture's axes on the surface."""

import math

import numpy as np

from ..support.arrays import Array, floats
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for

NEIGHBOURS = 30  # Open3D's default, which the authors' program uses
FRAME_RIGHT, FRAME_DOWN = 0, 1  # the rows of a tangent frame
_MAX_UP_COSINE = 0.999  # within 2.6 degrees of up, too little of it is left in the tangent plane to normalise
_BUCKETS = 32  # steps of |cosine| in the bucket queue: more order the edges better, and make each pop slower


def estimate_normals(points: Array, neighbours: Array) -> Array:
    """PCA of each row of `neighbours`, with arbitrary sign: Open3D's estimator."""
    normals = np.empty((len(neighbours), 3), np.float32)
    parallel_for(_estimate, len(neighbours), points, neighbours, normals)
    return normals


@kernel
def _estimate(start: int, stop: int, points: Array, neighbours: Array, normals: Array) -> None:
    """normals[i] = the smallest eigenvector of sum d d^T - (sum d) (sum d)^T / k, over its k neighbours.

    d is a neighbour's offset from the first of them, which keeps the sums small. `points` is (m, 3), `neighbours`
    (n, k) and `normals` (n, 3), in the points' frame.
    """
    for i in range(start, stop):
        first, n = neighbours[i, 0], neighbours.shape[1]
        x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        for j in neighbours[i]:
            a = 1.0 * (points[j, 0] - points[first, 0])
            b = 1.0 * (points[j, 1] - points[first, 1])
            c = 1.0 * (points[j, 2] - points[first, 2])  # in float64
            x, y, z = x + a, y + b, z + c
            xx, xy, xz, yy, yz, zz = xx + a * a, xy + a * b, xz + a * c, yy + b * b, yz + b * c, zz + c * c
        normals[i, 0], normals[i, 1], normals[i, 2] = smallest_eigenvector(
            xx - x * x / n, xy - x * y / n, xz - x * z / n, yy - y * y / n, yz - y * z / n, zz - z * z / n
        )


@inlined
def smallest_eigenvector(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float
) -> tuple[float, float, float]:
    """The unit eigenvector of a symmetric matrix A's smallest eigenvalue; +z if there is no single one.

    With m = tr(A) / 3 and B = (A - m I) / sqrt(tr((A - m I)^2) / 6), B's smallest eigenvalue is
    l = 2 cos(acos(det(B) / 2) / 3 + 2 pi / 3), and its eigenvector is normal to the rows of B - l I.
    """
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    scale = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if not scale > 1e-100:
        return 0.0, 0.0, 1.0
    xx, xy, xz, yy, yz, zz = xx / scale, xy / scale, xz / scale, yy / scale, yz / scale, zz / scale
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = math.acos(min(max(determinant / 2, -1.0), 1.0))
    eigenvalue = 2 * math.cos(angle / 3 + 2 * math.pi / 3)
    xx, yy, zz = xx - eigenvalue, yy - eigenvalue, zz - eigenvalue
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


def oriented(points: Array, normals: Array, neighbours: Array) -> Array:
    """The normals, flipped to agree with their neighbours and, component by component, to point outwards."""
    signs, components = _propagate_signs(normals, neighbours)
    normals = normals * signs[:, None]
    outward = np.bincount(components, np.einsum("ni,ni->n", normals, points - np.median(points, axis=0)))
    return facing(normals, normals * np.sign(outward)[components, None])


def facing(normals: Array, guides: Array) -> Array:
    """The normals, each flipped to the side of its guide."""
    return floats(np.where((np.einsum("ni,ni->n", normals, guides) < 0)[:, None], -normals, normals))


@kernel
def _propagate_signs(normals: Array, neighbours: Array) -> tuple[Array, Array]:
    """Each point's sign (n,) and connected component (n,), from `normals` (n, 3) and `neighbours` (n, k).

    sign_j = sign_i sgn(n_i . n_j) along a spanning tree. It grows by the greatest |n_i . n_j| first, as in Prim's
    algorithm, so that creases are crossed last.
    """
    buckets, width = _BUCKETS, neighbours.shape[1]
    signs, components = np.zeros(len(neighbours), np.float32), np.zeros(len(neighbours), np.int64)
    heads, links = np.full(buckets, -1), np.empty(neighbours.size, np.int64)  # one stack of edges per flatness
    for seed in range(len(neighbours)):
        node, sign = seed, 1.0
        while node >= 0:
            if signs[node] == 0:
                signs[node], components[node] = sign, seed
                for k in range(width):
                    if signs[neighbours[node, k]] == 0:
                        bucket = min(int(abs(dot(normals, node, normals, neighbours[node, k])) * buckets), buckets - 1)
                        links[node * width + k], heads[bucket] = heads[bucket], node * width + k
            node = -1
            for bucket in range(buckets - 1, -1, -1):
                edge = heads[bucket]
                if edge >= 0:
                    heads[bucket], source, node = links[edge], edge // width, neighbours[edge // width, edge % width]
                    sign = signs[source] if dot(normals, source, normals, node) >= 0 else -signs[source]
                    break
    return signs, components


@inlined
def dot(a: Array, i: int, b: Array, j: int) -> float:
    """a[i] . b[j], of two (n, 3) arrays."""
    return a[i, 0] * b[j, 0] + a[i, 1] * b[j, 1] + a[i, 2] * b[j, 2]


def frames(normals: Array, up: Array) -> Array:
    """Tangent frames (n, 2, 3): the directions of a picture's right and down on the surface, seen from outside."""
    result = np.empty((len(normals), 2, 3), np.float32)
    fallback = np.eye(3)[np.abs(up).argmin()]
    parallel_for(_gram_schmidt, len(normals), normals, floats([up / np.linalg.norm(up), fallback]), result)
    return result


@kernel
def _gram_schmidt(start: int, stop: int, normals: Array, ups: Array, result: Array) -> None:
    """down = ((n . up) n - up) / sqrt(1 - (n . up)^2), and right = n x down.

    `normals` is (n, 3) and `result` (n, 2, 3). `ups` is (2, 3): up, and a fallback for normals along it. All are unit
    vectors in one frame.
    """
    for i in range(start, stop):
        choice = 0 if abs(dot(normals, i, ups, 0)) < _MAX_UP_COSINE else 1
        along = dot(normals, i, ups, choice)
        for axis in range(3):
            result[i, FRAME_DOWN, axis] = (along * normals[i, axis] - ups[choice, axis]) / math.sqrt(1 - along * along)
        for axis in range(3):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            result[i, FRAME_RIGHT, axis] = (
                normals[i, a] * result[i, FRAME_DOWN, b] - normals[i, b] * result[i, FRAME_DOWN, a]
            )
