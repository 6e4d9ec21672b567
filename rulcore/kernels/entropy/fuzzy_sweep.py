"""The sum of memberships of templates of two or three samples, in O(N log N), for exponents 1 and 2.

A mean-removed pair is one number, so its sum is a running sum of sources in sorted order.

A mean-removed triple (a, b, c) adds up to zero, so the Chebyshev distance of two triples is |da| exactly when db and dc
share a sign. That splits the pairs into three cones. For each, a sweep in the order of b adds sources to a binary tree
over the rank of c, and each triple collects those below it. All that it collects have a larger a than its own, so the
huge range of the exponentials costs no digits.
"""

import math
from functools import partial

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.fuzzy_factors import factor_table, factors, over_slabs
from rulcore.kernels.simd.vector_math import DOUBLE_LANES as WIDTH
from rulcore.kernels.simd.vector_math import aligned_empty, exp, lanes
from rulcore.kernels.simd.vectors import broadcast, fma, inner_kernel, load, store, where

_LEAF = 16  # Pairs among this many neighbours in rank are quicker one by one than through the tree.
_BATCH = _LEAF * WIDTH
_ZERO_ONE = np.array([0.0, 1.0])  # A product with one of these costs less than a branch that cannot be predicted.


def swept_sum(signal: np.ndarray, length: int, delay: int, count: int, n: float) -> float:
    """The sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates, whose `length` is 2 or 3."""
    table = factor_table(n)
    if length == 2:
        values = signal[:count] - signal[delay : delay + count]
        values *= 0.5
        values.sort()
        return over_slabs(partial(_line_sum, values, table), values[0], values[-1])
    extent = _extent(signal, delay, count)
    keys = _sort_keys(signal, delay, count, extent)
    keys.sort()
    places = _keys_to_places(keys)
    return over_slabs(partial(_cone_sums, signal, delay, places, table, n), -extent, extent)


@kernel
def _line_sum(ascending: np.ndarray, table: np.ndarray, low: float, high: float) -> float:
    targets = total = broadcast(0.0)
    for value in ascending:
        if low <= value < high:
            source, target = factors(table, value - (low + high) / 2)
            total = fma(source, targets, total)
            targets += target
    return sum(lanes(total))


@inner_kernel(forceinline=True)
def _coordinate(signal: np.ndarray, delay: int, index: int, axis: int) -> float:
    """Sample `axis` of the mean-removed triple that starts at `index`."""
    total = signal[np.uint64(index)] + signal[np.uint64(index + delay)] + signal[np.uint64(index + 2 * delay)]
    return signal[np.uint64(index + axis * delay)] - total * (1 / 3)


@kernel
def _extent(signal: np.ndarray, delay: int, count: int) -> float:
    """A whole number above every coordinate's size. Integers let the loop run in vectors."""
    extent = 0
    for i in range(count):
        for axis in range(3):
            extent = max(extent, int(abs(_coordinate(signal, delay, i, axis))))
    return extent + 1.0


@inner_kernel
def _index_mask(count: int) -> int:
    return (1 << math.frexp(count)[1]) - 1


@kernel
def _sort_keys(signal: np.ndarray, delay: int, count: int, extent: float) -> np.ndarray:
    """For each axis, integers that order the triples and carry their indices.

    The three keys of a triple add up to one constant and no two in a row are equal, so however many values tie, each
    pair of triples falls in exactly one cone.
    """
    mask = _index_mask(count)
    steps_per_unit = 2.0**61 / (mask + 1) / extent
    keys = np.empty((3, count), np.int64)
    for i in range(count):
        a = np.int64(_coordinate(signal, delay, i, 0) * steps_per_unit) * (mask + 1)
        b = np.int64(_coordinate(signal, delay, i, 1) * steps_per_unit) * (mask + 1)
        keys[0, i], keys[1, i], keys[2, i] = a + i, b + i, mask - i - a - b
    return keys


@kernel
def _keys_to_places(keys: np.ndarray) -> np.ndarray:
    """Overwrite sorted keys with ``places[axis, 0, rank]``, an index, and its inverse ``places[axis, 1, index]``."""
    count = keys.shape[1]
    mask = _index_mask(count)
    places = keys.view(np.uint32).reshape(3, 2, count)
    for axis in range(3):
        flip = mask * (axis == 2)
        for rank in range(count):
            places[axis, 0, rank] = (keys[axis, rank] & mask) ^ flip
        for rank in range(count):
            places[axis, 1, places[axis, 0, rank]] = rank
    return places


@kernel
def _cone_sums(
    signal: np.ndarray, delay: int, places: np.ndarray, table: np.ndarray, n: float, low: float, high: float
) -> float:
    """The three cones' sums, each over the triples whose distance-giving coordinate lies in the slab."""
    total = 0.0
    for a in range(3):
        inside = 0
        for index in range(places.shape[2]):
            value = _coordinate(signal, delay, index, a)
            inside += (low <= value) & (value < high)
        if inside > 1:
            b, c = places[(a + 1) % 3], places[(a + 2) % 3]
            total += _between_leaves(signal, delay, a, b[0], c[1], table, low, high)
            total += _within_leaves(signal, delay, a, c[0], b[1], n, low, high)
    return total


@inner_kernel
def _between_leaves(
    signal: np.ndarray,
    delay: int,
    a: int,
    order_b: np.ndarray,
    ranks_c: np.ndarray,
    table: np.ndarray,
    low: float,
    high: float,
) -> float:
    """The part of a cone whose pairs lie in different leaves, a leaf being `_LEAF` neighbours in the order of c."""
    count = len(order_b)
    levels = math.frexp((count - 1) // _LEAF)[1]
    tree = aligned_empty(WIDTH << levels, np.float64)  # Node k has children 2k and 2k + 1, and sums the left one.
    tree[:] = 0
    values, leaves = np.empty(_BATCH), np.empty(_BATCH, np.int64)
    total = broadcast(0.0)
    for start in range(0, count, _BATCH):
        # Gathering in a loop of its own lets the cache misses overlap.
        size = 0
        for index in order_b[start : start + _BATCH]:
            value = _coordinate(signal, delay, index, a)
            values[np.uint64(size)], leaves[np.uint64(size)] = value - (low + high) / 2, ranks_c[index] // _LEAF
            size += (low <= value) & (value < high)
        for k in range(size):
            source, target = factors(table, values[k])
            below = broadcast(0.0)
            node = leaves[k] + (1 << levels)
            for _ in range(levels):
                is_right = node & 1
                node >>= 1
                left = load(tree, node * WIDTH)
                below = fma(left, _ZERO_ONE[np.uint64(is_right)], below)
                store(tree, node * WIDTH, fma(source, _ZERO_ONE[np.uint64(is_right ^ 1)], left))
            total = fma(below, target, total)
    return sum(lanes(total))


@inner_kernel
def _within_leaves(
    signal: np.ndarray, delay: int, a: int, order_c: np.ndarray, ranks_b: np.ndarray, n: float, low: float, high: float
) -> float:
    """The rest of the cone, with a leaf in each lane. A triple outside the slab ranks NaN, so it is in no pair."""
    values, ranks = aligned_empty(_BATCH, np.float64), aligned_empty(_BATCH, np.float64)
    total = broadcast(0.0)
    for start in range(0, len(order_c), _BATCH):
        ranks[:] = np.nan
        for k, index in enumerate(order_c[start : start + _BATCH]):
            slot = np.uint64(k % _LEAF * WIDTH + k // _LEAF)
            value = values[slot] = _coordinate(signal, delay, index, a)
            ranks[slot] = ranks_b[index] if low <= value < high else np.nan
        for upper in range(WIDTH, _BATCH, WIDTH):
            for lower in range(0, upper, WIDTH):
                distance = load(values, lower) - load(values, upper)
                membership = exp(-distance * distance if n == 2 else -distance)
                total += where(load(ranks, lower) < load(ranks, upper), membership, 0.0)
    return sum(lanes(total))
