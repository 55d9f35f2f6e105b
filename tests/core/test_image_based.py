"""Image-based splats: the geometry on planes with a known answer, then a trained model."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import psnr, random_splats, run

from splatelier.core.camera import Camera
from splatelier.core.errors import Note
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.render.columns import PROJ_NORMAL, PROJ_OPACITY, PROJ_U
from splatelier.core.render.image_based import correction
from splatelier.core.render.image_based.medians import medians_backward
from splatelier.core.render.image_based.network import Residual
from splatelier.core.render.image_based.surface import Surface, planes_in_camera
from splatelier.core.render.image_based.warping import Source, Warp, exposure_of, warp
from splatelier.core.render.rasterizer import project
from splatelier.core.render.renderer import render
from splatelier.core.render.tiles import depth_order
from splatelier.core.renderers import IMAGE_BASED, SORTED, renderer_of
from splatelier.core.splats import Splats
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.support.arrays import floats, unit
from splatelier.core.support.progress import silent
from splatelier.core.train.run import Run
from splatelier.core.train.settings import TrainSettings

HERE, THERE = (Camera.look_at((x, 0, -3), (0, 0, 0), (0, -1, 0), 30, 48, 40) for x in (0, 0.7))


def rows_and_planes(splats, normals, camera):
    rows, sources, slots = project([(splats, np.eye(4))], camera)
    own = sources[order := depth_order(rows, slots)]
    planes = torch.from_numpy(floats(np.pad(np.full((len(splats), 3), normals), [(0, 0), (0, 1)])[own]))
    return rows[order], planes_in_camera(torch.from_numpy(splats.means[own]), planes, camera.view)


def wall(camera):
    """The plane z = 0."""
    points = np.pad(np.mgrid[-2:2:40j, -2:2:40j].reshape(2, -1).T, [(0, 0), (0, 1)])
    return Surface(*rows_and_planes(Splats.plain(points, 0.08, (1, 0, 0, 0), 0.6, 0.5), (0, 0, 1), camera), camera)


def on_the_wall(camera):
    v, u = np.indices((camera.height, camera.width)) + 0.5
    depth = -camera.eye[2] / (camera.unproject(u, v, np.ones_like(u)) - camera.eye)[..., 2]
    return depth, 0.5 + 0.4 * np.sin(4 * camera.unproject(u, v, depth))


def test_rays_meet_the_splats_planes():
    surface = wall(THERE)
    np.testing.assert_allclose(surface.depth, on_the_wall(THERE)[0], rtol=1e-4)
    np.testing.assert_allclose(surface.normals().mean((1, 2)), THERE.view[:3, :3] @ (0, 0, -1), atol=1e-2)


def test_the_medians_lie_on_both_sides_of_half_the_light():
    stack = Splats.plain([(0, 0, z) for z in np.arange(8) / 10], 5, (1, 0, 0, 0), 0.2, 0.5)
    medians = Surface(*rows_and_planes(stack, (0, 0, 1), HERE), HERE).medians
    assert medians.rows[:, 20, 24].tolist() == [2, 3, 4, 5]  # 0.8 ** 3 of the light is over half, and 0.8 ** 4 under
    np.testing.assert_allclose(medians.depths[:, 20, 24], [3.2, 3.3, 3.4, 3.5], rtol=1e-5)


@pytest.mark.parametrize("column", [PROJ_U, PROJ_OPACITY, PROJ_NORMAL, PROJ_NORMAL + 3])
def test_the_medians_gradients_against_finite_differences(column):
    splats = random_splats(30)
    normals = unit(np.random.default_rng(0).normal((0, 0, 3), 1, (30, 3)))
    rows, planes = rows_and_planes(replace(splats, scales=splats.scales + np.float32(0.1)), normals, HERE)
    surface, moved = Surface(rows, planes, HERE), []
    for step in (1e-3, -1e-3):
        (shifted := rows.copy())[:, column] += step
        moved.append(Surface(shifted, torch.from_numpy(shifted[:, PROJ_NORMAL:].copy()), HERE).medians)
    counted = floats((moved[0].rows == moved[1].rows) & (moved[0].alphas > 0) & (moved[1].alphas > 0))
    medians_backward(rows, HERE, surface.medians, counted, counted, grads := np.zeros_like(rows))
    change = counted * (moved[0].alphas - moved[1].alphas + moved[0].depths - moved[1].depths)
    found = grads[:, column] / (rows[:, PROJ_OPACITY] if column == PROJ_OPACITY else 1)  # that one is of the logarithm
    np.testing.assert_allclose(
        found,
        np.bincount(surface.medians.rows.ravel(), change.ravel(), len(rows)) / 2e-3,
        atol=0.03 * np.abs(found).max(),
    )


def test_a_warp_carries_colours_and_knows_what_the_source_cannot_see():
    depth, colours = on_the_wall(THERE)
    depth[:, :24] *= 0.9  # something stands in front of its left half
    pixels = np.pad(colours * 255, [(0, 0), (0, 0), (0, 1)]).round().astype(np.uint8)
    warped = warp(wall(HERE), Source(THERE, pixels, torch.from_numpy(floats(depth))), 3)
    assert not warped.is_visible[:, :23].any() and warped.is_visible[4:-4, 26:42].all()
    assert psnr(warped.colours.permute(1, 2, 0)[warped.is_visible], on_the_wall(HERE)[1][warped.is_visible]) > 40


def test_the_exposure_is_recovered():
    base, matrix = torch.rand(3, 20, 20, generator=torch.manual_seed(0)), torch.eye(3, 4) * 0.7 + 0.05
    theirs = torch.einsum("ij,jhw->ihw", matrix[:, :3], base) + 0.05
    np.testing.assert_allclose(exposure_of(base, [Warp(theirs, base[0] > 0.1, base)], np.ones(1)), matrix, atol=0.02)


def test_the_network_is_the_papers_size():
    assert sum(one.numel() for one in Residual().parameters()) == 66_095


@pytest.fixture(scope="module")
def trained(capture, tmp_path_factory):
    """With too few splats for the speckles."""
    folder = tmp_path_factory.mktemp("project")
    settings = TrainSettings(steps=500, cap=400, holdout=8, renderer=IMAGE_BASED)
    job = Run(shutil.copytree(capture, folder / "capture"), settings, stem=folder / "a")
    while job.trainer.step < 480:
        job.trainer.advance()
    job.save()
    with pytest.warns(Note, match="Resuming at step 480"):
        job = Run(folder / "capture", settings, stem=folder / "a")
    job.train_for(silent)
    write_splats(job.splats(), folder / "model.ply")
    return folder, job


def test_the_photos_add_detail(trained):
    report = trained[1].report(read_splats(trained[0] / "model.ply"))
    assert report["psnr"] > report["sorted_psnr"] + 1


def test_bands_leave_no_seam(trained, monkeypatch):
    splats, camera = read_splats(trained[0] / "model.ply"), trained[1].held_out[1].camera.resized(96, 160)
    whole = render(splats, camera).colour
    monkeypatch.setattr(correction, "_BAND_PIXELS", 1)
    assert psnr(render(splats, camera).colour, whole) > 60


def test_the_photos_are_found_by_relative_path(trained, tmp_path, capsys):
    moved = shutil.copytree(trained[0], tmp_path / "moved")
    command = ["render", moved / "model.ply", "-o", tmp_path / "a.png", "--size", 64, 64, "--eye", 2, 2, 0]
    assert run(*command) == 0
    before = (tmp_path / "a.png").read_bytes()
    (moved / "capture/images").rename(tmp_path / "elsewhere")
    assert run(*command) == 2 and "If they have moved" in capsys.readouterr().err
    assert run(*command, "--photos", tmp_path / "elsewhere") == 0 and (tmp_path / "a.png").read_bytes() == before
    assert run(*command, "--renderer", SORTED) == 0 and (tmp_path / "a.png").read_bytes() != before


def test_no_photo_shows_through_other_colours(trained, style_file, tmp_path):
    splats, camera = read_splats(trained[0] / "model.ply"), trained[1].held_out[1].camera
    for changed in (stylize(splats, style_file), replace(splats, dc=splats.dc[:, ::-1].copy())):
        assert np.array_equal(render(changed, camera).colour, render(changed, camera, renderer=SORTED).colour)
        write_splats(changed, tmp_path / "changed.ply")
        assert renderer_of(read_splats(tmp_path / "changed.ply")) == SORTED
    with pytest.warns(Note, match="the detail from the photos"):
        write_splats(splats, tmp_path / "plain.spz")
