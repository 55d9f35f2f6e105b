"""Each command's arguments and work. Heavy imports wait until the input has proved good."""

import argparse
import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from ...analysis.settings import AnalysisSettings
from ...axes import up_axis
from ...formats import check_holds, check_splat_output, read_splats, write_splats
from ...joining import join
from ...render.settings import RenderSettings
from ...renderers import renderer_of
from ...simplify.settings import SimplifySettings
from ...stylize.settings import StylizeSettings
from ...support.progress import Progress
from ...support.storage import STORES, describe_size
from ...train.settings import ConvertSettings
from . import batch_command as batch, training_commands
from .flags import add_settings, settings_from


def _declare_stylize(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="the splat")
    parser.add_argument(
        "--style", type=Path, required=True, action="append", help="the picture; repeat it to blend several"
    )
    parser.add_argument("--weights", type=float, nargs="+", metavar="W", help="one for each style (default: equal)")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the painted splat; its suffix sets the format"
    )
    add_settings(parser, StylizeSettings)


def _stylize(args: argparse.Namespace, progress: Progress) -> None:
    """Paint a splat in the style of a picture."""
    from ...stylize.style_picture import read_style

    settings = settings_from(args, StylizeSettings)
    check_splat_output(args.output, *args.style)
    splats, pictures = read_splats(args.input), [read_style(path) for path in args.style]
    check_splat_output(args.output, *splats.sources)
    from ...stylize.pipeline import stylize

    write_splats(stylize(splats, pictures, settings, progress, weights=args.weights), args.output)


def _declare_render(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="the splat")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a .png, .jpg or .exr still, or an .mp4 turntable"
    )
    for name, meaning in (
        ("eye", "where the camera stands (default: where it sees the whole subject)"),
        ("target", "what it looks at (default: the subject's centre)"),
        ("up", "the direction that is up (default: the file's)"),
    ):
        parser.add_argument(f"--{name}", type=float, nargs=3, metavar=("X", "Y", "Z"), help=meaning)
    parser.add_argument("--fov", type=float, default=45, help="the vertical angle of view in degrees (default: 45)")
    parser.add_argument(
        "--size", type=int, nargs=2, default=(1024, 1024), metavar=("W", "H"), help="(default: 1024 1024)"
    )
    parser.add_argument("--turntable", action="store_true", help="turn once about the target, into numbered pictures")
    parser.add_argument("--fps", type=int, default=30, metavar="N", help="of a video (default: 30)")
    add_settings(parser, RenderSettings)


def _render(args: argparse.Namespace, progress: Progress) -> None:
    """Render a still or a turntable, in the file's coordinates."""
    from ...render.framing import Framing
    from ...render.outputs import STILLS, VIDEOS, check_picture_output

    settings = settings_from(args, RenderSettings)
    framing = Framing(**{one.name: getattr(args, one.name) for one in fields(Framing)})
    check_picture_output(args.output, suffixes=STILLS + VIDEOS * framing.turns(args.output))
    splats = read_splats(args.input)
    from ...render.shots import write_view

    write_view(splats, args.output, framing, settings, progress)


def _declare_convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="input", help="splats; several are joined")
    parser.add_argument("output", type=Path, help="its suffix sets the format")
    add_settings(parser, SimplifySettings)
    add_settings(parser, ConvertSettings)


def _convert(args: argparse.Namespace, progress: Progress) -> None:
    """Convert a splat to another format or another renderer, simplify it, or join several."""
    settings, limit = settings_from(args, ConvertSettings), settings_from(args, SimplifySettings)
    check_splat_output(args.output)
    check_holds(args.output, settings.renderer)
    splats = join([read_splats(path) for path in args.inputs])
    check_splat_output(args.output, *splats.sources)
    if limit.is_exceeded_by(len(splats)):
        from ...simplify.job import simplify

        splats = simplify(splats, limit, progress)
    if settings.renderer != "keep":
        from ...train.conversion import convert

        splats = convert(splats, settings, progress)
    write_splats(splats, args.output)


def _declare_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="the splat")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _info(args: argparse.Namespace, progress: Progress) -> None:
    """Say what a splat file holds."""
    splats = read_splats(args.input)
    axes = list(zip(splats.origin.tolist(), splats.means.T, strict=True)) if len(splats) else []
    facts = {
        "count": len(splats),
        "sh_degree": splats.sh_degree,
        "renderer": renderer_of(splats),
        "antialiased": splats.antialiased,
        "up": up_axis(splats),
        "min": [zero + float(f"{axis.min():.7g}") for zero, axis in axes],
        "max": [zero + float(f"{axis.max():.7g}") for zero, axis in axes],
        "extras": list(splats.extras),
        "comments": splats.meta.get("comments", []),
    }
    print(
        json.dumps(facts) if args.json else "\n".join(f"{name:12} {json.dumps(fact)}" for name, fact in facts.items())
    )


def _declare_analyze(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="the splat")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for report.html and report.json")
    add_settings(parser, AnalysisSettings)


def _analyze(args: argparse.Namespace, progress: Progress) -> None:
    """Find where a splat is weak, and write a report."""
    settings, splats = settings_from(args, AnalysisSettings), read_splats(args.input)
    from ...analysis.job import analyze

    inspection = analyze(splats, settings, progress, folder=args.output, name=args.input.name)
    print(*inspection.figures["findings"], sep="\n")


def _declare_storage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", nargs="+", default=[], choices=STORES, help="delete all of these kinds first")


def _storage(args: argparse.Namespace, progress: Progress) -> None:
    """Say what Splatelier keeps in its own folder."""
    for name in args.clear:
        STORES[name].clear()
    for store in STORES.values():
        print(f"{store.label:22} {len(store.entries()):5,} {describe_size(store.size()):>10}  {store.folder}")


COMMANDS: dict[str, tuple[Callable[[argparse.ArgumentParser], None], Callable[..., int | None]]] = {
    "stylize": (_declare_stylize, _stylize),
    "render": (_declare_render, _render),
    "convert": (_declare_convert, _convert),
    "info": (_declare_info, _info),
    "analyze": (_declare_analyze, _analyze),
    **batch.COMMANDS,
    **training_commands.COMMANDS,
    "storage": (_declare_storage, _storage),
}
