"""Training for weighted sum rendering."""

from dataclasses import replace

import numpy as np

from ...arrays import Array, lengths
from ...camera import Camera
from ...captures.capture import View, eyes
from ...harmonics import SH_0
from ...render import projection
from ...render.weighted_sum import KINDS
from ...rules import WEIGHTED_SUM, with_rule
from ...splats import Splats
from ..adam import Forces
from ..drawing import Drawing
from ..gradients import STEEPNESS
from ..model import COLUMNS, HARMONICS, OPACITY, TERMS, WEIGHT, Model
from .base import Ground, Lesson, Sorted

_FITTING_STEPS = 150


class WeightedSum(Sorted):
    COLUMNS, RESETS, DECAY = COLUMNS + TERMS, False, 0.0

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._logs, self._moments = np.zeros(3), np.zeros((2, 3))  # of sigma, beta and the background's weight
        # Seen from all round, back faces must learn to vanish. Seen from one side, the same freedom only overfits.
        self._roundness = 1 - float(lengths(np.mean([view.camera.view[2, :3] for view in ground.views], axis=0)))

    def begin(self, model: Model) -> None:
        sample, views = model.means[:: 1 + model.size // 5000], self.ground.views
        far = float(np.quantile(lengths(sample[:, None] - eyes(views[:: 1 + len(views) // 50])), 0.99))
        sigma = 1.2 * far if self.ground.settings.weight == "linear" else 0.5 * self.ground.distance
        background = 0.3 if self.ground.photos[views[0]].has_alpha else 0.02  # a light one gives hard outlines
        self._logs[:] = np.log([sigma, 0.8, background])
        model.opacities[:] = np.maximum(model.opacities, 0.5)

    def rates(self, step: int) -> Array:
        rates, settings = super().rates(step), self.ground.settings
        rates[HARMONICS:WEIGHT].reshape(3, TERMS)[:, 1:] *= 0.3
        rates[WEIGHT] *= 25 * settings.view_opacity
        rates[WEIGHT + 1 :] *= (2 + 40 * self._roundness) * settings.view_opacity
        rates[OPACITY] *= settings.learn_weights or not settings.view_opacity
        return rates

    def draw(self, model: Model, camera: Camera) -> Drawing:
        sigma, beta, background = np.exp(self._logs).tolist()
        weighing = (KINDS[self.ground.settings.weight], sigma, beta, 0.0)
        return Drawing(model.table, camera, self.ground.device, weighing, background)

    def learn(self, model: Model, view: View, step: int) -> Lesson:
        lesson = self.compare(drawing := self.draw(model, view.camera), view)
        if self.ground.settings.learn_weights:
            gradient = self.gradient(drawing, lesson.gradient[2])
            self._moments += [[0.1], [0.001]] * ([gradient, gradient**2] - self._moments)
            first, second = self._moments / (1 - np.array([[0.9], [0.999]]) ** (step + 1))
            rate = 1e-3 * self.ground.schedule.haste * self.ground.schedule.warmth(step)
            self._logs -= rate * first / (np.sqrt(second) + 1e-15)
        return lesson

    def gradient(self, drawing: Drawing, sums: Array) -> Array:
        """Of the logarithms of sigma, beta and the background's weight, after the drawing's backward pass."""
        pulls = sums[:, projection.OPACITY][drawing.seen] * drawing.rows[:, STEEPNESS][drawing.seen]
        by_beta = 0.0
        if self.ground.settings.weight == "exponential":
            by_beta = (pulls * (self._logs[0] - np.log(drawing.rows[drawing.seen, projection.DEPTH]))).sum()
        return np.array([pulls.sum(), by_beta, drawing.background_pull * np.exp(self._logs[2])])

    def sketch(self, model: Model) -> Splats:
        weights = np.maximum(model.opacities * (1 + SH_0 * model.table[:, WEIGHT]), 0)
        return replace(model.splats(0), opacities=(weights / (weights + weights.mean() + 1e-9)).clip(0.01, 0.99))

    def splats(self, model: Model) -> Splats:
        """Its opacities suit sorted blending, and the factors make up the difference."""
        splats, factors = super().splats(model), model.table[:, WEIGHT:].T.copy()
        splats = replace(
            splats, opacities=self._sorted_opacities(replace(splats, opacities=self.sketch(model).opacities))
        )
        factors[0] += 1 / SH_0
        (sigma, beta, background), centre = np.exp(self._logs).tolist(), np.median(splats.means, axis=0).tolist()
        return with_rule(
            splats,
            WEIGHTED_SUM,
            factors * (model.opacities / splats.opacities),
            weight=self.ground.settings.weight,
            sigma=sigma,
            beta=beta,
            background=background,
            centre=centre,
            reach=max(float(view.camera.view[2] @ [*centre, 1]) for view in self.ground.views),
            cameras=[view.camera.record() for view in self.ground.views[:: 1 + len(self.ground.views) // 200]],
        )

    def _sorted_opacities(self, splats: Splats) -> Array:
        device, views, rule = self.ground.device, self.ground.views, Sorted(self.ground)
        model, rates = device.upload(Model.of(splats)), np.zeros(COLUMNS, np.float32)
        steps = min(_FITTING_STEPS, self.ground.settings.steps)
        for step, index in enumerate(np.random.default_rng(0).integers(len(views), size=steps)):
            lesson, rates[OPACITY] = rule.learn(model, views[index].halved, step), 0.25 * (1 - step / steps)
            device.update(model, lesson.seen, lesson.gradient, Forces(rates))
        return np.maximum(device.download(model).opacities, np.float32(1e-3))

    def state(self) -> dict[str, Array]:
        return {"logs": self._logs, "moments": self._moments}

    def restore(self, state: dict[str, Array]) -> None:
        self._logs, self._moments = state["logs"], state["moments"]
