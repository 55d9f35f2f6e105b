"""An LRU cache, for values whose making needs more than their key."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class LRUCache(Generic[Key, Value]):
    """Keeps the `capacity` values that were last used."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Key, Value] = {}

    def get(self, key: Key, make: Callable[[Key], Value]) -> Value:
        value = self._values[key] = self._values.pop(key) if key in self._values else make(key)
        if len(self._values) > self._capacity:
            del self._values[next(iter(self._values))]
        return value

    def clear(self) -> None:
        self._values.clear()
