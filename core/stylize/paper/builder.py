"""The paper's pipeline: filtered centres and samples are the nodes, and a splat takes its nearest node's colour."""

import numpy as np

from ...carrier import Carrier
from ...points.floaters import keep_mask
from ...points.neighbours import Neighbours
from ...points.ordering import spatial_order
from ...splats import Splats
from ...support.progress import Progress, part
from ..graph import Sparse
from ..settings import StylizeSettings
from ..surface import Surface
from .graph import paper_graph
from .sampling import sample_points


class PaperGround:
    def __init__(self, splats: Splats, settings: StylizeSettings, progress: Progress) -> None:
        self._splats, self.carrier = splats.bare(), Carrier.uncoated(len(splats))

    def surface(self, settings: StylizeSettings, progress: Progress) -> Surface:
        splats, random = self._splats, np.random.default_rng(settings.seed)
        progress(0, "Filtering floaters")
        keep = keep_mask(splats.means, settings.filter_percentile)
        kept = np.flatnonzero(keep)
        progress(0.2, "Sampling the Gaussians")
        samples, sources = sample_points(splats[kept], settings.node_count(len(kept)) - len(kept), random)
        points = np.concatenate([splats.means.take(kept, axis=0), samples])
        order = spatial_order(points)
        points, sources = points.take(order, axis=0), np.concatenate([kept, kept[sources]])[order]
        nodes, ranks = np.empty(len(splats), np.int32), np.empty_like(order)
        ranks[order] = np.arange(len(order))
        nodes[kept] = ranks[: len(kept)]
        if not keep.all():
            nodes[~keep] = Neighbours(points).nearest(splats.means[~keep])[:, 0]
        graph, colours = paper_graph(points, random, part(progress, 0.3, 1)), splats.colours.clip(0, 1)
        weights = np.ones(len(points), np.float32)
        return Surface(
            graph, points, colours.take(sources, axis=0), weights, sources, Sparse.picking(nodes), colours, ~keep
        )
