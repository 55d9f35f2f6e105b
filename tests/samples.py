"""Small made-up inputs, and comparisons."""

from dataclasses import replace

import numpy as np
from PIL import Image
from plyfile import PlyData, PlyElement

from splatelier.core.formats import write_splats
from splatelier.core.harmonics import COUNTS, SH_0, sphere_points
from splatelier.core.jobs.cli.main import main
from splatelier.core.renderers import WEIGHTED_SUM, with_renderer
from splatelier.core.rotations import to_matrices
from splatelier.core.splats import Splats
from splatelier.core.support.arrays import floats, unit

FAR = np.array([500_000.25, 4_000_000.125, 120.0])  # a place on a UTM grid


def random_splats(count=200, degree=0, seed=0):
    random = np.random.default_rng(seed)
    splats = Splats.plain(
        random.normal(size=(count, 3)) * 0.5,
        np.exp(random.uniform(-4, -2, (count, 3))),
        unit(random.normal(size=(count, 4))),
        random.uniform(0.1, 0.95, count),
        random.uniform(0.05, 0.95, (count, 3)),
    )
    return replace(splats, harmonics=floats(random.normal(size=(COUNTS[degree], count, 3)) * 0.1))


def ball(count=3000, degree=0):
    """A closed unit sphere, with smooth colours."""
    points = sphere_points(count)
    splats = Splats.plain(
        points, np.array([2.5, 2.4, 2.3]) / count**0.5, (1, 0, 0, 0), 0.9, 0.5 + 0.4 * np.sin(3 * points)
    )
    return replace(splats, harmonics=random_splats(count, degree).harmonics * np.float32(0.3))


def wall(side=150):
    """A plain grey square of wide splats across Z."""
    x, y = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    shade = 0.5 + 0.01 * np.sin(5 * x + 3 * y)[:, None]
    return Splats.plain(np.column_stack([x, y, 0 * x]), np.array([5, 5, 0.1]) / side, (1, 0, 0, 0), 0.7, shade)


def weighted(splats, weight="linear"):
    """As a weighted-sum model, with weights that change with the view."""
    factors = np.random.default_rng(3).normal(0, 0.3, (16, len(splats)))
    factors[0] += 1 / SH_0
    fixed = {"sigma": 6.0, "beta": 0.8, "background": 0.02, "centre": [0, 0, 0], "reach": 10.0}
    return with_renderer(splats, WEIGHTED_SUM, factors, weight=weight, **fixed)


def write_georeferenced(splats, path, text=False, origin=FAR):
    """As a survey program would, through plyfile."""
    write_splats(splats, path)
    rows = PlyData.read(path, mmap=False)["vertex"].data
    rows = rows.astype([(name, "f8" if name in ("x", "y", "z") else "f4") for name in rows.dtype.names])
    for axis, zero in zip("xyz", origin, strict=True):
        rows[axis] += zero
    PlyData([PlyElement.describe(rows, "vertex")], text=text).write(path)
    return path


def stripes(first=(230, 40, 30), second=(250, 220, 60)):
    rows = np.where((np.arange(96) // 6 % 2 == 0)[:, None, None], first, second)
    return Image.fromarray(np.repeat(rows, 128, axis=1).astype(np.uint8))


def covariances(splats):
    axes = to_matrices(splats.quats) * splats.scales[:, None]
    return axes @ axes.transpose(0, 2, 1)


def assert_same(found, expected, tolerance=1e-5, colours=True):
    assert len(found) == len(expected)
    np.testing.assert_allclose(found.means, expected.means, atol=tolerance, rtol=tolerance)
    np.testing.assert_allclose(found.opacities, expected.opacities, atol=tolerance)
    size = expected.scales.max(axis=1, initial=1e-12)[:, None, None] ** 2
    np.testing.assert_allclose(covariances(found) / size, covariances(expected) / size, atol=10 * tolerance)
    if colours:
        np.testing.assert_allclose(found.colours, expected.colours, atol=tolerance)
        np.testing.assert_allclose(found.harmonics, expected.harmonics, atol=4 * tolerance)


def psnr(first, second):
    return -10 * np.log10(np.mean((np.asarray(first, float) - second) ** 2) + 1e-20)


def run(*arguments):
    """The command line's exit code."""
    return main(list(map(str, arguments)))
