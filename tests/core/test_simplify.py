import json
from dataclasses import replace

import numpy as np
import pytest
from samples import ball

import splatelier
from splatelier import Camera, Note, SimplifySettings, SplatelierError, Splats, render, simplify
from splatelier.core.jobs.cli.main import main
from splatelier.core.renderers import WEIGHTED_SUM, renderer_of
from splatelier.core.simplify import job
from splatelier.core.simplify.merging import merged
from splatelier.core.support.progress import silent

ASIDE = Camera.look_at((2, 1, -3), (0, 0, 0), (0, -1, 0), 45, 96, 96)


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(job, "_SIDE", 96)


def psnr(first, second, camera=ASIDE):
    return -10 * np.log10(np.mean((render(first, camera).over(0.5) - render(second, camera).over(0.5)) ** 2))


def test_a_merged_pair_has_its_moments_and_its_mass():
    pair = Splats.plain([[-1, 0, 0], [3, 0, 0]], (1, 2, 0.01), (1, 0, 0, 0), [0.3, 0.1], [(1, 0, 0), (0, 0, 1)])
    one = merged(replace(pair, extras={"id": np.array([7, 8])}), np.array([3e3, 1e3]), 1, silent)
    np.testing.assert_allclose([one.means[0], one.colours[0]], [(0, 0, 0), (0.75, 0, 0.25)], atol=0.03)
    np.testing.assert_allclose(sorted(one.scales[0]), (0.01, 2, 2), rtol=0.02)
    assert one.opacities[0] == pytest.approx(0.2, abs=0.01) and one.extras["id"].tolist() == [7]


@pytest.mark.parametrize("degree", [0, 2, 4])
def test_harmonics_extras_flags_and_place_stay(quickly, degree):
    origin, whole = np.array([4e6, 0, 5e5]), ball(degree=degree)
    whole = replace(whole, extras={"half": (whole.means[:, 0] > 0).astype(np.uint8)}, meta={"antialiased": True})
    fewer = simplify(whole.with_origin(origin), SimplifySettings(750))
    assert (len(fewer), fewer.sh_degree, fewer.antialiased, *fewer.origin) == (750, degree, True, *origin)
    assert (fewer.extras["half"] == (fewer.means[:, 0] > 0)).mean() > 0.95
    fewer = fewer.with_origin(np.zeros(3))
    assert psnr(whole, fewer) > psnr(whole, whole[::4]) + 8
    assert degree == 0 or psnr(whole, fewer) > psnr(whole, fewer.bare()) + 1


@pytest.mark.parametrize("count", [1, 2, 199])
def test_odd_splats_come_to_the_exact_count(quickly, count):
    odd = ball(200)
    odd.means[:50], odd.scales[50:70], odd.scales[70:90] = 0, 0, -0.05
    fewer = simplify(odd, SimplifySettings(count))
    assert len(fewer) == count and fewer.finite_rows().all()


def test_what_is_within_the_limit_or_invisible_needs_no_fit():
    whole = ball(100)
    assert simplify(whole, SimplifySettings(100)) is whole and simplify(whole, SimplifySettings()) is whole
    whole.opacities[40:] = 0
    np.testing.assert_array_equal(simplify(whole, SimplifySettings(50)).means, whole.means[:40])
    whole.means[0] = np.nan
    with pytest.raises(SplatelierError, match="NaN"):
        simplify(whole, SimplifySettings(50))


def test_a_weighted_sum_becomes_a_sorted_splat_that_looks_like_it(quickly):
    whole = splatelier.convert(ball(600), splatelier.ConvertSettings(WEIGHTED_SUM, steps=200, longest_side=48))
    with pytest.warns(Note, match="no longer weighted-sum"):
        fewer = simplify(whole, SimplifySettings(300))
    assert renderer_of(fewer) == "sorted" and psnr(whole, fewer) > 25


def test_named_views_get_more_of_the_splats(quickly):
    close = Camera.look_at((0, 0, -1.8), (0, 0, 0), (0, -1, 0), 30, 64, 64)
    even, aimed = (simplify(ball(), SimplifySettings(500), views=views) for views in (None, [close]))
    assert (aimed.means[:, 2] < -0.9).sum() > 2 * (even.means[:, 2] < -0.9).sum()


def test_each_command_limits_the_total(quickly, tmp_path, style_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splatelier.write_splats(ball(400), "a.ply")
    table = {"splats": "a.ply", "styles": str(style_file), "outputs": "batch.ply", "settings.max_splats": 500}
    (tmp_path / "job.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    assert main(["convert", "a.ply", "a.ply", "joined.ply", "--max-splats", "500"]) == 0
    assert main(["stylize", "a.ply", "--style", str(style_file), "-o", "painted.ply", "--max-splats", "500"]) == 0
    assert main(["batch", "job.toml"]) == 0
    joined, painted, batch = (splatelier.read_splats(f"{name}.ply") for name in ("joined", "painted", "batch"))
    assert len(joined) == len(painted) == 500
    np.testing.assert_array_equal(painted.means, batch.means)


def test_a_quarter_of_the_statue_beats_decimation_by_3_db(real_scene, shared):
    """splat-transform 3.13.1 gets 35.5 dB on these views; and 35.0 and 29.9 from above and below."""
    whole = real_scene("narcissus")
    fewer, views = (
        simplify(whole, SimplifySettings(len(whole) // 4)),
        json.loads((shared / "judge/views.json").read_text()),
    )
    cameras = [Camera.look_at(**view, width=512, height=512) for view in views["narcissus"]]
    assert np.mean([psnr(whole, fewer, camera) for camera in cameras]) > 38.5
    for height in (-3.1, 3.1):
        assert (
            psnr(whole, fewer, Camera.look_at((0, height - 1.05, -0.77), (0, -1.05, 0), (0, 0, 1), 45, 512, 512)) > 35
        )
