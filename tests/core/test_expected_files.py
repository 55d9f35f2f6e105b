"""The renderer and the formats against what independent programs made of one small splat: see tests/expected."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from plyfile import PlyData
from samples import assert_same, covariances, psnr

from splatelier.core.camera import Camera
from splatelier.core.formats import WRITERS, read_splats, write_splats
from splatelier.core.render.renderer import render
from splatelier.core.splats import Splats

EXPECTED = Path(__file__).parents[1] / "expected"
DECODED = ["scene.compressed.ply", "scene.v3.spz", "scene.v4.spz", "scene.sog", "scene.splat", "scene.ksplat"]
SAME_PICTURE = 65  # dB; we reach 84, and the mildest of the mistakes below scores 36
ROUNDING = 0.025  # over half the coarsest step of any format: a compressed PLY's harmonics, in steps of 1 / 32
SHAPE_ROUNDING = 0.08  # of a variance: SPZ stores a scale's logarithm in steps of 1 / 16
# Of the kind that a wrong reader, writer or renderer makes.
MISTAKES = {
    "x mirrored": lambda splats: {"means": splats.means * np.float32([-1, 1, 1])},
    "y and z exchanged": lambda splats: {"means": splats.means[:, [0, 2, 1]]},
    "scales reversed": lambda splats: {"scales": splats.scales[:, ::-1].copy()},
    "w last": lambda splats: {"quats": np.roll(splats.quats, -1, axis=1)},
    "rotation inverted": lambda splats: {"quats": splats.quats * np.float32([1, -1, -1, -1])},
    "opacity inverted": lambda splats: {"opacities": 1 - splats.opacities},
    "BGR": lambda splats: {"dc": splats.dc[:, ::-1].copy()},
    "BGR harmonics": lambda splats: {"harmonics": splats.harmonics[..., ::-1].copy()},
    **{
        f"sign of harmonic {index}": lambda splats, index=index: {
            "harmonics": np.where(np.arange(15)[:, None, None] == index, -splats.harmonics, splats.harmonics)
        }
        for index in range(15)
    },
}


def plain_ply(path):
    """Through plyfile, and not our reader."""
    rows = PlyData.read(path, mmap=False)["vertex"].data

    def columns(prefix):
        count = sum(name.startswith(prefix) for name in rows.dtype.names)
        return np.float32([rows[f"{prefix}{index}"] for index in range(count)]).reshape(count, len(rows)).T.copy()

    means, quats = np.column_stack([rows[axis] for axis in "xyz"]), columns("rot_")
    harmonics = columns("f_rest_").reshape(len(rows), 3, -1).transpose(2, 0, 1).copy()
    quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    return Splats(
        means, np.exp(columns("scale_")), quats, 1 / (1 + np.exp(-rows["opacity"])), columns("f_dc_"), harmonics
    )


@pytest.fixture
def scene():
    return plain_ply(EXPECTED / "scene.ply")


def assert_same_but_for_rounding(found, expected):
    """In any order."""
    assert len(found) == len(expected)
    found = found[np.linalg.norm(expected.means[:, None] - found.means, axis=2).argmin(axis=1)]
    for name in ("means", "opacities", "dc", "harmonics"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=ROUNDING, err_msg=name)
    size = expected.scales.max(axis=1)[:, None, None] ** 2
    np.testing.assert_allclose(covariances(found) / size, covariances(expected) / size, atol=SHAPE_ROUNDING)


def worst_psnr(splats):
    with np.load(EXPECTED / "pictures.npz") as file:
        views, pictures = json.loads(file["views"].item()), file["rgba"]
    _, height, width, _ = pictures.shape
    frames = [render(splats, Camera.look_at(**view, width=width, height=height)) for view in views]
    return min(psnr(np.dstack([one.colour, one.alpha]), rgba) for one, rgba in zip(frames, pictures, strict=True))


def test_we_draw_the_independent_renderers_pictures(scene):
    assert worst_psnr(scene) > SAME_PICTURE


@pytest.mark.parametrize("name", ["scene.ply", "scene.glb"])
def test_we_read_the_lossless_files(name, scene):
    assert_same(read_splats(EXPECTED / name), scene)


@pytest.mark.parametrize("name", DECODED)
def test_we_decode_as_the_independent_reader_does(name):
    # It centres a .splat quaternion's bytes on 127.5, where the format's own writer uses 128.
    tolerance = 2e-3 if name == "scene.splat" else 1e-4
    assert_same(read_splats(EXPECTED / name), plain_ply(EXPECTED / f"decoded/{name}.ply"), tolerance)


def test_plyfile_reads_our_ply(scene, tmp_path):
    write_splats(scene, tmp_path / "ours.ply")
    assert_same(plain_ply(tmp_path / "ours.ply"), scene)


@pytest.mark.filterwarnings("ignore::splatelier.core.errors.Note")
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_we_write_decodes_to_the_scene(suffix, scene, tmp_path):
    """Each reader is tied to the independent one above, so it cannot cancel a mistake of its writer."""
    write_splats(scene, tmp_path / f"ours{suffix}")
    assert_same_but_for_rounding(read_splats(tmp_path / f"ours{suffix}"), scene.bare() if suffix == ".splat" else scene)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_these_checks_see_a_mistake(mistake, scene):
    wrong = replace(scene, **MISTAKES[mistake](scene))
    assert worst_psnr(wrong) < SAME_PICTURE - 15
    for check in (assert_same, assert_same_but_for_rounding):
        with pytest.raises(AssertionError):
            check(wrong, scene)


def test_the_files_are_small():
    assert sum(path.stat().st_size for path in EXPECTED.rglob("*") if path.is_file()) < 150_000
