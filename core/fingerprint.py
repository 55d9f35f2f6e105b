"""A short value that changes when arrays do."""

import zlib

import numpy as np

from .arrays import Array


def fingerprint(*arrays: Array) -> str:
    return "".join(f"{zlib.crc32(np.ascontiguousarray(array).reshape(-1).data):08x}" for array in arrays)
