"""What the engine can be asked to do."""

from dataclasses import replace
from typing import Any

from ..arrays import Array
from ..carrier import Carrier
from ..fingerprint import fingerprint
from ..progress import Progress, part
from ..splats import Splats
from ..stylize.settings import StylizeSettings

_prepared: dict[Any, Any] = {}


def paint(splats: Splats, style: Array, settings: StylizeSettings, progress: Progress) -> dict[str, Any]:
    from ..stylize.pipeline import Canvas

    key = fingerprint(splats.means, splats.scales, splats.quats, splats.opacities, splats.dc), replace(settings, detail=0)
    if key not in _prepared:
        _prepared.clear()
        _prepared[key] = Canvas(splats, settings, part(progress, 0, 0.85))
    colours = _prepared[key].paint(style, settings, part(progress, 0.85, 1))
    return {"carrier": Carrier.unrefined(len(splats)), "colours": colours}
