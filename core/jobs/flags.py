"""Command-line flags derived from a settings dataclass, and the way back."""

import argparse
from typing import Any, TypeVar

from ..settings import Settings

S = TypeVar("S", bound=Settings)


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    parser.set_defaults(settings_kind=kind)
    for name, default, spec in kind.specs():
        details: dict[str, Any] = {"type": type(default), "choices": spec.choices}
        if isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction}
        shown = f" (default: {default})" if default != "" else ""
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=spec.help + shown, **details)


def settings_from(args: argparse.Namespace, kind: type[S]) -> S:
    return kind(**{name: getattr(args, name) for name in kind.names()})
