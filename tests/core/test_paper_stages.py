from dataclasses import replace

import numpy as np
import pytest
from samples import ball, covariances, random_splats

from splatelier.core.harmonics import sphere_points
from splatelier.core.points.floaters import keep_mask
from splatelier.core.points.neighbours import Neighbours
from splatelier.core.points.ordering import spatial_order
from splatelier.core.stylize.normals import estimate_normals, frames, oriented
from splatelier.core.stylize.paper.graph import paper_graph
from splatelier.core.stylize.paper.sampling import sample_points
from splatelier.core.stylize.paper.selection import selections
from splatelier.core.support.arrays import floats, lengths, unit
from splatelier.core.support.progress import silent


def test_filter_reaches_the_supplements_accuracy():
    """The share of all 5,500 points that are classed rightly, as the mean of ten draws; see docs/method.md."""
    accuracies = []
    for seed in range(10):
        points = np.vstack([sphere_points(5000), np.random.default_rng(seed).uniform(-1, 1, (500, 3))])
        accuracies.append(np.mean(keep_mask(points, 92) == (np.arange(5500) < 5000)))
    assert np.mean(accuracies) >= 0.9887


def test_samples_follow_each_gaussians_own_axes():
    one = random_splats(1)
    points, _ = sample_points(one, 40_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(points.T), covariances(one)[0], atol=0.03 * one.scales.max() ** 2)


def test_samples_favour_large_and_opaque_splats():
    scales = floats(np.repeat([[0.1] * 3, [0.2] * 3, [0.1] * 3], 100, axis=0))
    splats = replace(random_splats(300), scales=scales, opacities=floats(np.repeat([0.3, 0.3, 0.9], 100)))
    _, sources = sample_points(splats, 60_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(sources // 100), [10_000, 20_000, 30_000], rtol=0.05)


def test_normals_are_open3ds():
    import open3d

    points = floats(ball().means + np.random.default_rng(0).normal(size=(3000, 3)) * 0.02)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.estimate_normals()
    ours = estimate_normals(points, Neighbours(points).nearest(points, 30))
    assert np.abs((ours * np.asarray(cloud.normals)).sum(1)).min() > 0.9999


def test_normals_are_turned_outwards():
    points = floats(sphere_points(2000))
    flipped = floats(points * np.random.default_rng(0).choice([-1, 1], (2000, 1)))
    np.testing.assert_array_equal(oriented(points, flipped, Neighbours(points).nearest(points, 16)), points)


@pytest.mark.parametrize("up", [(1, 1, 1), (0, -1, 0)])
def test_frames_survive_a_normal_along_up(up):
    normals = floats(unit(np.vstack([up, np.negative(up), sphere_points(500)]).astype(float)))
    right, down = frames(normals, np.array(up)).transpose(1, 0, 2)
    np.testing.assert_allclose([lengths(right), lengths(down)], 1, atol=1e-4)
    np.testing.assert_allclose(np.cross(down, right), normals, atol=1e-4)
    assert (down[2:] @ up <= 0.1).all()


def test_an_edge_is_shared_linearly_in_angle():
    angle = np.radians(15)  # a third of the way from right to down-right
    points = floats([[0, 0, 0], [1, 0, 0], [np.cos(angle), -np.sin(angle), 0]])
    normals = floats([[0, 0, 1]] * 3)
    taps = selections(points, normals, frames(normals, np.array([0, 1, 0])), Neighbours(points).nearest(points, 3))
    dense = np.zeros((27, 3))
    dense[np.repeat(np.arange(27), np.diff(taps.starts)), taps.columns] = taps.weights
    np.testing.assert_allclose(dense[[5, 8, 1]], [[0, 0.6, 0.4], [0, 0, 1], [1, 0, 0]], atol=1e-5)


def test_each_level_is_a_quarter_with_normalised_taps():
    points = floats(sphere_points(6400))
    graph = paper_graph(points[spatial_order(points)], np.random.default_rng(0), silent)
    assert [len(level.taps) // 9 for level in graph] == [6400, 1600, 400, 100]
    for level in graph:
        np.testing.assert_allclose(np.add.reduceat(level.taps.weights, level.taps.starts[:-1]), 1, atol=1e-5)
