"""Reading captures as people have them, and saying what is wrong with the others."""

import json
import shutil

import numpy as np
import pycolmap
import pytest
from PIL import Image
from samples import psnr

from splatelier.core.captures import read_capture
from splatelier.core.captures.capture import camera_centres
from splatelier.core.captures.clouds import read_cloud
from splatelier.core.captures.photos import PhotoCache, read_depth, read_photo
from splatelier.core.errors import Note, SplatelierError


def edit(folder, change):
    top = json.loads((folder / "transforms.json").read_text())
    change(top)
    (folder / "transforms.json").write_text(json.dumps(top))


def poses(capture):
    return np.array([view.camera.view for view in capture.views])


@pytest.mark.parametrize(
    ("name", "count", "size", "points"),
    [("plush", 97, (989, 742), 25784), ("fern", 20, (504, 378), 10091), ("can", 71, (720, 1280), 4414)],
)
def test_real_colmap_captures(data, name, count, size, points):
    capture = read_capture(data / "captures" / name)
    assert (len(capture.views), len(capture.points.positions)) == (count, points)
    assert read_photo(capture.views[0]).pixels.shape == (size[1], size[0], 4)


def test_colmap_text_from_a_windows_editor(data, tmp_path):
    (sparse := tmp_path / "sparse/0").mkdir(parents=True)
    shutil.copytree(data / "captures/fern/images_8", tmp_path / "images_8")
    pycolmap.Reconstruction(data / "captures/fern/sparse/0").write_text(sparse)
    for file in sparse.iterdir():
        file.write_text(file.read_text().replace(" 1 ", "\t1  "), "utf-8-sig", newline="\r\n")
    np.testing.assert_allclose(poses(read_capture(tmp_path)), poses(read_capture(data / "captures/fern")), atol=1e-9)


@pytest.mark.parametrize("name", ["cameras", "images", "points3D"])
def test_a_colmap_file_that_is_cut_short(data, tmp_path, name):
    folder = shutil.copytree(data / "captures/can", tmp_path / "can", copy_function=shutil.copyfile)
    file = folder / f"sparse/0/{name}.bin"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    with pytest.raises(SplatelierError, match="cut short"):
        read_capture(folder)


@pytest.mark.parametrize("keys", [{"k1": 0.2, "k2": -0.05, "p1": 0.01}, {"camera_model": "OPENCV_FISHEYE", "k1": 0.1}])
def test_a_distorted_photo_is_straightened(own_capture, keys):
    def pattern(rays):
        return 0.5 + 0.5 * np.sin(14 * rays[:, 0]) * np.cos(11 * rays[:, 1])

    edit(own_capture, lambda top: top["frames"][0].update(keys))
    view = read_capture(own_capture).views[0]
    pixels, camera = np.indices((80, 96))[::-1].reshape(2, -1).T + 0.5, view.camera
    taken = pattern(view.frame.lens.cam_from_img(pixels)).reshape(80, 96)
    Image.fromarray(np.uint8(255 * taken + 0.5)).save(view.frame.photo)
    expected = pattern((pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)).reshape(80, 96)
    assert psnr(read_photo(view).colours[..., 0], expected) > 40 > psnr(taken, expected)


def test_the_nerf_synthetic_layout(own_capture):
    expected = read_capture(own_capture)
    top = json.loads((own_capture / "transforms.json").read_text())
    frames = [
        {"file_path": ".\\images\\" + frame["file_path"][7:-4], "transform_matrix": frame["transform_matrix"]}
        for frame in top["frames"]
    ]
    (own_capture / "transforms.json").unlink()
    angle = 2 * np.arctan(48 / top["fl_x"])
    (own_capture / "transforms_train.json").write_text(
        json.dumps({"camera_angle_x": angle, "frames": frames}), "utf-16"
    )
    found = read_capture(own_capture)
    np.testing.assert_allclose(poses(found), poses(expected))
    assert found.views[3].camera.fy == pytest.approx(top["fl_x"])
    photo = read_photo(found.views[0])
    assert photo.has_alpha and not photo.pixels[0, 0].any() and photo.opaque[40, 48]


def test_depth_and_masks(own_capture):
    Image.fromarray(np.uint8(np.indices((80, 96))[1] < 48)).save(own_capture / "mask.png")
    edit(own_capture, lambda top: top["frames"][0].update(mask_path="mask.png"))
    view = read_capture(own_capture, downscale=2).views[0]
    assert read_photo(view).mask.mean(axis=0).tolist() == [1] * 24 + [0] * 24
    assert read_depth(view, view.frame.depth, view.frame.depth_unit)[20, 24] == pytest.approx(2.2, abs=0.03)


def test_missing_photos_are_skipped_and_counted(own_capture):
    (own_capture / "images/03.png").unlink()
    with pytest.warns(Note, match="Skipped 1 of 24"):
        capture = read_capture(own_capture)
    assert (len(capture.views), capture.skipped) == (23, 1)


def test_the_cache_keeps_within_its_capacity(capture):
    views, photos = read_capture(capture).views, PhotoCache(capacity=3 * 96 * 80 * 4)
    first = [photos[view] for view in views]
    photos.prefetch(views[5])
    assert sum(photos[view] is photo for view, photo in zip(views, first, strict=True)) == 3
    np.testing.assert_array_equal(photos[views[5]].pixels, first[5].pixels)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: Image.new("RGB", (80, 96)).save(folder / "images/05.png"), r"05\.png is 80 x 96.*rotated"),
        (lambda folder: Image.new("RGB", (48, 40)).save(folder / "images/05.png"), r"05\.png is 48 x 40.*96 x 80"),
        (lambda folder: (folder / "images/05.png").write_text("x"), r"05\.png: it is damaged"),
        (lambda folder: shutil.rmtree(folder / "images"), "None of the 24 photos"),
        (lambda folder: (folder / "transforms.json").write_text("{"), r"transforms\.json: it is malformed"),
        (lambda folder: edit(folder, lambda top: top.pop("fl_x")), "frame 1 lacks 'fl_x"),
        (lambda folder: edit(folder, lambda top: top["frames"][2].update(transform_matrix=[[0] * 4] * 4)), "frame 3"),
        (lambda folder: [shutil.rmtree(folder), folder.mkdir()], "is no capture"),
    ],
)
def test_what_is_wrong_is_named(own_capture, spoil, message):
    spoil(own_capture)
    with pytest.raises(SplatelierError, match=message):
        read_capture(own_capture)


def test_bare_photos_are_posed(data, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "photos").mkdir()
    known = read_capture(data / "captures/fern").views[:8]
    for view in known:
        shutil.copyfile(view.frame.photo, folder / f"my {view.frame.name}")
    found = read_capture(folder)
    ours, theirs = (
        np.linalg.norm(centres[:, None] - centres, axis=2)
        for centres in (camera_centres(found.views), camera_centres(known))
    )
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=0.04)
    assert len(list(folder.iterdir())) == 8
    np.testing.assert_array_equal(poses(read_capture(folder)), poses(found))


def test_photos_that_cannot_be_posed(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path / "home"))
    for seed in range(4):
        Image.fromarray(np.random.default_rng(seed).integers(256, size=(90, 90, 3), dtype="u1")).save(
            tmp_path / f"{seed}.png"
        )
    with pytest.raises(SplatelierError, match="too few features match"):
        read_capture(tmp_path)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".xyzrgb", ".pts"])
def test_point_clouds(tmp_path, suffix):
    import open3d

    positions, colours = np.random.default_rng(0).random((2, 50, 3))
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(positions))
    cloud.colors = open3d.utility.Vector3dVector(colours)
    open3d.io.write_point_cloud(tmp_path / f"scan{suffix}", cloud)
    np.testing.assert_allclose(read_cloud(tmp_path / f"scan{suffix}"), (positions, colours), atol=0.003)
