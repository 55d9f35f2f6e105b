"""What the network paints on: a graph, its colours, and the way back to the carrier."""

from dataclasses import dataclass

from ..support.arrays import Array
from .brush.patches import Patches
from .graph import Graph, Sparse


@dataclass(frozen=True)
class Surface:
    graph: Graph
    points: Array  # (nodes, 3), in the splat's coordinates
    colours: Array  # (nodes, 3), 0..1
    weights: Array  # (nodes,): how much each counts in the statistics
    sources: Array  # (nodes,): the splat that each mostly stands for
    transfer: Sparse  # from nodes to the carrier's points
    own_colours: Array  # (carrier points, 3): the unpainted colours
    floaters: Array  # (splats,): which the filter left out
    patches: Patches | None = None  # where the picture's marks are laid; None: the network's colours are final
