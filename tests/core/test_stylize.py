import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import assert_same, ball, psnr, random_splats, stripes, wall

from splatelier.core.camera import Camera
from splatelier.core.errors import SplatelierError
from splatelier.core.joining import join
from splatelier.core.render.framing import framed
from splatelier.core.render.renderer import render
from splatelier.core.splats import Splats
from splatelier.core.stylize import memory
from splatelier.core.stylize.pipeline import Easel, stylize
from splatelier.core.stylize.presets import PRESETS
from splatelier.core.stylize.recipe import Recipe
from splatelier.core.stylize.settings import StylizeSettings as Settings
from splatelier.core.support.arrays import floats
from splatelier.core.transform import transformed

STYLE = np.asarray(stripes().convert("RGBA"))
FRONT = Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 30, 200, 200)
ABSENT = [name for name, there in (("cuda", torch.cuda), ("mps", torch.backends.mps)) if not there.is_available()]


@pytest.mark.parametrize("settings", [Settings(preset="paper", samples=2000), Settings(budget=0)])
def test_without_a_budget_only_colours_change(settings):
    splats = replace(ball(degree=2), extras={"label": np.arange(3000)})
    splats.means[7] = 9  # a floater is painted too
    painted = stylize(splats, STYLE, settings)
    assert_same(painted, splats, 0, colours=False)
    np.testing.assert_array_equal(painted.extras["label"], splats.extras["label"])
    assert painted.sh_degree == 0
    assert (painted.colours[:, 0] > painted.colours[:, 2] + 0.3).all()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_seed_repeats_and_another_differs(preset):
    first, again, other = (
        stylize(wall(60), STYLE, Settings(preset=preset, samples=4000, seed=seed)) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.dc, again.dc)
    assert np.abs(first.dc - other.dc).mean() > 0.01


@pytest.mark.parametrize(
    ("budget", "least", "most"),
    [(-1, 8000, 11_500), (1, 0, 1), (500, 0, 500), (2000, 1500, 2000), (20_000, 15_000, 20_000)],
)
def test_the_budget_holds(budget, least, most):
    """Counted on the carrier: in the result, the splats that the discs replace would hide an excess."""
    splats = wall(40)
    carrier, colours = Easel().paint(splats, Recipe([STYLE], [1], Settings(budget=budget)))
    discs = len(carrier) - len(splats)
    assert least <= discs <= most
    assert discs <= len(carrier.painted(splats, colours, 0)) <= len(splats) + discs


def bands(picture):
    """How much of the variation runs down the picture, and its period in pixels."""
    light = picture[..., 1] - picture[..., 1].mean()
    down, across = (np.square(np.diff(light, axis=axis)).mean() for axis in (0, 1))
    return down / (down + across), 2 * np.pi * (light.var() / (down + across)) ** 0.5


def test_a_plain_wall_takes_the_pictures_strokes_at_the_chosen_angle_and_size():
    easel, splats = Easel(), wall()

    def look(**settings):
        return bands(
            render(stylize(splats, STYLE, Settings(strokes=1, detail=0, **settings), easel=easel), FRONT).colour
        )

    level, period = look()
    assert level > 0.7
    assert look(stroke_angle=90)[0] < 0.3
    assert look(brush_size=2)[1] > 1.5 * period


def test_keep_colours_and_sheen():
    splats = ball(degree=1)
    painted = stylize(splats, STYLE, Settings(keep_colours=True, sheen=0.5, budget=0))
    change = (painted.colours - splats.colours)[(np.abs(painted.colours - 0.5) < 0.499).all(axis=1)]
    assert np.ptp(change, axis=1).max() < 1e-4 < 0.05 < change.std()
    np.testing.assert_allclose(painted.harmonics, splats.harmonics / 2)


def test_weights_may_be_an_array():
    easel, styles = Easel(), [STYLE, STYLE[..., [2, 1, 0, 3]]]
    listed, array = (stylize(ball(), styles, weights=one, easel=easel) for one in ([1, 3], np.float32([1, 3])))
    assert_same(array, listed, 0)
    with pytest.raises(SplatelierError, match="one number for each style"):
        stylize(ball(), styles, weights=np.ones((2, 2)))


def test_a_mask_keeps_the_rest_and_sets_the_statistics():
    splats = ball(degree=1)
    chosen = splats.means[:, 0] > 0.5
    splats.dc[chosen] -= 1.2
    painted = stylize(splats, STYLE, Settings(budget=0), mask=chosen.tolist())
    assert_same(painted[~chosen], splats[~chosen], 0)
    assert not painted.harmonics[:, chosen].any()
    np.testing.assert_allclose(painted.colours[chosen].mean(axis=0), STYLE[..., :3].mean((0, 1)) / 255, atol=0.04)


def test_a_mask_of_zeros_is_the_original_and_one_of_ones_is_no_mask():
    easel, splats = Easel(), ball()
    assert_same(stylize(splats, STYLE, mask=np.zeros(3000, int)), splats, 0)
    assert_same(stylize(splats, STYLE, mask=torch.ones(3000), easel=easel), stylize(splats, STYLE, easel=easel), 0)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([1, 0], "3 splats but the mask has 2 values"),
        ([0, 0.5, 255], "from 0 to 1, not from 0.0 to 255.0"),
        ([0, -np.inf, 1], "from 0 to 1"),
        ([0, np.nan, 1], "NaN"),
        (np.ones((3, 1)), r"shape \(3, 1\)"),
        (0.5, "for each splat"),
        (["1", "0", "1"], "number or bool"),
        ([1, [0, 1], 1], "number or bool"),
    ],
)
def test_a_wrong_mask_gets_a_message(mask, message):
    with pytest.raises(SplatelierError, match=message):
        stylize(random_splats(3), STYLE, mask=mask)


def test_the_settings_need_no_numba_and_the_default_needs_no_torch():
    lines = [
        "import sys, splatelier.core.stylize.settings; assert 'numba' not in sys.modules",
        "from splatelier.core.stylize import memory, pipeline",
        "import splatelier.core.stylize.brush.builder, splatelier.core.stylize.paper.builder",
        "from splatelier.core.splats import Splats; from splatelier.core.harmonics import sphere_points",
        "import numpy; pipeline.stylize(Splats.plain(sphere_points(500), 0.1, (1, 0, 0, 0), 1, 0.5), numpy.eye(64))",
        "assert 'torch' not in sys.modules",
    ]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)


def test_more_detail_keeps_more_of_the_original():
    easel, splats = Easel(), ball(20_000)
    splats.dc[:] = np.sign(np.sin(25 * splats.means[:, :1]) * np.sin(25 * splats.means[:, 2:]))
    painted = [stylize(splats, STYLE, Settings(detail=detail, budget=0), easel=easel) for detail in (0, 1)]
    low, high = (np.corrcoef(one.colours.mean(axis=1), splats.dc[:, 0])[0, 1] for one in painted)
    assert high > max(low + 0.05, 0.7)


def test_units_do_not_matter_and_place_changes_no_more_than_a_seed(real_scene):
    def painted(scale, place, seed=0):
        move = np.diag([scale, scale, scale, 1.0])
        move[:3, 3] = place
        return transformed(stylize(transformed(splats, move), STYLE, Settings(seed=seed)), np.linalg.inv(move))

    splats = real_scene("potted_plant")
    results = painted(1, 0), painted(100, 0), painted(100, (500, -300, 40)), painted(1, 0, seed=1)
    usual, larger, moved, reseeded = (render(one, framed(splats, 40, 200, 200)) for one in results)
    assert psnr(larger.colour, usual.colour) > 35
    # Far from the origin the means round differently, and the search may choose other strokes on the same coat.
    assert len(results[2]) == pytest.approx(len(results[0]), rel=1e-3) and psnr(moved.alpha, usual.alpha) > 45
    assert psnr(moved.colour, usual.colour) > psnr(reseeded.colour, usual.colour) - 1


@pytest.mark.parametrize("scene", ["brooch", "narcissus"])
def test_the_coat_keeps_the_silhouette_and_opens_no_holes(scene, real_scene, shared):
    splats = real_scene(scene)
    painted = stylize(splats, STYLE)
    for view in json.loads((shared / "judge/views.json").read_text())[scene]:
        before, after = (render(one, Camera.look_at(**view, width=512, height=512)).alpha for one in (splats, painted))
        assert ((before > 0.5) & (after > 0.5)).sum() / ((before > 0.5) | (after > 0.5)).sum() > 0.96
        assert np.quantile(after[before > 0.99], 0.005) > 0.8


def test_far_sky_is_painted_and_leaves_the_subject_its_strokes():
    sky = ball(400)
    sky = replace(sky, means=sky.means * 3000, scales=sky.scales * 3000)
    painted = stylize(join([ball(), sky]), STYLE)
    far = np.linalg.norm(painted.means, axis=1) > 100
    assert (~far).sum() > 3000
    assert (painted.colours[far, 0] > 0.6).all()


ODD = {
    "one": random_splats(1),
    "ten": random_splats(10, degree=3),
    "identical": random_splats(1)[np.zeros(500, int)],
    "line": replace(random_splats(), means=floats(np.linspace(0, 1, 200)[:, None] * (1, 0, 0))),
    "no size": replace(random_splats(), scales=np.zeros((200, 3), "f4")),
    "giants": replace(random_splats(), scales=floats(np.geomspace(1e-20, 1e20, 600).reshape(200, 3))),
    "far stray": join([random_splats(), Splats.plain([[1e30, 0, 0]], 1, (1, 0, 0, 0), 1, 1)]),
    "transparent": replace(random_splats(), opacities=np.zeros(200, "f4")),
}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", ODD)
def test_odd_splats_get_a_result_or_a_message(name, preset):
    settings = Settings(preset=preset, samples=500 if preset == "paper" else -1)
    if (name, preset) == ("transparent", "brush"):
        with pytest.raises(SplatelierError, match="no surface"):
            stylize(ODD[name], STYLE, settings)
    else:
        painted = stylize(ODD[name], STYLE, settings)
        assert len(painted) and painted.finite_rows().all()


def test_the_easel_prepares_once_and_notices_edits():
    easel, splats = Easel(), ball()

    def messages(**settings):
        heard = set()
        stylize(splats, STYLE, Settings(**settings), lambda _, message: heard.add(message), easel=easel)
        return heard

    assert "Surveying the splat" in messages()
    assert messages(detail=0.1, seed=3, stroke_angle=20) == {"Painting"}
    splats.dc[5] += 1
    assert "Surveying the splat" in messages()
    for size in range(2, 9):
        messages(brush_size=size / 2)
    assert len(easel._canvases) <= 4


def test_too_large_a_job_is_refused_with_a_setting_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2e9)
    with pytest.raises(SplatelierError, match=r"would fit with Samples -1$"):
        stylize(ball(), STYLE, Settings(samples=20_000_000))


@pytest.mark.parametrize("device", ABSENT)
def test_an_absent_device_is_named(device):
    with pytest.raises(SplatelierError, match=f"{device} is not available"):
        stylize(ball(), STYLE, Settings(device=device))
