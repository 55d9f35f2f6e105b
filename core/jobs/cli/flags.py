"""Command-line flags derived from a settings dataclass, and the way back."""

import argparse
from typing import Any, TypeVar

from ...settings import Settings

S = TypeVar("S", bound=Settings)


def _flag(name: str) -> str:
    """An operator cannot have a property `report`, so that one's setting is `report_file`."""
    return f"--{name.removesuffix('_file').replace('_', '-')}"


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    parser.set_defaults(specs=[*(parser.get_default("specs") or ()), *kind.specs()])
    for name, default, spec in kind.specs():
        details: dict[str, Any] = {"type": type(default), "choices": spec.choices}
        if isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction}
        shown = f" (default: {default})" if default != "" else ""
        parser.add_argument(_flag(name), dest=name, default=default, help=spec.help + shown, **details)


def settings_from(args: argparse.Namespace, kind: type[S]) -> S:
    return kind(**{name: getattr(args, name) for name in kind.names()})


def flags_of(settings: Settings) -> list[str]:
    flags = []
    for name, default, _ in settings.specs():
        if (value := getattr(settings, name)) != default:
            is_switch = isinstance(value, bool)
            flags.append(_flag(name if value else f"no_{name}") if is_switch else f"{_flag(name)}={value}")
    return flags
