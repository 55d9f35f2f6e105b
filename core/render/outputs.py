"""Writing frames: stills, numbered sequences and videos."""

import itertools
import re
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from ..colour import to_linear
from ..errors import SplatelierError
from ..support.arrays import Array, floats
from ..support.files import atomic_write, check_output
from ..support.parallel import thread_count
from .frame import Frame

STILLS, VIDEOS = (".png", ".jpg", ".jpeg", ".exr"), (".mp4", ".mov", ".mkv")
_BT_709 = _LIMITED_RANGE = 1  # FFmpeg's numbers for the matrix, primaries and transfer; and for luma from 16 to 235
_LONGEST_VIDEO_SIDE = 16_384  # x264's limit
_NO_DEPTH = 1e10  # as in Blender's own depth pass


def check_picture_output(path: Path, *inputs: Path | str, suffixes: tuple[str, ...] = STILLS) -> None:
    check_output(path, *inputs)
    if path.suffix.lower() not in suffixes:
        raise SplatelierError(f"Cannot write {path}: its name does not end in {', '.join(suffixes)}")


def check_video_size(width: int, height: int) -> None:
    if max(width, height) > _LONGEST_VIDEO_SIDE:
        raise SplatelierError(
            f"Cannot make a video of {width:,} x {height:,} pixels: a side may be {_LONGEST_VIDEO_SIDE:,}."
            " Render it to numbered pictures"
        )


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def needs_geometry(path: Path) -> bool:
    return path.suffix.lower() == ".exr"


def numbered(path: Path, number: int) -> Path:
    """As in Blender, the last run of # in the name takes the number; with none, four digits are added."""
    stem = path.stem if "#" in path.stem else f"{path.stem}_####"
    return path.with_stem(re.sub(r"#+(?!.*#)", lambda run: f"{number:0{len(run[0])}}", stem))


def files_of_sequence(path: Path, numbers: Iterable[int]) -> list[Path]:
    return [path] if is_video(path) else [numbered(path, number) for number in numbers]


def to_bytes(values: Array) -> Array:
    return (values * 255 + 0.5).astype(np.uint8)


def write_still(frame: Frame, path: Path) -> None:
    """PNG has straight alpha. JPEG has none, and shows the frame over black."""
    if needs_geometry(path):
        with atomic_write(path) as partial:
            _write_exr(frame, partial)
    else:
        write_picture(to_bytes(frame.straight() if path.suffix.lower() == ".png" else frame.over(0)), path)


def write_picture(pixels: Array, path: Path) -> None:
    with atomic_write(path) as partial:
        Image.fromarray(pixels).save(partial, compress_level=1, quality=95)


def _write_exr(frame: Frame, path: Path) -> None:
    import OpenEXR

    assert frame.depth is not None and frame.normals is not None
    light = to_linear(frame.straight()[..., :3]) * frame.alpha[..., None]
    planes = [*light.transpose(2, 0, 1), frame.alpha, np.where(frame.depth != 0, frame.depth, _NO_DEPTH)]
    names = ("R", "G", "B", "A", "Depth.Z", "Normal.X", "Normal.Y", "Normal.Z")
    channels = dict(zip(names, map(floats, [*planes, *frame.normals.transpose(2, 0, 1)]), strict=True))
    try:
        OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(str(path))
    except RuntimeError as error:
        raise OSError(str(error)) from error


def write_video(pictures: Iterable[Array], path: Path, fps: float) -> None:
    """H.264 in BT.709, from (height, width, 3) bytes. An odd side grows by a pixel, because players need even ones."""
    import av

    even = (np.pad(one, [(0, len(one) % 2), (0, one.shape[1] % 2), (0, 0)], "edge") for one in pictures)
    first = next(even)
    with atomic_write(path) as partial:
        try:
            with av.open(str(partial), "w") as video:
                stream = video.add_stream(
                    "libx264", Fraction(fps).limit_denominator(1001), {"crf": "17", "preset": "veryfast"}
                )
                codec = stream.codec_context
                codec.height, codec.width, codec.pix_fmt = first.shape[0], first.shape[1], "yuv420p"
                codec.colorspace = codec.color_primaries = codec.color_trc = _BT_709
                codec.color_range, codec.thread_count = _LIMITED_RANGE, thread_count()
                for picture in itertools.chain([first], even):
                    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                    video.mux(
                        stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"))
                    )
                video.mux(stream.encode())
        except av.FFmpegError as error:
            raise OSError(str(error)) from error
