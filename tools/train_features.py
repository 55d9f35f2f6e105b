"""Train Refine's feature network to imitate VGG16.

    python tools/train_features.py VGG16.safetensors OUT.safetensors PAINTING...

docs/model-card.md gives the method, and the paintings that the shipped weights saw.
"""

import argparse
import random
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from optimizer import Optimizer
from safetensors.torch import save_file
from torch import Tensor
from training_data import Pictures, Vgg, as_rows

from splatelier.core.stylize.refine.features import CHANNELS, FeatureNetwork

VGG_LAYERS = (5, 12, 17)  # relu2_1, relu3_2 and relu4_1
SIZE, BATCH = 112, 8
LEVEL_WEIGHTS = (0.5, 1.0, 1.0)


def crop(paintings: Pictures) -> Tensor:
    """(3, SIZE, SIZE). Some are cut out and laid over another, as a subject is; some are grainy, as early steps are."""
    picture = _window(paintings)
    if random.random() < 0.3:
        field = F.interpolate(torch.randn(1, 1, *[random.randint(3, 12)] * 2), SIZE, mode="bicubic")[0]
        behind = _window(paintings) if random.random() < 0.5 else torch.rand(3, 1, 1)
        picture = torch.lerp(picture, behind, (20 * field).sigmoid())
    if random.random() < 0.3:
        grain = torch.randn(1, random.choice((1, 3)), *[SIZE // random.choice((1, 1, 2))] * 2)
        picture = picture + random.uniform(0, 0.08) * F.interpolate(grain, SIZE, mode="bilinear")[0]
    return picture.clamp(0, 1)


def _window(paintings: Pictures) -> Tensor:
    side = random.randint(SIZE, 3 * SIZE)
    top, left = (random.randint(0, side - SIZE) for _ in range(2))
    return paintings.crop(side)[:, top : top + SIZE, left : left + SIZE]


def batch(paintings: Pictures) -> Tensor:
    return torch.stack([crop(paintings) for _ in range(BATCH)])


def principal_axes(vgg: Vgg, paintings: Pictures) -> list[tuple[Tensor, Tensor]]:
    """For each level, the mean of VGG's features and their projection, scaled to give a mean square of 1."""
    found = []
    for layers, count in zip(zip(*(vgg(batch(paintings)) for _ in range(60)), strict=True), CHANNELS, strict=True):
        rows = as_rows(torch.cat(layers)).flatten(0, 1).float()
        variances, axes = torch.linalg.eigh(torch.cov(rows.T))
        print(f"{count} of {len(axes)} axes hold {variances[-count:].sum() / variances.sum():.0%} of the variance")
        found.append((rows.mean(0), axes[:, -count:].flip(1) / variances[-count:].mean().sqrt()))
    return found


def train(args: argparse.Namespace) -> None:
    random.seed(0)
    torch.manual_seed(0)
    network, vgg, paintings = FeatureNetwork(), Vgg(args.vgg, VGG_LAYERS), Pictures(args.paintings, paintings=True)
    optimizer, projections, recent = Optimizer(network, 3e-3), principal_axes(vgg, paintings), []
    for step in range(1, args.steps + 1):
        pictures = batch(paintings)
        with torch.autocast("cpu"):
            wanted = [(as_rows(x) - mean) @ axes for x, (mean, axes) in zip(vgg(pictures), projections, strict=True)]
            ours = [x.flatten(1, 2) for x in network(pictures.permute(0, 2, 3, 1))]
            errors = torch.stack([F.mse_loss(x, y) for x, y in zip(ours, wanted, strict=True)])
        optimizer.step(errors @ torch.tensor(LEVEL_WEIGHTS), min(1, step / 50, (1 - step / args.steps) / 0.7))
        recent.append(errors.detach())
        if step % 250 == 0 or step == args.steps:
            means = torch.stack(recent[-250:]).mean(0).numpy().round(3)
            print(f"{time.strftime('%X')} step {step}: each level's error {means}", flush=True)
            save_file({name: value.half() for name, value in network.state_dict().items()}, args.out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("vgg", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("paintings", type=Path, nargs="+")
    parser.add_argument("--steps", type=int, default=4500)
    train(parser.parse_args())
