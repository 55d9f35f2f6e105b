"""A short value that changes when arrays or files do."""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from .arrays import Array


def fingerprint(*arrays: Array) -> str:
    return "".join(f"{zlib.crc32(np.ascontiguousarray(array).reshape(-1).data):08x}" for array in arrays)


def file_fingerprint(path: Path) -> str:
    """Empty for a file that cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
