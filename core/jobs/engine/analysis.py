"""Inspection as the engine's task."""

from pathlib import Path
from typing import Any

from ...analysis import inspection
from ...analysis.page import check_folder, write_report
from ...analysis.settings import AnalysisSettings
from ...splats import Splats
from ...support.progress import Progress, part


def inspect(splats: Splats, settings: AnalysisSettings, name: str, folder: str, progress: Progress) -> dict[str, Any]:
    check_folder(Path(folder))
    found = inspection.inspect(splats, settings, part(progress, 0, 0.9))
    progress(0.9, "Writing the report")
    write_report(splats, found, name, Path(folder))
    return found._asdict()
