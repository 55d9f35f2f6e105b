"""The style network that ships with the add-on; docs/model-card.md describes it."""

from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from .domain import Domain, Moments

WEIGHTS = Path(__file__).with_name("compact.safetensors")
WIDTHS = (16, 32, 64, 128)
MAX_SHADING = 0.6  # at detail 1, this share of the luminance is the content's own. Heuristic: more hides the strokes
RIDGE = 0.02  # of the mean variance: keeps whitening from amplifying channels that hold nothing
_COLOUR_RIDGE = 1e-3  # far less, since a ridge on the style's colours would add tints that it lacks


class Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(outputs, 9 * inputs) * (2 / (9 * inputs)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, domain: Domain, x: Tensor, level: int) -> Tensor:
        return domain.convolve(x, level, self.kernel, self.bias)


class Block(nn.ModuleList):
    """Convolutions on one level, with a leaky ReLU after each but, if `linear_end`, the last."""

    def __init__(self, *widths: int, linear_end: bool = False) -> None:
        super().__init__(Convolution(*pair) for pair in pairwise(widths))
        self.activated = len(self) - linear_end

    def forward(self, domain: Domain, x: Tensor, level: int) -> Tensor:
        for index, convolution in enumerate(self):
            x = convolution(domain, x, level)
            if index < self.activated:
                x = F.leaky_relu_(x, 0.1)
        return x


class CompactNetwork(nn.Module):
    """An encoder and a decoder, with a closed-form linear style transform at each level and on the colours."""

    style_size = 288  # the short side of a style picture, in pixels. More gives larger strokes

    def __init__(self) -> None:
        super().__init__()
        finer = (3, *WIDTHS[:-1])
        self.encoder = nn.ModuleList(Block(a, b, b) for a, b in zip(finer, WIDTHS, strict=True))
        # How much of the content's features enters the decoder on each finer level, at detail 0 and at detail 1.
        self.gains = nn.ParameterList(torch.tensor([[0.1], [0.4]]).repeat(1, width) for width in WIDTHS[:-1])
        self.decoder = nn.ModuleList(
            Block(*[b] * (2 if a == 3 else 3), a, linear_end=True) for a, b in zip(finer, WIDTHS, strict=True)
        )

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "CompactNetwork":
        network = cls()
        network.load_state_dict(load_file(path))
        return network.requires_grad_(False)

    def encode(self, domain: Domain, colours: Tensor) -> list[Tensor]:
        """The features of each level, finest first, and then the colours themselves."""
        x, features = (colours - 0.5) * 4, []
        for level, block in enumerate(self.encoder):
            x = block(domain, domain.pool(x, level - 1, "mean") if level else x, level)
            features.append(x)
        return [*features, colours]

    def style_moments(self, domain: Domain, colours: Tensor) -> list[Moments]:
        """All that `decode` needs to know of a style: the moments of each of its features."""
        return [domain.moments(x, level % len(WIDTHS)) for level, x in enumerate(self.encode(domain, colours))]

    def decode(self, domain: Domain, features: list[Tensor], style: list[Moments], detail: Tensor) -> Tensor:
        """Painted colours. `detail` runs from 0 (the freest strokes) to 1 (closest to the content)."""
        painted = features[len(WIDTHS) - 1]
        for level in reversed(range(len(WIDTHS))):
            if level < len(self.gains):
                gain = self.gains[level][0].lerp(self.gains[level][1], detail)
                gain = gain / feature_std(domain, features[level], level)
                painted = domain.unpool(
                    painted / feature_std(domain, painted, level + 1).to(painted.dtype), level, smooth=True
                )
                painted = painted.addcmul_(features[level], gain.to(painted.dtype))
            painted = match_moments(painted, domain.moments(painted, level), style[level])
            painted = self.decoder[level](domain, painted, level)
        painted = match_moments(painted.float(), domain.moments(painted, 0), style[-1], ridge=_COLOUR_RIDGE)
        luminance = features[-1].mean(-1, keepdim=True)
        target = Moments(style[-1].mean.mean(-1, True), style[-1].covariance.mean((-2, -1), True))
        luminance = match_moments(luminance, domain.moments(luminance, 0), target, ridge=_COLOUR_RIDGE)
        painted = painted + MAX_SHADING * detail**2 * (luminance - painted.mean(-1, keepdim=True))
        return match_moments(painted, domain.moments(painted, 0), style[-1], ridge=_COLOUR_RIDGE)


def feature_std(domain: Domain, x: Tensor, level: int) -> Tensor:
    """sqrt(mean variance). Dividing by it puts the decoder's inputs on one scale, so that their gains compare."""
    return (domain.moments(x, level).covariance.diagonal(dim1=-2, dim2=-1).mean(-1)[..., None, None] + 1e-6).sqrt()


def match_moments(x: Tensor, source: Moments, target: Moments, ridge: float = RIDGE) -> Tensor:
    """The whitening and colouring transform: (x - source mean) C_source^-1/2 C_target^1/2 + target mean."""
    with torch.autocast(x.device.type, enabled=False):
        (_, whitening), (colouring, _) = _matrix_sqrt(source.covariance, ridge), _matrix_sqrt(target.covariance, ridge)
        matrix = whitening @ colouring
        shift = target.mean - source.mean @ matrix
        return (x @ matrix.to(x.dtype)).add_(shift.to(x.dtype))


def _matrix_sqrt(covariance: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """The square root and its inverse, by Newton-Schulz steps: these run and differentiate on every device."""
    identity = torch.eye(covariance.shape[-1], device=covariance.device)
    variance = covariance.diagonal(dim1=-2, dim2=-1).mean(-1)[..., None, None]
    covariance = covariance + (ridge * variance + 1e-8) * identity
    norm = torch.linalg.matrix_norm(covariance, keepdim=True)
    root, inverse = covariance / norm, identity
    lower_bound = (ridge / (len(identity) + ridge * len(identity))) ** 0.5  # a bound on the root's smallest eigenvalue
    while lower_bound < 0.999:
        stretch = (3 / (1 + lower_bound + lower_bound**2)) ** 0.5  # Chen and Chow's scaling, which halves the steps
        step = torch.add(1.5 * stretch * identity, inverse @ root, alpha=-0.5 * stretch**3)
        root, inverse = root @ step, step @ inverse
        lower_bound *= stretch * (1.5 - 0.5 * (stretch * lower_bound) ** 2)
    return root * norm.sqrt(), inverse / norm.sqrt()
