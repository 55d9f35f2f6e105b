"""Training for weighted sum rendering."""

from dataclasses import replace

import numpy as np

from ...camera import Camera
from ...captures.capture import View, camera_centres
from ...harmonics import SH_0
from ...render.columns import PROJ_DEPTH, PROJ_OPACITY
from ...render.weighted_sum import KINDS, DepthWeighting
from ...renderers import WEIGHTED_SUM, with_renderer
from ...splats import Splats
from ...support.arrays import Array, lengths
from ..gradients import PROJ_FALLOFF
from ..model import PARAM_COLUMNS, PARAM_OPACITY, PARAM_SH, PARAM_WEIGHT_SH, SH_TERMS, Model
from ..rasterization import Rasterization
from .base import Sorted, StepResult, TrainingContext

_FITTING_STEPS = 150  # for opacities that suit sorted blending: one parameter for each Gaussian settles quickly


class WeightedSum(Sorted):
    COLUMNS = PARAM_COLUMNS + SH_TERMS
    RESETS_OPACITY, OPACITY_DECAY = False, 0.0  # weights are relative, so lowering all of them clears nothing

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self._logs, self._moments = np.zeros(3), np.zeros((2, 3))  # of sigma, beta and the background's weight
        # Seen from all round, back faces must learn to vanish. Seen from one side, the same freedom only overfits.
        self._view_spread = 1 - float(lengths(np.mean([view.camera.view[2, :3] for view in context.views], axis=0)))

    def initialize(self, model: Model) -> None:
        sample, views = model.means[:: 1 + model.size // 5000], self.context.views
        far = float(np.quantile(lengths(sample[:, None] - camera_centres(views[:: 1 + len(views) // 50])), 0.99))
        # A linear weight must stay above zero at the farthest point, and an exponential one must fall within the scene.
        sigma = 1.2 * far if self.context.settings.weight == "linear" else 0.5 * self.context.distance
        background = 0.3 if self.context.photos[views[0]].has_alpha else 0.02  # a light one gives hard outlines
        self._logs[:] = np.log([sigma, 0.8, background])
        model.opacities[:] = np.maximum(model.opacities, 0.5)

    def learning_rates(self, step: int) -> Array:
        rates, settings = super().learning_rates(step), self.context.settings
        # The view's factor stands in for occlusion, so it must learn far sooner than colour could imitate it.
        rates[PARAM_SH:PARAM_WEIGHT_SH].reshape(3, SH_TERMS)[:, 1:] *= 0.3
        rates[PARAM_WEIGHT_SH] *= 25 * settings.view_opacity
        rates[PARAM_WEIGHT_SH + 1 :] *= (2 + 40 * self._view_spread) * settings.view_opacity
        rates[PARAM_OPACITY] *= settings.learn_weights or not settings.view_opacity
        return rates

    def forward(self, model: Model, camera: Camera) -> Rasterization:
        sigma, beta, background = np.exp(self._logs).tolist()
        weighting = DepthWeighting(KINDS[self.context.settings.weight], sigma, beta)
        return Rasterization(model.params, camera, self.context.backend, weighting, background)

    def forward_backward(self, model: Model, view: View, step: int) -> StepResult:
        result = self.backward(raster := self.forward(model, view.camera), view)
        if self.context.settings.learn_weights:
            gradient = self.gradient(raster, result.gradients.projected_grads)
            # Adam, in log space
            self._moments += (np.stack([gradient, gradient**2]) - self._moments) * [[0.1], [0.001]]
            first, second = self._moments / (1 - np.array([[0.9], [0.999]]) ** (step + 1))
            rate = 1e-3 * self.context.schedule.lr_scale * self.context.schedule.lr_decay(step)
            self._logs -= rate * first / (np.sqrt(second) + 1e-15)
        return result

    def gradient(self, raster: Rasterization, projected_grads: Array) -> Array:
        """Of the logarithms of sigma, beta and the background's weight, after the backward pass.

        With x = depth / sigma: d(log d)/d(log sigma) = falloff, and d(log d)/d(log beta) = -falloff log x.
        """
        grad_log_sigma = (
            projected_grads[:, PROJ_OPACITY][raster.visible] * raster.projected[:, PROJ_FALLOFF][raster.visible]
        )
        grad_log_beta = 0.0
        if self.context.settings.weight == "exponential":
            grad_log_beta = (
                grad_log_sigma * (self._logs[0] - np.log(raster.projected[raster.visible, PROJ_DEPTH]))
            ).sum()
        return np.array([grad_log_sigma.sum(), grad_log_beta, raster.background_grad * np.exp(self._logs[2])])

    def preview(self, model: Model) -> Splats:
        weights = np.maximum(model.opacities * (1 + SH_0 * model.params[:, PARAM_WEIGHT_SH]), 0)
        return replace(model.splats(0), opacities=(weights / (weights + weights.mean() + 1e-9)).clip(0.01, 0.99))

    def splats(self, model: Model) -> Splats:
        """Its opacities suit sorted blending, and the factors make up the difference."""
        splats, factors = super().splats(model), model.params[:, PARAM_WEIGHT_SH:].T.copy()
        splats = replace(
            splats, opacities=self._sorted_opacities(replace(splats, opacities=self.preview(model).opacities))
        )
        factors[0] += 1 / SH_0
        (sigma, beta, background), centre = np.exp(self._logs).tolist(), np.median(splats.means, axis=0).tolist()
        return with_renderer(
            splats,
            WEIGHTED_SUM,
            factors * (model.opacities / splats.opacities),
            weight=self.context.settings.weight,
            sigma=sigma,
            beta=beta,
            background=background,
            centre=centre,
            reach=max(float(view.camera.view[2] @ [*centre, 1]) for view in self.context.views),
            cameras=[view.camera.record() for view in self.context.views[:: 1 + len(self.context.views) // 200]],
        )

    def _sorted_opacities(self, splats: Splats) -> Array:
        backend, views, renderer = self.context.backend, self.context.views, Sorted(self.context)
        model, rates = backend.upload(Model.of(splats)), np.zeros(PARAM_COLUMNS, np.float32)
        steps = min(_FITTING_STEPS, self.context.settings.steps)
        for step, index in enumerate(np.random.default_rng(0).integers(len(views), size=steps)):
            result, rates[PARAM_OPACITY] = (
                renderer.forward_backward(model, views[index].halved, step),
                0.25 * (1 - step / steps),
            )
            backend.update(model, result.visible, result.gradients, rates)
        return np.maximum(backend.download(model).opacities, np.float32(1e-3))

    def state_dict(self) -> dict[str, Array]:
        return {"logs": self._logs, "moments": self._moments}

    def load_state_dict(self, state: dict[str, Array]) -> None:
        self._logs, self._moments = state["logs"], state["moments"]
