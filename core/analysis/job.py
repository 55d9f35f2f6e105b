"""The analyze job: an inspection, and its report."""

from pathlib import Path

from ..splats import Splats
from ..support.progress import Progress, part, silent
from .inspection import Inspection, inspect
from .settings import AnalysisSettings


def analyze(
    splats: Splats,
    settings: AnalysisSettings | None = None,
    progress: Progress = silent,
    *,
    folder: Path | str | None = None,
    name: str = "Splat",
) -> Inspection:
    """Where the splat is weak. With a `folder`, also write report.html, under the title `name`, and report.json."""
    if folder is None:
        return inspect(splats, settings, progress)
    from .page import check_folder, write_report

    check_folder(Path(folder))
    inspection = inspect(splats, settings, part(progress, 0, 0.9))
    progress(0.9, "Writing the report")
    write_report(splats, inspection, name, Path(folder))
    return inspection
