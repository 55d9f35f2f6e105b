"""The one callback through which every job reports. To cancel the job, raise from it."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the share that is done, 0..1, and what is happening now


def silent(fraction: float, message: str) -> None:
    pass


def part(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that fills `start`..`stop` of the whole."""
    return lambda fraction, message: progress(start + fraction * (stop - start), message)
