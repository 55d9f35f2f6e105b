"""What every format checks before it trusts a file, and what it reports of a splat that it cannot hold."""

from ..harmonics import COUNTS
from ..splats import MAX_SPLATS, Splats


class FormatError(Exception):
    """The cause of a failure, worded to follow "Cannot read FILE: "."""


def check_count(count: int) -> None:
    if not 0 <= count <= MAX_SPLATS:
        raise FormatError(f"it claims {count:,} splats, and the limit is {MAX_SPLATS:,}")


def check_size(present: int, needed: int) -> None:
    if present < needed:
        raise FormatError(f"it is cut short or its count is false: it needs {needed:,} bytes and has {present:,}")


def common_losses(splats: Splats, degree: int, antialiased: bool = False) -> list[str]:
    """What a format with harmonics up to `degree`, and no room for extras, drops."""
    losses = {
        f"harmonics above degree {degree}": splats.harmonics[COUNTS[degree] :].any(),
        "the antialiased flag": splats.antialiased and not antialiased,
        "extra properties": any(values.any() for values in splats.extras.values()),
    }
    return [what for what, lost in losses.items() if lost]
