"""The stages of the pipeline, drawn as splats."""

import numpy as np

from ..joining import join
from ..render.framing import subject_points
from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import Array, lengths, unit
from .graph import TAPS, Graph, pooling
from .surface import Surface
from .synthesis.layout import Layout

_PINK, _GREY, _ORANGE = (1, 0, 0.6), (0.75, 0.75, 0.75), (1, 0.45, 0)
_TAP_RIGHT, _TAP_DOWN, _TAP_UP = 5, 7, 1
_LEVEL = 3  # the coarsest, which has about one node for each 64 of the finest


def draw_stage(stage: str, splats: Splats, surface: Surface, stroke_angle: float) -> Splats:
    dot = float(np.ptp(subject_points(splats), axis=0).max()) / 1500 * np.array([1, 0.98, 0.96])
    if stage == "FILTER":
        floaters = surface.floaters[:, None]
        return Splats.plain(
            splats.means, np.where(floaters, 4 * dot, dot), (1, 0, 0, 0), 1, np.where(floaters, _PINK, splats.colours)
        )
    if stage == "SAMPLES":
        return Splats.plain(surface.points, dot / 2, (1, 0, 0, 0), 1, surface.colours)
    points, right, down, up = (
        _graph_steps(surface, surface.links)
        if isinstance(surface.links, list)
        else _patch_steps(surface, surface.links)
    )
    stroke = 0.4 * (np.cos(np.radians(stroke_angle)) * right + np.sin(np.radians(stroke_angle)) * up)
    edges = [_lines(points + step / 2, step / 2, dot[0] / 2, _GREY) for step in (right, down)]
    return join([*edges, _lines(points + (right + down) / 2, stroke, dot[0], _ORANGE)])


def _graph_steps(surface: Surface, graph: Graph) -> tuple[Array, ...]:
    """The nodes of a coarse level, and their steps to the right, down and up."""
    points = surface.points
    for level in graph[:_LEVEL]:
        assert level.parents is not None
        points = pooling(level.parents) @ points
    tapped = graph[_LEVEL].taps @ points
    return points, *(tapped[tap::TAPS] - points for tap in (_TAP_RIGHT, _TAP_DOWN, _TAP_UP))


def _patch_steps(surface: Surface, layout: Layout) -> tuple[Array, ...]:
    """The same for the finest patches, in the splat's coordinates."""
    patches, own = layout.patches[level := min(layout.patches)], layout.pyramid.levels[0].points
    scale = np.ptp(surface.points, axis=0).max() / (np.ptp(own, axis=0).max() or 1)
    axes = patches.frames.axes[:, :2]
    right, down = (3 * scale * axes / lengths(axes)[..., None].clip(1e-20) ** 2).transpose(1, 0, 2)
    return layout.pyramid.pooled(surface.points)[level + 1][patches.nodes] - (right + down) / 2, right, down, -down


def _lines(centres: Array, halves: Array, width: float, colour: tuple[float, ...]) -> Splats:
    x, y, z = unit(halves).T
    scales = np.column_stack([np.maximum(0.6 * lengths(halves), width), np.full((len(x), 2), (width, 0.9 * width))])
    return Splats.plain(centres, scales, normalised(np.column_stack([1 + x, 0 * x, -z, y])), 1, colour)
