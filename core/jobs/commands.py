"""Each command's arguments and work. Heavy imports wait until the input has proved good."""

import argparse
import json
from pathlib import Path

import numpy as np

from ..axes import up_axis, upright
from ..camera import Camera, check_picture_size
from ..errors import SplatelierError
from ..formats import check_holds, check_splat_output, read_splats, write_splats
from ..progress import Progress
from ..render.framing import centre_of, framed, orbit, subject_points
from ..render.settings import RenderSettings
from ..rules import rule_of
from ..splats import join
from ..stylize.settings import StylizeSettings
from ..train.settings import ConvertSettings
from . import training_commands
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
    from ..stylize.style_picture import read_style

    settings = settings_from(args, StylizeSettings)
    check_splat_output(args.output, args.input, *args.style)
    splats, pictures = read_splats(args.input), [read_style(path) for path in args.style]
    from ..stylize.pipeline import stylize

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
    parser.add_argument(
        "--fps", type=int, default=30, choices=range(1, 241), metavar="N", help="of a video (default: 30)"
    )
    add_settings(parser, RenderSettings)


def _render(args: argparse.Namespace, progress: Progress) -> None:
    """Render a still or a turntable, in the file's coordinates."""
    from ..render.outputs import STILLS, VIDEOS, check_picture_output, is_video, needs_geometry, write_still

    settings, turning = settings_from(args, RenderSettings), args.turntable or is_video(args.output)
    check_picture_size(*args.size)
    check_picture_output(args.output, args.input, suffixes=STILLS + VIDEOS * turning)
    if not 0 < args.fov < 180:
        raise SplatelierError(f"The angle of view must be between 0 and 180 degrees, not {args.fov}")
    splats = read_splats(args.input)
    up, target = args.up or upright(up_axis(splats))[2], args.target or centre_of(subject_points(splats))
    eye = args.eye or framed(splats, args.fov, args.size[0], args.size[1], up, turning).eye
    from ..render.shots import adjusted, render_sequence, render_shot

    camera, scene = Camera.look_at(eye, target, up, args.fov, *args.size), [(adjusted(splats, settings), np.eye(4))]
    if turning:
        cameras = orbit(camera, np.asarray(target), np.asarray(up), settings.frames)
        render_sequence(scene, cameras, args.output, settings, args.fps, progress)
    else:
        write_still(render_shot(scene, camera, settings, needs_geometry(args.output)), args.output)


def _declare_convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="input", help="splats; several are joined")
    parser.add_argument("output", type=Path, help="its suffix sets the format")
    add_settings(parser, ConvertSettings)


def _convert(args: argparse.Namespace, progress: Progress) -> None:
    """Convert a splat to another format or another renderer, or join several."""
    settings = settings_from(args, ConvertSettings)
    check_splat_output(args.output, *args.inputs)
    check_holds(args.output, settings.renderer)
    splats = join([read_splats(path) for path in args.inputs])
    if settings.renderer != "keep":
        from ..train.conversion import convert

        splats = convert(splats, settings, progress)
    write_splats(splats, args.output)


def _declare_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="the splat")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _info(args: argparse.Namespace, progress: Progress) -> None:
    """Say what a splat file holds."""
    splats = read_splats(args.input)
    facts = {
        "count": len(splats),
        "sh_degree": splats.sh_degree,
        "renderer": rule_of(splats),
        "antialiased": splats.antialiased,
        "up": up_axis(splats),
        "min": [float(f"{axis.min():.7g}") for axis in splats.means.T if len(axis)],
        "max": [float(f"{axis.max():.7g}") for axis in splats.means.T if len(axis)],
        "extras": list(splats.extras),
        "comments": splats.meta.get("comments", []),
    }
    print(
        json.dumps(facts) if args.json else "\n".join(f"{name:12} {json.dumps(fact)}" for name, fact in facts.items())
    )


COMMANDS = {
    "stylize": (_declare_stylize, _stylize),
    "render": (_declare_render, _render),
    "convert": (_declare_convert, _convert),
    "info": (_declare_info, _info),
    **training_commands.COMMANDS,
}
