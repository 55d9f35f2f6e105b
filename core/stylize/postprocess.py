"""From the network's colours on the nodes to the carrier's. A preset may subclass this plain form."""

from typing import NamedTuple

from torch import Tensor

from .networks.graph_domain import DeviceSparse, GraphDomain


class SurfaceTensors(NamedTuple):
    """A Surface on the network's device."""

    domain: GraphDomain
    colours: Tensor  # (nodes, 3)
    transfer: DeviceSparse
    own_colours: Tensor  # (carrier points, 3)


class PaintParams(NamedTuple):
    """What a postprocess needs of a recipe."""

    pictures: list[Tensor]  # from `Painter.prepare_style`
    weights: list[float]  # they sum to 1
    detail: float
    strokes: float
    seed: int


class Postprocess:
    def __init__(self, surface: SurfaceTensors) -> None:
        self.surface = surface

    def content(self) -> Tensor:
        """The (nodes, 3) colours that the network encodes."""
        return self.surface.colours

    def __call__(self, nodes: Tensor, params: PaintParams) -> Tensor:
        """(carrier points, 3) colours, from the (nodes, 3) that the network decoded."""
        return self.surface.transfer.matmul(nodes)
