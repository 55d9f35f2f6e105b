import numpy as np
import pytest

from splatelier import Camera, render
from splatelier.core.meshes.baking import baked
from splatelier.core.meshes.layout import layout_fault
from splatelier.core.meshes.mesh import Mesh
from splatelier.core.meshes.sampling import sampled
from splatelier.core.support.progress import silent

SQUARE = np.float32([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]])


def sheet(uvs, stretch=1):
    corners = np.dstack([SQUARE * np.float32((stretch, 1)), np.zeros((2, 3), np.float32)])
    return Mesh(corners, np.full((2, 3, 3), (0, 0, 1), np.float32), uvs, np.full((4, 4, 4), 255, np.uint8), np.zeros(3))


@pytest.mark.parametrize("stretch", [1, 20])
def test_samples_leave_no_holes(stretch):
    camera = Camera.look_at((stretch / 2, 0.5, 1), (stretch / 2, 0.5, 0), (0, 1, 0), 40, 300, 300)
    assert render(sampled(sheet(SQUARE, stretch), 3000 * stretch), camera).alpha.min() > 0.9


def test_each_texel_takes_the_colour_of_its_place_and_the_gaps_are_filled():
    uvs = np.float32([[(0, 0), (0.4, 0), (0.4, 0.4)], [(1, 1), (0.6, 0.6), (1, 0.6)]])  # the second is turned around
    splats = sampled(sheet(uvs), 20_000)
    splats.dc[:] = (splats.means - 0.5) / 0.28209479
    image = baked(sheet(uvs), uvs, splats, 100, silent) / 255
    np.testing.assert_allclose([image[10, 30], image[70, 90]], [(0.76, 0.26, 0, 1), (0.24, 0.74, 0, 1)], atol=0.015)
    np.testing.assert_array_equal(image[10, 42], image[10, 39])


@pytest.mark.parametrize(
    ("uvs", "fault"),
    [
        (SQUARE, ""),
        (SQUARE * 0.5, ""),
        (SQUARE * 2, "outside"),
        (SQUARE[[0, 0]] * 0.5, "overlap"),
        (SQUARE * 0.5 + np.float32([[(0, 0)], [(0.03, 0)]]), "overlap"),
        (SQUARE * np.float32([[[1]], [[0]]]), "squeeze"),
        (SQUARE * np.nan, "outside"),
    ],
)
def test_faults_of_a_layout(uvs, fault):
    found = layout_fault(sheet(uvs).corners, uvs)
    assert fault in found and bool(found) == bool(fault)
