"""What the network paints on: a graph, its colours, and the way back to the splats."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import SplatelierError
from ..neighbours import Neighbours
from ..ordering import spatial_order
from ..progress import Progress, part
from ..splats import Splats
from .filtering import keep_mask
from .graph import Graph
from .paper_graph import paper_graph
from .sampling import sample_points
from .settings import AUTOMATIC, StylizeSettings


@dataclass(frozen=True)
class Surface:
    graph: Graph
    colours: Array  # (nodes, 3)
    nodes: Array  # the node whose colour each splat takes


def automatic_samples(count: int) -> int:
    """One more point per splat, but enough for strokes on a small splat, and not without bound on a huge one."""
    return min(max(count, 200_000 - count), 1_000_000)


def build_surface(splats: Splats, settings: StylizeSettings, progress: Progress) -> Surface:
    if len(splats) == 0:
        raise SplatelierError("The splat is empty: there is nothing to paint")
    random = np.random.default_rng(settings.seed)
    progress(0, "Filtering floaters")
    keep = keep_mask(splats.means, settings.filter_percentile)
    kept = splats.bare()[keep]
    progress(0.2, "Sampling the Gaussians")
    count = automatic_samples(len(kept)) if settings.samples == AUTOMATIC else settings.samples
    samples, sources = sample_points(kept, count, random)
    points = np.concatenate([kept.means, samples])
    order = spatial_order(points)
    points, sources = points.take(order, axis=0), np.concatenate([np.arange(len(kept)), sources])[order]
    nodes, ranks = np.empty(len(splats), np.int64), np.empty_like(order)
    ranks[order] = np.arange(len(order))
    nodes[keep] = ranks[: len(kept)]
    if not keep.all():
        nodes[~keep] = Neighbours(points).nearest(splats.means[~keep])[:, 0]
    graph = paper_graph(points, random, part(progress, 0.3, 1))
    return Surface(graph, kept.colours.clip(0, 1).take(sources, axis=0), nodes)
