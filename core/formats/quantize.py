"""k-means for SOG's codebooks, in numpy alone so that Blender's own process can write one."""

import numpy as np

from ..support.arrays import Array, floats

_ROUNDS = 4


def scalar_codebook(values: Array) -> tuple[Array, Array]:
    """256 levels, and each value's nearest. Levels crowd by the cube root of the density, which is the least error."""
    counts, edges = np.histogram(values, 8192, (float(values.min()), float(values.max()) + 1e-2))
    reached = np.r_[0, np.cumsum(np.cbrt(counts + counts.mean() / 1000))]
    levels = np.interp(np.linspace(0, reached[-1], 256), reached, edges)
    levels[-1] = max(values.max(), levels[-2])
    return floats(levels), floats((levels[1:] + levels[:-1]) / 2).searchsorted(values).astype(np.uint8)


def vector_palette(vectors: Array) -> tuple[Array, Array]:
    """Up to 65,536 entries, and each vector's. Two rounds of 256 cost a hundredth of one round of 65,536."""
    if len(vectors) <= 4096:
        return vectors, np.arange(len(vectors))
    random, entries, labels = np.random.default_rng(0), list[Array](), np.empty(len(vectors), np.int64)
    share = min(65536 - 256, len(vectors) // 2) / len(vectors)
    coarse = _clusters(vectors, 256, random)[1]
    for members in np.split(np.argsort(coarse), np.cumsum(np.bincount(coarse))[:-1]):
        if len(members):
            centres, fine = _clusters(vectors[members], min(2048, 1 + int(share * len(members))), random)
            labels[members] = sum(map(len, entries)) + fine
            entries.append(centres)
    return np.concatenate(entries), labels


def _clusters(vectors: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    sample = vectors[random.choice(len(vectors), min(len(vectors), 40 * count), replace=False)]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        order = np.argsort(labels := _nearest(sample, centres))
        used, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
        centres[used] = np.add.reduceat(sample[order], starts) / sizes[:, None]
    return centres, _nearest(vectors, centres)


def _nearest(vectors: Array, centres: Array) -> Array:
    half = (centres * centres).sum(axis=1) / 2
    return np.concatenate(
        [(vectors[at : at + 2048] @ centres.T - half).argmax(axis=1) for at in range(0, len(vectors), 2048)]
    )
