"""No job destroys a file that its user needs, and none goes on from other work."""

import json
import os
import shutil
import subprocess
import sys
import time
import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from jobs import results, statuses, write_job
from PIL import Image
from samples import ball, random_splats, run

from splatelier.core.captures import read_capture
from splatelier.core.errors import Note, SplatelierError
from splatelier.core.formats import read_splats, write_splats
from splatelier.core.jobs.engine import installer
from splatelier.core.support import storage
from splatelier.core.train import checkpoints
from splatelier.core.train.identity import first_format_key
from splatelier.core.train.run import Run
from splatelier.core.train.settings import TrainSettings

ONE = 'splats = "scans/b.splat"\nstyles = "styles/red.png"\n'


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_batch_leaves_files_that_it_has_no_record_of(tmp_path, capsys):
    job = write_job(tmp_path, ONE + 'outputs = ["out/a.ply", "scans/{splat}.ply"]')
    (master := tmp_path / "scans/b.ply").write_text("the master scan")
    assert run("batch", job, "--dry-run") == 1 and "b.ply is left as it is" in capsys.readouterr().out
    assert run("batch", job) == 1 and statuses(tmp_path) == {"a.ply": "made", "b.ply": "failed"}
    shutil.rmtree(tmp_path / "out/.splatelier")
    (tmp_path / "out/a.ply").write_text("edited, and copied without the hidden folder")
    assert run("batch", job) == 1 and master.read_text() == "the master scan"
    assert results(tmp_path) == {"a.ply": b"edited, and copied without the hidden folder"}
    assert run("batch", job, "--dry-run", "--overwrite") == 0 and "would be overwritten" in capsys.readouterr().out
    assert run("batch", job, "--overwrite") == 0 and len(read_splats(master)) >= 1500
    master.write_text("edited")
    assert run("batch", job, "--dry-run") == 0 and "would be saved as b.ply.edited" in capsys.readouterr().out


def test_a_failed_output_gives_no_right_to_its_name(tmp_path):
    job = write_job(tmp_path, ONE + 'outputs = [{path = "out/a.png", renderer = "weighted-sum"}]')
    assert run("batch", job) == 1
    (tmp_path / "out/a.png").write_text("the user's own")
    job.write_text(ONE + 'outputs = "out/a.png"')
    assert run("batch", job) == 1 and results(tmp_path) == {"a.png": b"the user's own"}


def test_reports_replace_only_reports(tmp_path, capture):
    job = write_job(tmp_path, ONE + 'outputs = "out/a.ply"')
    for name in ("report.json", "report.md"):
        (tmp_path / name).write_text("{}")
    assert run("batch", job, "--report", tmp_path / "report.json") == 2
    (tmp_path / "out").mkdir()
    (tmp_path / "out/job.report.json").write_text("{}")
    assert run("batch", job, "--dry-run") == run("batch", job) == 2
    assert run("analyze", tmp_path / "scans/a.ply", "-o", tmp_path) == 2
    assert run("study", capture, "-o", tmp_path) == 2
    assert [file.read_text() for file in tmp_path.glob("report.*")] == ["{}", "{}"]
    assert [run("analyze", tmp_path / "scans/a.ply", "-o", tmp_path / "own") for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "name", ["transforms_train.json", "transforms_test.json", "images/03.png", "sparse/1/images.bin"]
)
def test_training_writes_over_no_file_of_its_capture(own_capture, tmp_path, capsys, name):
    (own_capture / "sparse/1").mkdir(parents=True)
    for copy in ("transforms_train.json", "transforms_test.json", "sparse/1/images.bin"):
        shutil.copy(own_capture / "transforms.json", own_capture / copy)
    (own_capture / "transforms.json").unlink()
    before = contents(tmp_path)
    assert run("train", own_capture, "-o", tmp_path / "a.ply", "--steps", 1, "--report", own_capture / name) == 2
    assert "also an input" in capsys.readouterr().err and contents(tmp_path) == before


def test_outputs_may_lie_in_the_captures_folder(own_capture):
    command = ["train", own_capture, "-o", own_capture / "a.ply", "--steps", 1, "--report", own_capture / "a.json"]
    assert [run(*command), run(*command)] == [0, 0]


def test_a_splat_is_written_over_its_source_only_on_request(tmp_path):
    write_splats(random_splats(), path := tmp_path / "a.ply")
    (link := tmp_path / "b.ply").hardlink_to(path)
    for target in (path, link):
        with pytest.raises(SplatelierError, match="overwrite=True"):
            write_splats(read_splats(path)[:5], target)
    write_splats(read_splats(path)[:5], path, overwrite=True)
    assert len(read_splats(path)) == 5


def test_a_render_spares_the_parts_of_its_splat(tmp_path):
    write_splats(ball(), tmp_path / "a.sog")
    zipfile.ZipFile(tmp_path / "a.sog").extractall(tmp_path)
    (meta := tmp_path / "meta.json").write_text(meta.read_text().replace("sh0.webp", "part2.png"))
    (tmp_path / "sh0.webp").rename(tmp_path / "part2.png")
    before = contents(tmp_path)
    assert run("render", meta, "-o", tmp_path / "part#.png", "--turntable", "--frames", 3) == 2
    assert contents(tmp_path) == before


def stopped_run(capture, stem, **settings):
    job = Run(capture, TrainSettings(steps=20, cap=500, **settings), stem=stem)
    job.trainer.advance()
    job.save()
    return job


def resumes(capture, stem, **settings):
    with warnings.catch_warnings(action="ignore"):
        return Run(capture, TrainSettings(steps=20, cap=500, **settings), stem=stem).trainer.step == 1


def edit_json(file, **keys):
    file.write_text(json.dumps(json.loads(file.read_text()) | keys))


CHANGES = {
    "mask": lambda folder: Image.new("L", (96, 80), 1).save(folder / "mask.png"),
    "lens": lambda folder: edit_json(folder / "transforms.json", fl_x=90),
    "distortion": lambda folder: edit_json(folder / "transforms.json", k1=1e-4),
    "points": lambda folder: write_splats(ball(300), folder / "points.ply"),
    "scan": lambda folder: write_splats(ball(300), folder / "scan.ply"),
    "depth": lambda folder: shutil.copy(folder / "depth/00.png", folder / "depth/03.png"),
    "fourth photo": lambda folder: shutil.copy(folder / "images/00.png", folder / "images/03.png"),
}


@pytest.fixture
def full_capture(own_capture):
    Image.new("L", (96, 80), 255).save(own_capture / "mask.png")
    for name in ("points.ply", "scan.ply"):
        write_splats(ball(200), own_capture / name)
    edit_json(own_capture / "transforms.json", mask_path="mask.png", ply_file_path="points.ply")
    return own_capture


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_only_the_same_work_is_resumed(full_capture, tmp_path, change, first_format):
    stem, scan = tmp_path / "a.ply", str(full_capture / "scan.ply")
    job = stopped_run(full_capture, stem, scan=scan)
    if first_format:
        key = first_format_key(job.capture.views, TrainSettings(steps=20, cap=500, scan=scan))
        next(tmp_path.glob("*.checkpoint")).rename(tmp_path / f"a.ply.{key}.checkpoint")
    time.sleep(0.01)
    CHANGES[change](full_capture)
    with pytest.warns(Note, match="not used, and take|is newer than"):
        assert Run(full_capture, replace(job.trainer.settings), stem=stem).trainer.step == 0
    assert len(list(tmp_path.glob("*.checkpoint"))) == 1


def test_a_moved_capture_resumes_unless_a_fresh_start_is_asked(full_capture, tmp_path):
    stopped_run(full_capture, stem := tmp_path / "a.ply", scan=str(full_capture / "scan.ply"))
    moved = shutil.copytree(full_capture, tmp_path / "moved", copy_function=shutil.copy)
    assert resumes(moved, stem, scan=str(moved / "scan.ply"))
    assert not resumes(moved, stem, scan=str(moved / "scan.ply"), resume="never")
    assert not list(tmp_path.glob("*.checkpoint"))


def test_the_first_releases_key_is_still_known(stored):
    matrices = np.loadtxt(stored / "views.txt").reshape(-1, 4, 4)
    pairs = zip(read_capture(stored / "capture").views, matrices, strict=True)
    views = [replace(view, camera=replace(view.camera, view=matrix)) for view, matrix in pairs]
    assert (stored / f"a.ply.{first_format_key(views, TrainSettings(steps=20, cap=40))}.checkpoint").exists()


@pytest.mark.parametrize("has_our_rounding", [True, False])
def test_a_checkpoint_of_the_first_release_goes_on(stored, tmp_path, has_our_rounding):
    shutil.copytree(stored / "capture", capture := tmp_path / "capture")
    settings, original = TrainSettings(steps=20, cap=40), next(stored.glob("a.ply.*.checkpoint"))
    key = first_format_key(read_capture(capture).views, settings) if has_our_rounding else "0123456789"
    os.utime(checkpoint := shutil.copy(original, tmp_path / f"a.ply.{key}.checkpoint"), (0, 0))
    with pytest.warns(Note) as notes:
        assert Run(capture, settings, stem=tmp_path / "a.ply").trainer.step == 0
        assert Run(capture, replace(settings, resume="always"), stem=tmp_path / "a.ply").trainer.step == 3
    assert "set Resume to always" in str(notes[0].message)
    if has_our_rounding:
        shutil.copy(original, checkpoint)
        checkpoints.find(tmp_path / "a.ply", read_capture(capture), settings).unlink()
        with pytest.warns(Note, match="Resuming at step 3"):
            Run(capture, settings, stem=tmp_path / "a.ply")


def test_a_study_returns_no_stale_trials(own_capture, tmp_path, capsys):
    command = ["study", own_capture, "-o", tmp_path / "study", "--steps", 2, "--cap", 200, "--no-sweeps"]
    command += ["--inits", "scan", "--densifiers", "none"]
    write_splats(ball(200), own_capture / "points.ply")
    edit_json(own_capture / "transforms.json", ply_file_path="points.ply")
    assert run(*command) == 0
    before = json.loads((trial := next(tmp_path.glob("study/runs/sfm-*.json"))).read_text())
    Image.new("RGB", (96, 80), "white").save(own_capture / "images/00.png")
    assert run(*command) == 2 and "Resume to never" in capsys.readouterr().err
    assert run(*command, "--resume", "never") == 0
    after = json.loads(trial.read_text())
    assert (after["on"], after["off"]) != (before["on"], before["off"])


def test_what_is_stored_is_shown_and_expires(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path))
    for store in (storage.CHECKPOINTS, storage.POSES):
        for name, days in (("new", 1), ("old", 100), ("old but wanted", 100)):
            (store.folder / name).mkdir(parents=True)
            (store.folder / name / "file").write_bytes(bytes(10**6))
            os.utime(store.folder / name, (time.time() - days * 86_400,) * 2)
        store.use("old but wanted")
    assert [one.name for one in storage.POSES.entries()] == ["old but wanted", "new"]
    assert run("storage", "--clear", "posed") == 0 and not storage.POSES.entries()
    assert capsys.readouterr().out.split()[:4] == ["Checkpoints", "3", "3.0", "MB"]


def test_a_new_engine_replaces_the_old_one_or_leaves_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path))
    (installer.folder() / "old").mkdir(parents=True)
    assert all(str(installer.folder()) not in " ".join(one.arguments) for one in installer.commands("cpu"))
    with pytest.raises(SplatelierError, match="Cannot replace"):
        installer.activate("cpu")
    assert (installer.folder() / "old").exists()
    installer.staging_folder().mkdir()
    installer.activate("cpu")
    assert [file.name for file in tmp_path.rglob("*")] == [installer.folder().name, "ready.txt"]


def test_a_changed_helper_is_compiled_in(tmp_path):
    """And not beside the sources, though numba is imported first."""
    core = storage.__file__.removesuffix("storage.py") + ".."
    copy = shutil.copytree(core, tmp_path / "core", ignore=shutil.ignore_patterns("__pycache__", "*.safetensors"))
    (copy / "user.py").write_text("from .helper import *\n@kernel\ndef answer(): return helper()")
    code = "import numba, core.user; print(core.user.answer(), len(core.user.answer.stats.cache_hits))"
    environment, found = os.environ | {"SPLATELIER_HOME": str(tmp_path / "home"), "PYTHONDONTWRITEBYTECODE": "1"}, []
    for value in (1, 1, 2):
        (copy / "helper.py").write_text(f"from .support.kernels import *\n@inlined\ndef helper(): return {value}")
        output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
        found.append(np.array(output.split(), int).tolist())
    assert found == [[1, 0], [1, 1], [2, 0]] and not list(copy.rglob("*.nbi"))
