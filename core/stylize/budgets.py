"""How many discs and nodes a splat gets by default."""

MAX_AUTOMATIC_DISCS = 1_500_000  # with as many nodes, 1.7 GB by the figures in memory.py


def automatic_nodes(splats: int) -> int:
    """The automatic budget, so that the graph and the coat share their surfels; and at least a 64 x 64 picture."""
    return min(max(2 * splats, 4096), MAX_AUTOMATIC_DISCS)
