"""`splatelier batch`."""

import argparse
from functools import partial
from pathlib import Path

from ..batch.settings import BatchSettings
from .flags import add_settings, settings_from
from .terminal import TerminalProgress


def _declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", type=Path, help="the TOML file")
    add_settings(parser, BatchSettings)


def _batch(args: argparse.Namespace, progress: TerminalProgress) -> int:
    """Paint many splats in many styles. The same command makes only what is missing, and exits 1 if an item failed."""
    from ..batch.outcomes import FAILED, KEPT, MADE, PLANNED
    from ..batch.running import run_batch

    tell = partial(progress.say, is_result=True)
    report = run_batch(args.jobs, settings_from(args, BatchSettings), progress, tell)
    counts = (f"{report[status]:,} {status}" for status in (PLANNED if args.dry_run else MADE, KEPT, FAILED))
    tell(f"{', '.join(counts)} in {report['seconds']:.1f} s")
    return 1 if report[FAILED] else 0


COMMANDS = {"batch": (_declare, _batch)}
