"""The backward pass and the loss, against plain torch and against finite differences."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import random_splats

from splatelier.core.arrays import floats
from splatelier.core.camera import Camera
from splatelier.core.captures.capture import View
from splatelier.core.harmonics import SH_0, basis
from splatelier.core.render.renderer import render
from splatelier.core.render.weighted_sum import KINDS
from splatelier.core.rotations import matrix_entries
from splatelier.core.train import processor
from splatelier.core.train.adam import Forces
from splatelier.core.train.drawing import Drawing
from splatelier.core.train.loss import photometric
from splatelier.core.train.model import (
    ABSOLUTE_PULL,
    COLUMNS,
    HARMONICS,
    MEAN,
    OPACITY,
    PULL,
    QUAT,
    SCALE,
    WEIGHT,
    Model,
)
from splatelier.core.train.rules.base import Ground
from splatelier.core.train.rules.weighted_sum import WeightedSum
from splatelier.core.train.schedule import Schedule
from splatelier.core.train.settings import TrainSettings

CAMERA = Camera.look_at((0.3, -0.4, -2), (0, 0, 0), (0, -1, 0), 35, 45, 38)  # some splats lie far outside it
GROUPS = {
    "means": (MEAN, SCALE),
    "scales": (SCALE, QUAT),
    "quats": (QUAT, OPACITY),
    "opacities": (OPACITY, OPACITY + 1),
}
GROUPS["harmonics"] = (HARMONICS, None)


def small_model(count=60):
    model = Model.of(random_splats(count, degree=3))
    model.scales[:] *= 2.5
    model.coefficients[0, :5] = -3  # clamped to black
    return model


def raw_of(table):
    raw = torch.tensor(table, dtype=torch.float64)
    raw[:, SCALE:QUAT], raw[:, OPACITY] = raw[:, SCALE:QUAT].log(), raw[:, OPACITY].logit()
    return raw


def plain_picture(raw, camera, weight=None, logs=None):
    """With a kind of `weight` and the logarithms of sigma, beta and the background's weight, a weighted sum."""
    view, means = torch.tensor(camera.view), raw[:, MEAN:SCALE]
    x, y, z = (means @ view[:3, :3].T + view[:3, 3]).T
    quats = torch.nn.functional.normalize(raw[:, QUAT:OPACITY])
    axes = torch.stack(matrix_entries(*quats.T), 1).reshape(-1, 3, 3) * raw[:, None, SCALE:QUAT].exp()
    u = (camera.fx * x / z).clamp(-0.65 * camera.width, 0.65 * camera.width)
    v = (camera.fy * y / z).clamp(-0.65 * camera.height, 0.65 * camera.height)
    jacobian = torch.stack([camera.fx / z, 0 * z, -u / z, 0 * z, camera.fy / z, -v / z], 1).reshape(-1, 2, 3)
    flat = jacobian @ view[:3, :3] @ axes
    conics = torch.linalg.inv(flat @ flat.mT + 0.3 * torch.eye(2))
    pixels = (
        torch.stack(torch.meshgrid(torch.arange(camera.width), torch.arange(camera.height), indexing="xy"), -1) + 0.5
    )
    offsets = pixels[:, :, None] - torch.stack([camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy], 1)
    falloff = torch.exp(-0.5 * torch.einsum("hwni,nij,hwnj->hwn", offsets, conics, offsets))
    rays = torch.nn.functional.normalize(means - torch.tensor(camera.eye))
    terms = torch.stack([SH_0 + 0 * z, *basis(*rays.T)[:15]], 1)
    colours = (0.5 + torch.einsum("nk,nck->nc", terms, raw[:, HARMONICS:COLUMNS].reshape(-1, 3, 16))).clamp(min=0)
    if weight:
        sigma, beta, background = logs.exp()
        by_depth = {"direct": 1, "linear": (1 - z / sigma).clamp(min=0), "exponential": (-((z / sigma) ** beta)).exp()}
        weights = raw[:, OPACITY].sigmoid() * (1 + (terms * raw[:, WEIGHT:]).sum(1)) * by_depth[weight] * falloff
        weights = (weights - 1 / 255).clamp(min=0) * (z > camera.near)
        total = weights.sum(-1, keepdim=True)
        return torch.cat([weights @ colours, total], -1) / (total + background)
    alpha, order = (raw[:, OPACITY].sigmoid() * falloff).clamp(max=0.99), z.argsort()
    alpha = (alpha * (alpha >= 1 / 255) * (z > camera.near))[..., order]
    weights = alpha * torch.cumprod(1 - alpha, -1) / (1 - alpha)
    return torch.cat([weights @ colours[order], weights.sum(-1, keepdim=True)], -1)


def plain_loss(picture, photo, alpha):
    bell = torch.exp(-(torch.arange(-5.0, 6, dtype=torch.float64) ** 2) / 4.5)
    window = (bell[:, None] * bell / bell.sum() ** 2)[None, None]
    x, y = (one.permute(2, 0, 1)[: 3 + alpha, None] for one in (picture, photo))
    mx, my, xx, yy, xy = (torch.conv2d(one, window, padding=5) for one in (x, y, x * x, y * y, x * y))
    ssim = (
        (2 * mx * my + 1e-4) * (2 * (xy - mx * my) + 9e-4) / (mx**2 + my**2 + 1e-4) / (xx + yy - mx**2 - my**2 + 9e-4)
    )
    return (0.8 * (x - y).abs().mean() + 0.2 * (1 - ssim.mean())) * (3 + alpha) / 3


def our_gradient(table, pulls):
    drawing, gradient = Drawing(table, CAMERA), np.zeros_like(table)
    gradient[drawing.seen] = processor.gradients(table, drawing.seen, drawing.backward(pulls))
    return gradient


@pytest.fixture
def pulls():
    return floats(np.random.default_rng(1).normal(size=(CAMERA.height, CAMERA.width, 4)))


def test_the_trainer_draws_what_the_renderer_does():
    model = small_model()
    frame, picture = render(model.splats(3), CAMERA), Drawing(model.table, CAMERA).picture
    np.testing.assert_allclose(picture, np.dstack([frame.colour, frame.alpha]), atol=1e-5)
    np.testing.assert_allclose(picture, plain_picture(raw_of(model.table), CAMERA), atol=2e-4)


@pytest.mark.parametrize("group", GROUPS)
def test_gradients_against_torch(group, pulls):
    table, columns = small_model().table, slice(*GROUPS[group])
    raw = raw_of(table).requires_grad_()
    (plain_picture(raw, CAMERA) * torch.tensor(pulls)).sum().backward()
    expected = raw.grad.numpy()[:, columns]
    np.testing.assert_allclose(our_gradient(table, pulls)[:, columns], expected, atol=5e-4 * np.abs(expected).max())


@pytest.mark.parametrize("group", GROUPS)
def test_gradients_against_finite_differences(group):
    table, columns = small_model().table, slice(*GROUPS[group])
    y, x = np.indices((CAMERA.height, CAMERA.width))
    pulls = floats(np.dstack([np.sin(x / 6), np.cos(y / 5), np.sin((x + y) / 9), 0.3 + 0 * x]))
    gradient, direction = our_gradient(table, pulls), np.zeros_like(table)
    direction[:, columns] = np.sign(gradient[:, columns]) * 1e-3 if group != "quats" else gradient[:, columns] * 1e-4

    def loss(sign):
        raw = raw_of(table) + sign * torch.tensor(direction)
        raw[:, SCALE:QUAT], raw[:, OPACITY] = raw[:, SCALE:QUAT].exp(), raw[:, OPACITY].sigmoid()
        raw[:, QUAT:OPACITY] = torch.nn.functional.normalize(raw[:, QUAT:OPACITY])
        return np.sum(Drawing(floats(raw), CAMERA).picture * pulls, dtype=float)

    # The cut at an alpha of 1/255 moves with a splat's edge, which no gradient sees.
    assert (loss(1) - loss(-1)) / 2 == pytest.approx((gradient * direction).sum(), rel=0.05)


@pytest.mark.parametrize("weight", KINDS)
def test_a_weighted_sums_gradients_against_torch(weight, pulls):
    model, settings = Model.of(small_model().splats(3), WeightedSum.COLUMNS), TrainSettings(weight=weight)
    model.table[:, WEIGHT:] = np.random.default_rng(4).normal(0, 0.5, (model.size, 16))
    rule = WeightedSum(Ground(settings, None, [View(None, CAMERA)], None, processor, 1))
    rule.restore(rule.state() | {"logs": np.log([3, 0.8, 0.05])})
    raw, logs = raw_of(model.table).requires_grad_(), torch.tensor(rule.state()["logs"], requires_grad=True)
    ((expected := plain_picture(raw, CAMERA, weight, logs)) * torch.tensor(pulls)).sum().backward()
    view = (drawing := rule.draw(model, CAMERA)).backward(pulls)
    np.testing.assert_allclose(drawing.picture, expected.detach(), atol=3e-4)
    found, wanted = processor.gradients(model.table, drawing.seen, view), raw.grad.numpy()[drawing.seen]
    for columns in (*(slice(*own) for own in GROUPS.values()), slice(WEIGHT, None)):
        np.testing.assert_allclose(found[:, columns], wanted[:, columns], atol=2e-3 * np.abs(wanted[:, columns]).max())
    np.testing.assert_allclose(rule.gradient(drawing, view[2]), logs.grad, rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("alpha", [False, True])
def test_the_loss_against_torch(alpha):
    random = np.random.default_rng(2)
    photo = random.integers(256, size=(53, 37, 4), dtype=np.uint8)
    picture = floats(0.7 * photo / 255 + 0.3 * random.random(photo.shape))
    drawn = torch.tensor(picture, dtype=torch.float64, requires_grad=True)
    (expected := plain_loss(drawn, torch.tensor(photo / 255), alpha)).backward()
    loss, _, gradient = photometric(picture, photo, alpha=alpha)
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(gradient, drawn.grad, atol=1e-3 * drawn.grad.abs().max().item())


def test_what_a_mask_hides_does_not_count():
    picture, mask = np.full((20, 20, 4), 0.5, np.float32), np.indices((20, 20))[1] < 10
    other = np.where(mask[..., None], picture, np.float32(1))
    loss, ssim, gradient = photometric(picture, other, mask)
    assert (loss, ssim) == pytest.approx((0, 1), abs=1e-5) and not gradient[:, 10:].any()
    assert photometric(picture, other)[0] > 0.1


def test_the_update_is_adam(pulls):
    model, rates = small_model(), Schedule(30_000, 1, 3).rates(5000)
    raw = raw_of(model.table)
    scaled = torch.zeros_like(raw, requires_grad=True)  # in units of each column's rate
    adam = torch.optim.Adam([scaled], lr=1, eps=1e-15)
    always = np.ones(model.table.shape, bool)
    for _ in range(4):
        scaled.grad = torch.tensor(gradient := our_gradient(model.table, pulls), dtype=torch.float64)
        always &= np.abs(gradient) > 1e-6
        adam.step()
        drawing = Drawing(model.table, CAMERA)
        processor.update(model, drawing.seen, drawing.backward(pulls), Forces(rates))
    expected = raw + scaled.detach() * torch.tensor(rates)
    expected[:, QUAT:OPACITY] = torch.nn.functional.normalize(expected[:, QUAT:OPACITY])
    assert always.mean() > 0.4
    np.testing.assert_allclose(raw_of(model.table)[always], expected[always], atol=2e-4)
    assert (model.tallies[:, ABSOLUTE_PULL] >= model.tallies[:, PULL] * 0.999).all() and model.tallies[:, PULL].any()


STEP = """
import sys, numpy as np
from importlib import import_module
from samples import random_splats
from splatelier.core.camera import Camera
from splatelier.core.train.drawing import Drawing
from splatelier.core.train.model import Model
device = import_module("splatelier.core.train." + sys.argv[1])
kind, camera = int(sys.argv[2]), Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 30, 36, 12)
model = device.upload(Model.of(random_splats(30, degree=3), 80 if kind else 64))
drawing = Drawing(model.table, camera, device, (kind, 5.0, 1.0, 0.0), 0.02)
pulls = np.random.default_rng(0).normal(size=(12, 36, 4)).astype("f4")
forces = (np.full(model.table.shape[1], 1e-3, "f4"), np.ones((3, 3), "f4"), 0.01, 0.01, 3.0, 0.05)
device.update(model, drawing.seen, drawing.backward(pulls), forces)
np.savez(sys.argv[1], picture=drawing.picture, **device.download(model)._asdict())
"""


@pytest.mark.parametrize("kind", [0, KINDS["linear"]])
def test_a_cuda_step_on_the_simulator(tmp_path, kind):
    plain = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    for device, more in (("processor", {}), ("cuda", {"NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"})):
        subprocess.run([sys.executable, "-c", STEP, device, str(kind)], cwd=tmp_path, env=plain | more, check=True)
    for name, expected in np.load(tmp_path / "processor.npz").items():
        assert expected.any()
        np.testing.assert_allclose(np.load(tmp_path / "cuda.npz")[name], expected, atol=2e-3, rtol=2e-3, err_msg=name)
