"""Stylize on scans that are not one upright object."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from samples import ball, stripes, wall
from scipy.ndimage import gaussian_filter, sobel
from scipy.spatial.transform import Rotation

from splatelier.core.camera import Camera
from splatelier.core.errors import Note, SplatelierError
from splatelier.core.joining import join
from splatelier.core.render.framing import framed
from splatelier.core.render.renderer import render
from splatelier.core.splats import Splats
from splatelier.core.stylize.pipeline import Easel, stylize
from splatelier.core.stylize.settings import StylizeSettings as Settings
from splatelier.core.stylize.style_picture import as_style, read_style
from splatelier.core.stylize.synthesis.exemplar import Exemplar
from splatelier.core.support.arrays import lengths
from splatelier.core.transform import transformed

STYLE, UP = stripes(), (0, -1, 0)
FRONT = Camera.look_at((0, 0, -3), (0, 0, 0), UP, 30, 240, 240)
STAND = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # from -Y up to the world's +Z


def turn(axis, degrees):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    return matrix


def grey(splats, camera=FRONT):
    return render(splats, camera).over(0.5).mean(axis=2)


def slant(picture):
    """Of its lines, in degrees from level; and how well they agree, from 0 to 1."""
    doubled = np.mean((sobel(picture, 0) + 1j * sobel(picture, 1)) ** 2)
    return np.degrees(np.angle(doubled)) / 2, abs(doubled) / np.mean(sobel(picture, 0) ** 2 + sobel(picture, 1) ** 2)


def period(picture):
    """Of its level stripes, in pixels."""
    rises = np.diff((picture > picture.mean()).astype(int), axis=0) > 0
    return np.median(np.concatenate([np.diff(np.flatnonzero(column)) for column in rises.T]))


def scaled(splats, factor, place=(0, 0, 0)):
    return replace(splats, means=splats.means * factor + np.float32(place), scales=splats.scales * factor)


BACKGROUNDS = {
    "dome": lambda: scaled(ball(1800), 100),
    "near dome": lambda: scaled(ball(8000), 10),
    "ground": lambda: scaled(
        transformed(replace(wall(45), scales=wall(45).scales * 0.3), turn("x", 90)), 50, (0, 1, 0)
    ),
    "second object": lambda: scaled(ball(4000), 1, (60, 0, 0)),
}


@pytest.mark.parametrize("name", BACKGROUNDS)
@pytest.mark.parametrize("budget", [-1, 40_000])
def test_a_background_is_painted_and_leaves_the_subject_its_splats_and_its_frame(name, budget):
    def own(splats):
        return (lengths(splats.means) < 1.1) & (splats.means[:, 1] < 0.9)

    subject, settings = ball(10_000), Settings(budget=budget)
    scene = join([subject, BACKGROUNDS[name]()])
    alone, painted = stylize(subject, STYLE, settings), stylize(scene, STYLE, settings)
    assert own(painted).sum() > 0.8 * own(alone).sum()
    far = painted.colours[lengths(painted.means) > 3]
    assert len(far) and np.mean(far[:, 0] > far[:, 2] + 0.3) > 0.95
    middle = np.s_[60:180, 60:180]
    assert period(grey(painted)[middle]) == pytest.approx(period(grey(alone)[middle]), rel=0.2)
    eye, own_eye, painted_eye = (framed(one, 45, 64, 64).eye for one in (subject, scene, painted))
    np.testing.assert_allclose(own_eye, eye, atol=0.2)
    assert lengths(painted_eye - eye) < 0.4 * lengths(eye)  # the ground at its foot is as dense as it is by now


def test_the_ground_has_no_hole_at_the_subjects_foot(real_scene):
    statue, floor = real_scene("narcissus").bare(), wall(130)
    ground = scaled(transformed(replace(floor, scales=floor.scales * 0.3), turn("x", 90)), 40, (0, 0.9, 0))
    painted = stylize(join([statue, replace(ground, meta=statue.meta)]), STYLE)
    assert render(painted, Camera.look_at((2, -2, -4), (0, 0.5, 0), UP, 45, 200, 200)).alpha.min() > 0.85


def test_a_guitar_keeps_its_splats_under_a_dome(real_scene):
    guitar = real_scene("guitar").bare()
    dome = replace(scaled(ball(16_000), 220), meta=guitar.meta)
    alone, domed = (stylize(one, STYLE) for one in (guitar, join([guitar, dome])))
    assert np.count_nonzero(lengths(domed.means) < 20) > 0.95 * len(alone)


def test_a_dark_thing_on_a_plain_floor_stays_readable(data):
    thing = scaled(ball(12_000), 0.25, (0, 0, -0.25))
    pattern = np.sign(np.sin(45 * thing.means[:, :1]) * np.sin(45 * thing.means[:, 1:2]))
    thing = Splats.plain(thing.means, thing.scales, thing.quats, 0.9, 0.28 + 0.1 * pattern)
    floor = wall(120)
    noise = np.random.default_rng(0).normal(0.5, 0.05, (len(floor), 1))
    scene = join([thing, replace(floor, dc=floor.dc + np.float32(noise))])
    before, after = grey(scene), grey(stylize(scene, data / "styles/starry_night.jpg"))
    radii = np.hypot(*(np.indices(before.shape) - 119.5))
    on_it, around = radii < 32, radii > 55
    assert 0.12 < after[on_it].mean() < after[around].mean() - 0.1
    assert np.corrcoef(before[on_it], after[on_it])[0, 1] > 0.7
    busy = np.hypot(sobel(after, 0), sobel(after, 1))
    assert busy[around].mean() < busy[on_it].mean()


def test_strokes_follow_the_worlds_up():
    easel, splats = Easel(), wall()
    assert abs(slant(grey(stylize(splats, STYLE, easel=easel)))[0]) < 3
    levelled = STAND @ turn("z", 36)[:3, :3]
    painted = transformed(stylize(splats, STYLE, to_world=levelled, easel=easel), turn("z", 36))
    assert abs(slant(grey(painted)[50:190, 50:190])[0]) < 3
    with pytest.raises(SplatelierError, match="3 x 3 or 4 x 4"):
        stylize(splats, STYLE, to_world=[0, 0, 1])


@pytest.mark.parametrize(("yaw", "pitch"), [(30, 0), (45, 0), (40, 35)])
def test_no_orientation_shows_the_grids(yaw, pitch):
    def look(matrix, style, seed=0):
        return grey(transformed(stylize(transformed(wall(), matrix), style, Settings(seed=seed)), matrix.T))

    matrix = turn("y", yaw) @ turn("x", pitch)
    angle, agreement = slant(look(matrix, STYLE))
    assert abs(angle) < 3 and agreement > 0.9 * slant(look(np.eye(4), STYLE))[1]
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(300, 300)), 4)
    pictures = np.array([look(matrix, (0.5 + 0.2 * clouds / clouds.std()).clip(0, 1), seed) for seed in (0, 1)])
    for axis in (1, 2):  # a grid would be one busy row or column, whatever the seed
        steps = np.abs(np.diff(pictures, axis=axis)).mean(axis=(0, 3 - axis))
        assert steps.max() < 1.5 * np.median(steps)


def test_a_small_budget_neither_swells_nor_blurs(real_scene, shared):
    statue, easel = real_scene("narcissus"), Easel()
    camera = Camera.look_at(
        **json.loads((shared / "judge/views.json").read_text())["narcissus"][1], width=512, height=512
    )
    frames = [
        render(stylize(statue, STYLE, Settings(budget=one), easel=easel), camera) for one in (0, 48_000, 200_000, -1)
    ]
    fine = [one - gaussian_filter(one, 2) for one in (frame.over(0.5).mean(axis=2) for frame in frames)]
    sharpness, hair = [one[frames[0].alpha > 0.99].std() for one in fine], np.s_[55:100, 280:360]
    assert all(more > 0.97 * less for less, more in pairwise(sharpness))
    assert np.corrcoef(fine[0][hair].ravel(), fine[1][hair].ravel())[0, 1] > 0.9
    assert abs(frames[1].alpha.sum() / frames[0].alpha.sum() - 1) < 0.01


def test_a_painted_splat_gains_nothing_from_another_coat(real_scene):
    first = painted = stylize(real_scene("potted_plant"), STYLE)
    for style in (stripes((20, 40, 200)), STYLE):
        painted = stylize(painted, style)
    assert len(painted) == len(first) > 50_000


def test_a_brush_width_is_the_same_on_every_object():
    small, large, settings = wall(150), scaled(wall(250), 2.5), Settings(brush_width=0.03)
    wanted = 0.03 * 32 / 8 * FRONT.fy / 3  # the picture has eight stripes
    assert period(grey(stylize(large, STYLE))) > 1.3 * period(grey(stylize(small, STYLE)))
    for splats in (small, large):
        assert period(grey(stylize(splats, STYLE, settings))) == pytest.approx(wanted, rel=0.1)
    halved = stylize(large, STYLE, settings, to_world=STAND / 2)
    assert period(grey(halved)) == pytest.approx(2 * wanted, rel=0.1)
    with pytest.warns(Note, match="too coarse"):
        stylize(wall(40), STYLE, Settings(brush_width=0.001))


def test_large_marks_are_as_crisp_as_small_ones():
    def edge_width(size):
        picture = grey(stylize(wall(), bars, Settings(brush_size=size), easel=easel))
        return np.ptp(np.quantile(picture, [0.1, 0.9])) / np.quantile(np.abs(np.diff(picture, axis=0)).max(axis=0), 0.5)

    easel, bars = Easel(), STYLE.resize((400, 300), Image.Resampling.NEAREST)
    assert edge_width(6) < 1.3 * edge_width(1)


def test_the_coat_stands_in_for_grass():
    random, count = np.random.default_rng(0), 60_000
    blades = Splats.plain(
        random.uniform(-1, 1, (count, 3)) * (1, 1, 0.03),
        (0.012, 0.004, 0.001),
        Rotation.random(count, random).as_quat(),
        0.9,
        random.uniform(0.3, 0.6, (count, 1)),
    )
    painted, oblique = stylize(blades, STYLE), Camera.look_at((0, -2, -2), (0, 0, 0), UP, 20, 240, 240)
    assert painted.means[np.abs(painted.means).max(axis=1) < 0.8, 2].std() < 0.3 * blades.means[:, 2].std()
    assert slant(grey(painted, oblique))[1] > 0.6
    assert render(painted, oblique).alpha.mean() > 0.98 * render(blades, oblique).alpha.mean()


def test_a_prints_title_is_not_copied(data):
    for side in (220, 340):
        shares = Exemplar([read_style(data / "styles/great_wave.jpg")], [1], side, 1, 0).sheets[1].shares
        height, width = len(shares), shares.shape[1] // 2
        assert not shares[round(0.08 * height) : round(0.28 * height), round(0.06 * width) : round(0.1 * width)].any()
        assert np.mean(shares > 0) > 0.5


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (70, 9, 4)])
@pytest.mark.parametrize("settings", [Settings(stroke_angle=30, brush_size=0.5), Settings(brush_size=8)])
def test_any_picture_can_be_copied_from(shape, settings):
    picture = as_style(np.random.default_rng(1).integers(40, 200, shape, np.uint8))
    painted = stylize(ball(500), [picture, STYLE], settings, weights=[50, 1])
    assert painted.finite_rows().all() and 0.15 < np.median(painted.colours) < 0.8
