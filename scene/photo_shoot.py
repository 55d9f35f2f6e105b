"""A background Blender that photographs a copy of the scene, so that the window stays free and the scene untouched."""

import contextlib
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, Self

import bpy

from ..core.errors import SplatelierError
from ..core.jobs.engine.messages import decode, encode
from ..core.jobs.processes import IMPORT_PATH, MAIN, child_options
from .scene_copy import save_copy

ORDER, MARK = "order.json", b"splatelier:"  # the mark tells our messages from Blender's log


class PhotoShoot:
    """It is polled like an engine's Ticket, and `result` is that of `work`. Cancel it to clear up."""

    def __init__(self, context: bpy.types.Context, work: Callable[..., Any], **arguments: Any) -> None:
        """`work` is one of photo_script.py's, which gives it its context and its progress."""
        self.fraction, self.message = 0.0, "Starting to render"
        self.result: Any = None
        self._inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._work = Path(tempfile.mkdtemp(prefix="splatelier-"))
        try:
            order = {"copy": save_copy(context, self._work), "work": work.__name__, "arguments": arguments}
            (self._work / ORDER).write_bytes(encode(order, self._work))
            self.process = _start(self._work, context.scene.render.engine)
        except BaseException as error:
            shutil.rmtree(self._work, ignore_errors=True)
            if isinstance(error, OSError):
                raise SplatelierError(f"Cannot start a background Blender to render: {error}") from error
            raise
        threading.Thread(target=self._receive, daemon=True).start()

    def poll(self, timeout: float | None = 0) -> bool:
        with contextlib.suppress(queue.Empty):
            while self.result is None:
                message = self._inbox.get(timeout=timeout)
                if "error" in message:
                    raise SplatelierError(message["error"])
                (self.fraction, self.message), self.result = message["progress"], message.get("result")
        return self.result is not None

    def __iter__(self) -> Generator[Self, Any, Any]:
        """In an operator's job, `yield from shoot` waits for the result, and clears up."""
        try:
            return (yield self)
        finally:
            self.cancel()

    def cancel(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()  # type: ignore[union-attr]
        shutil.rmtree(self._work, ignore_errors=True)

    def _receive(self) -> None:
        """On a thread, which never touches Blender's data."""
        cause = "it may have run out of memory"
        with self.process.stdout as lines, contextlib.suppress(OSError, ValueError):  # type: ignore[union-attr]
            for line in lines:
                if line.startswith(MARK):
                    self._inbox.put(decode(line.removeprefix(MARK), self._work))
                elif b"error" in line.lower() and b"EGL" not in line:  # working EGL drivers log errors too
                    cause = line.decode(errors="replace").strip()
        self._inbox.put({"error": f"The Blender that was rendering stopped (exit code {self.process.wait()}): {cause}"})


def _start(work: Path, engine: str) -> subprocess.Popen[bytes]:
    options = child_options(bpy.app.binary_path or sys.executable)
    options["env"] |= dict.fromkeys(("TMPDIR", "TEMP"), str(work))  # it ends too abruptly to clear up
    options["env"][IMPORT_PATH] = os.pathsep.join(sys.path)  # the add-on's wheels
    if not bpy.app.binary_path:
        command = [sys.executable, "-P"]
    elif engine.startswith(("CYCLES", "BLENDER_")):
        # Blender matches the installed wheels to the add-ons that it starts with, so it must not find the user's.
        options["env"]["BLENDER_USER_EXTENSIONS"] = str(work)
        command = [bpy.app.binary_path, "--background", "--factory-startup", "--python-exit-code", "1", "--python"]
    else:  # an add-on's engine
        command = [bpy.app.binary_path, "--background", "--python-exit-code", "1", "--python"]
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*command, str(MAIN), "--", "photograph", str(work)], **options)
