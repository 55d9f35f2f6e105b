"""What a user can choose about painting a mesh, or making splats of it."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class MeshSettings(Settings):
    texture_size: int = setting(
        2048,
        "Texture Size",
        "The side of the image that a mesh's paint is baked into",
        limits=(16, 8192),
        subtype="PIXEL",
    )
    shading: float = setting(
        0.6,
        "Shading",
        "How much soft light from above is painted in, so that a mesh's form shows as a scan's does",
        limits=(0, 1),
        subtype="FACTOR",
    )
    lit: bool = setting(False, "Lit by Lamps", "Let the scene's lamps light the paint. Off, it matches painted splats")


@dataclass(frozen=True)
class SamplingSettings(Settings):
    count: int = setting(200_000, "Splats", "How many are spread over the mesh", limits=(100, 20_000_000))
