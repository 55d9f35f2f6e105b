"""Moving splats faithfully: positions, shapes and harmonics together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .harmonics import basis, transfer_matrix
from .origin import translation, without_translation
from .renderers import with_renderer_moved
from .rotations import from_matrices, rotated, to_matrices
from .splats import Splats
from .support.arrays import Array, floats, lengths
from .support.parallel import parallel_for

_ROUNDING = 2e-6  # of a coordinate: some dozens of float32's steps
_SEED_POINTS = 12  # three times what an affine map needs, so that points which were bent do not fit one
_MOST_GROUPS = 32  # bounds the search among bent points


def transformed(splats: Splats, matrix: Array) -> Splats:
    """The splats mapped by a (4, 4) affine matrix, which may mirror, stretch or shear."""
    if not splats.origin.any():
        return with_renderer_moved(splats, _mapped(splats, matrix), matrix)
    origin = matrix[:3] @ [*splats.origin, 1]
    return with_renderer_moved(splats, _mapped(splats, without_translation(matrix)).with_origin(origin), matrix)


def localized(splats: Splats, origin: Array) -> Splats:
    """In a frame whose zero is `origin`, for what knows only float32."""
    if not (origin.any() or splats.origin.any()):
        return splats
    return with_renderer_moved(splats, splats.rebased(origin).with_origin(np.zeros(3)), translation(-origin))


def georeferenced(splats: Splats, origin: Array) -> Splats:
    """The inverse of `localized`."""
    return with_renderer_moved(splats, splats.with_origin(origin), translation(origin)) if origin.any() else splats


def _mapped(splats: Splats, matrix: Array) -> Splats:
    linear, shift = np.asarray(matrix, float)[:3, :3], np.asarray(matrix, float)[:3, 3]
    if np.allclose(linear, np.eye(3), rtol=0, atol=1e-6):
        return replace(splats, means=splats.means + floats(shift))
    dc, harmonics = splats.dc, splats.harmonics
    if len(harmonics):
        mixing, planes = transfer_matrix(linear, len(harmonics)), harmonics.reshape(len(harmonics), -1)
        dc, harmonics = dc + (mixing[0, 1:] @ planes).reshape(-1, 3), (mixing[1:, 1:] @ planes).reshape(harmonics.shape)
    scales, quats = _shapes(splats, linear)
    means = splats.means @ floats(linear.T) + floats(shift)
    return replace(splats, means=means, scales=scales, quats=quats, dc=dc, harmonics=harmonics)


def affine_motions(before: Array, after: Array, guess: Array) -> Iterator[tuple[Array, Array]]:
    """Groups of (n, 3) points that each moved by one affine map: their indices, and its (4, 4) matrix.

    `guess` is tried first, since points in one plane do not tell a map. Points that were bent are in no group.
    """
    left, points = np.flatnonzero((before != after).any(axis=1)), np.column_stack([before, np.ones(len(before))])

    def fits(matrix: Array, rows: Array | slice) -> Array:
        rounding = _ROUNDING * (np.abs(points[rows]) @ np.abs(matrix[:3]).max(axis=0) + typical)
        return lengths(points[rows] @ matrix[:3].T - after[rows]) <= rounding

    def fitted(rows: Array) -> Array:
        rows = rows[:: 1 + len(rows) // 10_000]
        old, new = (one - one.mean(axis=0) for one in (points[rows, :3], after[rows].astype(float)))
        change, _, rank, _ = np.linalg.lstsq(old, new - old, rcond=1e-5)
        linear = np.eye(3) + change.T * (rank == 3)
        matrix = translation(after[rows].mean(axis=0, dtype=float) - linear @ points[rows, :3].mean(axis=0))
        matrix[:3, :3] = linear
        return matrix

    if len(left) == 0:
        return
    typical = float(np.median(lengths(after[:: 1 + len(after) // 1000])))
    for matrix in (guess, fitted(left)):
        if fits(matrix, slice(None)).all():
            yield np.arange(len(before)), matrix
            return
    for _ in range(_MOST_GROUPS):
        seed = np.argsort(sum(lengths(one[left] - one[left[0]]) for one in (before, after)))[:_SEED_POINTS]
        group = seed
        for _ in range(4):  # each fit holds a little beyond the points that it came from
            if len(group):
                group = np.flatnonzero(fits(matrix := fitted(left[group]), left))
        if len(group) >= len(seed):
            yield left[group], matrix
        if len(left := np.delete(left, np.union1d(group, seed))) == 0:
            return


def flip_axes(splats: Splats, signs: Any) -> Splats:
    """Negate some axes, exactly, and the arrays in place."""
    x, y, z = signs = floats(signs)
    splats.means[:] *= signs
    splats.quats[:] *= floats([1, y * z, x * z, x * y])
    before, after = basis(0.3, 0.5, 0.7), basis(0.3 * x, 0.5 * y, 0.7 * z)
    for plane, old, new in zip(splats.harmonics, before, after, strict=False):
        if old * new < 0:
            np.negative(plane, out=plane)
    return splats.with_origin(splats.origin * signs + 0.0)


def _shapes(splats: Splats, linear: Array) -> tuple[Array, Array]:
    stretches = np.linalg.svd(linear, compute_uv=False)
    if stretches[2] > (1 - 1e-5) * stretches[0]:
        # A Gaussian is its own point reflection, so a mirror is a rotation.
        rotation = linear / np.cbrt(np.linalg.det(linear))
        return splats.scales * np.float32(stretches[1]), rotated(splats.quats, from_matrices(rotation[None])[0])

    def decompose(start: int, stop: int) -> tuple[Array, Array]:
        axes, scales, _ = np.linalg.svd(
            linear @ (to_matrices(splats.quats[start:stop]) * splats.scales[start:stop, None])
        )
        return floats(scales), from_matrices(axes * np.linalg.det(axes)[:, None, None])

    scales, quats = map(np.concatenate, zip(*parallel_for(decompose, len(splats)), strict=True))
    return scales, quats
