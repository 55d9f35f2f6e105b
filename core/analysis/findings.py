"""An inspection's figures as a few plain sentences."""

from collections.abc import Iterator
from typing import Any

from .artifacts import NEEDLE_RATIO

_FEW = 200  # splats. With fewer, a tercile has at most two blocks


def findings(figures: dict[str, Any]) -> list[str]:
    return [*_of_the_splat(figures), *_of_the_photos(figures), *_of_the_probes(figures.get("probes", []))]


def _share(count: int, figures: dict[str, Any]) -> str:
    return f"{count:,} ({100 * count / figures['count']:.3g}%)" if count else "None"


def _peaks(distribution: dict[str, Any]) -> str:
    return "one peak" if distribution["modes"] == 1 else f"{distribution['modes']} peaks"


def _of_the_splat(figures: dict[str, Any]) -> Iterator[str]:
    strata, fits, suggested = figures["strata"], figures["distributions"], figures["suggested"]
    if figures["count"] < _FEW:
        yield f"A count of {figures['count']} is too small for these figures to say much."
    if "dense" in strata and strata.get("sparse", {}).get("blocks"):
        dense, sparse = strata["dense"], strata["sparse"]
        if (gaps := (dense["density"] / sparse["density"]) ** (1 / 3)) < 1.5:
            yield "The scan is about equally dense everywhere."
        else:
            yield (
                f"In the sparse third of the scan, points lie {gaps:.1f} times as far apart as in the dense third, and"
                f" splats are {sparse['length'] / dense['length']:.1f} times as long. Expect the least detail there."
            )
    yield f"{_share(figures['floaters'], figures)} of the splats are floaters, far from their neighbours."
    yield f"{_share(figures['needles'], figures)} are needles, over {NEEDLE_RATIO} times as long as they are wide."
    yield "To paint it, try a filter percentile of {filter_percentile:g} and {samples:,} samples.".format(**suggested)
    photos = f", and the photos' has {_peaks(figures['photos_radiance'])}" if "photos_radiance" in figures else ""
    yield f"The sizes have {_peaks(fits['scale'])}. The radiance has {_peaks(fits['radiance'])}{photos}."


def _of_the_photos(figures: dict[str, Any]) -> Iterator[str]:
    dense, sparse = (figures.get("variance", {}).get(name, {}) for name in ("dense", "sparse"))
    if dense.get("geometry") and sparse.get("geometry"):
        yield (
            f"Of {figures['views']} photos, {dense['views']:g} show a typical splat in the dense third, and"
            f" {sparse['views']:g} in the sparse third. There the gradient of its shape varies"
            f" {sparse['geometry'] / dense['geometry']:.2g} times as much, and that of its colour"
            f" {sparse['appearance'] / dense['appearance']:.2g} times."
        )


def _of_the_probes(rows: list[dict[str, Any]]) -> Iterator[str]:
    found = {(row["network"], row["scheme"], row["stratum"]): row for row in rows}
    for network in dict.fromkeys(row["network"] for row in rows):
        dense, sparse, aware = (found[network, *key] for key in (("G1", "dense"), ("G1", "sparse"), ("G4", "sparse")))
        yield (
            f"From the points alone, the {network} predictor's error is {dense['final'] / dense['mean_baseline']:.0%}"
            f" of the mean's in dense blocks, and {sparse['final'] / sparse['mean_baseline']:.0%} in sparse ones. The"
            f" density-aware scheme changes the latter by {aware['final'] / sparse['final'] - 1:+.1%}."
        )
