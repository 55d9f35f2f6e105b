"""Moving splats faithfully: positions, shapes and harmonics together."""

from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array, floats, in_blocks
from .harmonics import basis, transfer_matrix
from .rotations import from_matrices, to_matrices, turned
from .rules import carried
from .splats import Splats


def transformed(splats: Splats, matrix: Array) -> Splats:
    """The splats mapped by a (4, 4) affine matrix, which may mirror, stretch or shear."""
    return carried(splats, _mapped(splats, matrix), matrix)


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


def flip_axes(splats: Splats, signs: Any) -> Splats:
    """Negate some axes, exactly and in place."""
    x, y, z = signs = floats(signs)
    splats.means[:] *= signs
    splats.quats[:] *= floats([1, y * z, x * z, x * y])
    before, after = basis(0.3, 0.5, 0.7), basis(0.3 * x, 0.5 * y, 0.7 * z)
    for plane, old, new in zip(splats.harmonics, before, after, strict=False):
        if old * new < 0:
            np.negative(plane, out=plane)
    return splats


def _shapes(splats: Splats, linear: Array) -> tuple[Array, Array]:
    stretches = np.linalg.svd(linear, compute_uv=False)
    if stretches[2] > (1 - 1e-5) * stretches[0]:
        turn = linear / np.cbrt(np.linalg.det(linear))  # a Gaussian is its own point reflection, so a mirror is a turn
        return splats.scales * np.float32(stretches[1]), turned(splats.quats, from_matrices(turn[None])[0])

    def decompose(start: int, stop: int) -> tuple[Array, Array]:
        axes, scales, _ = np.linalg.svd(
            linear @ (to_matrices(splats.quats[start:stop]) * splats.scales[start:stop, None])
        )
        return floats(scales), from_matrices(axes * np.linalg.det(axes)[:, None, None])

    scales, quats = map(np.concatenate, zip(*in_blocks(decompose, len(splats)), strict=True))
    return scales, quats
