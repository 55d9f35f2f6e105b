"""The training loop."""

from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image, ImageFilter

from ..arrays import Array, lengths
from ..captures.capture import View, eyes, spread
from ..captures.photos import Photos
from ..density import Blocks
from ..ordering import spatial_order
from ..splats import Splats
from .adam import Forces
from .densifiers import BY_NAME
from .densifiers.base import Round
from .model import CAUTION, Model
from .rules import rule_named
from .rules.base import Ground
from .schedule import Schedule
from .settings import TrainSettings

_NEAR = 0.6  # of the scene's distance; see Forces


def scene_distance(views: list[View], points: Array) -> float:
    """How far a typical point is from a typical camera."""
    sample = points[:: 1 + len(points) // 1000]
    return float(np.median(lengths(sample[:, None] - eyes(views[:: 1 + len(views) // 100])))) or 1.0


class Trainer:
    """Each step's randomness comes from the seed and its number, so a resumed run goes as an unbroken one does."""

    def __init__(
        self, views: list[View], model: Model, settings: TrainSettings, distance: float, photos: Photos | None = None
    ) -> None:
        """`settings` must have their cap; `distance` is the first points' `scene_distance`."""
        self.settings, self.distance, self.step, self.loss = settings, distance, 0, 0.0
        self.views = [view.clipped(distance) for view in views]
        self._photos = photos or Photos()
        rule = rule_named(settings.renderer)
        # Cameras that face one way stand close together, and say little of the scene's size.
        self.schedule = Schedule(settings.steps, max(spread(views), 0.7 * distance), settings.sh_degree, rule.COLUMNS)
        self._densifier = BY_NAME[settings.densify](self.schedule, settings.cap, rule.RESETS)
        self._device = import_module(".cuda" if settings.device == "cuda" else ".processor", __package__)
        self.rule = rule(Ground(settings, self.schedule, self.views, self._photos, self._device, distance))
        self._model = self._device.upload(model)

    @classmethod
    def starting(
        cls, views: list[View], start: Splats, settings: TrainSettings, photos: Photos | None = None
    ) -> "Trainer":
        model = Model.of(start[spatial_order(start.means)], rule_named(settings.renderer).COLUMNS)
        trainer = cls(views, model, settings, scene_distance(views, start.means), photos)
        if settings.density_aware:
            blocks = Blocks(model.means)
            model.table[:, CAUTION] = 1 - blocks.at(model.means, blocks.trust())
        trainer._densifier.begin(model)
        trainer.rule.begin(model)
        trainer._model = trainer._device.upload(model)
        return trainer

    @property
    def model(self) -> Model:
        return self._device.download(self._model)

    @property
    def count(self) -> int:
        return self._model.size

    @property
    def is_done(self) -> bool:
        return self.step >= self.settings.steps

    def splats(self) -> Splats:
        return self.rule.splats(self.model)

    def advance(self) -> None:
        """Take one step."""
        view, random = self._view_at(self.step), np.random.default_rng([self.settings.seed, 1, self.step])
        self._photos.expect(self._view_at(self.step + 1))
        self._model = self.rule.prepare(self._model, self.step)
        loss, seen, gradient = self.rule.learn(self._model, view, self.step)
        extra = self._densifier.forces(self.count, self.step, random)
        forces = Forces(self.rule.rates(self.step), *extra, near=_NEAR * self.distance, decay=self.rule.DECAY)
        self._device.update(self._model, seen, gradient, forces)
        self.step += 1
        self.loss += (loss - self.loss) * (0.05 if self.loss else 1)
        if self._densifier.is_due(self.step):
            now = Round(self.step, random, partial(self._edge_scores, random))
            self._model = self._device.upload(self._densifier.refine(self.model, now))

    def _view_at(self, step: int) -> View:
        epoch, turn = divmod(step, len(views := self.rule.views_at(step)))
        view = views[np.random.default_rng([self.settings.seed, 0, epoch]).permutation(len(views))[turn]]
        return view.halved if self.schedule.is_coarse(step) else view

    def _edge_scores(self, random: np.random.Generator, view_count: int) -> Array:
        scores = np.zeros(self.count)
        for index in random.permutation(len(self.views))[:view_count]:
            view = self.views[index].halved
            drawing = self.rule.draw(self._model, view.camera)
            edges = Image.fromarray(self._photos[view].pixels).convert("L").filter(ImageFilter.FIND_EDGES)
            drawn = drawing.shares_of(np.pad(np.asarray(edges)[1:-1, 1:-1], 1))
            scores += drawn * (np.count_nonzero(drawn) / max(drawn.sum(), 1e-30))
        return scores
