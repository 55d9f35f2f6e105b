"""What a user can choose about an inspection."""

from dataclasses import dataclass

from ..settings import Settings, setting

PAGE, FIGURES = "report.html", "report.json"
MAPS = {
    "density": "How sparse the scan is: dense, middle or sparse",
    "size": "How large each splat is",
    "outlier": "How far each splat lies from its neighbours",
    "needle": "How long and thin each splat is",
    "variance": "How much the photos disagree about each splat. This needs the capture",
}
RAMP = ((0.15, 0.35, 0.75), (0.95, 0.85, 0.45), (0.85, 0.15, 0.1))  # a map's colours, from sound to weak


@dataclass(frozen=True)
class AnalysisSettings(Settings):
    capture: str = setting(
        "",
        "Capture",
        "The splat's capture: its points give the density, and its photos the variance",
        subtype="DIR_PATH",
    )
    views: int = setting(32, "Views", "How many photos the variance is taken over", limits=(2, 10_000))
    probes: bool = setting(False, "Probes", "Also test how well the splat can be predicted from the capture's points")
    probe_steps: int = setting(500, "Probe Steps", "Of each predictor's fit", limits=(10, 1_000_000))
    probe_seeds: int = setting(
        1, "Probe Seeds", "How often each is fitted, with other blocks held out", limits=(1, 100)
    )
