"""The torch half of a stylization: choose a device and a network, and paint a picture or a surface."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array
from ..errors import SplatelierError
from .compact_network import CompactNetwork
from .domain import Domain, ImageDomain, Moments
from .li_network import LiNetwork
from .style_picture import at_size


def find_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if name == "auto":
        return torch.device(next(kind for kind, available in present.items() if available()))
    if not present[name]():
        raise SplatelierError(f"The device {name} is not available to torch {torch.__version__}: choose auto or cpu")
    return torch.device(name)


class Painter:
    """A network on a device. Arrays go in and come out; features stay on the device."""

    def __init__(self, device: str = "auto", network_folder: str = "") -> None:
        self.device = find_device(device)
        self.network: CompactNetwork | LiNetwork = (
            LiNetwork(Path(network_folder), self.device) if network_folder else CompactNetwork.load().to(self.device)
        )

    @torch.inference_mode()
    def describe(self, picture: Array) -> list[Moments]:
        """The style of an RGBA picture from `read_style`."""
        picture = at_size(picture, self.network.style_size)
        pixels = torch.from_numpy(picture).to(self.device).reshape(1, -1, 4) / 255
        colours, alpha = pixels[..., :3], pixels[..., 3:] + 1e-6
        # Under transparent pixels lies the mean colour, so that their edge is no stroke of the style.
        colours = torch.lerp((colours * alpha).sum(1, keepdim=True) / alpha.sum(), colours, alpha)
        style = self.network.describe(ImageDomain(picture.shape[0], picture.shape[1], alpha), colours)
        return [(mean[0], matrix[0]) for mean, matrix in style]

    @torch.inference_mode()
    def encode(self, domain: Domain, colours: Array) -> list[Tensor]:
        return self.network.encode(domain, torch.from_numpy(colours).to(self.device))

    @torch.inference_mode()
    def decode(self, domain: Domain, features: list[Tensor], style: list[Moments], detail: float, seed: int) -> Array:
        generator, amount = torch.Generator().manual_seed(seed), torch.tensor(float(detail), device=self.device)
        return self.network.decode(domain, features, style, amount, generator).clamp_(0, 1).cpu().numpy()

    def paint_picture(self, content: Array, style: Array, detail: float, seed: int = 0) -> Array:
        """The same network on a flat (height, width, 3) picture in 0..1."""
        domain = ImageDomain(content.shape[0], content.shape[1])
        features = self.encode(domain, content.astype(np.float32).reshape(1, -1, 3))
        return self.decode(domain, features, self.describe(style), detail, seed).reshape(content.shape)
