"""The commands that take a capture."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from ...errors import SplatelierError
from ...formats import check_holds, check_splat_output, write_splats
from ...support.files import check_output, write_json
from ...support.progress import Progress
from ...train.settings import StudySettings, TrainSettings
from .flags import add_settings, settings_from

_CAPTURE = "a COLMAP project, a transforms.json or its folder, or a folder of photos"


def _declare_train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, help=_CAPTURE)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the splat; its suffix sets the format")
    parser.add_argument("--report", type=Path, help="a JSON file for the scores, the count, the time and the settings")
    add_settings(parser, TrainSettings)


def _train(args: argparse.Namespace, progress: Progress) -> None:
    """Train a splat on photos. After an interruption, the same command resumes."""
    settings = settings_from(args, TrainSettings)
    check_splat_output(args.output)
    check_holds(args.output, settings.renderer)
    if args.report:
        check_output(args.report)
        if args.report.resolve() == args.output.resolve():
            raise SplatelierError(f"Cannot write {args.report}: it is also the splat's file")
    from ...train.run import Run

    run = Run(args.capture, settings, progress, args.output, list(filter(None, (args.output, args.report))))
    run.train_for(progress)
    write_splats(splats := run.splats(), args.output)
    run.discard_checkpoint()
    if args.report or settings.holdout:
        report = run.report(splats)
        print(
            f"{report['psnr']:.2f} dB on {report['scored_on']}, {report['count']:,} splats, {report['seconds']:.0f} s"
        )
        if args.report:
            write_json(report, args.report)


def _declare_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, help=_CAPTURE)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for the runs, tables and plots")
    add_settings(parser, StudySettings)
    parser.add_argument("--scheduler", help="the address of a Dask scheduler whose workers share the storage")


def _study(args: argparse.Namespace, progress: Progress) -> None:
    """Compare initializers and densifiers on a capture. After an interruption, the same command resumes."""
    settings = settings_from(args, StudySettings)
    from ...train.study.job import study
    from ..cluster import cluster_at

    with cluster_at(args.scheduler, progress) if args.scheduler else nullcontext() as cluster:
        study(args.capture, args.output, settings, progress, cluster.each if cluster else None)
    print((args.output / "report.md").read_text("utf-8"))


COMMANDS = {"train": (_declare_train, _train), "study": (_declare_study, _study)}
