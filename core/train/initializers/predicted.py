"""A start whose dense regions are predicted. The sparse ones keep their plain balls, and are left to rendering."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from ...captures.capture import Points
from ...joining import join
from ...points.density import STRATA
from ...prediction.fitting import predict
from ...prediction.networks import point_voxel
from ...prediction.pairs import TARGET_COLUMNS, Cloud
from ...splats import Splats

WEIGHTS = Path(__file__).with_name("predictor.safetensors")  # made by tools/train_predictor.py


def with_predictions(plain: Splats, points: Points) -> Splats:
    cloud, predictor = Cloud(points), point_voxel(decoupled=True)
    predictor.load_state_dict(load_file(WEIGHTS))
    targets = np.empty((len(plain), TARGET_COLUMNS), np.float32)
    for rows in cloud.members:
        targets[rows] = predict(predictor, torch.from_numpy(cloud.inputs[rows])).numpy()
    is_sparse = cloud.blocks.strata_at(points.positions) == STRATA.index("sparse")
    return join([cloud.splats(targets)[~is_sparse], plain[is_sparse]])
