"""The optimizer that trains our networks."""

import torch
from torch import Tensor, nn


class Optimizer:
    """Muon for the kernels, AdamW for the rest."""

    def __init__(self, module: nn.Module, rate: float) -> None:
        kernels = [p for name, p in module.named_parameters() if name.endswith("kernel") and min(p.shape) > 3]
        others = [p for p in module.parameters() if all(p is not kernel for kernel in kernels)]
        self.parameters, self.rate = kernels + others, rate
        self.parts = [
            torch.optim.Muon(kernels, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True),
        ]

    def step(self, loss: Tensor, share_of_rate: float) -> None:
        loss.backward()
        finite = nn.utils.clip_grad_norm_(self.parameters, 1.0).isfinite()
        for part in self.parts:
            part.param_groups[0]["lr"] = self.rate * share_of_rate
            if finite:
                part.step()
            part.zero_grad()
