"""Draw the pictures of the README and the docs, from the scenes and paintings in ../shared.

python tools/make_pictures.py [FOLDER]   with the folder that `bench renderers --keep` has filled, only the renderers'
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from demo_assets import still_life, still_life_camera
from PIL import Image, ImageOps

from splatelier.core.camera import Camera
from splatelier.core.captures import read_capture
from splatelier.core.captures.photos import read_photo
from splatelier.core.formats import read_splats
from splatelier.core.render.contact_sheet import contact_sheet
from splatelier.core.render.outputs import to_bytes
from splatelier.core.render.renderer import render
from splatelier.core.renderers import RENDERERS, WEIGHTED_SUM, as_sorted
from splatelier.core.splats import Splats
from splatelier.core.stylize.paper import graph as paper_graph
from splatelier.core.stylize.pipeline import Easel, stylize
from splatelier.core.stylize.settings import StylizeSettings
from splatelier.core.stylize.stages import draw_stage
from splatelier.core.support.arrays import Array, floats, unit

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
VIEWS = json.loads((SHARED / "judge/views.json").read_text())
SIZE = 440


class Scene:
    def __init__(self, name: str, size: int = SIZE) -> None:
        self.easel = Easel()
        if name == "still life":
            self.splats = still_life()
            self.camera = still_life_camera(size)
        else:
            self.splats = read_splats(next((SHARED / "data/scenes").glob(f"{name}*")))
            self.camera = Camera.look_at(**VIEWS[name][0], width=size, height=size)

    def draw(self, splats: Splats | None = None) -> Array:
        return to_bytes(render(splats or self.splats, self.camera).straight())

    def paint(self, style: str, **settings: Any) -> Array:
        painted = stylize(self.splats, style_path(style), StylizeSettings(**settings), easel=self.easel)
        return self.draw(painted)


def style_path(style: str) -> Path:
    return SHARED / f"data/styles/{style}.jpg"


def with_inset(picture: Array, style: str) -> Array:
    image = Image.fromarray(picture)
    image.paste(ImageOps.fit(Image.open(style_path(style)), (image.width // 4,) * 2), (6, 6))
    return np.asarray(image)


def save(name: str, cells: list[tuple[str, Array]], columns: int) -> None:
    captions, pictures = zip(*cells, strict=True)
    Image.fromarray(contact_sheet(pictures, captions, columns)[..., :3]).save(
        ROOT / f"docs/pictures/{name}.jpg", quality=86
    )


def both_stages(name: str, style: str, size: int) -> list[tuple[str, Array]]:
    """Each caption has the seconds of a first style, with the libraries loaded."""
    cells = [("Original", with_inset(Scene(name, size).draw(), style))]
    for label in ("Stylize", "Refine"):
        scene, start = Scene(name, size), time.perf_counter()
        picture = scene.paint(style, refine=label == "Refine")
        cells.append((f"{label}, {time.perf_counter() - start:.0f} s", picture))
    return cells


def gallery() -> None:
    Scene("brooch").paint("udnie", refine=True, effort=0.01)  # loads the libraries and the kernels
    save("two-stages", both_stages("narcissus", "composition_vii", 640), 3)
    pairs = {"daffodil_sign": "starry_night", "narcissus": "great_wave", "brooch": "the_scream", "bonsai": "udnie"}
    save("gallery", [cell for pair in pairs.items() for cell in both_stages(*pair, 560)], 3)


def controls() -> None:
    vase, tree = Scene("still life"), Scene("bonsai")
    changes: dict[str, dict[str, Any]] = {
        "Default": {},
        "Brush Size 2": {"brush_size": 2},
        "Brush Size 6": {"brush_size": 6},
        "Strokes 0": {"strokes": 0},
        "Strokes 1": {"strokes": 1},
        "Detail 0": {"detail": 0},
        "Stroke Angle 90": {"stroke_angle": 90},
        "Splat Budget 0": {"budget": 0},
    }
    cells = [(caption, vase.paint("starry_night", **change)) for caption, change in changes.items()]
    changes = {"Default": {}, "Keep Colours": {"keep_colours": True}, "Sheen 1": {"sheen": 1}}
    cells += [
        ("Original", tree.draw()),
        *((caption, tree.paint("starry_night", **change)) for caption, change in changes.items()),
    ]
    save("controls", cells, 4)


def comparison() -> None:
    statue = Scene("narcissus")
    cells = [
        ("Default", statue.paint("composition_vii")),
        ("The paper's graph", statue.paint("composition_vii", preset="paper")),
    ]
    cells.append(("The paper's, no extra samples", statue.paint("composition_vii", preset="paper", samples=0)))
    random, statue.easel = np.random.default_rng(0), Easel()
    with mock.patch.object(
        paper_graph, "estimate_normals", lambda _, near: floats(unit(random.normal(size=(len(near), 3))))
    ):
        cells.append(("The paper's, random normals", statue.paint("composition_vii", preset="paper")))
    save("comparison", cells, 4)


def stages() -> None:
    statue = Scene("narcissus")
    surface = statue.easel.surface(statue.splats, StylizeSettings(filter_percentile=99))
    names = {"FILTER": "Filtered points", "SAMPLES": "Samples", "GRAPH": "Graph and stroke direction"}
    save(
        "stages",
        [(caption, statue.draw(draw_stage(stage, statue.splats, surface, 30))) for stage, caption in names.items()],
        3,
    )


def renderers(folder: Path) -> None:
    models = {name: read_splats(folder / f"plush_3000_--renderer_{name}.ply") for name in RENDERERS}
    models["weighted-sum, drawn sorted"] = as_sorted(models[WEIGHTED_SUM])
    views, cells = read_capture(SHARED / "data/captures/plush", 2).split(8)[1], []
    for view in (views[2], views[7]):
        camera = replace(view.camera, near=0.3)
        pictures = {name: render(splats, camera).over(0) for name, splats in models.items()}
        for name, picture in ({"the photo": read_photo(view).colours} | pictures).items():
            crop = Image.fromarray(to_bytes(picture[100:260, 170:330])).resize((320, 320), Image.Resampling.LANCZOS)
            cells.append((name.capitalize(), np.asarray(crop.convert("RGBA"))))
    save("renderers", cells, 5)


if __name__ == "__main__":
    if sys.argv[1:]:
        renderers(Path(sys.argv[1]))
    else:
        for picture in (gallery, controls, comparison, stages):
            picture()
