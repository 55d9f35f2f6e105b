"""Fit the predictor that `--init predicted` uses, to captures and the splats that were trained on them.

python tools/train_predictor.py CAPTURE SPLAT [CAPTURE SPLAT ...]
"""

import sys

import numpy as np
from safetensors.torch import save_file

from splatelier.core.captures import read_capture
from splatelier.core.formats import read_splats
from splatelier.core.prediction.fitting import blocks_of, fit, new_predictor
from splatelier.core.prediction.pairs import Cloud
from splatelier.core.rotations import to_matrices
from splatelier.core.support.arrays import unit
from splatelier.core.train.initializers import sparse_points
from splatelier.core.train.initializers.predicted import WEIGHTS
from splatelier.core.transform import transformed

STEPS, TURNS = 1500, 8  # each scene is turned at random, since no axis means anything


def main(*paths: str) -> None:
    blocks, random, turn = [], np.random.default_rng(0), np.eye(4)
    for capture, file in zip(paths[::2], paths[1::2], strict=True):
        points, reference = sparse_points(read_capture(capture)), read_splats(file).bare()
        for turn[:3, :3] in to_matrices(unit(random.normal(size=(TURNS, 4)))):
            cloud = Cloud(points._replace(positions=points.positions @ turn[:3, :3].T))
            blocks += blocks_of(cloud, cloud.targets(transformed(reference, turn)))
    errors = fit(predictor := new_predictor("point-voxel", True, blocks, 0), blocks, STEPS, 0)
    print(f"{len(blocks)} blocks; the error ends at {errors[-200:].mean():.3f} of the mean's")
    save_file({name: values.half().contiguous() for name, values in predictor.state_dict().items()}, WEIGHTS)


if __name__ == "__main__":
    main(*sys.argv[1:])
