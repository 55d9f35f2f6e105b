"""Checking a job file's tables: each key must be known, and each value of its kind."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...errors import SplatelierError
from ...settings import typed

BACKSLASHES = "write a path with / or in 'single quotes'"


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say where a mistake is."""
    try:
        yield
    except SplatelierError as error:
        raise SplatelierError(f"{place}: {error}") from error


def nearest(name: str, known: Collection[str]) -> str:
    return get_close_matches(name.lower(), known, 1, 0)[0]


def check_keys(table: dict[str, Any], known: Collection[str], homes: dict[str, str]) -> None:
    """`homes` says where keys go that are right in another table."""
    for key in table:
        if key not in known:
            hint = f"it belongs {homes[key]}" if key in homes else f"did you mean {nearest(key, known)!r}?"
            raise SplatelierError(f"unknown key {key!r}: {hint}")


def listed(key: str, value: Any) -> list[Any]:
    """One value stands for a list of it."""
    if value == []:
        raise SplatelierError(f"{key} is an empty list")
    return value if isinstance(value, list) else [value]


def numbers(key: str, value: Any, kind: type, count: int) -> tuple[Any, ...]:
    if not isinstance(value, list) or len(value) != count:
        raise SplatelierError(f"{key} must be a list of {count} numbers, not {value!r}")
    return tuple(typed(key, one, kind) for one in value)


def path_in(key: str, value: Any) -> Path:
    """One file serves every system, so a backslash is a slash."""
    if not typed(key, value, str).strip():
        raise SplatelierError(f"{key} is empty")
    if any(character < " " for character in value):
        raise SplatelierError(f"{key} holds {value!r}, in which a backslash began an escape: {BACKSLASHES}")
    path = Path(value.replace("\\", "/"))
    return path.expanduser() if path.parts[:1] == ("~",) else path
