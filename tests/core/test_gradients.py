"""The backward pass and the loss, against plain torch and against finite differences."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import random_splats

from splatelier.core.camera import Camera
from splatelier.core.captures.capture import View
from splatelier.core.harmonics import SH_0, basis
from splatelier.core.render.renderer import render
from splatelier.core.render.weighted_sum import KINDS
from splatelier.core.rotations import matrix_entries
from splatelier.core.support.arrays import floats
from splatelier.core.train import cpu
from splatelier.core.train.loss import photometric
from splatelier.core.train.model import (
    PARAM_COLUMNS,
    PARAM_MEAN,
    PARAM_OPACITY,
    PARAM_QUAT,
    PARAM_SCALE,
    PARAM_SH,
    PARAM_WEIGHT_SH,
    STAT_ABS_GRAD,
    STAT_GRAD,
    Model,
)
from splatelier.core.train.rasterization import Rasterization
from splatelier.core.train.renderers.base import TrainingContext
from splatelier.core.train.renderers.weighted_sum import WeightedSum
from splatelier.core.train.schedule import Schedule
from splatelier.core.train.settings import TrainSettings

CAMERA = Camera.look_at((0.3, -0.4, -2), (0, 0, 0), (0, -1, 0), 35, 45, 38)  # some splats lie far outside it
GROUPS = {
    "means": (PARAM_MEAN, PARAM_SCALE),
    "scales": (PARAM_SCALE, PARAM_QUAT),
    "quats": (PARAM_QUAT, PARAM_OPACITY),
    "opacities": (PARAM_OPACITY, PARAM_OPACITY + 1),
}
GROUPS["harmonics"] = (PARAM_SH, None)


def small_model(count=60):
    model = Model.of(random_splats(count, degree=3))
    model.scales[:] *= 2.5
    model.coefficients[0, :5] = -3  # clamped to black
    return model


def raw_of(params):
    raw = torch.tensor(params, dtype=torch.float64)
    raw[:, PARAM_SCALE:PARAM_QUAT], raw[:, PARAM_OPACITY] = (
        raw[:, PARAM_SCALE:PARAM_QUAT].log(),
        raw[:, PARAM_OPACITY].logit(),
    )
    return raw


def plain_image(raw, camera, weight=None, logs=None):
    """With a kind of `weight` and the logarithms of sigma, beta and the background's weight, a weighted sum."""
    view, means = torch.tensor(camera.view), raw[:, PARAM_MEAN:PARAM_SCALE]
    x, y, z = (means @ view[:3, :3].T + view[:3, 3]).T
    quats = torch.nn.functional.normalize(raw[:, PARAM_QUAT:PARAM_OPACITY])
    axes = torch.stack(matrix_entries(*quats.T), 1).reshape(-1, 3, 3) * raw[:, None, PARAM_SCALE:PARAM_QUAT].exp()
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
    colours = (0.5 + torch.einsum("nk,nck->nc", terms, raw[:, PARAM_SH:PARAM_COLUMNS].reshape(-1, 3, 16))).clamp(min=0)
    if weight:
        sigma, beta, background = logs.exp()
        by_depth = {"direct": 1, "linear": (1 - z / sigma).clamp(min=0), "exponential": (-((z / sigma) ** beta)).exp()}
        weights = (
            raw[:, PARAM_OPACITY].sigmoid()
            * (1 + (terms * raw[:, PARAM_WEIGHT_SH:]).sum(1))
            * by_depth[weight]
            * falloff
        )
        weights = (weights - 1 / 255).clamp(min=0) * (z > camera.near)
        total = weights.sum(-1, keepdim=True)
        return torch.cat([weights @ colours, total], -1) / (total + background)
    alpha, order = (raw[:, PARAM_OPACITY].sigmoid() * falloff).clamp(max=0.99), z.argsort()
    alpha = (alpha * (alpha >= 1 / 255) * (z > camera.near))[..., order]
    weights = alpha * torch.cumprod(1 - alpha, -1) / (1 - alpha)
    return torch.cat([weights @ colours[order], weights.sum(-1, keepdim=True)], -1)


def plain_loss(image, photo, alpha):
    bell = torch.exp(-(torch.arange(-5.0, 6, dtype=torch.float64) ** 2) / 4.5)
    window = (bell[:, None] * bell / bell.sum() ** 2)[None, None]
    x, y = (one.permute(2, 0, 1)[: 3 + alpha, None] for one in (image, photo))
    mx, my, xx, yy, xy = (torch.conv2d(one, window, padding=5) for one in (x, y, x * x, y * y, x * y))
    ssim = (
        (2 * mx * my + 1e-4) * (2 * (xy - mx * my) + 9e-4) / (mx**2 + my**2 + 1e-4) / (xx + yy - mx**2 - my**2 + 9e-4)
    )
    return (0.8 * (x - y).abs().mean() + 0.2 * (1 - ssim.mean())) * (3 + alpha) / 3


def our_gradient(params, image_grad):
    raster, gradient = Rasterization(params, CAMERA), np.zeros_like(params)
    gradient[raster.visible] = cpu.param_gradients(params, raster.visible, raster.backward(image_grad))
    return gradient


@pytest.fixture
def image_grad():
    return floats(np.random.default_rng(1).normal(size=(CAMERA.height, CAMERA.width, 4)))


def test_the_trainer_draws_what_the_renderer_does():
    model = small_model()
    frame, image = render(model.splats(3), CAMERA), Rasterization(model.params, CAMERA).image
    np.testing.assert_allclose(image, np.dstack([frame.colour, frame.alpha]), atol=1e-5)
    np.testing.assert_allclose(image, plain_image(raw_of(model.params), CAMERA), atol=2e-4)


@pytest.mark.parametrize("group", GROUPS)
def test_gradients_against_torch(group, image_grad):
    params, columns = small_model().params, slice(*GROUPS[group])
    raw = raw_of(params).requires_grad_()
    (plain_image(raw, CAMERA) * torch.tensor(image_grad)).sum().backward()
    expected = raw.grad.numpy()[:, columns]
    np.testing.assert_allclose(
        our_gradient(params, image_grad)[:, columns], expected, atol=5e-4 * np.abs(expected).max()
    )


@pytest.mark.parametrize("group", GROUPS)
def test_gradients_against_finite_differences(group):
    params, columns = small_model().params, slice(*GROUPS[group])
    y, x = np.indices((CAMERA.height, CAMERA.width))
    image_grad = floats(np.dstack([np.sin(x / 6), np.cos(y / 5), np.sin((x + y) / 9), 0.3 + 0 * x]))
    gradient, direction = our_gradient(params, image_grad), np.zeros_like(params)
    direction[:, columns] = np.sign(gradient[:, columns]) * 1e-3 if group != "quats" else gradient[:, columns] * 1e-4

    def loss(sign):
        raw = raw_of(params) + sign * torch.tensor(direction)
        raw[:, PARAM_SCALE:PARAM_QUAT], raw[:, PARAM_OPACITY] = (
            raw[:, PARAM_SCALE:PARAM_QUAT].exp(),
            raw[:, PARAM_OPACITY].sigmoid(),
        )
        raw[:, PARAM_QUAT:PARAM_OPACITY] = torch.nn.functional.normalize(raw[:, PARAM_QUAT:PARAM_OPACITY])
        return np.sum(Rasterization(floats(raw), CAMERA).image * image_grad, dtype=float)

    # The cut at an alpha of 1/255 moves with a splat's edge, which no gradient sees.
    assert (loss(1) - loss(-1)) / 2 == pytest.approx((gradient * direction).sum(), rel=0.05)


@pytest.mark.parametrize("weight", KINDS)
def test_a_weighted_sums_gradients_against_torch(weight, image_grad):
    model, settings = Model.of(small_model().splats(3), WeightedSum.COLUMNS), TrainSettings(weight=weight)
    model.params[:, PARAM_WEIGHT_SH:] = np.random.default_rng(4).normal(0, 0.5, (model.size, 16))
    renderer = WeightedSum(TrainingContext(settings, None, [View(None, CAMERA)], None, cpu, 1))
    renderer.load_state_dict(renderer.state_dict() | {"logs": np.log([3, 0.8, 0.05])})
    raw, logs = raw_of(model.params).requires_grad_(), torch.tensor(renderer.state_dict()["logs"], requires_grad=True)
    ((expected := plain_image(raw, CAMERA, weight, logs)) * torch.tensor(image_grad)).sum().backward()
    view = (raster := renderer.forward(model, CAMERA)).backward(image_grad)
    np.testing.assert_allclose(raster.image, expected.detach(), atol=3e-4)
    found, wanted = cpu.param_gradients(model.params, raster.visible, view), raw.grad.numpy()[raster.visible]
    for columns in (*(slice(*own) for own in GROUPS.values()), slice(PARAM_WEIGHT_SH, None)):
        np.testing.assert_allclose(found[:, columns], wanted[:, columns], atol=2e-3 * np.abs(wanted[:, columns]).max())
    np.testing.assert_allclose(renderer.gradient(raster, view.projected_grads), logs.grad, rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("alpha", [False, True])
def test_the_loss_against_torch(alpha):
    random = np.random.default_rng(2)
    photo = random.integers(256, size=(53, 37, 4), dtype=np.uint8)
    image = floats(0.7 * photo / 255 + 0.3 * random.random(photo.shape))
    drawn = torch.tensor(image, dtype=torch.float64, requires_grad=True)
    (expected := plain_loss(drawn, torch.tensor(photo / 255), alpha)).backward()
    loss, _, gradient = photometric(image, photo, alpha=alpha)
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(gradient, drawn.grad, atol=1e-3 * drawn.grad.abs().max().item())


def test_what_a_mask_hides_does_not_count():
    image, mask = np.full((20, 20, 4), 0.5, np.float32), np.indices((20, 20))[1] < 10
    other = np.where(mask[..., None], image, np.float32(1))
    loss, ssim, gradient = photometric(image, other, mask)
    assert (loss, ssim) == pytest.approx((0, 1), abs=1e-5) and not gradient[:, 10:].any()
    assert photometric(image, other)[0] > 0.1


def test_the_update_is_adam(image_grad):
    model, rates = small_model(), Schedule(30_000, 1, 3).learning_rates(5000)
    raw = raw_of(model.params)
    scaled = torch.zeros_like(raw, requires_grad=True)  # in units of each column's rate
    adam = torch.optim.Adam([scaled], lr=1, eps=1e-15)
    always = np.ones(model.params.shape, bool)
    for _ in range(4):
        scaled.grad = torch.tensor(gradient := our_gradient(model.params, image_grad), dtype=torch.float64)
        always &= np.abs(gradient) > 1e-6
        adam.step()
        raster = Rasterization(model.params, CAMERA)
        cpu.update(model, raster.visible, raster.backward(image_grad), rates)
    expected = raw + scaled.detach() * torch.tensor(rates)
    expected[:, PARAM_QUAT:PARAM_OPACITY] = torch.nn.functional.normalize(expected[:, PARAM_QUAT:PARAM_OPACITY])
    assert always.mean() > 0.4
    np.testing.assert_allclose(raw_of(model.params)[always], expected[always], atol=2e-4)
    assert (model.stats[:, STAT_ABS_GRAD] >= model.stats[:, STAT_GRAD] * 0.999).all() and model.stats[
        :, STAT_GRAD
    ].any()


STEP = """
import sys, numpy as np
from importlib import import_module
from samples import random_splats
from splatelier.core.camera import Camera
from splatelier.core.render.weighted_sum import DepthWeighting
from splatelier.core.train.adam import Regularizers
from splatelier.core.train.model import Model
from splatelier.core.train.rasterization import Rasterization
backend = import_module("splatelier.core.train." + sys.argv[1])
kind, camera = int(sys.argv[2]), Camera.look_at((0, 0, -3), (0, 0, 0), (0, -1, 0), 30, 36, 12)
model = backend.upload(Model.of(random_splats(30, degree=3), 80 if kind else 64))
raster = Rasterization(model.params, camera, backend, DepthWeighting(kind, 5.0), 0.02)
gradients = raster.backward(np.random.default_rng(0).normal(size=(12, 36, 4)).astype("f4"))
regularizers = Regularizers(np.ones((3, 3), "f4"), 0.01, 0.01, 3.0, 0.05)
backend.update(model, raster.visible, gradients, np.full(model.params.shape[1], 1e-3, "f4"), regularizers)
np.savez(sys.argv[1], image=raster.image, **backend.download(model)._asdict())
"""


@pytest.mark.parametrize("kind", [0, KINDS["linear"]])
def test_a_cuda_step_on_the_simulator(tmp_path, kind):
    plain = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    for device, more in (("cpu", {}), ("cuda", {"NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"})):
        subprocess.run([sys.executable, "-c", STEP, device, str(kind)], cwd=tmp_path, env=plain | more, check=True)
    for name, expected in np.load(tmp_path / "cpu.npz").items():
        assert expected.any()
        np.testing.assert_allclose(np.load(tmp_path / "cuda.npz")[name], expected, atol=2e-3, rtol=2e-3, err_msg=name)
