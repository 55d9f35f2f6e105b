"""A run's whole state in one safetensors file, so that a killed run goes on where it was."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..captures.capture import View
from ..captures.photos import read_photo
from ..errors import SplatelierError
from ..files import whole_file
from ..fingerprint import fingerprint
from .model import Model
from .settings import TrainSettings
from .trainer import Trainer

FORMAT_VERSION = 1


def run_key(views: list[View], settings: TrainSettings) -> str:
    """The same only for the same cameras, photos and settings. A setting at its default leaves no trace in it."""
    usual = asdict(TrainSettings()) | {"device": settings.device}
    facts = [
        {name: value for name, value in asdict(settings).items() if value != usual[name]},
        [(view.shot.name, view.camera.width, view.camera.view.astype("f4").round(4).tolist()) for view in views],
        [fingerprint(read_photo(view).pixels) for view in views[:: 1 + len(views) // 3]],
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:10]


def save(trainer: Trainer, path: Path) -> None:
    state = {"version": FORMAT_VERSION, "step": trainer.step, "distance": trainer.distance, "cap": trainer.settings.cap}
    own = {f"rule.{name}": values for name, values in trainer.rule.state().items()}
    with whole_file(path) as partial:
        try:
            save_file(trainer.model._asdict() | own, partial, {"splatelier": json.dumps(state)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def load(path: Path, views: list[View], settings: TrainSettings) -> Trainer:
    try:
        with safe_open(path, "np") as file:
            state = json.loads(file.metadata()["splatelier"])
            if state["version"] > FORMAT_VERSION:
                raise SplatelierError(f"{path} was saved by a newer Splatelier: update it")
            model = Model(*map(file.get_tensor, Model._fields)).rows(slice(None))
            names = [name for name in file.keys() if name.startswith("rule.")]  # noqa: SIM118
            own = {name.removeprefix("rule."): file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, LookupError, TypeError, ValueError) as error:
        raise SplatelierError(f"Cannot resume from {path} ({error}): delete it to start again") from error
    trainer = Trainer(views, model, replace(settings, cap=state["cap"]), state["distance"])
    trainer.step = state["step"]
    trainer.rule.restore(own)
    return trainer
