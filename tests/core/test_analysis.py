"""Inspection, on splats whose faults are known."""

import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from captures import speckled_ball
from samples import assert_same, ball, random_splats, run

from splatelier.core.analysis.inspection import inspect
from splatelier.core.analysis.one_gaussian import claimed_scaling
from splatelier.core.analysis.probes import probe
from splatelier.core.analysis.settings import AnalysisSettings
from splatelier.core.analysis.variance import gradient_variance
from splatelier.core.captures import read_capture
from splatelier.core.captures.capture import Points
from splatelier.core.errors import SplatelierError
from splatelier.core.formats import write_splats
from splatelier.core.joining import join
from splatelier.core.points.density import Blocks
from splatelier.core.points.floaters import keep_mask
from splatelier.core.prediction.mixtures import fit_mixture
from splatelier.core.prediction.networks import NETWORKS
from splatelier.core.prediction.pairs import INPUTS, TARGET_OPACITY, Cloud
from splatelier.core.splats import Splats
from splatelier.core.support.arrays import floats
from splatelier.core.support.progress import silent


def test_planted_floaters_and_needles_are_found():
    random = np.random.default_rng(0)
    strays = Splats.plain(random.normal(size=(12, 3)) * 2 + 5, 0.03, (1, 0, 0, 0), 0.5, 0.5)
    (splats := join([ball(6000), strays])).scales[:30, 0] *= 20
    figures, maps, _ = inspect(splats)
    assert (figures["floaters"], figures["needles"]) == (12, 30)
    assert maps["outlier"][-12:].min() == maps["needle"][:30].min() == 1
    kept = keep_mask(splats.means, figures["suggested"]["filter_percentile"])
    assert not kept[-12:].any() and kept.sum() >= 5998


def test_the_thirds_follow_the_density():
    random = np.random.default_rng(0)
    clouds = [floats(random.random((3000, 3)) * size + 10 * k) for k, size in enumerate((1, 2, 4))]
    blocks = Blocks(np.concatenate(clouds))
    assert len(blocks) == 129
    assert all((blocks.strata_at(cloud) == stratum).mean() > 0.85 for stratum, cloud in enumerate(clouds))
    assert np.median(blocks.densities[blocks.strata == 0]) == pytest.approx(3000, rel=0.2)
    assert blocks.strata_at(floats([(-3, -3, -3)])) == 2, "beyond a dense block is no dense place"


def test_a_mixture_finds_its_parts():
    random = np.random.default_rng(0)
    two = fit_mixture(np.concatenate([random.normal(-3, 1, 7000), random.normal(3, 0.5, 3000)]))
    np.testing.assert_allclose(two, [(0.7, 0.3), (-3, 3), (1, 0.5)], atol=0.06)
    assert two.modes() == 2 and two.separation() > 2 and fit_mixture(random.normal(size=5000)).modes() == 1


def test_the_variance_points_to_where_the_photos_disagree_with_the_splat(capture):
    splats, views = speckled_ball(), read_capture(capture).views
    wrong = (splats.means @ (0.9, 0.4, 0)) > 0.9
    splats.dc[wrong] += 1
    variance = gradient_variance(splats, views, silent)
    shown = variance.views >= 10
    assert np.median(variance.normalised[wrong & shown]) > 2 * np.median(variance.normalised[~wrong & shown])
    assert (variance.covariance**2 <= variance.geometry * variance.appearance * 1.001 + 1e-30).all()
    unseen = join([splats, replace(splats[:50], means=splats.means[:50] + np.float32([0, 0, 50]))])
    assert inspect(unseen, AnalysisSettings(capture=str(capture), views=6)).maps["variance"][-50:].min() == 1
    with pytest.raises(SplatelierError, match="do not show this splat"):
        inspect(random_splats(3000), AnalysisSettings(capture=str(capture)))


def test_the_one_gaussian_models_covariance_falls_with_the_rays():
    assert claimed_scaling()["slope_over_rays"] == pytest.approx(1, abs=0.15)


def test_a_predictors_targets_describe_the_splats():
    splats = replace(own := random_splats(500), scales=own.scales + np.float32(0.02))
    cloud = Cloud(Points(splats.means, splats.colours))
    assert_same(cloud.splats(cloud.targets(splats)), splats, tolerance=1e-3)


@pytest.mark.parametrize("network", NETWORKS)
def test_decoupled_appearance_leaves_the_trunk_alone(network):
    for decoupled in (False, True):
        (predictor := NETWORKS[network](decoupled))(torch.rand(1, 20, INPUTS))[
            ..., TARGET_OPACITY:
        ].square().sum().backward()
        assert any(one.grad is not None and one.grad.any() for one in predictor.trunk.parameters()) != decoupled


def test_the_probes_learn_what_can_be_learned():
    splats = random_splats(700)
    splats = replace(splats, opacities=splats.colours[:, 0].copy(), scales=splats.colours[:, [1, 1, 1]] ** 3 / 5)
    rows = probe(splats, Points(splats.means, splats.colours), 60, 1, silent)
    assert len(rows) == 12
    assert all(row["final"] < 0.9 * row["mean_baseline"] for row in rows if row["network"] == "transformer")


def test_the_page_stands_alone_and_keeps_names_as_text(capture, tmp_path):
    name, tags, words = "<img src=x onerror=alert(1)> & é.ply", [], []
    write_splats(speckled_ball(), tmp_path / name)
    assert run("analyze", tmp_path / name, "-o", tmp_path / "new/folder", "--capture", capture, "--views", 4) == 0
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), words.append
    parser.feed((tmp_path / "new/folder/report.html").read_text("utf-8"))
    links = [value for _, own in tags for key, value in own if key in ("src", "href")]
    assert name in words and len(links) == 6 and all(link.startswith("data:image/") for link in links)
    assert json.loads((tmp_path / "new/folder/report.json").read_text())["views"] == 4


@pytest.mark.parametrize("shape", ["one", "three", "flat", "line", "point"])
def test_odd_splats_get_a_report(shape, tmp_path, capsys):
    splats = random_splats({"one": 1, "three": 3}.get(shape, 1000))
    splats.means[:, {"flat": 2, "line": 1, "point": 0}.get(shape, 3) :] = 0
    write_splats(splats, tmp_path / "in.ply")
    assert run("analyze", tmp_path / "in.ply", "-o", tmp_path) == 0
    figures = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    out, errors = capsys.readouterr()
    assert figures["count"] == len(splats) and ("too small" in out) == (len(splats) < 10) and not errors


def test_an_empty_splat_gets_a_message(tmp_path, capsys):
    write_splats(ball()[:0], tmp_path / "in.ply")
    assert run("analyze", tmp_path / "in.ply", "-o", tmp_path / "out") == 2
    assert "nothing to inspect" in capsys.readouterr().err
