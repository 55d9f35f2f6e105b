"""Weighted-sum splats as their users meet them. test_gradients.py has the backward pass."""

import json
from dataclasses import replace

import numpy as np
import pytest
from samples import ball, psnr, random_splats, run, weighted

from splatelier.core.camera import Camera
from splatelier.core.errors import SplatelierError
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.joining import join
from splatelier.core.render import rasterizer
from splatelier.core.render.renderer import render
from splatelier.core.render.weighted_sum import KINDS
from splatelier.core.renderers import SORTED, WEIGHTED_SUM, renderer_of
from splatelier.core.splats import Splats
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.support.progress import silent
from splatelier.core.train.run import Run
from splatelier.core.train.settings import TrainSettings
from splatelier.core.transform import transformed

CAMERA = Camera.look_at((0.4, -0.5, -3.5), (0, 0, 0), (0, -1, 0), 40, 64, 48)


@pytest.mark.parametrize("weight", KINDS)
def test_the_order_does_not_matter_and_nothing_is_sorted(weight, monkeypatch):
    monkeypatch.setattr(rasterizer, "depth_order", None)
    splats = weighted(random_splats(500, degree=2), weight)
    first, second = (render(one, CAMERA) for one in (splats, splats[np.random.default_rng(0).permutation(500)]))
    assert first.alpha.max() > 0.9
    np.testing.assert_allclose(first.colour, second.colour, atol=1e-5)


def test_two_splats_pass_each_other_without_popping():
    pair = weighted(Splats.plain([(-0.05, 0, 0), (0.05, 0, 0)], 0.4, (1, 0, 0, 0), 0.9, [(1, 0, 0), (0, 0, 1)]))

    def jump(renderer):
        cameras = (Camera.look_at((x, 0, -3), (0, 0, 0), (0, -1, 0), 40, 32, 32) for x in (-0.002, 0.002))
        return np.abs(np.subtract(*(render(pair, one, renderer=renderer).colour for one in cameras))).max()

    assert jump(SORTED) > 0.5 and jump(WEIGHTED_SUM) < 0.01


def test_a_moved_model_looks_the_same_from_a_moved_camera():
    splats = weighted(random_splats(300, degree=1))
    matrix = np.array([[0, 2, 0, 1], [0, 0, 2, 2], [2, 0, 0, 3], [0, 0, 0, 1.0]])
    camera = replace(CAMERA, view=np.diag([2, 2, 2, 1]) @ CAMERA.view @ np.linalg.inv(matrix))
    assert psnr(render(transformed(splats, matrix), camera).colour, render(splats, CAMERA).colour) > 60


def test_only_plain_ply_holds_it(tmp_path):
    write_splats(splats := weighted(random_splats()), tmp_path / "a.ply")
    assert psnr(render(read_splats(tmp_path / "a.ply"), CAMERA).colour, render(splats, CAMERA).colour) > 80
    for name in ("b.spz", "b.compressed.ply", "b.glb"):
        with pytest.raises(SplatelierError, match="Convert it to the sorted renderer"):
            write_splats(splats, tmp_path / name)
    with pytest.raises(SplatelierError, match="cannot be joined"):
        join([splats, ball()])
    with pytest.raises(SplatelierError, match="no weighted-sum model"):
        render(ball(), CAMERA, renderer=WEIGHTED_SUM)
    assert [file.name for file in tmp_path.iterdir()] == ["a.ply"]


def test_it_trains_resumes_and_takes_paint(capture, tmp_path, style_file):
    settings = TrainSettings(steps=400, cap=3000, holdout=8, renderer=WEIGHTED_SUM)
    job = Run(capture, settings, stem=tmp_path / "a")
    while job.trainer.step < 390:
        job.trainer.advance()
    job.save()
    with pytest.warns(match="Resuming"):
        resumed = Run(capture, settings, stem=tmp_path / "a")
    for one in (job, resumed):
        one.train_for(silent)
    assert np.array_equal(job.trainer.model.params, resumed.trainer.model.params)
    splats = job.splats()
    assert job.report(splats)["psnr"] > 24
    painted, camera = stylize(splats, style_file), job.held_out[1].camera
    frame = render(painted, camera)
    red, _, blue = frame.colour[frame.alpha > 0.9].mean(axis=0)
    assert renderer_of(painted) == WEIGHTED_SUM and red > 0.7 and blue < 0.35


def test_conversion_there_and_back(tmp_path, capsys):
    write_splats(ball(1500), tmp_path / "a.ply")
    small = ["--steps", 400, "--longest-side", 64]
    assert run("convert", tmp_path / "a.ply", tmp_path / "b.ply", "--renderer", WEIGHTED_SUM, *small) == 0
    assert run("convert", tmp_path / "b.ply", tmp_path / "c.ply", "--renderer", SORTED, *small) == 0
    assert run("info", tmp_path / "b.ply", "--json") == 0
    assert json.loads(capsys.readouterr().out)["renderer"] == WEIGHTED_SUM
    first, second, third = (render(read_splats(tmp_path / f"{name}.ply"), CAMERA).colour for name in "abc")
    assert min(psnr(first, second), psnr(first, third)) > max(
        25, psnr(first, render(weighted(ball(1500)), CAMERA).colour) + 3
    )
    assert not read_splats(tmp_path / "c.ply").extras
