"""A run's whole state in one safetensors file, so that a killed run goes on where it was."""

import glob
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..captures.capture import Capture, View
from ..errors import SplatelierError, note
from ..support.files import atomic_write
from ..support.storage import describe_size, remove, size_on_disk
from .identity import changed_since, first_format_key, run_key
from .model import Model
from .settings import TrainSettings
from .trainer import Trainer

FORMAT_VERSION = 1
# The stored names of Model's fields, and the prefix of the renderer's own tensors.
_MODEL_TENSORS, _RENDERER = ("table", "moments", "tallies"), "rule."


def find(stem: Path, capture: Capture, settings: TrainSettings) -> Path:
    """STEM.KEY.checkpoint. It exists if this run is to go on from it. Those of other work are noted, and left."""
    own = stem.with_name(f"{stem.name}.{run_key(capture, settings)}.checkpoint")
    others = set(stem.parent.glob(f"{glob.escape(stem.name)}.*.checkpoint")) - {own}
    if settings.resume == "never":
        remove(own)
    elif others and not own.exists():
        _adopt(stem, own, capture, settings)
    if left := list(filter(Path.exists, others)):
        size = describe_size(sum(map(size_on_disk, left)))
        note(f"Checkpoints of other photos or settings are not used, and take {size}: {stem}.*.checkpoint")
    return own


def _adopt(stem: Path, own: Path, capture: Capture, settings: TrainSettings) -> None:
    """Give a checkpoint of 0.2.0 its full key. Its own can be out of reach: see `_posed` in identity.py."""
    found = list(stem.parent.glob(f"{glob.escape(stem.name)}.{'?' * 10}.checkpoint"))
    if not found:
        return
    if (old := stem.with_name(f"{stem.name}.{first_format_key(capture.views, settings)}.checkpoint")) not in found:
        old = max(found, key=lambda path: path.stat().st_mtime)
        if settings.resume != "always":
            note(f"{old.name} does not match this work. If it is the same, stop, and set Resume to always")
            return
    if settings.resume != "always" and (newer := changed_since(old, capture, settings)):
        note(f"{newer} is newer than {old.name}. If it was only copied, stop, and set Resume to always")
        return
    with suppress(OSError):
        old.rename(own)


def save(trainer: Trainer, path: Path) -> None:
    state = {"version": FORMAT_VERSION, "step": trainer.step, "distance": trainer.distance, "cap": trainer.settings.cap}
    own = {_RENDERER + name: values for name, values in trainer.renderer.state_dict().items()}
    with atomic_write(path) as partial:
        try:
            save_file(
                dict(zip(_MODEL_TENSORS, trainer.model, strict=True)) | own, partial, {"splatelier": json.dumps(state)}
            )
        except SafetensorError as error:
            raise OSError(str(error)) from error


def load(path: Path, views: list[View], settings: TrainSettings) -> Trainer:
    try:
        with safe_open(path, "np") as file:
            state = json.loads((file.metadata() or {})["splatelier"])
            if state["version"] > FORMAT_VERSION:
                raise SplatelierError(f"{path} was saved by a newer Splatelier: update it")
            model = Model(*map(file.get_tensor, _MODEL_TENSORS)).rows(slice(None))
            names = [name for name in file.keys() if name.startswith(_RENDERER)]  # noqa: SIM118
            own = {name.removeprefix(_RENDERER): file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, LookupError, ValueError) as error:
        raise SplatelierError(f"Cannot resume from {path} ({error}): set Resume to never to start again") from error
    trainer = Trainer(views, model, replace(settings, cap=state["cap"]), state["distance"])
    trainer.step = state["step"]
    trainer.renderer.load_state_dict(own)
    return trainer
