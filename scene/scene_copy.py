"""Handing the scene to another Blender as it stands, with what no .blend file holds."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import SplatelierError, note

_BLEND = "scene.blend"


def save_copy(context: bpy.types.Context, folder: Path) -> dict[str, Any]:
    """Returns the JSON values that `open_copy` needs."""
    if context.mode != "OBJECT":
        bpy.ops.ed.flush_edits()
    try:
        # Unlike Save Copy, this runs no save handlers, which may change the scene.
        bpy.data.libraries.write(str(folder / _BLEND), {context.scene, *bpy.data.texts}, path_remap="ABSOLUTE")
        images = [_image_record(image, folder / f"{index}.npy") for index, image in enumerate(bpy.data.images)]
    except OSError as error:
        raise SplatelierError(f"Cannot write a copy of the scene to {folder}: {error}") from error
    paths = context.preferences.filepaths
    return {
        "scene": context.scene.name,
        "view_layer": context.view_layer.name,
        "engine": context.scene.render.engine,
        "images": [record for record in images if record],
        "devices": _devices(),
        # The copy lies outside any folder that the user has excluded from running scripts.
        "trusted": paths.use_scripts_auto_execute and not (bpy.app.autoexec_fail or context.preferences.autoexec_paths),
    }


def open_copy(folder: Path, copy: dict[str, Any]) -> dict[str, Any]:
    """Returns the scene and its view layer, as `temp_override` takes them."""
    bpy.ops.wm.open_mainfile(filepath=str(folder / _BLEND), load_ui=False, use_scripts=copy["trusted"])
    scene = bpy.data.scenes[copy["scene"]]
    try:
        scene.render.engine = copy["engine"]
    except TypeError as error:
        raise SplatelierError(f"A new Blender lacks the engine {copy['engine']}: save your preferences") from error
    for record in copy["images"]:
        _restore_image(record)
    if copy["devices"] and scene.render.engine == "CYCLES":
        _restore_devices(copy["devices"])
    return {"scene": scene, "view_layer": scene.view_layers[copy["view_layer"]]}


def _image_record(image: bpy.types.Image, file: Path) -> dict[str, Any] | None:
    if image.library or not image.users:
        return None
    if image.is_dirty and image.source == "TILED":
        note(f"{image.name} has unsaved UDIM tiles, so it is rendered as it was last saved")
    elif image.is_dirty and image.source in ("FILE", "GENERATED"):
        image.pixels.foreach_get(pixels := np.empty(len(image.pixels), np.float32))
        np.save(file, pixels)
        return {"name": image.name, "pixels": str(file), "size": tuple(image.size), "is_float": image.is_float}
    if image.filepath.startswith("//") and not bpy.data.filepath:  # Blender cannot remap these
        return {"name": image.name, "path": str(Path(bpy.path.abspath(image.filepath)).absolute())}
    return None


def _restore_image(record: dict[str, Any]) -> None:
    if (image := bpy.data.images.get((record["name"], None))) is None:  # the scene does not use it
        return
    if "path" in record:
        image.filepath = record["path"]
        return
    space = image.colorspace_settings.name
    image.source, image.use_generated_float = "GENERATED", record["is_float"]  # its file may be gone
    image.generated_width, image.generated_height = record["size"]
    image.colorspace_settings.name = space
    image.pixels.foreach_set(np.load(record["pixels"]))


def _devices() -> dict[str, Any] | None:
    """Cycles' preferences as they are now: Blender saves them only as it quits."""
    if (addon := bpy.context.preferences.addons.get("cycles")) is None:
        return None
    cycles = addon.preferences
    options = [one.identifier for one in cycles.bl_rna.properties if one.type in ("BOOLEAN", "ENUM")]
    return {
        "options": {name: value for name in options if (value := getattr(cycles, name)) != ""},
        "used": {device.id: device.use for device in cycles.devices},
    }


def _restore_devices(devices: dict[str, Any]) -> None:
    cycles = bpy.context.preferences.addons["cycles"].preferences
    for name, value in devices["options"].items():
        setattr(cycles, name, value)
    if cycles.compute_device_type != "NONE":
        cycles.get_devices_for_type(cycles.compute_device_type)  # this lists them in `devices`
    for device in cycles.devices:
        device.use = devices["used"].get(device.id, device.use)
