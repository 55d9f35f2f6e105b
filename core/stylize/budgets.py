"""How many discs and nodes a splat gets by default."""

from typing import NamedTuple

MAX_AUTOMATIC_DISCS = 1_500_000  # with as many nodes, 1.7 GB by the figures in memory.py
MESH_SAMPLES = 120_000  # the splats that stand for a mesh; their coat is then as fine as any
_CRISP = 700_000  # on an object that fills a screen, cells of under two pixels


class Budget(NamedTuple):
    discs: int  # the most that may be added
    is_automatic: bool  # then that is only a ceiling, and the subject gets what it needs


def sparing_nodes(splats: int) -> int:
    """Two for each splat, and at least a 64 x 64 picture."""
    return min(max(2 * splats, 4096), MAX_AUTOMATIC_DISCS)


def automatic_nodes(splats: int) -> int:
    """For the subject. The coat's discs lie on the same surfels."""
    return max(sparing_nodes(splats), min(6 * splats, _CRISP))


def automatic_discs(splats: int, has_views: bool) -> int:
    """With room for a background, or for what views see from close by."""
    if has_views:
        return automatic_nodes(splats) + MAX_AUTOMATIC_DISCS
    return min(3 * automatic_nodes(splats), MAX_AUTOMATIC_DISCS)
