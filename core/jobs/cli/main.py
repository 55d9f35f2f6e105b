"""The `splatelier` command."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from ...errors import SplatelierError, message_of, notes_to
from ...version import VERSION
from .commands import COMMANDS
from .terminal import TerminalProgress


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # argparse would take -1e-05 for a flag

    def error(self, message: str) -> NoReturn:
        raise SplatelierError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="splatelier", description="Paint a 3D Gaussian splat in the style of any picture.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (declare, run) in COMMANDS.items():
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        declare(command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    progress = TerminalProgress()
    try:
        with notes_to(progress.say):
            args = build_parser().parse_args(arguments)
            return args.run(args, progress) or 0
    except (SplatelierError, MemoryError) as error:
        progress.say(f"splatelier: {message_of(error)}")
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        progress.clear()
