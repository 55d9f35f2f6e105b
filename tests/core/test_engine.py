import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import ball

from splatelier.core.errors import SplatelierError
from splatelier.core.jobs.engine import installer
from splatelier.core.jobs.engine.client import Engine
from splatelier.core.jobs.engine.messages import decode
from splatelier.core.jobs.engine.tasks import painting
from splatelier.core.stylize.recipe import Recipe
from splatelier.core.stylize.settings import StylizeSettings
from splatelier.core.stylize.style_picture import read_style


@pytest.fixture
def engine():
    engine = Engine(sys.executable)
    yield engine
    engine.close()


@pytest.fixture
def submit(engine, style_file):
    def submit(splats, **settings):
        return engine.submit(
            painting.paint,
            splats=splats,
            recipe=Recipe([read_style(style_file)], [1], StylizeSettings(**settings)),
            known_carrier="",
        )

    return submit


def test_it_works_on_after_an_error_and_a_cancelled_task(engine, submit, monkeypatch):
    with pytest.raises(SplatelierError, match="empty"):
        submit(ball()[:0]).wait()
    cancelled, heard = submit(ball(), samples=200_000), []
    # The client drops whatever comes for a cancelled ticket, so listen to what the worker itself sends.
    monkeypatch.setattr(
        "splatelier.core.jobs.engine.client.decode", lambda *line: heard.append(decode(*line)) or heard[-1]
    )
    while not cancelled.fraction:
        assert not cancelled.poll(0.01)
    cancelled.cancel()
    assert len(submit(ball(), samples=0).wait()["paint"].colours) >= 3000
    kinds = {kind for message in heard if message["id"] == cancelled.number for kind in message}
    assert kinds == {"id", "progress", "message"}, "the worker must begin the task, and then give it up"
    assert not list(engine._folder.iterdir())


def test_a_crash_is_a_message(engine, submit):
    ticket = submit(ball())
    engine.process.kill()
    with pytest.raises(SplatelierError, match="The engine stopped"):
        ticket.wait()
    assert not engine._folder.exists()


def test_a_missing_interpreter_is_a_message(tmp_path):
    with pytest.raises(SplatelierError, match="Cannot start"):
        Engine(str(tmp_path / "python"))


def test_it_cleans_up_when_its_owner_is_killed():
    code = "import os, sys, splatelier.core.jobs.engine.client as e\n"
    code += "print(e.Engine(sys.executable)._folder, flush=True); os._exit(9)"
    folder = Path(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip())
    assert folder.name.startswith("splatelier-")
    deadline = time.monotonic() + 30
    while folder.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_installation_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATELIER_HOME", str(tmp_path))
    with (
        installer.installation_lock(),
        pytest.raises(SplatelierError, match="another Blender"),
        installer.installation_lock(),
    ):
        pass
    with installer.installation_lock():
        pass
