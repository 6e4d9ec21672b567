"""The sum of memberships of templates of two or three samples, in O(N log N), for exponents 1 and 2.

For t >= 0 the membership exp(-t ** n) is a sum of at most four complex exponentials, so that of a difference splits
into a product: membership(a - b) = source(a) . target(b), each factor a vector of eight reals.

A mean-removed pair is one number, so its sum is a running sum of sources in sorted order.

A mean-removed triple (a, b, c) adds up to zero, so the Chebyshev distance of two triples is |da| exactly when db and dc
share a sign. That splits the pairs into three cones. For each, a sweep in the order of b adds sources to a binary tree
over the rank of c, and each triple collects those below it. All that it collects have a larger a than its own, so the
huge range of the exponentials costs no digits.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import DOUBLE_LANES as WIDTH
from rulcore.kernels.simd.vector_math import aligned_empty, exp, lanes
from rulcore.kernels.simd.vectors import broadcast, fma, inner_kernel, load, store, where

# exp(-t ** n) = Re sum(weight * exp(-rate * t)), as (rate, weight). For n = 2 this is a weighted minimax fit: for every
# t >= 0 its error is under 5e-8, and under 2e-6 of 1 - exp(-t ** 2), which matters to very smooth signals.
EXPONENTIALS = {
    1: [(1, 1), (0, 0), (0, 0), (0, 0)],
    2: [
        (3.3985210178916345 + 0.6457594241294407j, 5.263218577321301 + 10.585098667501528j),
        (3.3666105187584776 + 1.962864057627756j, -4.844784152613336 - 0.9758806588435778j),
        (3.2979890874652313 + 3.3706969552152914j, 0.5862531892565537 - 0.4588497205158298j),
        (3.1765968093469623 + 5.01041274866946j, -0.004687613964520665 + 0.02434147534938282j),
    ],
}
_SLAB = 380  # The exponentials fit in float64 over this range of a coordinate.
_OVERLAP = 30  # No pair farther apart than this counts.
_KNOTS_PER_UNIT = 4
_TAYLOR_TERMS = 7
_FIRST_KNOT = 2 * _TAYLOR_TERMS * WIDTH
_LEAF = 16  # Pairs among this many neighbours in rank are quicker one by one than through the tree.
_BATCH = _LEAF * WIDTH
_ZERO_ONE = np.array([0.0, 1.0])  # A product with one of these costs less than a branch that cannot be predicted.


def swept_sum(signal: np.ndarray, length: int, delay: int, count: int, n: float) -> float:
    """The sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates, whose `length` is 2 or 3."""
    table = _table(n)
    if length == 2:
        values = signal[:count] - signal[delay : delay + count]
        values *= 0.5
        values.sort()
        return _over_slabs(partial(_line_sum, values, table), values[0], values[-1])
    extent = _extent(signal, delay, count)
    keys = _sort_keys(signal, delay, count, extent)
    keys.sort()
    places = _keys_to_places(keys)
    return _over_slabs(partial(_cone_sums, signal, delay, places, table, n), -extent, extent)


def _over_slabs(slab_sum: Callable[[float, float], float], lowest: float, highest: float) -> float:
    """Cover a range with overlapping slabs and count each pair once. All but the spikiest signals fit in one slab."""
    step, start = _SLAB - _OVERLAP, -_SLAB / 2
    first = min(0, math.floor((lowest - start) / step))
    last = max(0, math.floor((highest - start - _OVERLAP) / step))
    lows = [start + slab * step for slab in range(first, last + 1)]
    return sum(slab_sum(low, low + _SLAB) for low in lows) - sum(slab_sum(low, low + _OVERLAP) for low in lows[1:])


@cache
def _table(n: float) -> np.ndarray:
    """Taylor coefficients of exp(rate * t), real parts then imaginary, and then the two factors at each knot."""
    rates, weights = np.array(EXPONENTIALS[int(n)], complex).T
    taylor = np.array([(rates / _KNOTS_PER_UNIT) ** k / math.factorial(k) for k in range(_TAYLOR_TERMS)]).repeat(2, 1)
    knots = np.linspace(-_SLAB / 2, _SLAB / 2, _SLAB * _KNOTS_PER_UNIT + 1)[:, None]
    source, target = np.exp(-rates * knots), weights * np.exp(rates * knots)
    # With each number's product by i at hand, a complex product takes no shuffle of lanes.
    factors = np.stack([source, 1j * source, target.conj(), (1j * target).conj()], axis=1).view(np.float64)
    table = aligned_empty(_FIRST_KNOT + factors.size, np.float64)
    return np.concatenate([taylor.real, taylor.imag, factors], axis=None, out=table)


@inner_kernel(forceinline=True)
def _even_and_odd(table: np.ndarray, start: int, square: Any) -> tuple[Any, Any]:
    even = fma(load(table, start + 6 * WIDTH), square, load(table, start + 4 * WIDTH))
    even = fma(fma(even, square, load(table, start + 2 * WIDTH)), square, load(table, start))
    odd = fma(load(table, start + 5 * WIDTH), square, load(table, start + 3 * WIDTH))
    return even, fma(odd, square, load(table, start + WIDTH))


@inner_kernel(forceinline=True)
def _factors(table: np.ndarray, value: float) -> tuple[Any, Any]:
    """The source and target vectors of a value, measured from the middle of its slab."""
    knot = np.rint(value * _KNOTS_PER_UNIT)
    rest = broadcast(value * _KNOTS_PER_UNIT - knot)
    real, real_odd = _even_and_odd(table, 0, rest * rest)
    imag, imag_odd = _even_and_odd(table, _TAYLOR_TERMS * WIDTH, rest * rest)
    at = _FIRST_KNOT + (int(knot) + _SLAB * _KNOTS_PER_UNIT // 2) * 4 * WIDTH
    source = fma(load(table, at), fma(-rest, real_odd, real), load(table, at + WIDTH) * fma(-rest, imag_odd, imag))
    at += 2 * WIDTH
    target = fma(load(table, at), fma(rest, real_odd, real), load(table, at + WIDTH) * fma(rest, imag_odd, imag))
    return source, target


@kernel
def _line_sum(ascending: np.ndarray, table: np.ndarray, low: float, high: float) -> float:
    targets = total = broadcast(0.0)
    for value in ascending:
        if low <= value < high:
            source, target = _factors(table, value - (low + high) / 2)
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
            source, target = _factors(table, values[k])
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
