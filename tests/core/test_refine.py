"""Refine: the marks that it makes, what it leaves alone, and its settings."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from jobs import statuses, write_job
from PIL import Image
from samples import assert_same, ball, psnr, run, stripes, wall, weighted
from scipy.ndimage import gaussian_filter

from splatelier.core.camera import Camera
from splatelier.core.carrier import Paint
from splatelier.core.errors import Note, SplatelierError
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.joining import join
from splatelier.core.points.ordering import spatial_order
from splatelier.core.render.renderer import render
from splatelier.core.stylize.pipeline import Easel, stylize
from splatelier.core.stylize.recipe import Recipe
from splatelier.core.stylize.refine import objective
from splatelier.core.stylize.refine.cloud import Cloud, Drawing
from splatelier.core.stylize.refine.refinement import depth_limits
from splatelier.core.stylize.settings import StylizeSettings as Settings
from splatelier.core.stylize.style_picture import as_style
from splatelier.core.support.parallel import limit_threads
from splatelier.core.support.progress import silent

BARS = np.repeat(np.where((np.arange(340) // 7 % 2 == 0)[:, None, None], (40, 20, 90), (250, 220, 60)), 340, 1)
BARS = BARS.astype(np.uint8)
# The wall fills its middle 96 pixels, as Refine sees it.
VIEW = Camera.look_at((0, 0, -11), (0, 0, 0), (0, -1, 0), 50, 448, 448)
WALL, MIDDLE = replace(wall(40), dc=np.zeros((1600, 3), np.float32)), np.s_[184:264, 184:264]
QUICK = Settings(refine=True, effort=0.4, strokes=0, device="cpu")
_easel = Easel()


def refined(style=BARS, splats=WALL, views=(VIEW,), mask=None, **settings):
    own = replace(QUICK, **settings)
    return stylize(splats, style, own if own.refine else own.instant(), views=views, mask=mask, easel=_easel)


def from_grey(styles=(BARS,), weights=(1,), splats=WALL, **settings):
    """Refine alone: any marks are its own."""
    recipe = Recipe(list(map(as_style, styles)), list(weights), replace(QUICK, **settings), views=[VIEW])
    carrier, paint = _easel.paint(splats, replace(recipe, settings=recipe.settings.instant()))
    refinement = _easel.refinement(splats, carrier, Paint(np.full_like(paint.colours, 0.5)), recipe)
    refinement.run(silent)
    return carrier.painted(splats, refinement.paint())


def picture(splats):
    return render(splats, VIEW).over(0.5)[MIDDLE]


def bars(splats):
    """The mean change of brightness down the picture, and across it."""
    grey = picture(splats).mean(axis=2)
    return [float(np.abs(np.diff(grey, axis=axis)).mean()) for axis in (0, 1)]


@pytest.fixture(scope="module")
def plain():
    return from_grey()


def test_a_plain_wall_gets_the_paintings_marks_and_keeps_its_outline(plain):
    down, across = bars(plain)
    assert down > 2 * across and down > 0.04  # the painting has 0.06
    assert np.abs(render(plain, VIEW).alpha - render(WALL, VIEW).alpha).mean() < 0.003


def test_shapes_change_within_bounds(plain):
    start, pixel = refined(refine=False), 11 / VIEW.fx
    assert 0.2 * pixel < np.abs(plain.means - start.means).max() < 3.1 * pixel
    assert plain.scales.min() > 0.25 * pixel and plain.scales.max() < 2.6 * pixel
    assert plain.finite_rows().all() and 0 < plain.opacities.min() <= plain.opacities.max() <= 1


def test_stroke_angle_turns_the_marks():
    down, across = bars(from_grey(stroke_angle=90))
    assert across > 2 * down


def test_brush_size_widens_the_marks():
    def edges(size):
        grey = gaussian_filter(picture(from_grey(brush_size=size, effort=1)).mean(axis=2), 1.5)
        return np.count_nonzero(np.diff(grey > grey.mean(), axis=0))

    assert 1.8 < edges(1) / edges(3) < 4


def test_detail_keeps_more_of_the_subject():
    spotted = replace(WALL, dc=np.sign(np.sin(9 * WALL.means[:, :1])) * np.ones(3))
    low, high = (
        picture(from_grey(splats=spotted, detail=detail, effort=0.15)).mean(axis=2).ravel() for detail in (0, 1)
    )
    own = picture(spotted).mean(axis=2).ravel()
    assert np.corrcoef(high, own)[0, 1] > np.corrcoef(low, own)[0, 1] + 0.05


def test_keep_colours_takes_only_the_marks():
    green = replace(WALL, dc=WALL.dc + np.float32([-1, 0.5, -0.7]))
    kept = refined(splats=green, keep_colours=True, effort=1)
    np.testing.assert_allclose(picture(kept).mean(axis=(0, 1)), picture(green).mean(axis=(0, 1)), atol=0.04)
    assert bars(kept)[0] > 2 * bars(kept)[1]


def test_a_blend_follows_its_weights():
    styles = [BARS, BARS[..., ::-1]]
    assert_same(from_grey(styles, [1, 0], effort=0.03), from_grey(effort=0.03))
    red, _, blue = picture(from_grey(styles, [1, 4], effort=0.1, budget=3000)).mean(axis=(0, 1))
    assert blue > red


def test_a_seed_repeats_on_any_number_of_threads_and_another_differs():
    first = from_grey(effort=0.05)
    with limit_threads(1):
        assert psnr(picture(from_grey(effort=0.05)), picture(first)) > 35
    assert_same(from_grey(effort=0.05), first, 0)
    assert psnr(picture(from_grey(effort=0.05, seed=1)), picture(first)) < 30


def test_a_mask_leaves_the_rest_as_it_was_and_a_soft_one_opens_no_holes():
    masked = refined(mask=(2 * WALL.means[:, 0]).clip(0, 1), strokes=0.5)
    assert psnr(picture(masked)[:, :28], picture(WALL)[:, :28]) > 60
    assert picture(masked)[:, 64:].std() > 0.15
    alpha = render(masked, VIEW).alpha[MIDDLE]
    assert alpha[:, :66].min() > 0.99  # up to the end of the mask's ramp
    assert np.quantile(alpha[:, 66:], 0.05) > 0.97 and alpha.min() > 0.94  # Refine defends 0.98


def test_what_no_view_sees_keeps_the_instant_paint():
    both = join([WALL, replace(WALL, means=WALL.means + np.float32([9, 0, 0]))])
    start, end = refined(splats=both, refine=False), refined(splats=both, effort=0.05)
    unseen = start.means[:, 0] > 7
    assert_same(end[unseen], start[unseen])
    assert np.abs(end.colours - start.colours)[~unseen].mean() > 0.03


def test_further_views_are_refined_on_the_same_coat():
    both, aside = join([WALL, replace(WALL, means=WALL.means + np.float32([9, 0, 0]))]), np.array([9, 0, 0])
    recipe = Recipe([as_style(BARS)], [1], replace(QUICK, effort=0.05), views=[VIEW])
    (coat, first), (same, second) = (
        _easel.paint(both, replace(recipe, further_views=views)) for views in ([], [VIEW.moved(aside)])
    )
    assert same.key == coat.key and np.abs(first.colours - second.colours)[coat.parents >= 1600].mean() > 0.01


def test_going_further_starts_from_the_paint_so_far():
    recipe = Recipe([as_style(BARS)], [1], replace(QUICK, effort=0.2), views=[VIEW])
    carrier, first = _easel.paint(WALL, recipe)
    further = _easel.refinement(WALL, carrier, first, recipe, effort_so_far=0.1)
    assert_same(carrier.painted(WALL, further.paint()), carrier.painted(WALL, first))
    further.run(silent, seconds=0)
    assert 0 < further.share < 1
    further.run(silent)
    assert bars(carrier.painted(WALL, further.paint()))[0] > 1.1 * bars(carrier.painted(WALL, first))[0]


def test_a_processor_without_bfloat16_paints_alike(plain, monkeypatch):
    monkeypatch.setattr(objective, "_precision", lambda device: torch.float32)
    assert bars(from_grey())[0] == pytest.approx(bars(plain)[0], rel=0.25)


@pytest.mark.parametrize("settings", [{"budget": 0}, {"preset": "paper", "samples": 100}, {"brush_size": 8}])
def test_without_a_coat_or_with_the_widest_brush(settings):
    start, end = refined(refine=False, **settings), refined(effort=0.03, **settings)
    assert len(start) == len(end) and end.finite_rows().all() and not np.allclose(start.colours, end.colours)


@pytest.mark.parametrize("style", [np.full((1, 1, 3), 255, np.uint8), BARS[:3], np.dstack([BARS, BARS[..., 0] > 99])])
def test_the_poorest_pictures_give_numbers(style):
    assert refined(style.astype(np.uint8), effort=0.03).finite_rows().all()


def test_the_unit_of_length_does_not_matter():
    tiny = replace(WALL, means=WALL.means / 4096, scales=WALL.scales / 4096)
    view = replace(VIEW, view=VIEW.view @ np.diag([4096, 4096, 4096, 1]))  # as a scaled object in Blender gives it
    small = refined(splats=tiny, views=[view], effort=0.05)
    assert psnr(render(small, view).over(0.5)[MIDDLE], picture(refined(effort=0.05))) > 25


def test_a_crop_draws_only_what_it_shows():
    near = wall(120)
    crowd = join([replace(near, means=near.means + np.float32([x, 0, z])) for x in (0, 3, 6) for z in (0, 2, 4)])
    cloud = Cloud(crowd[spatial_order(crowd.means)])
    camera = Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 20, 208, 208)
    limits = depth_limits(Drawing(cloud, camera, guides=True).image, camera.fx)
    assert len(cloud.chunks_in(camera, limits)) < 0.6 * len(cloud.chunks_in(camera)) < 0.2 * len(crowd) / 128
    assert psnr(Drawing(cloud, camera, limits).image[..., :3], render(crowd, camera).colour) > 60


def test_refusals():
    with pytest.raises(SplatelierError, match="convert it to sorted"):
        refined(splats=weighted(ball(300)))
    with pytest.raises(SplatelierError, match="None of the views sees the splat"):
        refined(views=[VIEW.moved(np.array([0, 0, 15]))])
    with pytest.raises(SplatelierError, match="too small in every view"):
        refined(views=[VIEW.moved(np.array([0, 0, -30]))])
    with pytest.raises(SplatelierError, match="a list of cameras"):
        refined(views=VIEW)
    with pytest.warns(Note, match="Effort does nothing"):
        stylize(WALL, BARS, Settings(effort=2))
    with pytest.raises(SplatelierError, match="None of the views sees the layer's mask"):
        refined(splats=join([WALL, replace(WALL, means=WALL.means + 30)]), mask=np.arange(3200) >= 1600)


def test_the_command_line_and_a_batch_give_what_python_does(tmp_path):
    settings = '[settings]\nrefine = true\neffort = 0.02\nbudget = 3000\nviews = "views.json"\n'
    job = write_job(tmp_path, f'splats = "scans/a.ply"\nstyles = "styles/red.png"\noutputs = "out/a.ply"\n{settings}')
    (views := tmp_path / "views.json").write_text(
        '[{"eye": [0, 0, -4], "target": [0, 0, 0], "up": [0, -1, 0], "fov": 45}]'
    )
    scan, style, flags = tmp_path / "scans/a.ply", tmp_path / "styles/red.png", ("--effort", 0.02, "--budget", 3000)
    assert run("stylize", scan, "--style", style, "-o", tmp_path / "a.ply", "--refine", "--views", views, *flags) == 0
    expected = stylize(read_splats(scan), style, Settings(refine=True, effort=0.02, budget=3000, views=views))
    assert_same(read_splats(tmp_path / "a.ply"), expected)
    assert run("batch", job) == 0
    assert_same(read_splats(tmp_path / "out/a.ply"), expected, 1e-3)
    assert run("batch", job) == 0 and statuses(tmp_path) != {"a.ply": "made"}
    views.write_text(views.read_text().replace("-4", "4"))
    assert run("batch", job) == 0 and statuses(tmp_path) == {"a.ply": "made"}


def test_the_instant_stylize_does_not_load_the_trainer(tmp_path):
    write_splats(ball(300), tmp_path / "a.ply")
    stripes().save(tmp_path / "a.png")
    script = "import sys, splatelier as s; s.stylize(s.read_splats('a.ply'), 'a.png'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "stylize.brush" in loaded and "core.train" not in loaded and "stylize.refine" not in loaded


def test_a_real_scan_looks_like_the_painting(real_scene, data, shared):
    """By the judge, whose network Refine knows nothing of."""
    sys.path.append(str(shared / "judge"))
    import json

    import recognise

    statue, style = real_scene("narcissus"), data / "styles/mosaic.jpg"
    views = json.loads((shared / "judge/views.json").read_text())["narcissus"][:1]
    camera = Camera.look_at(*(views[0][key] for key in ("eye", "target", "up", "fov")), 672, 672)
    nearby = [camera.moved(np.array([x, 0, 0])) for x in (-0.3, 0.3)]
    before, after = (
        render(one, camera)
        for one in (statue, stylize(statue, Image.open(style), Settings(refine=True, effort=0.5), views=nearby))
    )
    pictures = ([torch.from_numpy(one.over(0.5)).permute(2, 0, 1)] for one in (before, after))
    scores = recognise.score(*pictures, [torch.from_numpy(before.alpha.copy())], style)
    assert scores["marks"] > 0.12 and scores["subject"] > 0.5 and np.abs(after.alpha - before.alpha).mean() < 0.01
