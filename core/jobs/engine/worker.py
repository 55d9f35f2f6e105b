"""The engine's side of the pipes. It runs one task at a time, and ends when its input closes."""

import gc
import os
import queue
import shutil
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from ...errors import SplatelierError, notes_to
from ..processes import private_input
from .messages import decode, encode


class _Cancelled(Exception):
    pass


class _Worker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._requests: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._cancelled: set[int] = set()
        self._input, self._output = private_input(), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what a library prints must not reach the pipe

    def listen(self) -> NoReturn:
        try:
            for line in self._input:
                message = decode(line, self._folder)
                if "cancel" in message:
                    self._cancelled.add(message["cancel"])
                else:
                    self._requests.put(message)
        except Exception:
            traceback.print_exc()
        self._quit()

    def work(self) -> NoReturn:
        while True:
            self._answer(self._requests.get())

    def _answer(self, request: dict[str, Any]) -> None:
        number = request["id"]

        def progress(fraction: float, message: str) -> None:
            if number in self._cancelled:
                raise _Cancelled
            self._send(id=number, progress=fraction, message=message)

        try:
            progress(0, "Starting")
            module, name = request["task"]
            task = getattr(import_module(f".tasks.{module}", __package__), name)
            with notes_to(lambda text: self._send(id=number, note=text)):
                self._send(id=number, result=task(progress, *request["args"], **request["kwargs"]))
        except _Cancelled:
            pass
        except SplatelierError as error:
            self._send(id=number, error=str(error))
        except ModuleNotFoundError as error:
            self._send(id=number, error=f"The engine's Python, {sys.executable}, lacks the package {error.name}")
        except Exception as error:
            traceback.print_exc()
            self._send(id=number, error=f"The engine failed: {type(error).__name__}: {error}")
        self._cancelled.discard(number)

    def _send(self, **message: Any) -> None:
        try:
            self._output.write(encode(message, self._folder))
            self._output.flush()
        except BrokenPipeError:
            self._quit()

    def _quit(self) -> NoReturn:
        shutil.rmtree(self._folder, ignore_errors=True)
        os._exit(0)


def main(folder: str) -> NoReturn:
    gc.set_threshold(100_000)  # torch loads a fifth faster
    worker = _Worker(Path(folder))
    threading.Thread(target=worker.listen, daemon=True).start()
    worker.work()
