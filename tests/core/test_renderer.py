import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import psnr, random_splats, weighted

from splatelier.core.camera import Camera
from splatelier.core.errors import SplatelierError
from splatelier.core.formats import write_splats
from splatelier.core.harmonics import basis
from splatelier.core.joining import join
from splatelier.core.render.framing import framed
from splatelier.core.render.occluders import mesh_depth
from splatelier.core.render.renderer import render
from splatelier.core.rotations import to_matrices
from splatelier.core.splats import Splats
from splatelier.core.transform import transformed

CAMERA = Camera.look_at((0.5, -1, -3), (0, 0, 0), (0, -1, 0), 40, 70, 45)
CAMERAS = {
    "centred": CAMERA,
    "shifted": replace(CAMERA, fx=80, cx=20.5, cy=31),
    "orthographic": replace(CAMERA, fx=25, fy=30, orthographic=True),
    "inside": Camera.look_at((0, 0, 0), (1, 0.2, 0), (0, 0, 1), 100, 33, 64),
}


def reference(splats, camera):
    """Every splat on every pixel, in plain numpy."""
    turn, focal, centre = camera.view[:3, :3], np.array([camera.fx, camera.fy]), np.array([camera.cx, camera.cy])
    size = np.array([camera.width, camera.height])
    pixels = np.dstack(np.mgrid[: camera.height, : camera.width][::-1]) + 0.5
    local, axes = splats.means @ turn.T + camera.view[:3, 3], to_matrices(splats.quats)
    sums, clear, weights = np.zeros((*size[::-1], 7)), np.ones(size[::-1]), np.zeros(len(splats))
    for i in np.argsort(local[:, 2]):
        if local[i, 2] <= camera.near:
            continue
        z = 1 if camera.orthographic else local[i, 2]
        at = focal * local[i, :2] / z
        slope = (not camera.orthographic) * at.clip(-centre - 0.15 * size, 1.15 * size - centre)
        flat = np.column_stack([np.diag(focal), -slope]) / z @ turn @ (axes[i] * splats.scales[i])
        thin, wide = flat @ flat.T, flat @ flat.T + 0.3 * np.eye(2)
        opacity = splats.opacities[i] * (
            np.sqrt(np.linalg.det(thin) / np.linalg.det(wide)) if splats.antialiased else 1
        )
        offset = pixels - at - centre
        alpha = np.minimum(0.99, opacity * np.exp(-0.5 * (offset @ np.linalg.inv(wide) * offset).sum(2)))
        weight = clear * alpha * (alpha >= 1 / 255)
        ray = turn[2] if camera.orthographic else local[i] @ turn / np.linalg.norm(local[i])
        colour = splats.colours[i] + np.array(basis(*ray)[: len(splats.harmonics)]) @ splats.harmonics[:, i]
        normal = axes[i, :, splats.scales[i].argmin()]
        sums += weight[..., None] * [*colour.clip(0), local[i, 2], *(normal * -np.sign(normal @ ray))]
        clear, weights[i] = clear - weight, weight.sum()
    return sums, 1 - clear, weights


@pytest.mark.parametrize("antialiased", [False, True])
@pytest.mark.parametrize("name", CAMERAS)
def test_every_output_matches_the_plain_reference(name, antialiased):
    splats = replace(random_splats(300, degree=3), meta={"antialiased": antialiased})
    frame = render(splats, CAMERAS[name], geometry=True, weights=True)
    sums, alpha, weights = reference(splats, CAMERAS[name])
    solid = (alpha > 0.5) & (np.linalg.norm(sums[..., 4:], axis=2) > 0.2)
    assert solid.mean() > 0.1
    assert psnr(frame.colour, sums[..., :3]) > 70
    assert psnr(frame.alpha, alpha) > 70
    np.testing.assert_allclose(frame.depth[solid], sums[solid, 3] / alpha[solid], atol=0.01)
    np.testing.assert_allclose(
        frame.normals[solid], sums[solid, 4:] / np.linalg.norm(sums[solid, 4:], axis=1)[:, None], atol=0.02
    )
    np.testing.assert_allclose(frame.weights, weights, atol=0.02, rtol=0.01)


def test_degree_four_harmonics_are_orthonormal():
    from splatelier.core.harmonics import sphere_points

    values = np.array(basis(*sphere_points(20_000).T))
    np.testing.assert_allclose(4 * np.pi * values @ values.T / 20_000, np.eye(24), atol=1e-3)


def test_objects_interleave_by_depth():
    first, second, move = random_splats(degree=1), random_splats(degree=2, seed=1), np.eye(4)
    move[:3] = [[0, 1.2, 0, 0.2], [1.2, 0, 0, 0], [0, 0, 1.2, -0.1]]
    apart = render([(first, np.eye(4)), (second, move)], CAMERA, weights=True)
    together = render(join([first, transformed(second, move)]), CAMERA, weights=True)
    assert psnr(apart.colour, together.colour) > 70
    np.testing.assert_allclose(apart.weights, together.weights, atol=0.02)


@pytest.mark.parametrize("name", ["centred", "orthographic"])
def test_a_floor_that_passes_behind_the_eye_hides_what_is_under_it(name):
    floor = np.array([[[-50, 0, -50], [50, 0, -50], [0, 0, 80]]], float)
    splats = random_splats()
    splats = replace(splats, scales=splats.scales / 4)[np.abs(splats.means[:, 1]) > 0.25]
    found = render(splats, CAMERAS[name], limit=mesh_depth(floor, CAMERAS[name]))
    assert psnr(found.colour, render(splats[splats.means[:, 1] < 0], CAMERAS[name]).colour) > 50
    assert psnr(found.colour, render(splats, CAMERAS[name]).colour) < 35


def test_empty_and_giant_splats():
    assert not render(random_splats(0), CAMERA, geometry=True, weights=True).alpha.any()
    giant = render(Splats.plain([[0, 0, 0]], 1e20, (1, 0, 0, 0), 0.5, (1, 0, 0)), CAMERA)
    np.testing.assert_allclose(giant.straight(), np.broadcast_to([1, 0, 0, 0.5], (45, 70, 4)), atol=1e-4)


def test_an_absurd_size_is_refused():
    with pytest.raises(SplatelierError, match="megapixels"):
        replace(CAMERA, width=30_000, height=30_000)


def test_framing_fills_the_picture_and_ignores_far_sky():
    subject = random_splats(2000)
    sky = replace(subject[:100], means=subject.means[:100] * 1e4)
    alpha = render(subject, framed(join([subject, sky]), 45, 96, 64)).alpha
    assert (alpha > 0.5).mean() > 0.15
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) < 0.5


@pytest.mark.parametrize("sorted_", [True, False])
def test_cuda_kernels_on_the_simulator(tmp_path, sorted_):
    """The simulator runs plain Python, so it gets a process of its own."""
    splats, camera = random_splats(40, degree=2), Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 30, 36, 12)
    limit = np.tile(np.linspace(2.5, 4, 36), (12, 1))
    write_splats(splats := splats if sorted_ else weighted(splats), tmp_path / "in.ply")
    code = """
import numpy as np
from splatelier.core.camera import Camera
from splatelier.core.formats import read_splats
from splatelier.core.render.renderer import render
camera = Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 30, 36, 12)
limit = np.tile(np.linspace(2.5, 4, 36), (12, 1))
splats = read_splats("in.ply")
frame = render(splats, camera, geometry=True, weights=not splats.extras, limit=limit, device="cuda")
np.savez("out", **{name: values for name, values in vars(frame).items() if values is not None})
"""
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    expected = render(splats, camera, geometry=True, weights=sorted_, limit=limit)
    assert expected.alpha.max() > 0.5
    for name, found in np.load(tmp_path / "out.npz").items():
        np.testing.assert_allclose(found, getattr(expected, name), atol=2e-3, err_msg=name)


@pytest.mark.parametrize("scene", ["brooch", "bonsai", "narcissus", "penguin", "burger", "daffodil_sign", "showroom"])
def test_against_the_independent_renderer(scene, shared, oracle, real_scene):
    splats = replace(real_scene(scene), meta={})  # the oracle has no antialiased mode
    sh = np.concatenate([splats.dc[None], splats.harmonics]).transpose(1, 0, 2)
    view = json.loads(Path(shared, "judge/views.json").read_text())[scene][1]
    colour, cover = oracle.render(oracle.Splats(splats.means, splats.scales, splats.quats, splats.opacities, sh), view)
    frame = render(splats, Camera.look_at(**view, width=512, height=512))
    assert cover.mean() > 0.1
    assert min(psnr(frame.colour, colour), psnr(frame.alpha, cover)) > 60


@pytest.mark.skipif(not Path("/usr/local/cuda/nvvm").is_dir(), reason="needs the CUDA toolkit, though no GPU")
def test_cuda_kernels_compile():
    """The simulator accepts any Python, and the real compiler does not."""
    code = """
import types, numba.cuda.dispatcher, numpy as np
from numba import cuda, typeof
from splatelier.core.camera import Camera
from splatelier.core.render import cuda as kernels, projection, tiles, weighted_sum
from splatelier.core.train import adam, cuda as training, gradients, model
numba.cuda.dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(8, 0))
camera = projection.CameraParams.of(Camera.look_at((0, 0, -3), (0, 0, 0), (0, 1, 0), 40, 9, 9), np.eye(4), False, True)
line, table, planes = (np.zeros((2,) * axes, "f4") for axes in (1, 2, 3))
weighting, binned = weighted_sum.DepthWeighting(2), tiles.Tiles(1, line.astype("i8"), line.astype("u4"))
view, visible = gradients.ViewGradients(camera, table, table), line.astype(bool)
for kernel, arguments in (
    (kernels._project, (projection.SplatArrays(table, table, table, line, table, planes), camera, table, visible)),
    (kernels._blend, (table, binned, table, planes, line, True)),
    (kernels._splat_weights, (weighted_sum.WeightArrays(table, line, table), camera, weighting, line)),
    (kernels._backward, (table, binned, planes, planes, table, True)),
    (training._project, (table, camera, weighting, table, visible)),
    (training._update, (model.Model(table, planes, table), line.astype("i8"), view, line, adam.Regularizers())),
):
    assert ".entry" in cuda.compile_ptx(kernel.py_func, tuple(map(typeof, arguments)), cc=(8, 0))[0]
"""
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "CUDA_HOME": "/usr/local/cuda"}, check=True)
