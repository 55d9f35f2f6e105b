"""Progress on standard error."""

import sys

_BAR = 24


class TerminalProgress:
    """A bar on a terminal; nothing in a log."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, fraction: float, message: str) -> None:
        if sys.stderr.isatty():
            line = f"[{'#' * round(_BAR * fraction):.<{_BAR}}] {message}"
            print(f"\r{line:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = line

    def clear(self) -> None:
        if self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
            self._shown = ""

    def say(self, message: str) -> None:
        self.clear()
        print(" ".join(message.splitlines()), file=sys.stderr, flush=True)
