"""The default graph. Within a chart its taps are exactly a picture's; at a chart's edge they step onto the next."""

import numpy as np

from ...support.arrays import Array, floats
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..graph import LEVELS, TAPS, Graph, Level, Sparse
from ..normals import frames
from .lattice import Columns, Lattice, find_at, nearby_chart

_STEEPEST = 1.5  # cells of depth for each cell across
_REACH = 2.5


def lattice_graph(lattice: Lattice, up: Array) -> tuple[Graph, Array]:
    """The graph; and for each node, the axis of its coarsest ancestor, which a bump or a crease does not change.

    `up` is one of the six axis directions; on every upright face it is up in the style picture too.
    """
    steps, graph, ancestors = frames(floats(np.eye(3)), up), [], np.arange(len(lattice))
    for level in range(LEVELS):
        found = np.empty((len(lattice), TAPS), np.int32)
        parallel_for(_find_taps, len(lattice), lattice.columns(), lattice.normals, lattice.charts, steps, found)
        lattice, parents = lattice.coarser() if level < LEVELS - 1 else (lattice, None)
        ancestors = ancestors if parents is None else parents[ancestors]
        graph.append(Level(Sparse.picking(found.ravel()), parents))
    return graph, lattice.charts[ancestors] % 3


@kernel
def _find_taps(
    start: int, stop: int, columns: Columns, normals: Array, charts: Array, steps: Array, found: Array
) -> None:
    place = np.empty(3, np.float32)
    for i in range(start, stop):
        axis, size = charts[i] % 3, 1 << charts[i] // 3
        for tap in range(TAPS):
            rise = 0.0
            for k in range(3):
                step = (tap % 3 - 1) * steps[axis, 0, k] + (tap // 3 - 1) * steps[axis, 1, k]
                place[k] = columns.points[i, k] + step * size
                rise -= step * normals[i, k]
            place[axis] += size * min(max(rise / max(normals[i, axis], 0.3), -_STEEPEST), _STEEPEST)
            found[i, tap] = i
            for attempt in range(0 if tap == TAPS // 2 else 9):
                chart = nearby_chart(charts[i], attempt)
                other = find_at(columns, chart, place[0], place[1], place[2], _REACH) if chart >= 0 else -1
                if other >= 0:
                    found[i, tap] = other
                    break
