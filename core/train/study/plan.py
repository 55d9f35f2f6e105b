"""Which runs a study makes, and on which views it tests them."""

from typing import NamedTuple

import numpy as np

from ...captures.capture import Capture, View, pose_features
from ...errors import SplatelierError
from ...support.arrays import lengths
from ..settings import DENSIFIERS, INITIALIZERS, StudySettings

SIZES, NOISES, CAPS = (0.0, 0.5, 0.75, 1.0), (0.0, 0.01, 0.1), (0.75, 1.0, 1.25)


class Trial(NamedTuple):
    init: str
    densify: str
    size: float = 1.0  # of a dense start, in Gmax; 0 is as many points as the sparse start has
    noise: float = 0.0  # on its points, in scene extents
    cap: float = 1.0  # in Gmax; 0 is none

    @property
    def name(self) -> str:
        return f"{self.init}-{self.densify}-size{self.size:g}-noise{self.noise:g}-cap{self.cap:g}"


UNCAPPED = Trial("sfm", "absgs", cap=0)


def chosen_names(capture: Capture, settings: StudySettings) -> tuple[list[str], list[str]]:
    """The initializers, with the sparse baseline first, and the densifiers."""
    has_scan = settings.scan or any(view.frame.depth for view in capture.views)
    inits = _listed(f"sfm,{settings.inits or ('scan,stereo' if has_scan else 'stereo')}", set(INITIALIZERS) - {"auto"})
    return inits, _listed(settings.densifiers, set(DENSIFIERS))


def _listed(text: str, known: set[str]) -> list[str]:
    names = list(dict.fromkeys(text.replace(",", " ").split()))
    if not names or not known.issuperset(names):
        raise SplatelierError(f"Expected some of {', '.join(sorted(known))}, not {text.removeprefix('sfm,')!r}")
    return names


def swept_start(inits: list[str]) -> str | None:
    """The paper sweeps a laser scan. Without one, the first dense start stands in."""
    return "scan" if "scan" in inits else next(iter(inits[1:]), None)


def trials(inits: list[str], densifiers: list[str], sweeps: bool) -> list[Trial]:
    planned = [Trial(init, densify) for init in inits for densify in densifiers]
    if sweeps and (dense := swept_start(inits)):
        for densify in densifiers:
            planned += [Trial(dense, densify, size) for size in SIZES]
            planned += [Trial(dense, densify, 0.5, noise) for noise in NOISES]
            for cap in CAPS if densify != "none" else ():
                planned += [Trial("sfm", densify, cap=cap), Trial(dense, densify, 0.5, cap=cap)]
    return list(dict.fromkeys(planned))


def split(capture: Capture) -> tuple[Capture, list[View], list[View]]:
    """What to train on; every 8th view of its path; and a stretch of views that lies off that path.

    The stretch is a tenth of the views, gathered about the one that leaves them farthest from all the others.
    """
    if len(capture.views) < 8:
        raise SplatelierError(f"A study needs at least 8 photos, and this capture has {len(capture.views)}")
    features, size = pose_features(capture.views), max(1, len(capture.views) // 10)
    distances = np.array([lengths(features - own) for own in features])
    groups = np.argsort(distances, axis=1, kind="stable")[:: 1 + len(features) // 200, :size]
    apart = max(groups, key=lambda group: np.delete(distances[group], group, axis=1).min(axis=1).mean())
    off = [capture.views[index] for index in sorted(apart)]
    return *capture.without(off).split(8), off
