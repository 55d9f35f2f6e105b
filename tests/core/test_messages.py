"""A failure is put down to its true cause."""

import json
import signal
import subprocess
import sys
import zipfile

import av
import numpy as np
import psutil
import pytest
from samples import ball, run

from splatelier.core.captures import read_capture, transforms
from splatelier.core.errors import SplatelierError
from splatelier.core.formats import ply, read_splats, write_splats
from splatelier.core.render.outputs import write_video
from splatelier.core.support import memory


@pytest.mark.parametrize("fault", [TypeError, AttributeError])
def test_our_own_fault_is_no_damaged_file(tmp_path, capture, monkeypatch, fault):
    def faulty(*arguments):
        raise fault

    write_splats(ball(), tmp_path / "a.ply")
    monkeypatch.setattr(ply, "decode", faulty)
    monkeypatch.setattr(transforms, "_lens", faulty)
    for read, path in ((read_splats, tmp_path / "a.ply"), (read_capture, capture)):
        with pytest.raises(fault):
            read(path)


def with_each_value_of_another_type(value):
    yield from (other for other in (None, 1, 1.5, "x", [], [[1]], {}) if type(other) is not type(value))
    parts = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, part in parts:
        for other in with_each_value_of_another_type(part):
            (changed := value.copy())[key] = other
            yield changed


@pytest.mark.parametrize("kind", ["sog", "gltf", "transforms"])
def test_json_of_the_wrong_type_is_the_files_fault(tmp_path, own_capture, kind):
    if kind == "sog":
        write_splats(ball(50, 1), tmp_path / "a.sog")
        zipfile.ZipFile(tmp_path / "a.sog").extractall(tmp_path)
        good = json.loads((path := tmp_path / "meta.json").read_text())
    elif kind == "gltf":
        write_splats(ball(50), tmp_path / "a.glb")
        text, _, binary = (tmp_path / "a.glb").read_bytes()[20:].partition(b"BIN\0")
        (tmp_path / "a.bin").write_bytes(binary)
        good, path = json.loads(text[:-4]), tmp_path / "a.gltf"
        good["buffers"][0]["uri"], good["nodes"][0]["scale"] = "a.bin", [1, 1, 1]
    else:
        good = json.loads((path := own_capture / "transforms.json").read_text())
        good["frames"] = good["frames"][:1]
    refused = []
    for value in (good, *with_each_value_of_another_type(good)):
        path.write_text(json.dumps(value))
        try:
            (read_capture if kind == "transforms" else read_splats)(path)
        except SplatelierError:
            refused.append(value)
    assert good not in refused and len(refused) > 40


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_farms_stop_is_quiet(capture, tmp_path):
    code = "import splatelier.core.jobs.cli.terminal as t, splatelier.core.jobs.cli.console as c\n"
    code += "t._SECONDS_BETWEEN_LINES = 0; c.main()"
    command = [sys.executable, "-c", code, "train", capture, "-o", tmp_path / "a.ply", "--steps", "900000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "step" in line)
        process.send_signal(signal.SIGTERM)
        assert all("step" in line for line in process.stderr)
    assert process.returncode == 130


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_stop_inside_the_compiler_is_not_swallowed(tmp_path):
    """It calls back into Python through ctypes, which ignores exceptions. A video is half written by then."""
    write_splats(ball(), tmp_path / "a.ply")
    code = """
import signal, numba.core.codegen as codegen, splatelier.core.jobs.cli.console as console
import splatelier.core.render.outputs as outputs, numba
def compiles(*arguments):
    codegen.JITCodeLibrary._object_compiled_hook = classmethod(lambda *_: signal.raise_signal(signal.SIGTERM))
    from splatelier.core.support.files import atomic_write
    with atomic_write(arguments[1]) as partial, numba.core.compiler_lock.global_compiler_lock:
        partial.touch()
        codegen.JITCPUCodegen("other").create_library("empty").finalize()
outputs.write_video = compiles
console.main()
"""
    done = subprocess.run(
        [sys.executable, "-c", code, "render", "a.ply", "-o", "a.mp4"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (130, b"") and [file.name for file in tmp_path.iterdir()] == ["a.ply"]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/farm/job", {"farm/memory.max": 900, "farm/memory.current": 700, "farm/memory.stat": "inactive_file 50"}),
        (
            "4:memory:/docker/abc",
            {
                "memory/memory.limit_in_bytes": 900,
                "memory/memory.usage_in_bytes": 700,
                "memory/memory.stat": "total_inactive_file 50",
            },
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, line, files):
    for name, text in (files | {"cgroup": f"1:cpu:/\n{line}", "farm/job/memory.max": "max"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.available_memory() == 250


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces it")
def test_the_processs_limit_counts():
    code = "import resource, psutil, splatelier.core.support.memory as m\n"
    code += "resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8, -1))\n"
    assert 5e7 < int(subprocess.check_output([sys.executable, "-c", code + "print(m.available_memory())"])) <= 1e8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["a.png", "--up", 0, 0, 0], "up direction must not be zero"),
        (["a.png", "--up", "nan", 0, 0], "up direction must be three finite"),
        (["a.mp4", "--size", 20_000, 16], "a side may be 16,384"),
    ],
)
def test_a_wrong_view_names_what_is_wrong(tmp_path, capsys, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    write_splats(ball(), "a.ply")
    assert run("render", "a.ply", "-o", *options) == 2 and cause in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_videos_are_bt_709(tmp_path, suffix):
    write_video([np.full((32, 32, 3), (0, 255, 0), np.uint8)] * 2, path := tmp_path / f"a{suffix}", 30)
    with av.open(path) as video:
        frame, codec = next(video.decode()), video.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)
    assert frame.to_ndarray()[5, 5] == pytest.approx(16 + 219 * 0.7152, abs=1.5)  # BT.601 would give 145
