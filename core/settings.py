"""Settings are declared once; flags, Blender properties and the reference page are derived from them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from .errors import SplatelierError

T = TypeVar("T")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes", dict: "a table"}


@dataclass(frozen=True)
class Spec:
    label: str
    help: str
    limits: tuple[float, float] | None = None
    choices: Mapping[str, str] | None = None  # value -> what it means
    subtype: str = "NONE"  # Blender's name for the kind of widget


def typed(key: str, value: Any, kind: type) -> Any:
    if (type(value) is int and kind is float) or (type(value) is float and kind is int and value.is_integer()):
        return kind(value)
    if type(value) is not kind:
        raise SplatelierError(f"{key} must be {_KINDS[kind]}, not {value!r}")
    return value


def setting(default: T, label: str, help: str, **details: Any) -> T:
    return field(default=default, metadata={"spec": Spec(label, help, **details)})


def like(kind: "type[Settings]", name: str, default: Any = None) -> Any:
    """Another job's setting, perhaps with another default."""
    usual, spec = next((usual, spec) for own, usual, spec in kind.specs() if own == name)
    return field(default=usual if default is None else default, metadata={"spec": spec})


@dataclass(frozen=True)
class Settings:
    """The base of every job's settings. Values of the wrong kind or out of range are refused on construction."""

    @classmethod
    def specs(cls) -> Iterator[tuple[str, Any, Spec]]:
        """Each setting's name, default and description."""
        return ((one.name, one.default, one.metadata["spec"]) for one in fields(cls))

    @classmethod
    def names(cls) -> list[str]:
        return [one.name for one in fields(cls)]

    def __post_init__(self) -> None:
        for name, default, spec in self.specs():
            value = getattr(self, name)
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            value = value.item() if isinstance(value, np.generic) else value
            value = bool(value) if type(default) is bool and value in (0, 1) else typed(name, value, type(default))
            object.__setattr__(self, name, value)
            if spec.choices and value not in spec.choices:
                raise SplatelierError(f"{spec.label} must be one of {', '.join(spec.choices)}, not {value!r}")
            if spec.limits and not spec.limits[0] <= value <= spec.limits[1]:
                raise SplatelierError(
                    f"{spec.label} must be from {spec.limits[0]:,} to {spec.limits[1]:,}, not {value}"
                )
