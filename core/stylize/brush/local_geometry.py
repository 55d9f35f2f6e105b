"""Each splat's normal, density and outlier distance, from one search for neighbours."""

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
from ..normals import smallest_eigenvector
from .fuzz import Gaussians, comb

COV_XX, COV_XY, COV_XZ, COV_YY, COV_YZ, COV_ZZ = range(6)  # the columns of `covariances`

_OWN_WEIGHT = 4.0  # how many neighbours a splat's own shape counts for. Heuristic: more gives sharper, noisier normals
_ALIKE = 0.1  # far smaller neighbours count less: a wide splat of the floor must not turn to the wall beside it
# Cells double where a neighbourhood's radius spans more of them than this. Heuristic: with more, sparse parts get
# finer strokes, at the cost of the subject's share of the budget.
_CELLS_PER_NEIGHBOURHOOD = 40
_CELLS_PER_WIDTH = 24  # and where a splat of the ground or the sky does, or it would count as haze
_CELLS_IN_OUTSKIRTS = 8  # the same, where cells may also grow in step with the distance
# In the subject's size, and heuristic: the background begins so far outside its box, and cells double so much farther.
_MARGIN, _DOUBLING = 0.05, 0.3
_SPARSE = 4  # times the subject's usual neighbourhood: the ground under it, which must not cost it any discs
_FARTHEST_CELL = 8000  # from the centre: beyond it too they double, so that no grid outgrows the memory
_FARTHEST = 1e6  # subject sizes: a clamp on means and scales that keeps their squares within float32


class LocalGeometry:
    """`splats` are in spatial order, about the subject's centre and in units of its size; all else follows them.

    Their means, and the covariances and normals, are those after combing. A normal's longest component is positive.
    """

    def __init__(self, original: Splats) -> None:
        subject = subject_points(original)
        self.centre, self.size = centre_of(subject), float(np.ptp(subject, axis=0).max()) or 1.0
        self.girth = float(np.sqrt(max(np.linalg.eigvalsh(np.cov(subject.T / self.size))[0], 0)))  # its least deviation
        self.order = spatial_order(original.means)
        ordered = original.bare()[self.order]
        means = ((ordered.means - floats(self.centre)) / np.float32(self.size)).clip(-_FARTHEST, _FARTHEST)
        self.splats = replace(
            ordered, means=means, scales=np.minimum(np.abs(ordered.scales) / np.float32(self.size), _FARTHEST)
        )
        self.covariances = np.empty((len(means), 6), np.float32)
        parallel_for(_covariances, len(means), self.splats.scales, self.splats.quats, self.covariances)
        self.normals, self.radii, self.outlier_distances = self._query_neighbours()
        self.scanned_means = means.copy()
        self.fuzz = comb(Gaussians(means, self.covariances, self.splats.opacities), self.normals, self.radii)
        self.axes = np.abs(self.normals).argmax(axis=1).astype(np.int8)
        self.normals *= np.sign(np.take_along_axis(self.normals, self.axes[:, None], axis=1))
        a, b, c = self.splats.scales.T
        self.widths = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))  # the middle scale
        self.lengths = np.maximum(np.maximum(a, b), c)
        # Training refines only what it sees, so with no viewpoint the smaller splat is the best guess for the front.
        ranks = (a * a + b * b + c * c).view(np.int32).astype(np.int64) >> 20  # the exponent and 3 bits of the mantissa
        self.smallest_first = stable_order(ranks)
        half = floats(np.ptp(subject, axis=0) / 2 / self.size)
        outside = np.maximum(lengths(means - means.clip(-half, half)) - _MARGIN, 0)
        self.is_background = outside > 0
        own = (
            slice(None) if self.is_background.all() else np.flatnonzero(~self.is_background)[:: 1 + len(means) // 4096]
        )
        sparseness = self.radii / np.float32(np.quantile(self.radii[own], 0.7) + 1e-30)
        self.is_subject = ~self.is_background & (sparseness < _SPARSE)
        self._remoteness = np.minimum(outside / np.float32(_DOUBLING), sparseness / 2)
        self._min_cell = np.maximum(self.radii / _CELLS_PER_NEIGHBOURHOOD, lengths(means) / _FARTHEST_CELL)
        np.maximum(self._min_cell, self.widths / _CELLS_PER_WIDTH, out=self._min_cell, where=~self.is_subject)
        distances = lengths(means - np.median(means[own], axis=0))
        self._relative_distance = distances / max(3 * float(np.median(distances[own])), 1e-9)  # over 1 in the outskirts

    def __len__(self) -> int:
        return len(self.order)

    def octaves(self, spacing: float, thrift: float = 1) -> Array:
        """How many times each splat's cells double: far, sparse parts take broader strokes, and more so by `thrift`."""
        outskirts = np.minimum(self._relative_distance, self.radii / np.float32(_CELLS_IN_OUTSKIRTS * spacing))
        factors = np.maximum(self._min_cell / np.float32(spacing), self._remoteness * np.float32(thrift))
        return np.maximum(np.frexp(np.maximum(factors, outskirts))[1], 0)

    def least_octaves(self, spacing: float) -> Array:
        return np.maximum(np.frexp(lengths(self.splats.means) / np.float32(_FARTHEST_CELL * spacing))[1], 0)

    def _query_neighbours(self) -> tuple[Array, Array, Array]:
        means, tree = self.splats.means, Neighbours(self.splats.means)
        normals, (radii, distances) = np.empty_like(means), np.empty((2, len(means)), np.float32)
        gaussians = Gaussians(means, self.covariances, self.splats.opacities)
        for start in range(0, len(means), 1 << 16):
            rows = slice(start, start + (1 << 16))
            neighbours = tree.nearest(means[rows], NEIGHBOURS)
            distances[rows] = distances_from_mean(means, means[rows], neighbours)
            parallel_for(_estimate_normals, len(neighbours), start, gaussians, neighbours, normals, radii)
        return normals, radii, distances


@kernel
def _covariances(start: int, stop: int, scales: Array, quats: Array, covariances: Array) -> None:
    """Sigma = R S^2 R^T, from `scales` (n, 3) and `quats` (n, 4), as its upper triangle (n, 6) in the same frame."""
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
def _estimate_normals(
    start: int, stop: int, first: int, gaussians: Gaussians, neighbours: Array, normals: Array, radii: Array
) -> None:
    """Flat splats lie in the surface, and so do their means: the normal is the smallest eigenvector of both at once.

        M = sum_j w_j Sigma_j / max(tr(Sigma_j), _ALIKE tr(Sigma_i))
        w_j = opacity_j + 0.05, times _OWN_WEIGHT for the splat itself
        normal = smallest eigenvector of M + (t / 2) C / tr(C),   C = the scatter matrix of the neighbours' means
        t = tr(M), less nine tenths of the splat's own part

    The 0.05 gives transparent splats a normal too. The half is heuristic: more trusts the means over the shapes.
    Row r of `neighbours` (rows, k) belongs to splat `first` + r. `normals` is (n, 3), in the means' frame; `radii` (n,)
    gets the distance to the last neighbour.
    """
    means, covariances, opacities = gaussians
    shape = np.empty(6)
    for row in range(start, stop):
        i, n = first + row, neighbours.shape[1]
        x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        shape[:], least_size = 0, _ALIKE * (covariances[i, COV_XX] + covariances[i, COV_YY] + covariances[i, COV_ZZ])
        for j in neighbours[row]:
            a, b, c = means[j, 0] - means[i, 0], means[j, 1] - means[i, 1], means[j, 2] - means[i, 2]
            x, y, z = x + a, y + b, z + c
            xx, xy, xz, yy, yz, zz = xx + a * a, xy + a * b, xz + a * c, yy + b * b, yz + b * c, zz + c * c
            radii[i] = np.sqrt(a * a + b * b + c * c)
            size = covariances[j, COV_XX] + covariances[j, COV_YY] + covariances[j, COV_ZZ] + 1e-37
            weight = (opacities[j] + 0.05) * (_OWN_WEIGHT if j == i else 1) / max(size, least_size)
            for k in range(6):
                shape[k] += weight * covariances[j, k]
        scatter = (xx - x * x / n, xy - x * y / n, xz - x * z / n, yy - y * y / n, yz - y * z / n, zz - z * z / n)
        trace = max(shape[COV_XX] + shape[COV_YY] + shape[COV_ZZ] - 0.9 * _OWN_WEIGHT * (opacities[i] + 0.05), 0)
        weight = 0.5 * trace / (scatter[COV_XX] + scatter[COV_YY] + scatter[COV_ZZ] + 1e-37)
        for k in range(6):
            shape[k] += weight * scatter[k]
        x, y, z = smallest_eigenvector(
            shape[COV_XX], shape[COV_XY], shape[COV_XZ], shape[COV_YY], shape[COV_YZ], shape[COV_ZZ]
        )
        normals[i, 0], normals[i, 1], normals[i, 2] = x, y, z
