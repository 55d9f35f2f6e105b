"""What a user can choose about a stylization."""

from dataclasses import dataclass

from ..settings import Settings, setting

AUTOMATIC = -1
DEVICES = {
    "auto": "An NVIDIA or Apple GPU if there is one, else the processor",
    "cpu": "The processor",
    "cuda": "An NVIDIA GPU",
    "mps": "An Apple GPU",
}


@dataclass(frozen=True)
class StylizeSettings(Settings):
    preset: str = setting(
        "paper", "Preset", "How the surface graph is built", choices={"paper": "The graph of the original paper"}
    )
    detail: float = setting(0.5, "Detail", "How much of the original's detail stays", limits=(0, 1), subtype="FACTOR")
    filter_percentile: float = setting(
        99.8,
        "Filter Percentile",
        "The share of splats that shape the surface. The rest are floaters: they are painted, but do not count",
        limits=(1, 100),
        subtype="PERCENTAGE",
    )
    samples: int = setting(
        AUTOMATIC,
        "Samples",
        "Extra points drawn from the Gaussians; more give finer strokes. -1 is automatic",
        limits=(AUTOMATIC, 20_000_000),
    )
    seed: int = setting(0, "Seed", "The same seed gives the same result", limits=(0, 2**31 - 1))
    device: str = setting("auto", "Device", "Where the style network runs", choices=DEVICES)
    network: str = setting(
        "",
        "Network Folder",
        "A folder with Li et al.'s vgg_r41.pth, dec_r41.pth and r41.pth, to use instead of the built-in network",
        subtype="DIR_PATH",
    )
