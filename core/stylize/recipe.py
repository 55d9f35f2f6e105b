"""All that makes one layer of paint, apart from the splat."""

from dataclasses import dataclass, field

from ..camera import Camera
from ..errors import SplatelierError
from ..renderers import WEIGHTED_SUM, renderer_of
from ..splats import Splats
from ..support.arrays import Array
from .settings import StylizeSettings


@dataclass(frozen=True, eq=False)
class Recipe:
    pictures: list[Array]  # from `read_style`
    weights: list[float]
    settings: StylizeSettings
    mask: Array | None = None  # per splat, 0..1: the part whose statistics are matched to the style's
    views: list[Camera] | None = None  # those that the coat follows, in the coordinates of the splat's means
    further_views: list[Camera] = field(default_factory=list)  # Refine works for these too
    to_world: Array | None = None  # see `Placement.of`

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.pictures):
            raise SplatelierError(f"There are {len(self.pictures)} style pictures but {len(self.weights)} weights")
        if not (all(0 <= weight < 1e30 for weight in self.weights) and sum(self.weights) > 0):
            raise SplatelierError("The styles' weights must be positive numbers, or zero for some but not all")


def check_refinable(splats: Splats) -> None:
    if renderer_of(splats) == WEIGHTED_SUM:
        raise SplatelierError("Refine draws splats sorted, and this one is a weighted sum: convert it to sorted first")
