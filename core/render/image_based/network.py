"""The residual network: 66,095 weights, trained for each scene."""

import base64

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from .warping import SLOTS, Warp, in_slots

_GAIN = 16  # differences in colour are small, and a short run has no time to learn large weights
RECEPTIVE_RADIUS = 20  # pixels around its own on which an output depends; a multiple of the two poolings


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.slot = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        sizes = ((38, 38), (38, 19), (19, 9), (9, 19), (38, 19), (19, 38), (76, 38))
        self.layers = nn.ModuleList(nn.Conv2d(before, after, 3, padding=1) for before, after in sizes)
        self.head = nn.Sequential(nn.Linear(76, 38), nn.ReLU(), last := nn.Linear(38, 3))
        for name, weights in self.named_parameters():
            nn.init.zeros_(weights) if name.endswith("bias") else nn.init.kaiming_normal_(weights)
        nn.init.zeros_(last.weight)  # so that it begins at the base colour
        self.to(memory_format=torch.channels_last)

    def forward(self, base: Tensor, rays: Tensor, warps: list[Warp]) -> Tensor:
        """Pictures are (3, height, width)."""
        # An empty slot's inputs are zero, so all of those add the same.
        empty = self.slot(torch.zeros(7))
        pooled = empty.expand(base[0].numel(), -1)
        for one in in_slots(warps):
            pixels = one.is_visible.flatten().nonzero()[:, 0]
            inputs = torch.cat([_GAIN * (one.colours - base), one.pose]).flatten(1)[:, pixels].T
            pooled = pooled.index_add(0, pixels, self.slot(inputs) - empty, alpha=1 / SLOTS)
        features = torch.cat(
            [pooled.view(*base.shape[1:], -1), (0.3 * torch.cat([rays, base - 0.5])).permute(1, 2, 0)], 2
        )

        def layer(index: int, *inputs: Tensor) -> Tensor:
            return self.layers[index](torch.cat(inputs, 1) if inputs[1:] else inputs[0]).relu_()

        full = layer(0, features[None].permute(0, 3, 1, 2))
        half = layer(1, max_pool2d(full, 2, ceil_mode=True))
        quarter = layer(2, max_pool2d(half, 2, ceil_mode=True))
        half = layer(4, layer(3, _doubled(quarter, half)), half)
        full = layer(6, layer(5, _doubled(half, full)), full)
        return self.head(torch.cat([full[0].permute(1, 2, 0), features], 2)).permute(2, 0, 1) / _GAIN

    def to_text(self) -> str:
        halves = {name: values.half().contiguous() for name, values in self.state_dict().items()}
        return base64.b64encode(safetensors.torch.save(halves)).decode()

    @classmethod
    def from_text(cls, text: str) -> "Residual":
        network = cls()
        network.load_state_dict(safetensors.torch.load(base64.b64decode(text)))
        return network.requires_grad_(False)


def _doubled(small: Tensor, like: Tensor) -> Tensor:
    return interpolate(small, scale_factor=2)[..., : like.shape[2], : like.shape[3]]
