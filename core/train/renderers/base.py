"""How a splat is trained for the sorted renderer. The other renderers override parts of it."""

from types import ModuleType
from typing import ClassVar, NamedTuple

from ...camera import Camera
from ...captures.capture import View
from ...captures.photos import PhotoCache
from ...splats import Splats
from ...support.arrays import Array
from ..gradients import ViewGradients
from ..loss import photometric
from ..model import PARAM_COLUMNS, PARAM_OPACITY, Model
from ..rasterization import Rasterization
from ..schedule import Schedule
from ..settings import TrainSettings


class TrainingContext(NamedTuple):
    """What stays the same throughout a run."""

    settings: TrainSettings
    schedule: Schedule
    views: list[View]
    photos: PhotoCache
    backend: ModuleType  # cpu.py or cuda.py
    distance: float  # from a typical camera to a typical point


class StepResult(NamedTuple):
    """Of the forward and the backward pass on one photo."""

    loss: float
    visible: Array
    gradients: ViewGradients


class Sorted:
    COLUMNS: ClassVar[int] = PARAM_COLUMNS
    RESETS_OPACITY: ClassVar[bool] = True  # whether densifiers may
    OPACITY_DECAY: ClassVar[float] = 0.05  # see Regularizers. Only haze has a gradient too unsteady to outweigh it

    def __init__(self, context: TrainingContext) -> None:
        self.context = context

    def initialize(self, model: Model) -> None:
        """Adjust the first Gaussians, and choose the renderer's own first values."""

    def before_step(self, model: Model, step: int) -> Model:
        """The model is on the device."""
        return model

    def views_at(self, step: int) -> list[View]:
        """Those that the Gaussians learn from."""
        return self.context.views

    def learning_rates(self, step: int) -> Array:
        rates = self.context.schedule.learning_rates(step)
        if self.context.settings.density_aware:  # geometry and appearance alternate, each at twice its rate
            rates[:PARAM_OPACITY] *= 2 * (step % 2)
            rates[PARAM_OPACITY:] *= 2 * (1 - step % 2)
        return rates

    def forward(self, model: Model, camera: Camera) -> Rasterization:
        return Rasterization(model.params, camera, self.context.backend)

    def backward(self, raster: Rasterization, view: View) -> StepResult:
        photo = self.context.photos[view]
        loss, _, image_grad = photometric(raster.image, photo.pixels, photo.mask, photo.has_alpha)
        return StepResult(loss, raster.visible, raster.backward(image_grad))

    def forward_backward(self, model: Model, view: View, step: int) -> StepResult:
        """The renderer's own parameters take their step here."""
        return self.backward(self.forward(model, view.camera), view)

    def preview(self, model: Model) -> Splats:
        """Quickly, for sorted blending, and without harmonics."""
        return model.splats(0)

    def splats(self, model: Model) -> Splats:
        return model.splats(self.context.settings.sh_degree)

    def state_dict(self) -> dict[str, Array]:
        """What a checkpoint needs beside the model."""
        return {}

    def load_state_dict(self, state: dict[str, Array]) -> None:
        pass
