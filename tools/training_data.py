"""Augmented crops, and the VGG16 features that our networks learn from."""

import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor


class Pictures:
    """Photos or paintings, held in memory."""

    def __init__(self, files: Iterable[Path], paintings: bool) -> None:
        self.images = [Image.open(path).convert("RGB") for path in sorted(files)]
        self.paintings = paintings
        # Museum collections lean to dark, smooth oils; users bring vivid pictures with bold marks.
        self.weights = [_liveliness(image) if paintings else 1.0 for image in self.images]

    def crop(self, size: int) -> Tensor:
        """A random (3, size, size) crop in 0..1."""
        image = random.choices(self.images, self.weights)[0]
        side = min(image.size) * (random.uniform(0.65, 0.99) if self.paintings else 0.95 * 0.2 ** random.random())
        left, top = (random.uniform(0, extent - side) for extent in image.size)
        image = image.resize((size, size), Image.Resampling.LANCZOS, (left, top, left + side, top + side))
        picture = torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255
        if random.random() < 0.5:
            picture = picture.flip(2)
        if self.paintings and random.random() < 0.3:
            picture = picture.transpose(1, 2)
        if not self.paintings and random.random() < 0.25:  # many scans are of pale, plain things
            picture = torch.lerp(picture, picture.mean(0), 0.8) * 0.6 + 0.3
        return _recolour(picture) if random.random() < (0.6 if self.paintings else 0.3) else picture


def _liveliness(image: Image.Image) -> float:
    pixels = np.asarray(image.resize((128, 128)), np.float32) / 255
    return float((pixels - pixels.mean(2, keepdims=True)).std((0, 1)).mean() + 2 * abs(np.diff(pixels, axis=0)).mean())


def _recolour(picture: Tensor) -> Tensor:
    if random.random() < 0.5:
        picture = picture[torch.randperm(3)]
    grey, mean = picture.mean(0), picture.mean()
    saturation = 0.0 if random.random() < 0.08 else random.uniform(0.8, 1.9)
    picture = grey + (picture - grey) * saturation
    return ((picture - mean) * random.uniform(0.9, 1.6) + mean + random.uniform(-0.05, 0.2)).clamp(0, 1)


class Vgg:
    """Some layers of `timm/vgg16.tv_in1k` in bfloat16: by default relu1_1, relu2_1, relu3_1 and relu4_1."""

    LAYERS, POOLED = (0, 2, 5, 7, 10, 12, 14, 17), (5, 10, 17)

    def __init__(self, path: Path, kept: tuple[int, ...] = (0, 5, 10, 17)) -> None:
        self.kept = kept
        self.state = {name: value.bfloat16() for name, value in load_file(path).items()}
        for index in self.LAYERS:
            name = f"features.{index}.weight"
            self.state[name] = self.state[name].contiguous(memory_format=torch.channels_last)

    def __call__(self, pictures: Tensor) -> list[Tensor]:
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        x, found = ((pictures - mean) / deviation).bfloat16().contiguous(memory_format=torch.channels_last), []
        for index in self.LAYERS:
            weight, bias = (self.state[f"features.{index}.{part}"] for part in ("weight", "bias"))
            x = F.conv2d(F.max_pool2d(x, 2) if index in self.POOLED else x, weight, bias, padding=1).relu_()
            if index in self.kept:
                found.append(x)
        return found


def as_rows(planes: Tensor) -> Tensor:
    """(batch, channels, height, width) as (batch, positions, channels)."""
    return planes.permute(0, 2, 3, 1).flatten(1, 2).contiguous()


def gram(planes: Tensor) -> Tensor:
    rows = as_rows(planes)
    return rows.mT @ rows / rows.shape[1]


class GramDistance(torch.autograd.Function):
    """The mean of |gram - wanted| / |wanted| over the crops, and over each style's crops taken together.

    Written out, because autograd would make three times as many passes.
    """

    @staticmethod
    def forward(context: Any, rows: Tensor, wanted: Tensor) -> Tensor:
        own = (rows.mT @ rows).unflatten(0, (len(wanted), -1)) / rows.shape[1] - wanted[:, None]
        size, loss, slope = torch.linalg.matrix_norm(wanted[:, None], keepdim=True), torch.zeros(()), 0
        for difference in (own, own.mean(1, keepdim=True)):
            distance = torch.linalg.matrix_norm(difference, keepdim=True)
            loss, slope = loss + (distance.float() / size).mean() / 2, slope + difference / (distance * size)
        context.save_for_backward(rows, slope)
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        rows, slope = context.saved_tensors
        return rows @ (slope.flatten(0, 1) * (gradient / (len(rows) * rows.shape[1]))), None


def unit_features(planes: Tensor) -> Tensor:
    """Features standardised per channel and scaled to length 1, so that a dot product is a correlation."""
    rows = as_rows(planes).float()
    rows = rows - rows.mean(1, keepdim=True)
    variance = (rows * rows).mean(1, keepdim=True)
    length = (variance / (variance + 1e-2)).sum(2, keepdim=True) * rows.shape[1]
    return rows * ((variance + 1e-2) * (length + 1e-3)).rsqrt()
