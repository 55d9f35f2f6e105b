"""Weights that others published with `torch.save`. Nothing in such a file is run."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch


def read_weights(path: Path) -> Any:
    """torch reads its format from before 1.6 only by running the file, so that one is read here, for float32."""
    if zipfile.is_zipfile(path):
        return torch.load(path, map_location="cpu", weights_only=True)
    with path.open("rb") as file:
        # Five pickles; then each storage, as a count and the values.
        _magic, _protocol, _system, state, keys = (_Unpickler(file).load() for _ in range(5))
        storages = {key: np.fromfile(file, "<f4", int.from_bytes(file.read(8), "little")) for key in keys}
    return {
        name: torch.from_numpy(storages[key]).as_strided(shape, strides, offset)
        for name, (key, offset, shape, strides) in state.items()
    }


class _Unpickler(pickle.Unpickler):
    """A tensor becomes (its storage's key, offset, shape, strides)."""

    def find_class(self, module: str, name: str) -> Any:
        known = {"OrderedDict": OrderedDict, "FloatStorage": None}
        if name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *parts: parts[:4]
        if name not in known:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of plain weights")
        return known[name]

    def persistent_load(self, pid: Any) -> str:
        return str(pid[2])
