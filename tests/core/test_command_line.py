import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import OpenEXR
import pytest
from PIL import Image
from samples import assert_same, ball

from splatelier.core.formats import read_splats, write_splats
from splatelier.core.jobs.cli.main import main
from splatelier.core.splats import Splats
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.stylize.settings import StylizeSettings


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, style_file):
    monkeypatch.chdir(tmp_path)
    write_splats(ball(degree=1), "in.ply")
    shutil.copy(style_file, "style.png")


def run(line):
    return main(shlex.split(line))


def test_the_installed_command_gives_what_the_library_does():
    command = Path(sys.executable).with_name("splatelier")
    subprocess.run(
        [command, *shlex.split("stylize in.ply --style style.png -o out.ply --seed 4 --keep-colours")], check=True
    )
    assert_same(
        read_splats("out.ply"), stylize(read_splats("in.ply"), "style.png", StylizeSettings(seed=4, keep_colours=True))
    )


def test_convert_joins_and_names_its_losses(capsys):
    assert run("convert in.ply in.ply out.splat") == run("info out.splat --json") == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["count"], json.loads(out)["sh_degree"]) == (6000, 0)
    assert err == "out.splat: this format cannot hold harmonics above degree 0\n"


def test_a_still_has_straight_alpha_and_an_exr_has_passes():
    write_splats(Splats.plain([[0, 0, 0]], (1, 1, 0.01), (1, 0, 0, 0), 0.5, (1, 0.5, 0)), "disc.ply")
    for name in ("a.png", "a.exr"):
        assert run(f"render disc.ply -o {name} --eye 0 -1e-09 -4 --target 0 0 0 --up 0 -1 0 --fov 20 --size 41 31") == 0
    np.testing.assert_allclose(np.array(Image.open("a.png"))[15, 20], (255, 128, 0, 128), atol=1)
    found = {
        name: channel.pixels[15, 20]
        for name, channel in OpenEXR.File("a.exr", separate_channels=True).channels().items()
    }
    expected = {"R": 0.5, "G": 0.107, "B": 0, "A": 0.5, "Depth.Z": 4, "Normal.X": 0, "Normal.Y": 0, "Normal.Z": -1}
    assert found == pytest.approx(expected, abs=1e-3)


def test_turntables():
    assert (
        run("render in.ply -o t.png --turntable --frames 3 --size 33 33")
        == run("render in.ply -o t.mp4 --frames 3 --size 33 33")
        == 0
    )
    stills = np.array([Image.open(f"t_000{number}.png") for number in (1, 2, 3)], float)
    with av.open("t.mp4") as video:
        frames = np.array([frame.to_ndarray(format="rgb24")[:33, :33] for frame in video.decode()])
    assert np.abs(frames - stills[..., :3] * stills[..., 3:] / 255).mean() < 8 < np.abs(stills[0] - stills[1]).mean()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("stylize gone.ply --style style.png -o out.ply", "gone.ply: No such file"),
        ("stylize in.ply --style in.ply -o out.ply", "not a picture"),
        ("stylize in.ply --style style.png -o in.ply", "also an input"),
        ("stylize in.ply --style style.png -o out.obj", "does not end in"),
        ("stylize in.ply --style style.png -o no/out.ply", "folder does not exist"),
        ("stylize in.ply --style style.png -o out.ply --filter-percentile nan", "from 1 to 100"),
        ("stylize in.ply --style style.png -o out.ply --weights 1 2", "2 weights"),
        ("stylize in.ply --style style.png -o out.ply --device tpu", "invalid choice"),
        ("render in.ply -o out.png --size 99999 99999", "megapixels"),
        ("render in.ply -o out.png --eye 1 1 1 --target 1 1 1", "different"),
        ("render in.ply -o out.png --eye 0 1 0 --target 0 0 0", "line of sight"),
        ("render in.ply -o out.png --fov 180", "angle of view"),
        ("convert in.ply", "required"),
        (f"convert in.ply {'long' * 80}.ply", "Cannot write"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(line, cause, capsys):
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert sorted(path.name for path in Path().iterdir()) == ["in.ply", "style.png"]
