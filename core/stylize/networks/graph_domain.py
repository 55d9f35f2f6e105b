"""Runs a picture network on a surface graph: gather each node's nine taps, then multiply once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...support.arrays import Array
from ..graph import TAPS, Graph, Sparse, interpolation, pooling
from .domain import Moments, Padding, Pooling, plain_moments

_CPU_BLOCK_VALUES = 1 << 19  # a block's gathered taps stay in the CPU's cache
_GPU_BLOCK_VALUES = 1 << 26  # 256 MB: few launches, and bounded memory
_MOMENT_SAMPLES = 1 << 14  # so many independent nodes give a mean to 1 / 128 of a standard deviation


class Sample(NamedTuple):
    """The nodes of one level from which its moments are taken."""

    rows: Tensor  # (k,)
    weights: Tensor  # (k, 1)


class DeviceSparse:
    """A Sparse on a device."""

    def __init__(self, sparse: Sparse, device: torch.device) -> None:
        self._columns = torch.from_numpy(sparse.columns).to(device)
        self._is_gather = len(sparse.columns) == len(sparse) and (np.diff(sparse.starts) == sparse.weights).all()
        if not self._is_gather:
            self._starts, self._weights = (torch.from_numpy(x).to(device) for x in (sparse.starts, sparse.weights))

    def matmul(self, x: Tensor, start: int = 0, stop: int | None = None, maximum: bool = False) -> Tensor:
        """Rows `start` to `stop` of the product; or, if `maximum`, the largest of each row's columns."""
        if self._is_gather:  # each row is one row of x
            return x.index_select(0, self._columns[start:stop])
        starts = self._starts[start : None if stop is None else stop + 1]
        first, last = int(starts[0]), int(starts[-1])
        columns, weights = self._columns[first:last], None if maximum else self._weights[first:last]
        return F.embedding_bag(
            columns,
            x,
            starts - first,
            mode="max" if maximum else "sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )

    def transposed_matmul(self, x: Tensor, columns: int) -> Tensor:
        if not self._is_gather:
            x = x.repeat_interleave(self._starts.diff(), 0) * self._weights[:, None]
        sums = [torch.bincount(self._columns.cpu(), plane.cpu(), columns) for plane in x.T]  # in order, so it repeats
        return torch.stack(sums, 1).to(x)


class GraphDomain:
    """Features are (nodes, channels). A surface has no border to pad: a missing tap repeats the centre."""

    def __init__(self, graph: Graph, device: torch.device, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.checkpoint = checkpoint  # called before each convolution, so that a job can be cancelled
        self._block_values = _CPU_BLOCK_VALUES if device.type == "cpu" else _GPU_BLOCK_VALUES
        self._taps = [DeviceSparse(level.taps, device) for level in graph]
        self._device = device
        self.samples: list[Sample] = []  # one for each level, once weights are set
        linked = [(level.taps, level.parents) for level in graph if level.parents is not None]
        self._parents = [torch.from_numpy(parents).to(device) for _, parents in linked]
        self._pooling = [DeviceSparse(pooling(parents), device) for _, parents in linked]
        self._interpolation = [DeviceSparse(interpolation(*link), device) for link in linked]

    def convolve(self, x: Tensor, level: int, kernel: Tensor, bias: Tensor, padding: Padding = "replicate") -> Tensor:
        self.checkpoint()
        result = x.new_empty(len(x), len(kernel))
        block = max(2048, self._block_values // kernel.shape[1])
        for start in range(0, len(x), block):
            taps = self._taps[level].matmul(x, TAPS * start, TAPS * (start + block))
            result[start : start + block] = _linear(taps.view(-1, kernel.shape[1]), kernel, bias)
        return result

    def pool(self, x: Tensor, level: int, how: Pooling) -> Tensor:
        return self._pooling[level].matmul(x, maximum=how == "max")

    def unpool(self, x: Tensor, level: int, smooth: bool) -> Tensor:
        return self._interpolation[level].matmul(x) if smooth else x.index_select(0, self._parents[level])

    def moments(self, x: Tensor, level: int) -> Moments:
        if not self.samples:
            return plain_moments(x)
        rows, weights = self.samples[level]
        return plain_moments(x.index_select(0, rows), weights)

    def set_weights(self, weights: Array) -> None:
        """Set how much each of the finest nodes counts in the moments, which are then taken from a sample."""
        pooled, self.samples = torch.from_numpy(weights).to(self._device)[:, None], []
        for level in range(len(self._taps)):
            pooled = self.pool(pooled, level - 1, "mean") if level else pooled
            rows = (pooled[:, 0] >= 1e-4 * pooled.max()).nonzero()[:, 0]  # lighter nodes would only waste the sample
            if len(rows) > 2 * _MOMENT_SAMPLES:
                rows = rows[:: len(rows) // _MOMENT_SAMPLES | 1]  # an odd stride does not alias with the tiles
            self.samples.append(Sample(rows, pooled[rows] / pooled.max()))

    def smooth(self, x: Tensor, levels: int) -> Tensor:
        """A wide blur of the finest level: down some levels and up again."""
        for level in range(levels):
            x = self.pool(x, level, "mean")
        for level in reversed(range(levels)):
            x = self.unpool(x, level, smooth=True)
        return x


def _linear(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    if x.device.type != "cpu":
        return F.linear(x, kernel, bias)
    # As a 1 x 1 convolution the product goes to oneDNN, which is twice as fast on AMD CPUs.
    return F.conv2d(x[None, None].permute(0, 3, 1, 2), kernel[..., None, None], bias)[0, :, 0].T
