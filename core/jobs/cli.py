"""The `splatelier` command."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ..errors import SplatelierError, notes_to
from ..settings import Settings
from ..stylize.settings import StylizeSettings
from .terminal import TerminalProgress

S = TypeVar("S", bound=Settings)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SplatelierError(f"{message} (see {self.prog} --help)")


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    for name, default, spec in kind.specs():
        details: dict[str, Any] = {"type": type(default), "choices": spec.choices}
        if isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction}
        shown = f" (default: {default})" if default != "" else ""
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=spec.help + shown, **details)


def settings_from(args: argparse.Namespace, kind: type[S]) -> S:
    return kind(**{name: getattr(args, name) for name, _, _ in kind.specs()})


def _stylize(args: argparse.Namespace, progress: TerminalProgress) -> None:
    from ..formats import check_splat_output, read_splats, write_splats
    from ..stylize.style_picture import read_style

    settings = settings_from(args, StylizeSettings)
    check_splat_output(args.output, args.input, args.style)
    splats, style = read_splats(args.input), read_style(args.style)
    from ..stylize.pipeline import stylize

    write_splats(stylize(splats, style, settings, progress), args.output)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="splatelier", description="Paint a 3D Gaussian splat in the style of any picture.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[..., None], help: str) -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=help, description=help)
        one.set_defaults(run=run)
        return one

    one = command("stylize", _stylize, "paint a splat in the style of a picture")
    one.add_argument("input", type=Path, help="the splat")
    one.add_argument("--style", type=Path, required=True, help="the picture")
    one.add_argument("-o", "--output", type=Path, required=True, help="the painted splat; its suffix sets the format")
    add_settings(one, StylizeSettings)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    progress = TerminalProgress()
    try:
        with notes_to(progress.say):
            args = build_parser().parse_args(arguments)
            args.run(args, progress)
    except (SplatelierError, MemoryError) as error:
        progress.say(f"splatelier: {error if isinstance(error, SplatelierError) else 'Out of memory'}")
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        progress.clear()
    return 0


def console() -> NoReturn:
    """The installed command. Collecting torch's objects, while it loads and again at exit, would cost half a second."""
    gc.set_threshold(1_000_000)
    code = main()
    sys.stdout.flush()
    os._exit(code)
