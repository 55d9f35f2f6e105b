"""The installed `splatelier` command: cli.main in a process that is tuned for one short job."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or numpy's idle threads spin on the cores that ours need
    gc.set_threshold(1_000_000)  # collecting torch's objects as it loads, and again at exit, costs half a second
    from . import cli

    code = cli.main()
    sys.stdout.flush()
    os._exit(code)
