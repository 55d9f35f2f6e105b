"""What every format checks before it trusts a file, and what it reports of a splat that it cannot hold."""

from pathlib import Path

from ..axes import DEFAULT_UP, up_axis
from ..harmonics import COUNTS
from ..origin import describe
from ..splats import MAX_SPLATS, Splats


class FormatError(Exception):
    """The cause of a failure, worded to follow "Cannot read FILE: "."""


def check_count(count: int) -> None:
    if not 0 <= count <= MAX_SPLATS:
        raise FormatError(f"it claims {count:,} splats, and the limit is {MAX_SPLATS:,}")


def check_size(present: int, needed: int) -> None:
    if present < needed:
        raise FormatError(f"it is cut short or its count is false: it needs {needed:,} bytes and has {present:,}")


def check_plausible(count: int, size: int) -> None:
    """Real files spend over 4 bytes on a splat. One that spends next to none would only fill the memory."""
    if count > 200_000 + size:
        raise FormatError(
            f"its count is false, or it is a decompression bomb: {size:,} bytes cannot hold {count:,} splats"
        )


def check_not_empty(splats: Splats) -> None:
    if len(splats) == 0:
        raise FormatError("the splat is empty")


def file_within(folder: Path, name: str) -> Path:
    """A file that another file names."""
    if Path(name).anchor or ".." in Path(name).parts:
        raise FormatError(f"it names {name}, which is outside its folder")
    if not (folder / name).is_file():
        raise FormatError(f"it names {name}, which is missing")
    return folder / name


def common_losses(
    splats: Splats, degree: int, antialiased: bool = False, up: bool = False, origin: bool = False
) -> list[str]:
    """What a format with harmonics up to `degree`, and no room for extras, drops."""
    losses = {
        f"coordinates so far from zero (they now count from {describe(splats.origin)})": splats.origin.any()
        and not origin,
        f"harmonics above degree {degree}": splats.harmonics[COUNTS[degree] :].any(),
        "the antialiased flag": splats.antialiased and not antialiased,
        f"the up axis {up_axis(splats)}": up_axis(splats) != DEFAULT_UP and not up,
        "extra properties": any(values.any() for values in splats.extras.values()),
    }
    return [what for what, lost in losses.items() if lost]
