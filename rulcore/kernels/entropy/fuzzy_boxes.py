"""The sum of memberships for any template length and exponent, leaving out the pairs that lie far apart.

A k-d tree puts near templates into one block. The gap between the boxes around two blocks bounds what their pairs add,
so blocks are paired out to a growing gap until all the rest together cannot matter.
"""

import math
from typing import Any

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.fuzzy_direct import BLOCK, ROWS, exponents, in_blocks, mean_removed_templates
from rulcore.kernels.simd.vector_math import as_doubles, exp, lanes, lanes_from, maximum, minimum, power
from rulcore.kernels.simd.vectors import bits, broadcast, count_bits, inner_kernel, load, where

_NEGLECTED_SHARE = 1e-6
_FIRST_REACH = 15.0  # As an exponent. For most signals no second round is needed.
_BRANCHES = 4
_HEADROOM = 15.0
_PAIRS_BETWEEN_INTERRUPTS = 1 << 28  # Python sees Ctrl-C only between kernel calls.


def log_boxed_sum(signal: np.ndarray, length: int, delay: int, count: int, n: float, try_float32: bool) -> float:
    """The log of the sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates. Always finite."""
    templates = mean_removed_templates(signal, length, delay, count)
    order = _tree_order(templates)
    for dtype in (np.float32, np.float64) if try_float32 else (np.float64,):
        blocks = in_blocks(templates, order, dtype)
        boxes = _boxes(blocks)
        total, _, shift = _add_round(blocks, boxes, n, -np.inf, -1.0, 0.0, np.inf)
        if math.log(total) >= shift:  # A sum below 1 may rest on a few far pairs, whose exponents need more digits.
            break
    near, far = -1.0, _FIRST_REACH + max(0, shift - math.log(total))
    while True:
        total, neglected, shift = _add_round(blocks, boxes, n, near, far, total, shift)
        if neglected <= _NEGLECTED_SHARE * total:
            return math.log(total) - shift
        near, far = far, far * (1 + 1e-6) + 1 + math.log(neglected / (_NEGLECTED_SHARE * total))


def _add_round(
    blocks: np.ndarray, boxes: np.ndarray, n: float, near: float, far: float, total: float, shift: float
) -> tuple[float, float, float]:
    count, neglected = blocks.shape[1] // BLOCK, 0.0
    step = 1 + _PAIRS_BETWEEN_INTERRUPTS // (count * BLOCK**2)
    for start in range(0, count, step):
        stop = min(start + step, count)
        total, neglected, shift = _add_pairs(blocks, boxes, start, stop, n, near, far, total, neglected, shift)
    return total, neglected, shift


def _tree_order(templates: np.ndarray) -> np.ndarray:
    """Sort ever shorter runs of templates, each along its widest axis. Any order would give the right sum."""
    count = templates.shape[1]
    keys, run = np.arange(count), BLOCK
    index_mask = 2 ** count.bit_length() - 1
    while run < count:
        run *= _BRANCHES
    while run > BLOCK:
        _make_keys(templates, run, index_mask, keys)
        keys.sort()
        keys &= index_mask
        run //= _BRANCHES
    return keys


@kernel
def _make_keys(templates: np.ndarray, run: int, index_mask: int, order: np.ndarray) -> None:
    """Put above each index the number of its run and its place along that run's widest axis."""
    steps = 2.0**61 / (index_mask + 1) / (len(order) // run + 1)
    for number in range(-(-len(order) // run)):
        members = order[number * run : (number + 1) * run]
        axis, origin, span = 0, 0.0, -1.0
        for k in range(len(templates)):
            low, high = np.inf, -np.inf
            for index in members:
                low, high = min(low, templates[k, np.uint64(index)]), max(high, templates[k, np.uint64(index)])
            if high - low > span:
                axis, origin, span = k, low, high - low
        density = 0.5 / span if span > 1e-100 else 0.0
        for at, index in enumerate(members):
            place = number + (templates[axis, np.uint64(index)] - origin) * density
            members[at] += np.int64(place * steps) * (index_mask + 1)


@kernel
def _boxes(blocks: np.ndarray) -> np.ndarray:
    """``[0, k, block]`` is a block's lowest value on axis k, and ``[1, k, block]`` its highest."""
    count = blocks.shape[1] // BLOCK
    boxes = np.zeros((2, len(blocks), count + BLOCK), blocks.dtype)
    for k in range(len(blocks)):
        for block in range(count):
            low = high = blocks[k, block * BLOCK]
            for value in blocks[k, block * BLOCK : (block + 1) * BLOCK]:
                low, high = value if value < low else low, value if value > high else high
            boxes[0, k, block], boxes[1, k, block] = low, high
    return boxes


@inner_kernel(forceinline=True)
def _gaps(boxes: np.ndarray, block: int, others: int, n: float) -> Any:
    """The least exponent between `block` and each of a vector of blocks from `others` on."""
    _, length, stride = boxes.shape
    gap = broadcast(boxes.dtype.type(0))
    for k in range(length):
        gap = maximum(gap, load(boxes, k * stride + others) - boxes[1, k, np.uint64(block)])
        gap = maximum(gap, boxes[0, k, np.uint64(block)] - load(boxes, (length + k) * stride + others))
    return power(gap, n)


@kernel
def _add_pairs(
    blocks: np.ndarray,
    boxes: np.ndarray,
    block: int,
    stop: int,
    n: float,
    near: float,
    far: float,
    total: float,
    neglected: float,
    shift: float,
) -> tuple[float, float, float]:
    """Pair the blocks from `block` to `stop` with the later ones whose gap is above `near` and at most `far`.

    A block's gap to itself counts as -1. `neglected` bounds what lies beyond. It and `total` are held in units of
    ``exp(-shift)``, with a shift near the smallest exponent so far, so that they cannot underflow.
    """
    zeros = broadcast(blocks.dtype.type(0))
    width, count = len(lanes(zeros)), blocks.shape[1] // BLOCK
    while block < stop:
        added = beyond = broadcast(0.0)
        lowest = zeros + np.inf
        for others in range(block, count if far >= 0 else block + 1, width):
            gaps = where(lanes_from(zeros, count - others), np.inf, _gaps(boxes, block, others, n))
            gaps = where(lanes_from(zeros, block + 1 - others), gaps, -1.0)
            beyond += as_doubles(where(gaps > far, exp(shift - gaps), zeros))
            chosen = bits((gaps > near) & (gaps <= far))
            while chosen:
                other = others + count_bits(~chosen & (chosen - 1))
                chosen &= chosen - 1
                memberships = zeros
                for j in range(other * BLOCK, (other + 1) * BLOCK, width):
                    for i in range(block * BLOCK, (block + 1) * BLOCK, ROWS):
                        a, b, c, d = exponents(blocks, i, j, n)
                        if other == block:
                            a, b, c, d = (
                                _after(a, i - j),
                                _after(b, i + 1 - j),
                                _after(c, i + 2 - j),
                                _after(d, i + 3 - j),
                            )
                        lowest = minimum(minimum(minimum(a, b), minimum(c, d)), lowest)
                        memberships += (exp(shift - a) + exp(shift - b)) + (exp(shift - c) + exp(shift - d))
                added += as_doubles(memberships)
        nearest = min(lanes(lowest))
        if shift - nearest > _HEADROOM:  # The block's sums may have overflowed, so it is done again.
            lower = nearest if nearest > 2 * _HEADROOM else 0.0
            total, neglected, shift = total * np.exp(lower - shift), neglected * np.exp(lower - shift), lower
        else:
            total += sum(lanes(added))
            neglected += BLOCK**2 * sum(lanes(beyond))
            block += 1
    return total, neglected, shift


@inner_kernel(forceinline=True)
def _after(exponent: Any, lane: int) -> Any:
    return where(lanes_from(exponent, lane + 1), exponent, np.inf)
