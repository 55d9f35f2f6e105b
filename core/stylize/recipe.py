"""All that makes one layer of paint, apart from the splat."""

from dataclasses import dataclass

from ..errors import SplatelierError
from ..support.arrays import Array
from .settings import StylizeSettings


@dataclass(frozen=True, eq=False)
class Recipe:
    pictures: list[Array]  # from `read_style`
    weights: list[float]
    settings: StylizeSettings
    mask: Array | None = None  # per splat, 0..1: the part whose statistics are matched to the style's

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.pictures):
            raise SplatelierError(f"There are {len(self.pictures)} style pictures but {len(self.weights)} weights")
        if not (all(0 <= weight < 1e30 for weight in self.weights) and sum(self.weights) > 0):
            raise SplatelierError("The styles' weights must be positive numbers, or zero for some but not all")
