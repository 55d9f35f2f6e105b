"""A bounded cache, for values whose making needs more than their key."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Keeps the `room` values that were last used."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._kept: dict[Key, Value] = {}

    def get(self, key: Key, make: Callable[[Key], Value]) -> Value:
        value = self._kept[key] = self._kept.pop(key) if key in self._kept else make(key)
        if len(self._kept) > self._room:
            del self._kept[next(iter(self._kept))]
        return value

    def clear(self) -> None:
        self._kept.clear()
