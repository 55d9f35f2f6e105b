"""What every rule of training is, and the sorted one."""

from types import ModuleType
from typing import Any, ClassVar, NamedTuple

from ...arrays import Array
from ...camera import Camera
from ...captures.capture import View
from ...captures.photos import Photos
from ...splats import Splats
from ..drawing import Drawing
from ..loss import photometric
from ..model import COLUMNS, OPACITY, Model
from ..schedule import Schedule
from ..settings import TrainSettings


class Ground(NamedTuple):
    """What stays the same throughout a run."""

    settings: TrainSettings
    schedule: Schedule
    views: list[View]
    photos: Photos
    device: ModuleType
    distance: float


class Lesson(NamedTuple):
    """What one photo has to say."""

    loss: float
    seen: Array
    gradient: Any  # as `Drawing.backward` gives it


class Sorted:
    COLUMNS: ClassVar[int] = COLUMNS
    RESETS: ClassVar[bool] = True  # whether densifiers may reset opacities
    DECAY: ClassVar[float] = 0.05  # see Forces

    def __init__(self, ground: Ground) -> None:
        self.ground = ground

    def begin(self, model: Model) -> None:
        """Adjust the first Gaussians, and choose the rule's own first values."""

    def prepare(self, model: Model, step: int) -> Model:
        """Before each step. The model is on the device."""
        return model

    def views_at(self, step: int) -> list[View]:
        """Those that the Gaussians learn from."""
        return self.ground.views

    def rates(self, step: int) -> Array:
        rates = self.ground.schedule.rates(step)
        if self.ground.settings.density_aware:  # geometry and appearance take turns, and so double strides
            rates[:OPACITY] *= 2 * (step % 2)
            rates[OPACITY:] *= 2 * (1 - step % 2)
        return rates

    def draw(self, model: Model, camera: Camera) -> Drawing:
        return Drawing(model.table, camera, self.ground.device)

    def compare(self, drawing: Drawing, view: View) -> Lesson:
        photo = self.ground.photos[view]
        loss, _, pulls = photometric(drawing.picture, photo.pixels, photo.mask, photo.has_alpha)
        return Lesson(loss, drawing.seen, drawing.backward(pulls))

    def learn(self, model: Model, view: View, step: int) -> Lesson:
        """The rule's own parameters take their step here."""
        return self.compare(self.draw(model, view.camera), view)

    def sketch(self, model: Model) -> Splats:
        """Quickly, for sorted blending, and without harmonics."""
        return model.splats(0)

    def splats(self, model: Model) -> Splats:
        return model.splats(self.ground.settings.sh_degree)

    def state(self) -> dict[str, Array]:
        """What a checkpoint needs beside the model."""
        return {}

    def restore(self, state: dict[str, Array]) -> None:
        pass
