"""Paint the judge's content and style pairs as flat pictures, for `judge.py images FOLDER`.

python tools/score_network.py PUBLISHED_FOLDER FOLDER [--weights FILE] [--detail D]
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image

from splatelier.core.stylize.networks.compact import WEIGHTS, CompactNetwork
from splatelier.core.stylize.networks.painter import Painter
from splatelier.core.stylize.settings import StylizeSettings
from splatelier.core.stylize.style_picture import at_size, read_style


def paint_pairs(published: Path, folder: Path, weights: Path = WEIGHTS, detail: float = StylizeSettings.detail) -> None:
    painter = Painter("cpu")
    painter.network = CompactNetwork.load(weights)
    folder.mkdir(parents=True, exist_ok=True)
    with (published / "PAIRS.tsv").open() as file:
        for pair in csv.DictReader(file, delimiter="\t"):
            content = at_size(read_style(published / pair["content"]), 256)[..., :3] / 255
            painted = painter.paint_picture(content, read_style(published / pair["style"]), detail)
            Image.fromarray(np.rint(painted * 255).astype(np.uint8)).save(folder / Path(pair["output"]).name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("published", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--detail", type=float, default=StylizeSettings.detail)
    paint_pairs(**vars(parser.parse_args()))
