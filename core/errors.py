"""How the product tells a user that something is wrong."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SplatelierError(Exception):
    """A problem that the user can mend. Its text is the whole message."""


class Note(UserWarning):
    """Something that the user should know about a job that succeeded."""


def note(message: str) -> None:
    warnings.warn(message, Note, stacklevel=3)


@contextmanager
def notes_to(show: Callable[[str], object]) -> Iterator[None]:
    """Send notes, and any other warning, to `show` as plain lines."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", Note)
        warnings.showwarning = lambda message, *_: show(str(message))  # type: ignore[assignment]
        yield
