"""Where a splat is seen from, and the coat that follows."""

import json
from dataclasses import replace

import numpy as np
import pytest
from samples import FAR, ball, stripes, wall

from splatelier.core.axes import up_axis, upright
from splatelier.core.camera import Camera
from splatelier.core.captures import read_capture
from splatelier.core.errors import SplatelierError
from splatelier.core.joining import join
from splatelier.core.render.renderer import render
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.stylize.settings import StylizeSettings as Settings
from splatelier.core.support.arrays import lengths
from splatelier.core.support.progress import silent
from splatelier.core.views.automatic import find_views
from splatelier.core.views.named import MAX_VIEWS, read_views, usable_views

VIEW = {"eye": [0, 0, -6], "target": [0, 0, 0], "up": [0, -1, 0], "fov": 50}
FRONT = Camera.look_at(*VIEW.values(), 448, 448)


def views_of(splats):
    return find_views(splats, upright(up_axis(splats)), silent)


def eyes(splats):
    return np.array([view.eye for view in views_of(splats)])


def test_an_object_is_seen_from_all_around():
    found = eyes(ball())
    assert (lengths(found) > 1.5).all() and (found.min(axis=0) < -1.5).all() and (found.max(axis=0) > 1.5).all()


def test_a_hollow_scan_is_seen_from_outside_and_a_room_from_inside(real_scene):
    burger, room = real_scene("burger"), real_scene("showroom")
    assert (lengths(eyes(burger) - np.median(burger.means, axis=0)) > 1).all()
    low, high = np.quantile(room.means, [0.01, 0.99], axis=0)
    assert ((low < (found := eyes(room))) & (found < high)).all()
    assert (np.ptp(found, axis=0)[:2] > 0.4 * (high - low)[:2]).all()


def test_generated_surfaces_are_told_apart_by_their_shape():
    def shell(*size):
        unit = ball(6000)
        return replace(unit, means=np.float32(size) * unit.means / np.abs(unit.means).max(axis=1, keepdims=True))

    def is_inside(splats):
        return (np.abs(eyes(replace(splats, scales=np.full_like(splats.scales, 0.06)))) < 1).all(axis=1).mean()

    assert is_inside(shell(1, 0.4, 1)) == 1 and is_inside(shell(1, 1, 1)) == 0


def test_a_lawn_is_mostly_seen_from_above(real_scene):
    assert 0.75 < (eyes(real_scene("daffodil"))[:, 1] < 0).mean() < 1


def test_a_scan_that_stands_on_its_head_is_painted_upright(real_scene):
    def ups(name):
        return np.mean([-view.view[1, :3] for view in views_of(real_scene(name))], axis=0)

    assert ups("penguin") @ upright(up_axis(real_scene("penguin")))[2] < -0.5
    assert ups("narcissus") @ upright(up_axis(real_scene("narcissus")))[2] > 0.5


def test_the_coat_is_fine_where_the_camera_goes():
    walls = join(
        [replace(wall(40), means=wall(40).means + np.float32(place)) for place in ((0, 0, -3), (0, 5, 12), (30, 0, 0))]
    )
    painted = stylize(walls, stripes(), Settings(), views=[FRONT])
    near, far, unseen = (
        np.count_nonzero(np.abs(painted.means - place).max(axis=1) < 2)
        for place in ((0, 0, -3), (0, 5, 12), (30, 0, 0))
    )
    pixels = np.count_nonzero(render(walls[:1600], FRONT).alpha > 0.1)
    assert near == pytest.approx(pixels / 1.9**2, rel=0.25)
    assert near > 3.5 * far and near > 4 * unseen > 0
    assert len(stylize(walls, stripes(), Settings(budget=5000), views=[FRONT])) <= len(walls) + 5000


def test_a_distant_view_costs_the_coat_at_most_one_doubling():
    usual, far = (stylize(wall(), stripes(), views=views) for views in (None, [FRONT.moved(np.array([0, 0, -8]))]))
    assert len(far) > 0.2 * len(usual)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_views(tmp_path, encoding):
    (path := tmp_path / "views.JSON").write_text(json.dumps([VIEW, VIEW | {"aspect": 2, "name": "wide"}]), encoding)
    square, wide = read_views(path)
    np.testing.assert_allclose(square.view, FRONT.view)
    assert square.fy / square.height == pytest.approx(FRONT.fy / 448) and wide.width == 2 * wide.height


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "Cannot read the views"),
        ("[]", "must hold a list"),
        (json.dumps({"statue": [VIEW]}), "must hold a list"),
        (json.dumps([VIEW, {"eye": [0, 0, 1]}]), "View 2 of .* has no target"),
        (json.dumps([VIEW | {"up": [0, 1]}]), "three numbers"),
        (json.dumps([VIEW | {"fov": 0}]), "View 1 of .*field of view"),
        (json.dumps([VIEW | {"fov": 0.785}]), "radians"),
        (json.dumps([VIEW | {"eye": [0, 0, 0]}]), "two different"),
    ],
)
def test_a_bad_list_says_what_is_wrong(tmp_path, text, message):
    (tmp_path / "views.json").write_text(text)
    with pytest.raises(SplatelierError, match=message):
        read_views(tmp_path / "views.json")


def test_a_capture_gives_its_cameras(stored):
    expected = [view.camera.view for view in read_capture(stored / "capture").views]
    for path in (stored / "capture", stored / "capture/transforms.json"):
        np.testing.assert_allclose([view.view for view in read_views(path)], expected)


def test_many_views_are_thinned_and_a_lone_one_is_kept():
    path = [FRONT.moved(np.array([x, 0, 0])) for x in np.linspace(0, 1, 500)]
    kept = usable_views([*path, *[FRONT] * 50, FRONT.moved(np.array([0, 3, 0]))], ball(100))
    assert len(kept) == MAX_VIEWS and kept[-1].eye[1] == pytest.approx(3)
    assert len(usable_views([FRONT] * 9, ball(100))) == 1


def test_orthographic_and_georeferenced_views_see_the_same():
    flat, splats = replace(FRONT, orthographic=True, fx=100, fy=100), ball()
    (view,) = usable_views([flat.moved(FAR)], splats.with_origin(FAR))
    assert not view.orthographic and np.abs(render(splats, view).alpha - render(splats, flat).alpha).mean() < 0.002
