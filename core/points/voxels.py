"""Grouping points by the cell of a grid that they lie in."""

import math

import numpy as np

from ..support.arrays import Array
from ..support.kernels import kernel

HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, with well-mixed bits: the one from xorshift64*
_BITS = 19  # for each axis. Cells wrap around beyond half a million
CORNER_STEPS = np.array([(k >> 2) << 2 * _BITS | (k >> 1 & 1) << _BITS | k & 1 for k in range(8)])  # added to a key


@kernel
def voxel_keys(points: Array, sizes: Array) -> Array:
    """(n,): floor(point / size) and the octave of the size, packed. `points` is (n, 3), and `sizes` (n,)."""
    keys = np.empty(len(points), np.int64)
    for i in range(len(points)):
        key = np.int64(math.frexp(sizes[i])[1] & 63)
        for axis in range(3):
            key = key << _BITS | math.floor(points[i, axis] / sizes[i]) + (1 << _BITS - 1) & (1 << _BITS) - 1
        keys[i] = key
    return keys


@kernel
def group(keys: Array) -> tuple[Array, Array]:
    """Each key's group, numbered as they first appear, and each group's first row. Far faster than np.unique."""
    slots = np.full(2 << int(math.log2(len(keys) + 1) + 0.5), -1, np.int32)
    groups, firsts, count = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32), 0
    for i, key in enumerate(keys):
        slot = (key ^ key >> 29) * HASH_MULTIPLIER >> 32 & len(slots) - 1
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != key:
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot], firsts[count], count = count, i, count + 1
        groups[i] = slots[slot]
    return groups, firsts[:count]
