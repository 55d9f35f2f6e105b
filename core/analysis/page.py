"""An inspection as one HTML page that needs no other file, and as JSON."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from ..splats import Splats
from ..support.files import check_replaceable, make_folder, write_json, write_text
from . import pictures
from .inspection import Inspection
from .settings import FIGURES, MAPS, PAGE

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
html { color: #222; background: #fff }
h1 { overflow-wrap: anywhere } h2 { margin-top: 2.2rem } img { width: 100% } p, figcaption { color: #555 }
.views { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 1rem }
figure { margin: 0 } figcaption { font-size: .85rem } .table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #ddd } tr > :first-child { text-align: left }
"""


def check_folder(folder: Path) -> None:
    check_replaceable(make_folder(folder) / PAGE, _STYLE.strip().partition("\n")[0])
    check_replaceable(folder / FIGURES, '"findings"')


def write_report(splats: Splats, inspection: Inspection, name: str, folder: Path) -> None:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(name)}</title>'
    body = "\n".join(
        [f"<h1>{escape(name)}</h1>", *_of_the_splat(splats, inspection), *_of_the_capture(inspection.figures)]
    )
    write_json({"name": name, **inspection.figures}, make_folder(folder) / FIGURES)
    write_text(f'<!doctype html>\n<html lang="en">{head}<style>{_STYLE}</style>\n{body}\n</html>\n', folder / PAGE)


def _image(data: bytes, kind: str, meaning: str) -> str:
    return f'<img alt="{escape(meaning)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else escape(value or "-")


def _table(rows: Sequence[dict[str, Any]]) -> str:
    head = "".join(f"<th>{escape(name.replace('_', ' ').capitalize())}</th>" for name in rows[0])
    body = "".join(f"<tr>{''.join(f'<td>{_cell(value)}</td>' for value in row.values())}</tr>" for row in rows)
    return f'<div class="table"><table><tr>{head}</tr>{body}</table></div>'


def _by_stratum(strata: dict[str, dict[str, Any]]) -> str:
    return _table([{"third": name, **row} for name, row in strata.items()])


def _of_the_splat(splats: Splats, inspection: Inspection) -> Iterator[str]:
    figures, splats = inspection.figures, splats.bare()
    yield f"<p>{figures['count']:,} splats</p>"
    yield f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in figures['findings'])}</ul>"
    yield '<h2>Where it is weak</h2><p>Blue is sound, and red is weak for this scan.</p><div class="views">'
    for name in ("", "density", "outlier", "variance" if "variance" in inspection.maps else "needle"):
        meaning = MAPS.get(name, "Its own colours").partition(".")[0]
        picture = _image(pictures.view_of(splats, inspection.camera, inspection.maps.get(name)), "jpeg", meaning)
        yield f"<figure>{picture}<figcaption>{meaning}</figcaption></figure>"
    yield f"</div><h2>Density</h2><p>By the {figures['density_from']}'s points, in a unit cube."
    yield "Length and opacity are medians.</p>"
    yield _by_stratum(figures["strata"])
    spread = figures["distributions"] | ({"photos' radiance": figures["photos_radiance"]} if "views" in figures else {})
    yield "<h2>Distributions</h2><p>Each has the mixture of one to five Gaussians with the least BIC.</p>"
    yield _image(pictures.distribution_plots(spread), "png", "Histograms with their mixtures")
    yield _table(
        [
            {"of": name, "median": own["median"], "parts": len(own["mixture"]["means"]), "peaks": own["modes"]}
            | {"separation": own["ashman_d"]}
            for name, own in spread.items()
        ]
    )
    yield "<p>Separation is Ashman's D of the two heaviest parts. Above 2, they are well apart.</p>"


def _of_the_capture(figures: dict[str, Any]) -> Iterator[str]:
    if "variance" in figures:
        model = figures["one_gaussian"]
        yield f"<h2>Gradient variance</h2><p>Across {figures['views']} photos: medians over splats, without signs.</p>"
        yield _by_stratum(figures["variance"])
        yield (
            "<h2>One Gaussian under random rays</h2><p>Wang et al. claim that covariance grows as the product below,"
            f" which is a slope of 1. In their model it is {model['slope_over_rays']:.2f} as the rays change, and"
            f" {model['slope_over_sizes']:.2f} as the size does."
            f" Covariance is at most {model['greatest_share']:.0%} of the whole.</p>"
        )
        yield _image(pictures.scaling_plot(model["trials"]), "png", "Covariance against the claimed product")
    if "probes" in figures:
        yield "<h2>Prediction from the points</h2><p>Mean squared error on held-out blocks."
        yield "G1 is coupled; G4 is density-aware and decoupled.</p>"
        yield _table(figures["probes"])
