"""A study's results as a page of tables, a spreadsheet and plots."""

import csv
import io
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from ...support.files import atomic_write, write_text
from .plan import CAPS, NOISES, SIZES, Trial, swept_start
from .runs import Study

Results = dict[Trial, dict[str, Any]]
_SPLITS = {"on": "on the trajectory", "off": "off the trajectory"}


def write_report(study: Study, results: Results) -> None:
    lines = [
        "# Initializers and densifiers\n",
        f"{study.settings.steps:,} steps on {len(study.capture.views)} photos; tested on {len(study.on_path)} on the"
        f" trajectory and {len(study.off_path)} off it. Gmax is {study.gmax:,}.\n",
        *_findings(study, results),
    ]
    for split, meaning in _SPLITS.items():
        metrics = " / ".join(next(iter(results.values()))[split]).upper()
        lines += [f"\n## {metrics}, {meaning}\n", _row("Start", "Points", *study.densifiers)]
        lines.append(_row(*["---"] * (2 + len(study.densifiers))))
        for init in study.inits:
            found = [results[Trial(init, densify)] for densify in study.densifiers]
            cells = (" / ".join(f"{value:.4g}" for value in one[split].values()) for one in found)
            lines.append(_row(init, f"{found[0]['start']:,}", *cells))
    if study.settings.sweeps and (dense := swept_start(study.inits)):
        _plot(study, results, dense)
        lines.append("\n![The sweeps](sweeps.png)")
    write_text("\n".join(lines) + "\n", study.folder / "report.md")
    write_text(_spreadsheet(results), study.folder / "results.csv")


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _findings(study: Study, results: Results) -> list[str]:
    def gain(init: str, densifiers: list[str]) -> str:
        pairs = [(results[Trial(init, one)], results[Trial("sfm", one)]) for one in densifiers]
        on, off = (fmean(own[split]["psnr"] - sparse[split]["psnr"] for own, sparse in pairs) for split in _SPLITS)
        return f"{on:+.2f} dB on the trajectory and {off:+.2f} off it"

    groups = {
        "averaged over the densifiers": [one for one in study.densifiers if one != "none"],
        "without densification": [one for one in study.densifiers if one == "none"],
    }
    return [
        f"- The {init} start against the sparse one, {name}: {gain(init, group)}."
        for init in study.inits[1:]
        for name, group in groups.items()
        if group
    ]


def _spreadsheet(results: Results) -> str:
    rows = [
        {name: value for name, value in found.items() if name not in _SPLITS}
        | {f"{split}_{metric}": value for split in _SPLITS for metric, value in found[split].items()}
        for found in results.values()
    ]
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _plot(study: Study, results: Results, dense: str) -> None:
    sweeps: list[tuple[str, Sequence[float], Callable[[str, float], Trial]]] = [
        ("Start size, in Gmax (0: as the sparse start)", SIZES, lambda densify, size: Trial(dense, densify, size)),
        ("Noise, in scene extents", NOISES, lambda densify, noise: Trial(dense, densify, 0.5, noise)),
        ("Cap, in Gmax", CAPS, lambda densify, cap: Trial(dense, densify, 0.5, cap=cap)),
    ]
    figure = Figure((12, 7), layout="constrained")
    for plots, (split, meaning) in zip(figure.subplots(2, 3, sharey="row"), _SPLITS.items(), strict=True):
        plots[0].set_ylabel(f"PSNR {meaning}")
        for plot, (label, values, trial_at) in zip(plots, sweeps, strict=True):
            plot.set_xticks(range(len(values)), [f"{value:g}" for value in values])
            plot.set_xlabel(label)
            for index, densify in enumerate(study.densifiers):
                own = [trial_at(densify, value) for value in values]
                for trials, style in ((own, "o-"), ([Trial("sfm", densify, cap=one.cap) for one in own], ":")):
                    if all(trial in results for trial in trials):
                        heights = [results[trial][split]["psnr"] for trial in trials]
                        plot.plot(heights, style, color=f"C{index}", label=densify if style != ":" else None)
    figure.axes[0].legend()
    figure.suptitle(f"The {dense} start (solid) and the sparse start (dotted)")
    with atomic_write(study.folder / "sweeps.png") as partial:
        figure.savefig(partial, dpi=100)
