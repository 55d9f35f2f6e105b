"""One splat of several."""

from collections.abc import Sequence

import numpy as np

from .errors import SplatelierError, note
from .renderers import IMAGE_BASED, WEIGHTED_SUM, as_sorted, renderer_of
from .splats import PER_POINT, Splats


def join(parts: Sequence[Splats]) -> Splats:
    """What a part lacks in harmonics or extras is zero; the first part's flags hold."""
    if len(parts) == 1:
        return parts[0]
    if any(renderer_of(part) == WEIGHTED_SUM for part in parts):
        raise SplatelierError("A weighted-sum splat cannot be joined with others: convert it to sorted first")
    if any(renderer_of(part) == IMAGE_BASED for part in parts):
        note("A joined splat has no photos, so the image-based one keeps only its base colours")
    if not all(part.can_count_from(parts[0].origin) for part in parts):
        raise SplatelierError("These splats lie too far apart to be joined: is only one of them georeferenced?")
    parts = [as_sorted(part).rebased(parts[0].origin) for part in parts]
    ends = np.cumsum([len(part) for part in parts])
    harmonics = np.zeros((max(len(part.harmonics) for part in parts), ends[-1], 3), np.float32)
    for part, end in zip(parts, ends, strict=True):
        harmonics[: len(part.harmonics), end - len(part) : end] = part.harmonics
    kinds = {name: values.dtype for part in parts for name, values in part.extras.items()}
    return Splats(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in PER_POINT},
        harmonics=harmonics,
        extras={
            name: np.concatenate([part.extras.get(name, np.zeros(len(part), kind)) for part in parts])
            for name, kind in kinds.items()
        },
        meta=parts[0].meta,
        sources=tuple(source for part in parts for source in part.sources),
    )
