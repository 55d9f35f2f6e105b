"""What a user can choose about a stylization."""

from dataclasses import dataclass, replace

from ..settings import Settings, like, setting
from ..simplify.settings import SimplifySettings
from .budgets import Budget, automatic_discs
from .presets import DEFAULT_PRESET, PRESETS

AUTOMATIC = -1
MIN_EFFORT, MAX_EFFORT = 0.01, 100
BRUSH_SIZES = (0.5, 8)
WIDTHS_IN_PICTURE = 32  # Brush Widths along its short side


@dataclass(frozen=True)
class RefineSettings(Settings):
    effort: float = setting(
        1.0, "Effort", "How long Refine works; 2 takes twice as long", limits=(MIN_EFFORT, MAX_EFFORT)
    )
    views: str = like(SimplifySettings, "views")


@dataclass(frozen=True)
class StylizeSettings(Settings):
    brush_size: float = setting(1.0, "Brush Size", "The size of the strokes, against the subject's", limits=BRUSH_SIZES)
    brush_width: float = setting(
        0.0,
        "Brush Width",
        "The size of the strokes in scene units, so that objects match: the picture's short side spans 32 of them. "
        "At 0, Brush Size counts",
        limits=(0, 100_000),
        subtype="DISTANCE",
    )
    stroke_angle: float = setting(
        0.0,
        "Stroke Angle",
        "Turns the strokes, in degrees. At 0, the picture's up is the world's up",
        limits=(-180, 180),
    )
    detail: float = setting(0.8, "Detail", "How much of the original's detail stays", limits=(0, 1), subtype="FACTOR")
    strokes: float = setting(
        0.5, "Strokes", "How strongly the picture's own marks are laid on", limits=(0, 1), subtype="FACTOR"
    )
    keep_colours: bool = setting(False, "Keep Colours", "Take only the strokes from the style")
    sheen: float = setting(
        0.0, "Sheen", "How much of the original's view-dependent shine stays", limits=(0, 1), subtype="FACTOR"
    )
    seed: int = setting(
        0, "Seed", "The same seed gives the same result; another gives other strokes", limits=(0, 2**31 - 1)
    )
    budget: int = setting(
        AUTOMATIC,
        "Splat Budget",
        "How many splats may be added to hold crisp strokes. 0 keeps the geometry as it is; "
        "-1 is what the surface needs, up to 1.5 million, and as many again for views",
        limits=(AUTOMATIC, 30_000_000),
    )
    filter_percentile: float = setting(
        99.8,
        "Filter Percentile",
        "The share of splats that strokes follow; the rest count as stray floaters. "
        "Lower it if haze around a scan smears the paint",
        limits=(1, 100),
        subtype="PERCENTAGE",
    )
    samples: int = setting(
        AUTOMATIC,
        "Samples",
        "How finely the paint is worked out, in points beyond one for each splat. "
        "More give finer strokes, and take longer. -1 is automatic",
        limits=(AUTOMATIC, 20_000_000),
    )
    preset: str = setting(
        DEFAULT_PRESET,
        "Preset",
        "How the surface is built and painted",
        choices={name: preset.help for name, preset in PRESETS.items()},
    )
    device: str = setting(
        "auto",
        "Device",
        "Whether the graphics card or the processor works on Refine and on a style network. It changes only the speed",
        choices={
            "auto": "An NVIDIA or Apple GPU if there is one, else the CPU",
            "cpu": "The CPU",
            "cuda": "An NVIDIA GPU",
            "mps": "An Apple GPU",
        },
    )
    network: str = setting(
        "",
        "Network Folder",
        "A folder with Li et al.'s vgg_r41.pth, dec_r41.pth and r41.pth, whose network then paints the surface",
        subtype="DIR_PATH",
    )
    refine: bool = setting(False, "Refine", "Go on to the finished painting, which takes about a minute")
    effort: float = like(RefineSettings, "effort")
    views: str = like(RefineSettings, "views")
    max_splats: int = like(SimplifySettings, "max_splats")

    # Those that shape the carrier belong to the object, not to one layer.
    OF_CARRIER = ("preset", "budget")
    OF_REFINE = ("refine", "effort", "views")
    OF_LATER_STEPS = (*OF_REFINE, "max_splats")  # in Blender, these have buttons of their own

    def instant(self) -> "StylizeSettings":
        """Without what belongs to Refine and Simplify."""
        return replace(self, **{name: getattr(StylizeSettings, name) for name in self.OF_LATER_STEPS})

    def budget_for(self, splats: int, has_views: bool = False) -> Budget:
        if not PRESETS[self.preset].has_coat:
            return Budget(0, False)
        is_automatic = self.budget == AUTOMATIC
        return Budget(automatic_discs(splats, has_views) if is_automatic else self.budget, is_automatic)

    @property
    def uses_network(self) -> bool:
        return bool(self.network) or not PRESETS[self.preset].has_patches

    def node_count(self, splats: int) -> int:
        """About how many nodes the surface has."""
        return PRESETS[self.preset].automatic_nodes(splats) if self.samples == AUTOMATIC else splats + self.samples

    def for_canvas(self) -> tuple[object, ...]:
        """The values that a canvas depends on; any other costs only a further style's time."""
        preset = PRESETS[self.preset]
        brush = (self.brush_size, self.brush_width) if preset.has_patches else None
        network = (self.seed, self.network) if self.uses_network else None
        return self.preset, self.budget, self.filter_percentile, self.samples, self.device, brush, network
