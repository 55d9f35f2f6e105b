"""What a batch can make of a painted splat."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...errors import SplatelierError
from ...formats import WRITERS
from ...render.framing import Framing
from ...render.outputs import STILLS, VIDEOS, check_video_size, files_of_sequence, is_video
from ...render.settings import RenderSettings

_SUFFIXES = (*WRITERS, *STILLS, *VIDEOS, ".blend")


@dataclass(frozen=True)
class Output:
    path: Path  # in a job, with placeholders
    framing: Framing
    render: RenderSettings

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in _SUFFIXES:
            raise SplatelierError(f"{self.path.name} does not end in {', '.join(_SUFFIXES)}")
        if is_video(self.path):
            check_video_size(*self.framing.size)

    @cached_property
    def kind(self) -> str:
        suffix = self.path.suffix.lower()
        if suffix in STILLS + VIDEOS:
            return "turntable" if self.framing.turns(self.path) else "still"
        return "blend" if suffix == ".blend" else "splat"

    @property
    def files(self) -> list[Path]:
        return (
            files_of_sequence(self.path, range(1, 1 + self.render.frames)) if self.kind == "turntable" else [self.path]
        )

    @property
    def view(self) -> dict[str, Any]:
        """Its own settings, as JSON values."""
        return {} if self.kind == "splat" else asdict(self.framing) | asdict(self.render)
