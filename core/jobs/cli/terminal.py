"""Progress on standard error."""

import shutil
import sys
import time

_BAR, _SECONDS_BETWEEN_LINES = 24, 30


class TerminalProgress:
    """A bar on a terminal; in a log, a plain line now and then."""

    def __init__(self) -> None:
        self._shown, self._last_line = "", time.monotonic()

    def __call__(self, fraction: float, message: str) -> None:
        if sys.stderr.isatty():
            line = f"[{'#' * round(_BAR * fraction):.<{_BAR}}] {message}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = line
        elif time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self.say(f"{fraction:.0%} {message}")

    def clear(self) -> None:
        if self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
            self._shown = ""

    def say(self, message: str, is_result: bool = False) -> None:
        """One line. Results go to standard output."""
        self.clear()
        print(" ".join(message.splitlines()), file=sys.stdout if is_result else sys.stderr, flush=True)
        self._last_line = time.monotonic()
