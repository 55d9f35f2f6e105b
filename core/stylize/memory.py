"""Refusing a job that cannot fit, before it starts."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import SplatelierError
from ..support.memory import available_memory
from .presets import DEFAULT_PRESET, PRESETS
from .settings import StylizeSettings

# Peak bytes, fitted to the runs in docs/performance.md.
_FIXED, _PER_SPLAT, _PER_DISC = 400e6, 350, 250
_PER_NODE_FOR_LI, _PER_REFINED_POINT = 700, 300
# Tried in turn, the least harmful first.
_SAVINGS: list[dict[str, Any]] = [{"samples": -1}, {"budget": -1}, {"budget": 0}, {"samples": 0}]


def needed_bytes(splats: int, settings: StylizeSettings, has_views: bool = False) -> float:
    preset = PRESETS[settings.preset]
    nodes, discs = settings.node_count(splats), settings.budget_for(splats, has_views).discs
    if settings.budget > 0 and preset.has_coat:  # a finer coat is painted disc by disc
        nodes = max(nodes, discs)
    per_node = (PRESETS["paper"].bytes_per_node + _PER_NODE_FOR_LI) if settings.network else preset.bytes_per_node
    refining = settings.refine * _PER_REFINED_POINT * (splats + discs)
    return _FIXED + _PER_SPLAT * splats + _PER_DISC * discs + per_node * nodes + refining


def check_memory(splats: int, settings: StylizeSettings, has_views: bool = False) -> None:
    needs = partial(needed_bytes, splats, has_views=has_views)
    free, needed = available_memory(), needs(settings)
    if needed <= free:
        return
    problem = f"This needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free"
    lighter = replace(settings, preset=DEFAULT_PRESET)
    for change in _SAVINGS:
        if needs(tried := replace(lighter, **change)) < needs(lighter):
            lighter = tried
        if needs(lighter) <= free:
            changed = [
                (spec.label, getattr(lighter, name))
                for name, _, spec in lighter.specs()
                if getattr(lighter, name) != getattr(settings, name)
            ]
            raise SplatelierError(
                f"{problem}. It would fit with {', '.join(f'{label} {value}' for label, value in changed)}"
            )
    raise SplatelierError(f"{problem}. No setting would fit: crop the splat, or close other programs")
