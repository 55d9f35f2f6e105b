"""The default graph. Within a chart its taps are exactly a picture's; at a chart's edge they step onto the next."""

import numpy as np

from ...support.arrays import Array, floats
from ...support.kernels import kernel
from ...support.parallel import parallel_for
from ..graph import LEVELS, TAPS, Graph, Level, Sparse
from ..normals import FRAME_DOWN, FRAME_RIGHT, frames
from .lattice import ColumnHash, Lattice, find_at, nearby_chart

_MAX_SLOPE = 1.5  # cells of depth in one step. Across its normal's nearest axis, a plane's slope is at most sqrt(2)
# Cells from the expected depth. Heuristic: more bridges rougher surfaces, and joins separate layers.
_MAX_DISTANCE = 2.5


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
        graph.append(Level(Sparse.gather(found.ravel()), parents))
    return graph, lattice.charts[ancestors] % 3


@kernel
def _find_taps(
    start: int, stop: int, columns: ColumnHash, normals: Array, charts: Array, steps: Array, found: Array
) -> None:
    """found[i, t] = the point at p + s - axis (s . n) / (axis . n), a step s along the tangent plane; or i if none.

    s = ((t % 3 - 1) right + (t // 3 - 1) down) cells. `steps` is (3, 2, 3): right and down for each axis. `normals` is
    (n, 3), `charts` (n,) and `found` (n, 9). All vectors are in the lattice's frame.
    """
    position = np.empty(3, np.float32)
    for i in range(start, stop):
        axis, size = charts[i] % 3, 1 << charts[i] // 3
        for tap in range(TAPS):
            rise = 0.0
            for k in range(3):
                step = (tap % 3 - 1) * steps[axis, FRAME_RIGHT, k] + (tap // 3 - 1) * steps[axis, FRAME_DOWN, k]
                position[k] = columns.points[i, k] + step * size
                rise -= step * normals[i, k]
            position[axis] += size * min(max(rise / max(normals[i, axis], 0.3), -_MAX_SLOPE), _MAX_SLOPE)
            found[i, tap] = i
            for attempt in range(0 if tap == TAPS // 2 else 9):
                chart = nearby_chart(charts[i], attempt)
                if chart < 0:
                    continue
                other = find_at(columns, chart, position[0], position[1], position[2], _MAX_DISTANCE)
                if other >= 0:
                    found[i, tap] = other
                    break
