"""Coordinates of a map's size keep their detail."""

import json
import warnings

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData
from samples import FAR, assert_same, ball, psnr, random_splats, run, weighted, write_georeferenced

from splatelier.core.errors import Note, SplatelierError
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.joining import join
from splatelier.core.origin import translation
from splatelier.core.render.framing import framed
from splatelier.core.render.renderer import render
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.transform import georeferenced, localized, transformed

NEAR = random_splats(2000, degree=1)


@pytest.fixture
def far(tmp_path):
    return write_georeferenced(NEAR, tmp_path / "far.ply")


@pytest.mark.parametrize("text", [False, True])
def test_reading_keeps_every_digit(tmp_path, text):
    path = write_georeferenced(NEAR, tmp_path / "far.ply", text)
    if text:
        path.write_bytes(path.read_bytes().replace(b"property double", b"property float"))
    assert_same(localized(read_splats(path), FAR), NEAR)


def test_doubles_near_zero_make_an_ordinary_splat(tmp_path):
    splats = read_splats(write_georeferenced(NEAR, tmp_path / "near.ply", origin=np.array([50, 0, 0])))
    assert "origin" not in splats.meta and splats.means[:, 0].min() > 45


def test_the_command_line_works_in_the_files_coordinates(far, tmp_path, capsys):
    write_splats(NEAR, near := tmp_path / "near.ply")
    for path, zero in ((near, np.zeros(3)), (far, FAR)):
        view = ["--eye", *(zero + [0, 0, -4]), "--target", *zero]  # noqa: RUF005
        for name, options in (("given", view), ("framed", [])):
            assert run("render", path, "-o", tmp_path / f"{path.stem}-{name}.png", "--size", 96, 96, *options) == 0
    for name in ("given", "framed"):
        pictures = [np.array(Image.open(tmp_path / f"{stem}-{name}.png")) / 255 for stem in ("near", "far")]
        assert psnr(*pictures) > 55 and pictures[0][..., 3].mean() > 0.2
    assert run("info", far, "--json") == 0
    np.testing.assert_allclose(json.loads(capsys.readouterr().out)["min"], FAR + NEAR.means.min(axis=0), 0, 1e-5)


@pytest.mark.parametrize("suffix", [".ply", ".glb"])
def test_formats_that_hold_doubles_keep_the_place(far, tmp_path, suffix):
    with warnings.catch_warnings(action="error"):
        write_splats(read_splats(far), tmp_path / f"out{suffix}")
    assert_same(localized(read_splats(tmp_path / f"out{suffix}"), FAR), NEAR)
    if suffix == ".ply":
        np.testing.assert_allclose(
            PlyData.read(tmp_path / "out.ply")["vertex"]["y"], FAR[1] + NEAR.means[:, 1].astype(float), 0, 1e-6
        )


@pytest.mark.parametrize("suffix", [".compressed.ply", ".splat", ".spz", ".sog"])
def test_other_formats_keep_the_detail_and_name_the_origin(far, tmp_path, suffix):
    with pytest.warns(Note, match="now count from 500000, 4000000, 120"):
        write_splats(splats := read_splats(far), tmp_path / f"out{suffix}")
    found = read_splats(tmp_path / f"out{suffix}")
    np.testing.assert_allclose(np.sort(found.means, axis=0), np.sort(splats.means, axis=0), atol=2e-3)


def test_painting_joining_and_turning(far, tmp_path, style_file):
    splats, tile = read_splats(far), read_splats(write_georeferenced(NEAR, tmp_path / "b.ply", origin=FAR + 40))
    assert stylize(splats, style_file).origin.tolist() == splats.origin.tolist()
    assert_same(localized(join([splats, tile]), FAR), join([NEAR, transformed(NEAR, translation(np.full(3, 40)))]))
    with pytest.raises(SplatelierError, match="too far apart"):
        join([NEAR, splats])
    turn = np.eye(4)[[1, 2, 0, 3]]
    assert_same(localized(transformed(splats, turn), turn[:3, :3] @ FAR), transformed(NEAR, turn))


def test_a_renderers_record_follows_the_origin(tmp_path):
    near = weighted(NEAR)
    write_splats(georeferenced(near, FAR), tmp_path / "a.ply")
    camera = framed(near, 40, 64, 64)
    assert psnr(render(read_splats(tmp_path / "a.ply"), camera.moved(FAR)).colour, render(near, camera).colour) > 60


def test_training_far_out_is_as_good_as_near_zero(capture, own_capture, tmp_path):
    top = json.loads((own_capture / "transforms.json").read_text())
    for frame in top["frames"]:
        frame["transform_matrix"] = (translation(FAR) @ frame["transform_matrix"]).tolist()
    (own_capture / "transforms.json").write_text(json.dumps(top))
    scan, scores = write_georeferenced(ball(1000), tmp_path / "scan.ply"), []
    write_splats(ball(1000), tmp_path / "near-scan.ply")
    for folder, points in ((capture, tmp_path / "near-scan.ply"), (own_capture, scan)):
        outputs = ["-o", tmp_path / "out.ply", "--report", tmp_path / "out.json"]
        assert run("train", folder, *outputs, "--steps", 150, "--cap", 2000, "--holdout", 8, "--scan", points) == 0
        scores.append(json.loads((tmp_path / "out.json").read_text())["psnr"])
    assert scores[0] > 22 and scores[1] == pytest.approx(scores[0], abs=0.3)
    radii = np.linalg.norm(localized(read_splats(tmp_path / "out.ply"), FAR).means, axis=1)
    assert np.median(np.abs(radii - 1)) < 0.05
    assert run("analyze", tmp_path / "out.ply", "-o", tmp_path / "report", "--capture", own_capture, "--views", 3) == 0
