"""Li et al.'s linear style network (CVPR 2019) at relu4_1, run from the three files that they published."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ...errors import SplatelierError
from ...support.torch_files import read_weights
from .domain import Domain, Moments

# The numbers of the convolutions on each level, in the order in which they run.
_ENCODER = ((2, 3), (4, 5), (6, 7, 8, 9), (10,))
_DECODER = ((11,), (12, 13, 14, 15), (16, 17), (18, 19))
_COARSEST = len(_ENCODER) - 1

# Each file's layers, with the shape of their weights.
_WIDTHS = (3, 64, 64, 128, 128, 256, 256, 256, 256, 512, 256, 256, 256, 256, 128, 128, 64, 64, 3)
_CONVOLUTIONS = [(f"conv{n}", (_WIDTHS[n - 1], _WIDTHS[n - 2], 3, 3)) for n in range(2, 20)]
_MATRIX_NET = {"convs.0": (256, 512, 3, 3), "convs.2": (128, 256, 3, 3), "convs.4": (32, 128, 3, 3), "fc": (1024, 1024)}
FILES: dict[str, dict[str, tuple[int, ...]]] = {
    "vgg_r41.pth": {"conv1": (3, 3, 1, 1), **dict(_CONVOLUTIONS[:9])},
    "dec_r41.pth": dict(_CONVOLUTIONS[9:]),
    "r41.pth": {
        "compress": (32, 512, 1, 1),
        "unzip": (512, 32, 1, 1),
        **{f"{net}.{name}": shape for net in ("cnet", "snet") for name, shape in _MATRIX_NET.items()},
    },
}


class Layers(dict[str, tuple[Tensor, Tensor]]):
    """Each layer's kernel and bias, in the layout that a Domain takes."""

    def add(self, state: dict[str, Tensor], name: str, device: torch.device) -> None:
        weight = state[f"{name}.weight"]
        kernel = weight.permute(0, 2, 3, 1).flatten(1) if weight.dim() == 4 else weight
        self[name] = (kernel.float().to(device), state[f"{name}.bias"].float().to(device))

    def down(self, domain: Domain, colours: Tensor, plan: tuple[tuple[int, ...], ...]) -> Tensor:
        x = F.linear(colours, *self["conv1"])
        for level, numbers in enumerate(plan):
            x = domain.pool(x, level - 1, "max") if level else x
            for number in numbers:
                x = domain.convolve(x, level, *self[f"conv{number}"], "reflect").relu_()
        return x

    def up(self, domain: Domain, x: Tensor, plan: tuple[tuple[int, ...], ...]) -> Tensor:
        for level, numbers in zip(reversed(range(len(plan))), plan, strict=True):
            for number in numbers:
                x = domain.convolve(x, level, *self[f"conv{number}"], "reflect")
                x = x if number == plan[-1][-1] else x.relu_()
            x = domain.unpool(x, level - 1, smooth=False) if level else x
        return x


class LiNetwork:
    style_size = 512  # as in the program of arXiv 2508.05813's authors

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._layers = Layers()
        for name, shapes in FILES.items():
            state = _load(folder / name, shapes)
            for layer in shapes:
                self._layers.add(state, layer, device)

    def encode(self, domain: Domain, colours: Tensor) -> list[Tensor]:
        return [self._layers.down(domain, colours, _ENCODER)]

    def style_moments(self, domain: Domain, colours: Tensor) -> list[Moments]:
        return [self._mean_and_matrix("snet", domain, *self.encode(domain, colours))]

    def decode(self, domain: Domain, features: list[Tensor], style: list[Moments], detail: Tensor) -> Tensor:
        """Painted colours. This network has no `detail` control."""
        (content,), ((style_mean, style_matrix),) = features, style
        mean, matrix = self._mean_and_matrix("cnet", domain, content)
        x = F.linear(content - mean, *self._layers["compress"]) @ (style_matrix @ matrix).mT
        return self._layers.up(domain, F.linear(x, *self._layers["unzip"]) + style_mean, _DECODER)

    def _mean_and_matrix(self, net: str, domain: Domain, features: Tensor) -> Moments:
        """The features' mean and, in their covariance's place, the (32, 32) matrix learnt from their Gram matrix."""
        mean = domain.moments(features, _COARSEST).mean
        x = features - mean
        for number in (0, 2, 4):
            x = domain.convolve(
                x.relu_() if number else x, _COARSEST, *self._layers[f"{net}.convs.{number}"], "constant"
            )
        centre, covariance = domain.moments(x, _COARSEST)
        gram = covariance + centre.mT @ centre
        return Moments(mean, F.linear(gram.flatten(-2), *self._layers[f"{net}.fc"]).unflatten(-1, (32, 32)))


def _load(path: Path, shapes: dict[str, tuple[int, ...]]) -> dict[str, Tensor]:
    if not path.is_file():
        raise SplatelierError(f"{path} is missing: the network folder needs {', '.join(FILES)}")
    try:
        state = read_weights(path)
        found = {name: getattr(one, "shape", None) for name, one in state.items()} if isinstance(state, dict) else {}
        if all(
            found[f"{name}.weight"] == shape and found[f"{name}.bias"] == shape[:1] for name, shape in shapes.items()
        ):
            return dict(state)
    except Exception:  # a damaged pickle can raise nearly anything
        pass
    raise SplatelierError(f"{path} is damaged, or is not Li et al.'s file of that name")
