"""Real spherical harmonics, with the signs of 3D Gaussian splatting."""

from typing import Any

import numpy as np

from .support.arrays import Array, floats, unit

SH_0 = 0.28209479177387814
MAX_DEGREE = 4
COUNTS = tuple((degree + 1) ** 2 - 1 for degree in range(MAX_DEGREE + 1))  # coefficients above the base colour


def to_colour(dc: Array) -> Array:
    return 0.5 + SH_0 * dc


def to_dc(colour: Array) -> Array:
    return (colour - 0.5) / SH_0


def basis(x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """Degrees 1 to 4 at a unit direction. Plain arithmetic, so that it serves arrays and kernels alike."""
    xx, yy, zz = x * x, y * y, z * z
    return (
        -0.4886025119029199 * y,
        0.4886025119029199 * z,
        -0.4886025119029199 * x,
        1.0925484305920792 * x * y,
        -1.0925484305920792 * y * z,
        0.31539156525252005 * (3 * zz - 1),
        -1.0925484305920792 * x * z,
        0.5462742152960396 * (xx - yy),
        -0.5900435899266435 * y * (3 * xx - yy),
        2.890611442640554 * x * y * z,
        -0.4570457994644658 * y * (5 * zz - 1),
        0.3731763325901154 * z * (5 * zz - 3),
        -0.4570457994644658 * x * (5 * zz - 1),
        1.445305721320277 * z * (xx - yy),
        -0.5900435899266435 * x * (xx - 3 * yy),
        2.5033429417967046 * x * y * (xx - yy),
        -1.7701307697799304 * y * z * (3 * xx - yy),
        0.9461746957575601 * x * y * (7 * zz - 1),
        -0.6690465435572892 * y * z * (7 * zz - 3),
        0.10578554691520431 * (zz * (35 * zz - 30) + 3),
        -0.6690465435572892 * x * z * (7 * zz - 3),
        0.47308734787878004 * (xx - yy) * (7 * zz - 1),
        -1.7701307697799304 * x * z * (xx - 3 * yy),
        0.6258357354491761 * (xx * (xx - 3 * yy) - yy * (3 * xx - yy)),
    )


def sphere_points(count: int) -> Array:
    """Evenly spread unit vectors, on a Fibonacci spiral."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle, radius = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - z * z)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=1)


def transfer_matrix(linear: Array, count: int) -> Array:
    """How the base and `count` further coefficients mix when a splat is mapped by the 3 x 3 `linear`.

    Exact for turns, mirrors and uniform scale; the best fit for anything else.
    """
    after = sphere_points(400)
    before = unit(after @ np.linalg.pinv(linear).T)
    new, old = (np.column_stack([np.full(len(d), SH_0), *basis(*d.T)[:count]]) for d in (after, before))
    return floats(np.linalg.lstsq(new, old, rcond=None)[0])
