from dataclasses import replace

import numpy as np
import pytest

from splatelier.core.captures import read_capture
from splatelier.core.captures.photos import read_depth
from splatelier.core.errors import SplatelierError
from splatelier.core.train.initializers import first_points
from splatelier.core.train.initializers.alignment import aligned
from splatelier.core.train.initializers.monocular import adaptive_samples, floater_votes
from splatelier.core.train.settings import TrainSettings


def off_the_ball(points):
    return np.abs(np.linalg.norm(points.positions, axis=1) - 1)


@pytest.fixture(scope="module")
def with_points(capture):
    whole = read_capture(capture)
    return replace(whole, points=first_points(whole, TrainSettings(), 600))


@pytest.mark.parametrize(("init", "tolerance"), [("auto", 0.04), ("stereo", 0.08), ("sfm", 0.1)])
def test_points_lie_on_the_surface(capture, init, tolerance):
    points = first_points(read_capture(capture), TrainSettings(init=init), 2000)
    assert 100 < len(points.positions) <= 2000
    assert np.quantile(off_the_ball(points), 0.9) < tolerance


@pytest.mark.parametrize("power", [1, -1])
def test_alignment_under_unknown_scale_shift_and_noise(data, power):
    view, random = read_capture(data / "captures/kitchen_rgbd", 2).views[30], np.random.default_rng(0)
    true = read_depth(view, view.frame.depth, view.frame.depth_unit)
    guess = 7.3 * np.where(true > 0, true, np.nan) ** (power * 1.1) + 2  # bent too, which a line cannot follow
    guess *= random.normal(1, 0.005, true.shape)
    rows, columns = np.divmod(random.choice(np.flatnonzero(true), 400), true.shape[1])
    depths = true[rows, columns] * np.where(
        np.arange(400) < 120, random.uniform(1.3, 3, 400), random.normal(1, 0.01, 400)
    )
    found = aligned(guess, rows, columns, 100 * depths, random)
    assert np.quantile(np.abs(found[true > 0] / 100 / true[true > 0] - 1), 0.9) < 0.02


def test_far_regions_get_more_samples_and_edges_none():
    depth = np.where(np.indices((1300, 1300))[1] < 600, 1.0, 3.0)
    samples = adaptive_samples(depth)
    assert samples[:, 601:].mean() > 8 * samples[:, :600].mean() > 0 and not samples[:, 600].any()


def test_floaters_are_voted_out(capture):
    views = read_capture(capture).views[:6]
    maps = {view: read_depth(view, view.frame.depth, 0.001)[::2, ::2] for view in views}
    towards = views[3].camera.eye / 3.2
    floating, lying = floater_votes(np.array([1.9 * towards, towards]), maps)
    assert floating >= 3 and lying == 0


def test_monocular_from_files(with_points, tmp_path):
    for index, view in enumerate(with_points.views):
        true = read_depth(view, view.frame.depth, 0.001)
        np.save(tmp_path / f"{view.frame.photo.stem}.npy", np.where(true > 0, (1 + index) / true.clip(1e-3) + 3, 0))
    points = first_points(with_points, TrainSettings(init="monocular", depth_model=str(tmp_path)), 5000)
    assert len(points.positions) == 5000 and np.quantile(off_the_ball(points), 0.9) < 0.1


def test_a_depth_model_of_the_default_class_loads_and_runs(with_points, tmp_path):
    import torch
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

    from splatelier.core.train.initializers.monocular import depth_guesser

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "image_size": 518}
    backbone = Dinov2Config(**sizes, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)
    necks = {"neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 4, "head_hidden_size": 4, "initializer_range": 0.3}
    model = DepthAnythingForDepthEstimation(
        DepthAnythingConfig(backbone_config=backbone, reassemble_hidden_size=16, **necks)
    )
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(tmp_path)
    guess = depth_guesser(str(tmp_path))
    first, second = map(guess, with_points.views[:2])
    assert first.shape == (80, 96) and np.isfinite(first).all() and not np.allclose(first, second)
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(SplatelierError, match="Cannot load the depth model"):
        depth_guesser(str(tmp_path))
