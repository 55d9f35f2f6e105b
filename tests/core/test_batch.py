"""Batches as a studio runs them."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
import pytest
from jobs import OUTPUTS, SHEET, TOP, results, statuses, write_job
from PIL import Image
from samples import assert_same, ball, run, stripes

from splatelier.core.formats import read_splats, write_splats
from splatelier.core.jobs.batch.running import run_batch
from splatelier.core.jobs.batch.settings import BatchSettings
from splatelier.core.stylize.brush import builder
from splatelier.core.stylize.pipeline import stylize
from splatelier.core.stylize.settings import StylizeSettings
from splatelier.core.support.parallel import thread_count
from splatelier.core.version import VERSION

BIN = Path(sys.executable).parent


@pytest.fixture
def job(tmp_path):
    return write_job(tmp_path)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert run("batch", write_job(folder), "--threads", 1) == 0
    return results(folder)


def made(folder):
    return {name for name, status in statuses(folder).items() if status == "made"}


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_every_kind_of_output(tmp_path, monkeypatch, capsys):
    turns = """
[[outputs]]
path = "out/{splat}/{style}_{detail}.mp4"
frames = 3
size = [32, 32]
[[outputs]]
path = "out/{splat}/{style}_{detail}_##.jpg"
turntable = true
frames = 2
size = [32, 32]
"""
    job, prepared = write_job(tmp_path, f"{TOP}[settings]\ndetail = [0.5, 1]\nseed = 3\n{OUTPUTS}{turns}{SHEET}"), []
    real = builder.BrushBuilder
    monkeypatch.setattr(builder, "BrushBuilder", lambda *given: prepared.append(1) or real(*given))
    assert run("batch", job) == 0 and len(prepared) == 2
    lines, out = capsys.readouterr().out.splitlines(), tmp_path / "out"
    assert len(lines) == 8 * 4 + 2 and lines[-1].startswith("33 made, 0 kept, 0 failed")
    alone = stylize(
        read_splats(tmp_path / "scans/b.splat"), tmp_path / "styles/red.png", StylizeSettings(detail=0.5, seed=3)
    )
    assert_same(read_splats(out / "b-red-detail=0.5.ply"), alone, tolerance=1e-4)
    with av.open(out / "a/blue_1.mp4") as video:
        assert len(list(video.decode())) == 3 and (out / "a/blue_1_02.jpg").exists()
    sheet = np.array(Image.open(out / "sheet.png"), int)
    assert (
        sheet.shape == (4 * 60, 2 * 40, 3)
        and sheet[15, 20, 2] > sheet[15, 20, 0]
        and sheet[15, 60, 0] > sheet[15, 60, 2]
    )
    report = json.loads((out / "job.report.json").read_text())
    first = report["outputs"][1]
    assert (first["version"], first["settings"]["seed"], first["view"]["size"]) == (VERSION, 3, [48, 32])


def test_only_what_is_missing_or_changed_is_made_again(job, tmp_path):
    assert run("batch", job, "--dry-run") == 0 and not (tmp_path / "out").exists()
    assert run("batch", job) == 0 and len(made(tmp_path)) == 9
    shutil.copytree(tmp_path, moved := tmp_path / "moved", copy_function=shutil.copyfile)
    assert run("batch", moved / "job.toml") == 0 and not made(moved)
    (tmp_path / "out/a-red.png").unlink()
    (tmp_path / "out/b-red.ply").write_bytes(b"ply\n")
    assert run("batch", job) == 0 and made(tmp_path) == {"a-red.png", "b-red.ply"}
    assert [file.read_bytes() for file in tmp_path.glob("out/b-red.ply.edited-*")] == [b"ply\n"]
    stripes((0, 200, 0)).save(tmp_path / "styles/blue.png")
    assert run("batch", job) == 0 and made(tmp_path) == {
        "a-blue.ply",
        "a-blue.png",
        "b-blue.ply",
        "b-blue.png",
        "sheet.png",
    }
    write_splats(ball(1100), tmp_path / "scans/a.ply")
    job.write_text(job.read_text().replace("48", "50"))
    assert run("batch", job) == 0 and set(statuses(tmp_path)) - made(tmp_path) == {"b-blue.ply", "b-red.ply"}


def test_a_bad_item_fails_alone(job, tmp_path, expected, capsys):
    (tmp_path / "scans/cut.ply").write_bytes((tmp_path / "scans/a.ply").read_bytes()[:5000])
    write_splats(ball()[:0], tmp_path / "scans/empty.ply")
    (tmp_path / "out/a-red.png").mkdir(parents=True)
    job.write_text(job.read_text().replace('"styles/*"', '"styles/*", "gone.jpg"'))
    assert run("batch", job, "--threads", 1) == 1
    found, said = results(tmp_path), capsys.readouterr().out
    assert all(
        cause in said for cause in ("cut.ply: it is cut", "is empty", "it is a folder", "gone.jpg: No such file")
    )
    assert set(found) == set(expected) - {"a-red.png"} and found["b-red.ply"] == expected["b-red.ply"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_a_run_that_is_killed_while_writing_resumes(job, tmp_path, expected, stop):
    code = """
import pathlib, time, splatelier.core.jobs.cli.console as console
move = pathlib.Path.replace
def stall(partial, target):
    if target.name == "b-blue.ply":
        print("stalled", flush=True)
        time.sleep(200)
    move(partial, target)
pathlib.Path.replace = stall
console.main()
"""
    with subprocess.Popen(
        [sys.executable, "-c", code, "batch", job, "--threads", "1"], stdout=subprocess.PIPE
    ) as process:
        assert b"stalled\n" in process.stdout
        process.send_signal(stop)
    assert process.returncode and "b-blue.ply" not in results(tmp_path)
    assert stop != signal.SIGTERM or set(results(tmp_path)) < set(expected)
    assert run("batch", job, "--threads", 1) == 0 and results(tmp_path) == expected
    assert statuses(tmp_path)["a-red.ply"] == "kept"


def test_shards_are_disjoint_and_make_the_whole(job, tmp_path, expected):
    names = []
    for number in (3, 1, 5, 2, 4):
        assert run("batch", job, "--shard", f"{number}/5", "--threads", 1) == 0
        names += statuses(tmp_path, f"job.{number}-of-5.report.json")
    assert sorted(names) == sorted(expected) and results(tmp_path) == expected
    assert run("batch", job, "--shard", "0/2") == 2


def test_the_thread_limit_holds_and_is_lifted(job):
    import torch

    before, seen = (thread_count(), torch.get_num_threads()), set()
    run_batch(job, BatchSettings(threads=1), lambda *_: seen.add((thread_count(), torch.get_num_threads())))
    assert seen == {(1, 1)} and (thread_count(), torch.get_num_threads()) == before


def test_outputs_beside_the_inputs_do_not_become_inputs(tmp_path):
    job = write_job(tmp_path, f'{TOP}outputs = "scans/{{splat}}-{{style}}.ply"')
    assert [run_batch(job)[status] for status in ("made", "kept")] == [4, 4]


def test_frames_are_no_styles_and_none_outlives_its_turn(tmp_path):
    turn = 'outputs = [{path = "{settings}/out/{splat}.png", turntable = true, frames = 3, size = [16, 16]}]'
    job = write_job(tmp_path, f'splats = "take#1.ply"\nstyles = "*/*e*.png"\n{turn}')
    (tmp_path / "styles/red.png").unlink()
    (tmp_path / "scans/a.ply").rename(tmp_path / "take#1.ply")
    assert run("batch", job) == 0
    job.write_text(job.read_text().replace("frames = 3", "frames = 2"))
    assert run("batch", job) == 0 and set(results(tmp_path)) == {"take_1_0001.png", "take_1_0002.png"}


def test_the_last_shard_draws_the_sheet_though_an_item_failed(job, tmp_path):
    (tmp_path / "scans/a.ply").write_text("junk")
    assert run("batch", job, "--shard", "1/2") == 1 and "sheet.png" not in results(tmp_path)
    assert run("batch", job, "--shard", "2/2") == 0 and "sheet.png" in results(tmp_path)


def test_namesakes_are_told_apart_and_an_up_axis_is_taken(tmp_path):
    splats = 'splats = ["**/*.ply", "scans/*.splat", {path = "more/A [1].ply", up_axis = "+Z"}]'
    job = write_job(tmp_path, f'{splats}\nstyles = "styles/red.png"\noutputs = "out/{{splat}}.ply"')
    (tmp_path / "more").mkdir()
    for name in ("scans/b.ply", "more/a.ply", "more/A [1].ply"):
        shutil.copy(tmp_path / "scans/a.ply", tmp_path / name)
    assert run("batch", job) == 0
    assert set(results(tmp_path)) == {"A [1].ply", "more-a.ply", "scans-a.ply", "b-ply.ply", "b-splat.ply"}
    assert read_splats(tmp_path / "out/A [1].ply").meta["up"] == "+Z"


def test_a_file_from_notepad(job):
    clean = run_batch(job, BatchSettings(dry_run=True))["outputs"]
    job.write_text(job.read_text().replace('"', "'").replace("/", "\\"), "utf-8-sig", newline="\r\n")
    assert run_batch(job, BatchSettings(dry_run=True))["outputs"] == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TOP}[settings]\nbrush-sise = 2\n{OUTPUTS}", "unknown key 'brush-sise': did you mean 'brush_size'?"),
        (f"{TOP}{OUTPUTS}sise = [4, 4]", "did you mean 'size'?"),
        (TOP.replace("styles =", "stlyes =") + OUTPUTS, "did you mean 'styles'?"),
        (f"{TOP}detail = 1\n{OUTPUTS}", "it belongs under [settings]"),
        (OUTPUTS + TOP, "above the first table"),
        (f'{TOP}[settings]\ndetail = "0.5"\n{OUTPUTS}', "detail must be a number"),
        (f"{TOP}[settings]\ndetail = [0.5, 2]\n{OUTPUTS}", "Detail must be from 0 to 1"),
        (f"{TOP}[settings]\nseed = {[*range(999)]}\nbudget = {[*range(999)]}\n{OUTPUTS}", "more than 100,000"),
        (f'{TOP}outputs = "{{splat}}{{stlye}}.ply"', "did you mean {style}?"),
        (f'{TOP}outputs = "{{splat}}.ply"', "also an output of a, blue"),
        (f'{TOP}outputs = ["{{splat}}{{style}}.ply", "{{splat}}{{style}}.PLY"]', "also an output of"),
        (f'{TOP}outputs = "{{splat}}/../styles/{{style}}.png"', "also an input"),
        (f'{TOP}outputs = "{{splat}}{{style}}.obj"', "does not end in"),
        (TOP.replace("scans/*", "scans\\new.ply") + OUTPUTS, "single quotes"),
        (TOP.replace("scans/*", "C:\\Users") + OUTPUTS, "single quotes"),
        (TOP.replace("scans/*", "none/*.ply") + OUTPUTS, "matches no file"),
        (f"version = 2\n{TOP}{OUTPUTS}", "newer Splatelier"),
        (TOP, "no outputs"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_in_the_job_gets_one_line(tmp_path, capsys, text, message):
    job, before = write_job(tmp_path, text), set(tmp_path.rglob("*"))
    assert run("batch", job) == 2
    assert message in (error := capsys.readouterr().err) and error.count("\n") == 1
    assert set(tmp_path.rglob("*")) == before


def test_a_cluster_that_loses_a_worker(job, tmp_path, expected, capture):
    with ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(subprocess.Popen(arguments, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        start(BIN / "dask", "scheduler", "--port", "0", "--scheduler-file", "scheduler.json", *quiet)
        wait_for(lambda: (file := tmp_path / "scheduler.json").exists() and file.read_text().endswith("}"))
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
        worker = (BIN / "dask", "worker", address, "--nthreads=1", "--no-nanny", "--local-directory=.", *quiet)
        doomed = start(*worker)
        batch = start(BIN / "splatelier", "batch", job, "--scheduler", address, "--threads", "1")
        wait_for(lambda: any(tmp_path.glob("out/*-*.ply")))
        doomed.send_signal(signal.SIGSTOP)  # so that it holds unfinished work when it dies
        assert len(results(tmp_path)) < len(expected) - 1
        start(*worker)
        doomed.kill()
        assert batch.wait(200) == 0 and results(tmp_path) == expected

        study, tables = ["study", capture, "--steps", 30, "--inits", "scan", "--densifiers", "none", "--no-sweeps"], []
        for folder, more in (("here", []), ("there", ["--scheduler", address])):
            assert run(*study, "-o", tmp_path / folder, *more) == 0
            tables.append((tmp_path / folder / "report.md").read_text())
        assert tables[0] == tables[1]
