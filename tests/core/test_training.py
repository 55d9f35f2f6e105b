"""Training as its users run it."""

import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from samples import assert_same, random_splats, run

from splatelier.core.captures import read_capture
from splatelier.core.errors import Note
from splatelier.core.formats import read_splats
from splatelier.core.support.progress import silent
from splatelier.core.train.densifiers import BY_NAME
from splatelier.core.train.densifiers.base import DensifyStep
from splatelier.core.train.densifiers.mcmc import shared_among
from splatelier.core.train.model import STAT_ABS_GRAD, STAT_GRAD, STAT_VIEWS, Model
from splatelier.core.train.run import Run
from splatelier.core.train.schedule import Schedule
from splatelier.core.train.settings import DENSIFIERS, TrainSettings
from splatelier.core.train.study.plan import split


@pytest.mark.parametrize("densify", DENSIFIERS)
def test_each_densifier_learns_within_the_cap(capture, densify):
    job = Run(capture, TrainSettings(steps=400, cap=3000, holdout=8, densify=densify))
    before, counts = job.report(job.splats()), []
    while not job.trainer.is_done:
        job.trainer.advance()
        counts.append(job.trainer.count)
    assert job.report(job.splats())["psnr"] > max(before["psnr"] + 5, 25)
    assert max(counts) <= 3000 and (max(counts) > 1.2 * before["count"]) == (densify != "none")


@pytest.mark.parametrize("densify", ["adaptive", "absgs", "idhfr"])
def test_only_a_large_gradient_densifies(densify):
    model = Model.of(random_splats(100))
    model.stats[:, STAT_VIEWS], model.stats[7, [STAT_GRAD, STAT_ABS_GRAD]], model.opacities[3] = 1, 1, 0.001
    parent = model.rows(np.array([7]))
    grown = BY_NAME[densify](Schedule(30_000, 1.5, 3), 1000).densify(
        model, DensifyStep(7000, np.random.default_rng(0), None)
    )
    children = grown.rows(np.flatnonzero((grown.coefficients[0] == parent.coefficients[0]).all(axis=1)))
    assert (grown.size, children.size) == (100, 2) and grown.opacities.min() > 0.005
    assert (children.scales < parent.scales).all() and np.ptp(children.means, axis=0).any()


def test_mcmc_copies_cover_what_their_parent_did():
    opacities, copies, x = np.array([0.2, 0.6, 0.95]), np.array([2, 5, 9]), np.linspace(-8, 8, 2001)[:, None]
    each, shrink = shared_among(opacities, copies)
    together = 1 - (1 - each * np.exp(-0.5 * (x / shrink) ** 2)) ** copies
    np.testing.assert_allclose(together.sum(axis=0), (opacities * np.exp(-0.5 * x**2)).sum(axis=0), rtol=1e-4)


def test_a_resumed_run_ends_as_an_unbroken_one(capture, tmp_path):
    settings = TrainSettings(steps=200, cap=2000)
    whole = Run(capture, settings, stem=tmp_path / "a.ply")
    while whole.trainer.step < 55:
        whole.trainer.advance()
    whole.save()
    whole.train_for(silent)
    with pytest.warns(Note, match="Resuming at step 55"):
        resumed = Run(capture, settings, stem=tmp_path / "a.ply")
    resumed.train_for(silent)
    assert_same(resumed.trainer.splats(), whole.trainer.splats(), tolerance=0)
    assert Run(capture, replace(settings, seed=1), stem=tmp_path / "a.ply").trainer.step == 0


def test_a_killed_command_resumes(capture, tmp_path, capsys):
    command = ["train", capture, "-o", tmp_path / "out.ply", "--steps", 1000, "--cap", 2000]
    code = "import splatelier.core.train.run as r, splatelier.core.jobs.cli.console as c\n"
    code += "r.CHECKPOINT_SECONDS = 0; c.main()"
    with subprocess.Popen([sys.executable, "-c", code, *map(str, command)]) as process:
        while process.poll() is None and not list(tmp_path.glob("out.ply.*.checkpoint")):
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "out.ply").exists()
    assert run(*command) == 0 and "Resuming at step" in capsys.readouterr().err
    assert [file.name for file in tmp_path.glob("[!.]*")] == ["out.ply"]
    assert read_splats(tmp_path / "out.ply").meta["up"] == "+Z"


def test_plush_beats_the_peer_and_agrees_with_the_judge(shared, data, tmp_path):
    capture, output, report = data / "captures/plush", tmp_path / "plush.ply", tmp_path / "report.json"
    assert (
        run("train", capture, "-o", output, "--steps", 700, "--downscale", 2, "--holdout", 8, "--report", report) == 0
    )
    judged = float(subprocess.check_output([sys.executable, shared / "judge/psnr.py", capture, output, "2"]))
    found = json.loads(report.read_text())
    # The judge draws a square and crops it, which widens splats that lie above and below the picture.
    assert judged > 25.43 and found["psnr"] == pytest.approx(judged, abs=0.1)
    assert (found["count"], found["held_out"]) == (len(read_splats(output)), 13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--holdout", 1], "leaves none"),
        (["--cap", 99_000_000], "does not fit"),
        (["--scan", "none.ply"], "none.ply"),
        (["--downscale", 64], "under 8 pixels"),
    ],
)
def test_mistakes_get_one_line(capture, tmp_path, capsys, options, message):
    assert run("train", capture, "-o", tmp_path / "out.ply", *options) == 2
    assert message in (error := capsys.readouterr().err) and error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_views_off_the_trajectory_are_a_stretch_of_their_own(capture):
    training, on, off = split(read_capture(capture))
    numbers = [int(view.frame.photo.stem) for view in off]
    assert (len(training.views), len(on), np.diff(numbers).tolist()) == (19, 3, [1])
    assert not set(training.views) & {*on, *off}


def test_a_study_writes_its_report_and_resumes(capture, tmp_path, capsys):
    command = ["study", capture, "-o", tmp_path, "--steps", 60, "--inits", "scan", "--densifiers", "none,idhfr"]
    assert run(*command) == 0 and "The scan start against the sparse one" in capsys.readouterr().out
    table, files = (tmp_path / "results.csv").read_text(), sorted(tmp_path.glob("runs/scan-*.json"))
    assert len(table.splitlines()) == 1 + 18 and (tmp_path / "sweeps.png").exists()
    times = [file.stat().st_mtime_ns for file in files[1:]]
    files[0].unlink()
    assert run(*command) == 0 and files[0].exists() and [file.stat().st_mtime_ns for file in files[1:]] == times
    assert run(*command, "--seed", 1) == 2 and "other settings" in capsys.readouterr().err


@pytest.mark.parametrize("given", [{"density_aware": True}, {"init": "predicted"}])
def test_the_schemes_from_the_analysis_learn(data, given):
    job = Run(data / "captures/fern", TrainSettings(steps=200, downscale=32, holdout=8, cap=12_000, **given))
    plain = Run(data / "captures/fern", replace(job.trainer.settings, density_aware=False, init="sfm"))
    assert not np.array_equal(job.trainer.model.params, plain.trainer.model.params)
    job.train_for(silent)
    assert job.report(job.splats())["psnr"] > 24
