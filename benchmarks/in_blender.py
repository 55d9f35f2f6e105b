"""The operators' speed, in Blender's module. Each time includes evaluating the scene, as the viewport would.

python benchmarks/in_blender.py MILLION.ply YARDSTICK_SECONDS
"""

import itertools
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy
from measure import SCENES, STYLES, heading, row, run_and_exit, seconds

import splatelier
from splatelier.scene.modifiers import MIX, find_modifier, set_input

MILLION, YARDSTICK = Path(sys.argv[1]), float(sys.argv[2])
ops, styles = bpy.ops.splatelier, itertools.cycle(map(str, sorted(STYLES.iterdir())))


def timed(label: str, work: Callable[[], object], repeats: int = 3) -> None:
    time = seconds(lambda: (work(), bpy.context.view_layer.update()), repeats)
    row(label, time, time / YARDSTICK)


def load(path: Path) -> None:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.pointclouds])
    ops.import_splat(filepath=str(path))


def added_bytes(work: Callable[[], object]) -> int:
    def peak() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])

    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak()
    work()
    bpy.context.view_layer.update()
    return peak() - before


def strength_changes(budget: int) -> None:
    load(MILLION)
    for _ in range(5):
        ops.stylize(style=next(styles), new_layer=True, budget=budget)
    obj, values = bpy.context.active_object, itertools.cycle((0.3, 0.6))
    mix, layers = find_modifier(obj, MIX), obj.splatelier.layers
    label = f"Strength, five layers, {len(obj.splatelier.carrier.data.vertices):,} carrier points"
    timed(label, lambda: set_input(mix, layers[4].strength_input, next(values)), 5)
    for layer in layers:
        set_input(mix, layer.strength_input, 0.5)
    timed(f"{label}, none at full strength", lambda: set_input(mix, layers[4].strength_input, next(values)), 5)


def main() -> None:
    splatelier.register()
    heading(f"Blender {bpy.app.version_string}", "Seconds", "Yardsticks")
    export = partial(ops.export_splat, filepath=str(MILLION.with_name("exported.ply")))
    for label, work in (("Import a million splats of degree 3", partial(load, MILLION)), ("Export them", export)):
        row(f"{label}: added memory over the file's size", added_bytes(work) / MILLION.stat().st_size, "")
        timed(label, work)
    load(SCENES / "brooch.splat")
    timed("A further style on the brooch", lambda: ops.stylize(style=next(styles)), 9)
    bpy.context.scene.render.resolution_percentage = 100
    timed("Its preview at 1920 x 1080", ops.render_preview)
    for budget in (0, -1):
        strength_changes(budget)
    splatelier.unregister()


if __name__ == "__main__":
    run_and_exit(main)
