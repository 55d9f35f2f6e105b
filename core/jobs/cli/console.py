"""The installed `splatelier` command: main.py in a process that is tuned for one short job."""

import gc
import os
import signal
import sys
import threading
from typing import BinaryIO, NoReturn

from ..processes import private_input


def _end_with(pipe: BinaryIO) -> None:
    pipe.read()
    signal.raise_signal(signal.SIGTERM)


def main(ends_with_input: bool = False) -> NoReturn:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or numpy's idle threads spin on the cores that ours need
    gc.set_threshold(1_000_000)  # collecting torch's objects as it loads, and again at exit, costs half a second
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a farm's stop removes unfinished files
    if ends_with_input:
        threading.Thread(target=_end_with, args=[private_input()], daemon=True).start()
    from .main import main as run_command

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run_command()
    sys.stdout.flush()
    os._exit(code)
