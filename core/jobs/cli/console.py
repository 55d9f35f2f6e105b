"""The installed `splatelier` command: main.py in a process that is tuned for one short job."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import BinaryIO, NoReturn

from ...support.files import discard_unfinished
from ..processes import private_input


def _end_with(pipe: BinaryIO) -> None:
    pipe.read()
    signal.raise_signal(signal.SIGTERM)


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that a farm's stop leaves nothing unfinished. The compiler would swallow the exception, or crash."""
    packages = {caller.f_globals.get("__name__", "").partition(".")[0] for caller, _ in traceback.walk_stack(frame)}
    if packages.isdisjoint({"numba", "llvmlite", "importlib"}):
        raise KeyboardInterrupt
    discard_unfinished()
    os._exit(130)


def main_for_blender(*arguments: str) -> NoReturn:
    """It ends when its input closes, which is when Blender does."""
    main(arguments, private_input())


def main(arguments: Sequence[str] | None = None, lifeline: BinaryIO | None = None) -> NoReturn:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or numpy's idle threads spin on the cores that ours need
    gc.set_threshold(1_000_000)  # collecting torch's objects as it loads, and again at exit, costs half a second
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop)
    if lifeline:
        threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()
    from .main import main as run_command

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run_command(arguments)
    sys.stdout.flush()
    os._exit(code)
