"""The analyze job: a splat in; its figures, and a map of each weakness, out."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..errors import SplatelierError
from ..points.density import STRATA, Blocks
from ..render.framing import framed
from ..renderers import renderer_of
from ..splats import Splats
from ..support.arrays import Array, lengths
from ..support.progress import Progress, part, silent
from ..transform import localized
from .artifacts import Artifacts, find_artifacts, suggested_percentile, suggested_samples
from .findings import findings
from .settings import AnalysisSettings
from .statistics import distribution, distributions

if TYPE_CHECKING:
    from ..captures.capture import Capture

_LONGEST_SIDE = 640  # of the photos. Each costs a forward and a backward pass, in proportion to its pixels


class Inspection(NamedTuple):
    figures: dict[str, Any]  # JSON values
    maps: dict[str, Array]  # by the names in MAPS: for each splat, from 0, sound, to 1, weak
    camera: Camera  # shows what the scan is of


def inspect(splats: Splats, settings: AnalysisSettings | None = None, progress: Progress = silent) -> Inspection:
    settings = settings or AnalysisSettings()
    if len(splats) == 0:
        raise SplatelierError("The splat is empty: there is nothing to inspect")
    if settings.probes and not settings.capture:
        raise SplatelierError("The probes predict the splat from its capture's points: name the capture")
    capture = _read_capture(settings.capture, progress) if settings.capture else None
    origin = (capture or splats).origin
    splats = localized(splats, origin)
    progress(0.05, "Measuring the splat")
    with ThreadPoolExecutor(1) as pool:  # the search for neighbours releases the GIL for the fits
        searching, fitted = pool.submit(find_artifacts, splats), distributions(splats)
        blocks = Blocks(capture.points.positions if capture and capture.points else splats.means)
        strata, artifacts = blocks.strata_at(splats.means), searching.result()
    figures = {
        "count": len(splats),
        "renderer": renderer_of(splats),
        "floaters": int(artifacts.is_floater.sum()),
        "needles": int(artifacts.is_needle.sum()),
        "suggested": {
            "filter_percentile": suggested_percentile(artifacts),
            "samples": suggested_samples(splats, artifacts),
        },
        "density_from": "capture" if capture and capture.points else "splat",
        "strata": {
            name: _stratum(splats, artifacts, blocks, strata, k) for k, name in enumerate(STRATA) if (strata == k).any()
        },
        "distributions": fitted,
    }
    weaknesses = {
        "size": artifacts.lengths * artifacts.widths,
        "outlier": artifacts.distances,
        "needle": artifacts.lengths / artifacts.widths,
    }
    if capture:
        more, weaknesses["variance"] = _against_photos(splats, capture, strata, settings, progress)
        figures |= more
    maps = {"density": strata / np.float32(2)} | {name: _ranks(values) for name, values in weaknesses.items()}
    return Inspection({"findings": findings(figures), **figures}, maps, _camera(splats, strata, capture).moved(origin))


def _camera(splats: Splats, strata: Array, capture: "Capture | None") -> Camera:
    if capture is None:
        rows = np.flatnonzero(strata <= max(1, strata.min()))
        return framed(splats.bare()[rows[:: 1 + len(rows) // 20_000]], 45, 560, 420)
    view = capture.views[len(capture.views) // 2]
    return view.clipped(float(np.median(lengths(splats.means - view.camera.eye)))).camera


def _read_capture(path: str, progress: Progress) -> "Capture":
    from ..captures import read_capture

    return read_capture(path, longest_side=_LONGEST_SIDE, progress=part(progress, 0, 0.05))


def _ranks(values: Array) -> Array:
    """The share of splats with a lower value, to a hundredth. NaN is 1, as is the greatest unless most equal it."""
    known = values[is_known := ~np.isnan(values)]
    if len(known) == 0:
        return np.ones(len(values), np.float32)
    steps = np.quantile(known[:: 1 + len(known) // 50_000], np.arange(1, 101) / 101).astype(values.dtype)
    ranks = np.searchsorted(steps, values).astype(np.float32) / 100
    return np.minimum(ranks / top, 1) if (top := ranks[is_known].max()) > 0.5 else ranks


def _stratum(splats: Splats, artifacts: Artifacts, blocks: Blocks, strata: Array, stratum: int) -> dict[str, Any]:
    rows = np.flatnonzero(strata == stratum)
    sample, densities = rows[:: 1 + len(rows) // 50_000], blocks.densities[blocks.strata == stratum]
    return {
        "blocks": len(densities),
        "splats": len(rows),
        "density": float(np.median(densities)) if len(densities) else None,
        "length": float(np.median(artifacts.lengths[sample])),
        "opacity": float(np.median(splats.opacities[sample])),
        "floaters": int(artifacts.is_floater[rows].sum()),
        "needles": int(artifacts.is_needle[rows].sum()),
    }


def _against_photos(
    splats: Splats, capture: "Capture", strata: Array, settings: AnalysisSettings, progress: Progress
) -> tuple[dict[str, Any], Array]:
    """More figures, and each splat's normalised gradient variance."""
    from ..captures.photos import read_photo
    from ..train.initializers import sparse_points
    from ..train.trainer import scene_distance
    from .one_gaussian import claimed_scaling
    from .variance import gradient_variance

    distance, middle = scene_distance(capture.views, splats.means), 0.2 if settings.probes else 0.95
    picked = np.unique(np.linspace(0, len(capture.views) - 1, settings.views).round().astype(int))
    views = [capture.views[index].clipped(distance) for index in picked]
    variance = gradient_variance(splats, views, part(progress, 0.1, middle))
    greys = [read_photo(view).colours[::8, ::8].mean(axis=2).ravel() for view in views[:: 1 + len(views) // 8]]
    figures = {
        "views": len(views),
        "variance": {name: variance.summary(strata == stratum) for stratum, name in enumerate(STRATA)},
        "photos_radiance": distribution(np.concatenate(greys)),
        "one_gaussian": claimed_scaling(),
    }
    if settings.probes:
        from .probes import probe

        points, step = sparse_points(capture), part(progress, middle, 1)
        figures["probes"] = probe(splats, points, settings.probe_steps, settings.probe_seeds, step)
    return figures, variance.normalised
