"""Train the compact style network on folders of photos and paintings.

    python tools/train_network.py PHOTOS PAINTINGS VGG16.safetensors WORK_FOLDER --steps 12000

The encoder first learns to imitate VGG16, then the whole network learns to paint. A stopped run resumes from
WORK_FOLDER, where `weights.safetensors` is the file to ship. docs/model-card.md gives the method.
"""

import argparse
import random
import time
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from optimizer import Optimizer
from safetensors.torch import save_file
from torch import Tensor, nn
from training_data import GramDistance, Pictures, Vgg, as_rows, gram, unit_features

from splatelier.core.stylize.networks.compact import WIDTHS, CompactNetwork
from splatelier.core.stylize.networks.domain import ImageDomain, Moments, plain_moments

STYLES, CROPS = 2, 2  # in a batch: each style paints several crops that share their statistics, as a splat's parts do
CONTENT_SIZE, STYLE_SIZE = 144, 240
ZOOMS = (1, 1.5, 2, 2)  # pixels on the screen for each node; 1 is a flat picture
POOL = 1000
CONTENT_WEIGHTS = (0.1, 0.6)  # at detail 0 and at detail 1
LAYER_WEIGHTS = (0.15, 0.25, 0.3, 0.3)  # the deep layers hold the strokes
COLOUR_WEIGHT, GRAIN_WEIGHT, OVERSHOOT_WEIGHT = 0.5, 0.1, 0.2
DISTIL_STEPS = 1000
SHARPENING = 0.35


def distil(network: CompactNetwork, vgg: Vgg, sources: list[Pictures]) -> None:
    """Teach the encoder features from which a linear map predicts VGG's."""
    heads = nn.ModuleList(nn.Linear(width, 64 << level) for level, width in enumerate(WIDTHS))
    optimizer = Optimizer(nn.ModuleList([network.encoder, heads]), 3e-3)
    for step in range(DISTIL_STEPS):
        pictures = torch.stack([sources[i % 2].crop(96) for i in range(4)])
        with torch.autocast("cpu"):
            ours = network.encode(ImageDomain(96, 96), as_rows(pictures))
            pairs = [(head(x).relu(), as_rows(y)) for head, x, y in zip(heads, ours[:-1], vgg(pictures), strict=True)]
            loss = torch.stack([F.mse_loss(x, y) / y.square().mean() for x, y in pairs]).mean()
        optimizer.step(loss, min(1, 2 * (1 - step / DISTIL_STEPS)))
    print(f"distilled: relative error {loss.item():.3f}", flush=True)


def batches(vgg: Vgg, photos: Pictures, paintings: Pictures) -> Iterator[list[Tensor]]:
    """Contents, their features, styles and their Gram matrices.

    VGG costs more than the network, so its results wait in two pools that are slowly renewed.
    """

    def content() -> list[Tensor]:
        picture = photos.crop(CONTENT_SIZE)
        return [picture, unit_features(vgg(picture[None])[-1])[0].bfloat16()]

    def style() -> list[Tensor]:
        picture = paintings.crop(STYLE_SIZE)
        return [picture, *(gram(layer)[0] for layer in vgg(picture[None]))]

    contents, styles = [content() for _ in range(200)], [style() for _ in range(150)]
    while True:
        contents = [content(), *contents[:POOL]]
        if random.random() < 0.3:
            styles = [style(), *styles[:POOL]]
        drawn = (random.sample(contents, STYLES * CROPS), random.sample(styles, STYLES))
        yield [torch.stack(column) for rows in drawn for column in zip(*rows, strict=True)]


class SharedDomain(ImageDomain):
    """Each run of CROPS pictures has one mean and one covariance."""

    def moments(self, x: Tensor, level: int) -> Moments:
        return repeated(plain_moments(x.reshape(STYLES, -1, x.shape[-1])))


def repeated(moments: Moments) -> Moments:
    return Moments(moments.mean.repeat_interleave(CROPS, 0), moments.covariance.repeat_interleave(CROPS, 0))


def colour_distance(painted: Tensor, style: Tensor) -> Tensor:
    """The sliced Wasserstein distance between two batches of (positions, 3) colours."""
    axes = F.normalize(torch.randn(3, 8), dim=0)
    ours, theirs = ((x[:, torch.randint(x.shape[1], (1024,))] @ axes).sort(1).values for x in (painted, style))
    return (ours - theirs).abs().mean()


def grain(pictures: Tensor) -> Tensor:
    """Fine noise pleases VGG and nobody else. The logarithm charges for it, and little more for a bold edge."""
    bends = (pictures.diff(n=2, dim=axis).abs() for axis in (2, 3))
    return torch.stack([(bend / 0.03).log1p().mean((1, 2, 3)) for bend in bends]).mean(0)


def shrunk(pictures: Tensor, zoom: float) -> Tensor:
    return F.interpolate(pictures, round(pictures.shape[-1] / zoom), mode="bicubic", antialias=True).clamp(0, 1)


def as_on_a_splat(nodes: Tensor, contents: Tensor, zoom: float) -> Tensor:
    """What the screen shows of painted nodes: sharpened, then blurred by discs and veiled by the small splats."""

    def blurred(x: Tensor, side: float) -> Tensor:
        taps = torch.tensor([side, 1 - 2 * side, side])
        return F.conv2d(F.pad(x, (1, 1, 1, 1), "replicate"), taps.outer(taps).expand(3, 1, 3, 3), groups=3)

    def enlarged(x: Tensor) -> Tensor:
        return F.interpolate(x, CONTENT_SIZE, mode="bilinear")

    nodes = (nodes + SHARPENING * (nodes - blurred(nodes, 0.25))).clamp(0, 1)
    finer = (contents - enlarged(shrunk(contents, zoom))).mean(1, keepdim=True)
    return enlarged(blurred(nodes, 0.16)) + 0.25 * finer


def style_distance(layers: list[Tensor], grams: list[Tensor]) -> Tensor:
    """Of each crop alone, so that strokes grow everywhere, and of the crops together."""
    distances = [GramDistance.apply(as_rows(x), wanted) for x, wanted in zip(layers, grams, strict=True)]
    return torch.tensor(LAYER_WEIGHTS) @ torch.stack(distances)


def painting_loss(network: CompactNetwork, vgg: Vgg, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The loss, and its style, content, colour and grain parts."""
    contents, content_features, styles, *grams = batch
    zoom, detail = random.choice(ZOOMS), torch.rand(STYLES).repeat_interleave(CROPS)
    small_contents, small_styles = shrunk(contents, zoom), shrunk(styles, zoom)
    canvas = SharedDomain(*small_contents.shape[2:])
    with torch.autocast("cpu"):
        style = list(map(repeated, network.style_moments(ImageDomain(*small_styles.shape[2:]), as_rows(small_styles))))
        painted = network.decode(canvas, network.encode(canvas, as_rows(small_contents)), style, detail[:, None, None])
    nodes = painted.clamp(0, 1).unflatten(1, small_contents.shape[2:]).permute(0, 3, 1, 2)
    pictures = nodes if zoom == 1 else as_on_a_splat(nodes, contents, zoom)
    layers = vgg(pictures)
    style_loss, kept = style_distance(layers, grams), (unit_features(layers[-1]) * content_features).sum((1, 2))
    content_weight = CONTENT_WEIGHTS[0] * (CONTENT_WEIGHTS[1] / CONTENT_WEIGHTS[0]) ** detail
    colour = colour_distance(as_rows(pictures), as_rows(styles).repeat_interleave(CROPS, 0))
    excess_grain = (grain(nodes) - 0.5 * grain(small_styles).repeat_interleave(CROPS)).relu().mean()
    overshoot = (painted - painted.clamp(0, 1)).abs().mean()
    loss = style_loss - (content_weight * kept).mean() + COLOUR_WEIGHT * colour
    loss = loss + GRAIN_WEIGHT * excess_grain + OVERSHOOT_WEIGHT * overshoot
    return loss, torch.stack([style_loss, kept.mean(), colour, excess_grain]).detach()


def save(network: CompactNetwork, step: int, folder: Path) -> None:
    torch.save({"network": network.state_dict(), "step": step}, folder / "checkpoint.new")
    (folder / "checkpoint.new").replace(folder / "checkpoint.pt")
    save_file({name: value.half() for name, value in network.state_dict().items()}, folder / "weights.safetensors")


def train(args: argparse.Namespace) -> None:
    network, vgg = CompactNetwork(), Vgg(args.vgg)
    photos = Pictures(args.photos.iterdir(), paintings=False)
    paintings = Pictures(args.paintings.iterdir(), paintings=True)
    args.work.mkdir(parents=True, exist_ok=True)
    if not (args.work / "checkpoint.pt").exists():
        distil(network, vgg, [photos, paintings])
        save(network, 0, args.work)
    checkpoint = torch.load(args.work / "checkpoint.pt", weights_only=True)
    network.load_state_dict(checkpoint["network"])
    optimizer, recent = Optimizer(network, args.rate), []
    first = checkpoint["step"]
    for step, batch in zip(range(first + 1, args.steps + 1), batches(vgg, photos, paintings), strict=False):
        loss, parts = painting_loss(network, vgg, batch)
        optimizer.step(loss, min(1, (step - first) / 50, (1 - step / args.steps) / 0.7))
        recent.append(parts)
        if step % 250 == 0 or step == args.steps:
            means = torch.stack(recent[-250:]).nanmean(0).numpy().round(3)
            print(f"{time.strftime('%X')} step {step}: style, content, colour, grain {means}", flush=True)
            save(network, step, args.work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "paintings", "vgg", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--rate", type=float, default=2e-3)
    train(parser.parse_args())
