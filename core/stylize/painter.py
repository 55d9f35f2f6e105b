"""The torch half of a stylization: choose a device and a network, and paint a picture or a surface."""

from pathlib import Path

import torch
from torch import Tensor

from ..arrays import Array, floats
from ..errors import SplatelierError
from .compact_network import CompactNetwork
from .domain import Domain, ImageDomain, Moments
from .li_network import LiNetwork
from .style_picture import at_size, turned


def find_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if name == "auto":
        return torch.device(next(kind for kind, available in present.items() if available()))
    if not present[name]():
        raise SplatelierError(f"The device {name} is not available to torch {torch.__version__}: choose auto or cpu")
    return torch.device(name)


class Painter:
    """A network on a device."""

    def __init__(self, device: str = "auto", network_folder: str = "") -> None:
        self.device = find_device(device)
        self.network: CompactNetwork | LiNetwork = (
            LiNetwork(Path(network_folder), self.device) if network_folder else CompactNetwork.load().to(self.device)
        )

    @torch.inference_mode()
    def blend(self, pictures: list[Array], weights: list[float], angle: float = 0) -> list[Moments]:
        """The style of RGBA pictures from `read_style`, each turned by `angle` degrees."""
        shares = [
            (self._describe(one, angle), weight / sum(weights))
            for one, weight in zip(pictures, weights, strict=True)
            if weight
        ]
        return [
            (sum(style[k][0] * share for style, share in shares), sum(style[k][1] * share for style, share in shares))  # type: ignore[misc]
            for k in range(len(shares[0][0]))
        ]

    def _describe(self, picture: Array, angle: float) -> list[Moments]:
        picture = turned(at_size(picture, self.network.style_size), angle)
        pixels = torch.from_numpy(picture).to(self.device).reshape(1, -1, 4) / 255
        colours, alpha = pixels[..., :3], pixels[..., 3:] + 1e-6
        # Under transparent pixels lies the mean colour, so that their edge is no stroke of the style.
        colours = torch.lerp((colours * alpha).sum(1, keepdim=True) / alpha.sum(), colours, alpha)
        style = self.network.describe(ImageDomain(picture.shape[0], picture.shape[1], alpha), colours)
        return [(mean[0], matrix[0]) for mean, matrix in style]

    def decode(self, domain: Domain, features: list[Tensor], style: list[Moments], detail: float, seed: int) -> Tensor:
        generator, amount = torch.Generator().manual_seed(seed), torch.tensor(float(detail), device=self.device)
        return self.network.decode(domain, features, style, amount, generator).clamp_(0, 1)

    @torch.inference_mode()
    def paint_picture(self, content: Array, style: Array, detail: float, seed: int = 0) -> Array:
        """The same network on a flat (height, width, 3) picture in 0..1."""
        domain = ImageDomain(content.shape[0], content.shape[1])
        features = self.network.encode(domain, torch.from_numpy(floats(content)).to(self.device).view(1, -1, 3))
        return (
            self.decode(domain, features, self.blend([style], [1]), detail, seed).cpu().numpy().reshape(content.shape)
        )
