"""What is learnt about a splat before any surface is built, from one search for neighbours."""

from dataclasses import replace

import numpy as np

from ...points.floaters import NEIGHBOURS, distances_from_mean
from ...points.neighbours import Neighbours
from ...points.ordering import spatial_order, stable_order
from ...render.framing import centre_of, subject_points
from ...render.projection import quat_to_matrix
from ...splats import Splats
from ...support.arrays import Array, floats, lengths
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..normals import least_axis

_OWN_SHARE = 4.0  # how many neighbours a splat's own shape counts for
_CELLS_PER_NEIGHBOURHOOD = 40  # where splats lie more sparsely than this, the cells double
_CELLS_IN_OUTSKIRTS = 8  # the same, where cells may also grow in step with the distance
_FARTHEST_CELL = 4000  # from the centre: beyond it too they double, so that no grid outgrows the memory
_FARTHEST = 1e6


class Survey:
    """`splats` are in spatial order, about the subject's centre and in units of its size; all else follows them."""

    def __init__(self, original: Splats) -> None:
        subject = subject_points(original)
        self.centre, self.size = centre_of(subject), float(np.ptp(subject, axis=0).max()) or 1.0
        self.order = spatial_order(original.means)
        ordered = original.bare()[self.order]
        means = ((ordered.means - floats(self.centre)) / np.float32(self.size)).clip(-_FARTHEST, _FARTHEST)
        self.splats = replace(
            ordered, means=means, scales=np.minimum(np.abs(ordered.scales) / np.float32(self.size), _FARTHEST)
        )
        self.covariances = np.empty((len(means), 6), np.float32)  # xx, xy, xz, yy, yz, zz
        parallel_for(_covariances, len(means), self.splats.scales, self.splats.quats, self.covariances)
        self.normals, self.radii, self.outlier_distances = self._ask_neighbours()
        self.axes = np.abs(self.normals).argmax(axis=1).astype(np.int8)
        a, b, c = self.splats.scales.T
        self.widths = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
        # Training refines only what it sees, so with no viewpoint the smaller splat is the best guess for the front.
        ranks = (a * a + b * b + c * c).view(np.int32).astype(np.int64) >> 20
        self.smallest_first = stable_order(ranks)
        half = floats(np.ptp(subject, axis=0) / 2 / self.size)
        remoteness = np.minimum(1 + 30 * lengths(means - means.clip(-half, half)), 6)  # backgrounds get less paint
        self._least_cell = np.maximum(
            self.radii * remoteness / _CELLS_PER_NEIGHBOURHOOD, lengths(means) / _FARTHEST_CELL
        )
        distances = lengths(means - np.median(means[:: 1 + len(means) // 4096], axis=0))
        self._outness = distances / max(3 * float(np.median(distances)), 1e-9)  # above 1, outside the scan's heart

    def __len__(self) -> int:
        return len(self.order)

    def octaves(self, spacing: float) -> Array:
        """How many times each splat's cells double: sky and sparse backgrounds take broader strokes."""
        outskirts = np.minimum(self._outness, self.radii / np.float32(_CELLS_IN_OUTSKIRTS * spacing))
        return np.maximum(np.frexp(np.maximum(self._least_cell / np.float32(spacing), outskirts))[1], 0)

    def _ask_neighbours(self) -> tuple[Array, Array, Array]:
        means, tree = self.splats.means, Neighbours(self.splats.means)
        normals, (radii, distances) = np.empty_like(means), np.empty((2, len(means)), np.float32)
        for start in range(0, len(means), 1 << 16):
            rows = slice(start, start + (1 << 16))
            near = tree.nearest(means[rows], NEIGHBOURS)
            distances[rows] = distances_from_mean(means, means[rows], near)
            parallel_for(
                _surfaces, len(near), start, means, self.covariances, self.splats.opacities, near, normals, radii
            )
        return normals, radii, distances


@kernel
def _covariances(start: int, stop: int, scales: Array, quats: Array, covariances: Array) -> None:
    for i in range(start, stop):
        m, entry = quat_to_matrix(quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3]), 0
        for a in range(3):
            for b in range(a, 3):
                total = 0.0
                for k in range(3):
                    total += m[3 * a + k] * m[3 * b + k] * scales[i, k] ** 2
                covariances[i, entry] = total
                entry += 1


@kernel
def _surfaces(
    start: int,
    stop: int,
    first: int,
    means: Array,
    covariances: Array,
    opacities: Array,
    near: Array,
    normals: Array,
    radii: Array,
) -> None:
    """Flat splats lie in the surface, and so do their centres: the normal is the direction that both avoid."""
    shape = np.empty(6)
    for row in range(start, stop):
        i, x, y, z, xx, xy, xz, yy, yz, zz, n = first + row, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, near.shape[1]
        shape[:] = 0
        for j in near[row]:
            a, b, c = means[j, 0] - means[i, 0], means[j, 1] - means[i, 1], means[j, 2] - means[i, 2]
            x, y, z = x + a, y + b, z + c
            xx, xy, xz, yy, yz, zz = xx + a * a, xy + a * b, xz + a * c, yy + b * b, yz + b * c, zz + c * c
            radii[i] = np.sqrt(a * a + b * b + c * c)
            weight = (
                (opacities[j] + 0.05)
                * (_OWN_SHARE if j == i else 1)
                / (covariances[j, 0] + covariances[j, 3] + covariances[j, 5] + 1e-37)
            )
            for k in range(6):
                shape[k] += weight * covariances[j, k]
        spread = (xx - x * x / n, xy - x * y / n, xz - x * z / n, yy - y * y / n, yz - y * z / n, zz - z * z / n)
        weight = 0.5 * (shape[0] + shape[3] + shape[5]) / (spread[0] + spread[3] + spread[5] + 1e-37)
        for k in range(6):
            shape[k] += weight * spread[k]
        x, y, z = least_axis(shape[0], shape[1], shape[2], shape[3], shape[4], shape[5])
        sign = 1 if max(x, y, z) >= -min(x, y, z) else -1  # its longest component is positive
        normals[i, 0], normals[i, 1], normals[i, 2] = sign * x, sign * y, sign * z
