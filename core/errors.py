"""How the product tells a user that something is wrong."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SplatelierError(Exception):
    """A problem that the user can mend. Its text is the whole message."""


class WouldOverwrite(SplatelierError):
    """An output would destroy a file that the user needs."""


@contextmanager
def overwritable_by(consent: str) -> Iterator[None]:
    """Add to the refusal how this interface is told to overwrite."""
    try:
        yield
    except WouldOverwrite as error:
        raise SplatelierError(f"{error}. Choose another name, or {consent} to replace it") from error


def message_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory"
    return str(error) if isinstance(error, SplatelierError) else f"{type(error).__name__}: {error}"


class Note(UserWarning):
    """Something that the user should know about a job that succeeded."""


def note(message: str) -> None:
    warnings.warn(message, Note, stacklevel=3)


@contextmanager
def notes_to(show: Callable[[str], object]) -> Iterator[None]:
    """Send notes, and any other warning, to `show` as plain lines."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", Note)
        warnings.filterwarnings("ignore", "Warning only once for all")  # torch's import, if a thread resets filters
        warnings.showwarning = lambda message, *_: show(str(message))  # type: ignore[assignment]
        yield


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional package."""
    try:
        yield
    except ImportError as error:
        raise SplatelierError(f"{purpose} needs Splatelier's optional extra [{extra}] ({error})") from error
