"""LPIPS with VGG-16, as 3DGS reports it. VGG comes from the model hub, and its features' weights from lpips.

That package is not imported: it needs torchvision, and would download the same VGG from elsewhere.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from ..errors import SplatelierError, needs_extra
from ..support.arrays import Array, floats

_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG's convolutions between two poolings


@cache
def load_weights() -> tuple[dict[str, Any], dict[str, Any]]:
    with needs_extra("lpips", "LPIPS"):
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        from ..support.torch_files import read_weights

        linear = read_weights(Path(str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))))
    try:
        vgg = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    except OSError as error:
        raise SplatelierError(f"Cannot download VGG-16 for LPIPS: {str(error).splitlines()[0]}") from error
    return {name: values for name, values in vgg.items() if name.startswith("features")}, linear


def lpips(rendered: Array, photo: Array) -> float:
    import torch
    from torch.nn import functional

    (vgg, linear), distance = load_weights(), 0.0
    pair = floats([(one - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225) for one in (rendered, photo)])
    features = torch.from_numpy(pair).permute(0, 3, 1, 2)
    for stage, layers in enumerate(_STAGES):
        features = functional.max_pool2d(features, 2) if stage else features
        for layer in layers:
            weights = vgg[f"features.{layer}.weight"], vgg[f"features.{layer}.bias"]
            features = functional.conv2d(features, *weights, padding=1).relu_()
        first, second = functional.normalize(features, dim=1, eps=1e-10)
        distance += float(((first - second) ** 2 * linear[f"lin{stage}.model.1.weight"][0]).sum(dim=0).mean())
    return distance
