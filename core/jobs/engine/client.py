"""The caller's side of the engine: a worker process that keeps torch and numba out of Blender."""

import contextlib
import itertools
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from ...errors import SplatelierError, note
from ...support.progress import Progress
from ..processes import MAIN, child_options
from .messages import decode, encode

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class Ticket(Generic[Result]):
    """A task that was handed to the engine."""

    engine: "Engine"
    number: int
    fraction: float = 0.0
    message: str = "Starting the engine"
    inbox: queue.SimpleQueue[dict[str, Any]] = field(default_factory=queue.SimpleQueue)
    result: Any = None

    def poll(self, timeout: float | None = 0) -> bool:
        """Whether `result` is there, waiting up to `timeout` for each message. A failed task raises."""
        with contextlib.suppress(queue.Empty):
            while True:
                message = self.inbox.get(timeout=timeout)
                if "error" in message:
                    raise SplatelierError(message["error"])
                if "result" in message:
                    self.result = message["result"]
                    return True
                if "note" in message:
                    note(message["note"])
                else:
                    self.fraction, self.message = message["progress"], message["message"]
        return False

    def wait(self) -> Result:
        self.poll(None)
        return self.result

    def __iter__(self) -> Generator[Self, Any, Result]:
        """In an operator's job, `yield from ticket` waits for the result without blocking."""
        yield self
        return self.result

    def cancel(self) -> None:
        self.engine.cancel(self.number)


class Engine:
    def __init__(self, python: str) -> None:
        self.python = python
        self._folder = Path(tempfile.mkdtemp(prefix="splatelier-"))
        self._numbers = itertools.count()
        self._tickets: dict[int, Ticket[Any]] = {}
        self._last_words: deque[bytes] = deque(maxlen=1)
        self._failure = ""
        command = [python, "-P", str(MAIN), "serve", str(self._folder)]
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, **child_options(python))
        except OSError as error:
            self._folder.rmdir()
            raise SplatelierError(f"Cannot start the engine's Python, {python}: {error.strerror}") from error
        # These threads only move bytes and arrays; they never touch Blender's data.
        self._echo = threading.Thread(target=self._echo_errors, daemon=True)
        self._echo.start()
        threading.Thread(target=self._receive, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None and not self._failure

    def submit(
        self,
        task: Callable[Concatenate[Progress, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Ticket[Result]:
        """Queue one of the functions in tasks/. The engine gives it its progress."""
        ticket, name = Ticket[Result](self, next(self._numbers)), (task.__module__.rpartition(".")[2], task.__name__)
        self._tickets[ticket.number] = ticket
        try:
            self._send({"id": ticket.number, "task": name, "args": args, "kwargs": kwargs})
        except OSError as error:
            if self.alive:
                self.close()
                raise SplatelierError(f"Cannot pass data to the engine through {self._folder}: {error}") from error
        if self._failure:
            ticket.inbox.put({"error": self._failure})
        return ticket

    def cancel(self, number: int) -> None:
        if self._tickets.pop(number, None):
            self._send({"cancel": number})

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]
        shutil.rmtree(self._folder, ignore_errors=True)

    def _send(self, message: dict[str, Any]) -> None:
        line = encode(message, self._folder)
        with contextlib.suppress(OSError, ValueError):  # a dead worker is reported by _receive
            self.process.stdin.write(line)  # type: ignore[union-attr]
            self.process.stdin.flush()  # type: ignore[union-attr]

    def _echo_errors(self) -> None:
        with self.process.stderr as lines:  # type: ignore[union-attr]
            for line in lines:
                self._last_words.append(line)
                print(line.decode(errors="replace"), end="", file=sys.stderr)

    def _receive(self) -> None:
        with self.process.stdout as lines, contextlib.suppress(OSError, ValueError):  # type: ignore[union-attr]
            for line in lines:
                message = decode(line, self._folder)
                find = self._tickets.pop if "result" in message or "error" in message else self._tickets.get
                if ticket := find(message["id"], None):
                    ticket.inbox.put(message)
        self._echo.join(1)
        self.close()
        cause = b"".join(self._last_words).decode(errors="replace").strip() or "it may have run out of memory"
        self._failure = f"The engine stopped (exit code {self.process.returncode}): {cause}"
        for ticket in list(self._tickets.values()):
            ticket.inbox.put({"error": self._failure})
