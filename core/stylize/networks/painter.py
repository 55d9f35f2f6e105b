"""The torch half of a stylization: choose a device and a network, and paint a picture or a surface."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor

from ...errors import SplatelierError
from ...support.arrays import Array, floats
from ..style_picture import at_size, turned
from .compact import CompactNetwork
from .domain import Domain, ImageDomain, Moments
from .li import LiNetwork


def find_device(name: str) -> torch.device:
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        return torch.device(next(kind for kind, available in present.items() if available()))
    if not present[name]():
        raise SplatelierError(f"The device {name} is not available to torch {torch.__version__}: choose auto or cpu")
    return torch.device(name)


def style_tensor(picture: Array, short_side: int, angle: float, device: torch.device) -> Tensor:
    """A picture from `read_style` as (height, width, 4) in 0..1, resized and then turned by `angle`."""
    pixels = torch.from_numpy(turned(at_size(picture, short_side), angle)).to(device) / 255
    colours, alpha = pixels[..., :3], pixels[..., 3:] + 1e-6
    # Under transparent pixels lies the mean colour, so that their edge is no stroke of the style.
    return torch.cat([torch.lerp((colours * alpha).sum((0, 1)) / alpha.sum(), colours, alpha), alpha], 2)


class Painter:
    """A network on a device."""

    def __init__(self, device: str = "auto", network_folder: str = "") -> None:
        self.device = find_device(device)
        self.network: CompactNetwork | LiNetwork = (
            LiNetwork(Path(network_folder), self.device) if network_folder else CompactNetwork.load().to(self.device)
        )

    def prepare_style(self, picture: Array, angle: float = 0) -> Tensor:
        return style_tensor(picture, self.network.style_size, angle, self.device)

    def style_moments(self, pictures: list[Tensor], weights: list[float]) -> list[Moments]:
        """The weighted mean of some pictures' moments, level by level. `weights` sum to 1."""
        styles = [
            self.network.style_moments(
                ImageDomain(one.shape[0], one.shape[1], one[..., 3:].reshape(1, -1, 1)), one[..., :3].reshape(1, -1, 3)
            )
            for one in pictures
        ]

        def blended(parts: Iterable[Tensor]) -> Tensor:
            return torch.stack([part[0] * weight for part, weight in zip(parts, weights, strict=True)]).sum(0)

        return [
            Moments(blended(one.mean for one in level), blended(one.covariance for one in level))
            for level in zip(*styles, strict=True)
        ]

    def decode(self, domain: Domain, features: list[Tensor], style: list[Moments], detail: float) -> Tensor:
        return self.network.decode(domain, features, style, torch.tensor(float(detail), device=self.device)).clamp_(
            0, 1
        )

    @torch.inference_mode()
    def paint_picture(self, content: Array, style: Array, detail: float) -> Array:
        """The same network on a flat (height, width, 3) picture in 0..1."""
        domain = ImageDomain(content.shape[0], content.shape[1])
        features = self.network.encode(domain, torch.from_numpy(floats(content)).to(self.device).view(1, -1, 3))
        return (
            self.decode(domain, features, self.style_moments([self.prepare_style(style)], [1]), detail)
            .cpu()
            .numpy()
            .reshape(content.shape)
        )
