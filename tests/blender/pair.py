"""Two small painted splats, for the tests of what happens between objects."""

import json

import bpy
from samples import ball, stripes

from splatelier.scene import attributes
from splatelier.scene.carriers import PAINT

QUICK = {"budget": 0, "samples": 0}
COLOURS = {"red": (230, 30, 30), "green": (30, 230, 30), "blue": (30, 30, 230)}


_saved = []


def make_pair(load, folder):
    """The object `a` is red and active, `b` is blue, and green is in the library. They are painted only once."""
    if not _saved:
        for name, colour in COLOURS.items():
            stripes(colour, tuple(value // 2 for value in colour)).crop((0, 0, 32, 32)).save(folder / f"{name}.png")
        bpy.ops.splatelier.add_styles(directory=str(folder))
        for name, style in (("b", "blue"), ("a", "red")):
            load(ball(300), name)
            bpy.ops.splatelier.stylize(style=style, **QUICK)
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "pair.blend"), copy=True)
        _saved.append(folder / "pair.blend")
    bpy.ops.wm.read_homefile(filepath=str(_saved[0]))


def sidebar():
    return bpy.context.scene.splatelier


def state(name):
    """Undo frees objects, so they go by name."""
    return bpy.data.objects[name].splatelier


def activate(name):
    bpy.context.view_layer.objects.active = bpy.data.objects[name]


def paint(name, layer=0):
    return attributes.get(state(name).carrier.data, PAINT + state(name).layers[layer].key)


def colour(name, layer=0):
    return list(COLOURS)[paint(name, layer).mean(axis=0).argmax()]


def painted_with(name, setting, layer=0):
    return json.loads(state(name).layers[layer].made_with)[setting]


def pictures():
    return [sidebar().style.name, *(style.image.name for style in sidebar().blend)]
