"""Summing memberships pair by pair, for any template length and exponent, in float32 or float64."""

from typing import Any

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import aligned_empty, as_doubles, exp, lanes, lanes_from, maximum, power
from rulcore.kernels.simd.vectors import broadcast, inner_kernel, load, pointer, where

BLOCK = 16  # Templates that fill a whole number of vectors of either type, on any processor.
ROWS = 4  # Templates that share each load of the others.


@kernel
def mean_removed_templates(signal: np.ndarray, length: int, delay: int, count: int) -> np.ndarray:
    """The first `count` templates, as the columns of an array of `length` rows."""
    templates, sums = np.empty((length, count)), np.zeros(count)
    for k in range(length):
        samples = signal[k * delay :]
        for i in range(count):
            sums[i] += samples[i]
    for k in range(length):
        samples = signal[k * delay :]
        for i in range(count):
            templates[k, i] = samples[i] - sums[i] * (1 / length)
    return templates


@kernel
def in_blocks(templates: np.ndarray, order: np.ndarray, dtype: Any) -> np.ndarray:
    """The templates in this `order` and type. NaN, which matches nothing, fills the last block."""
    length, count = templates.shape
    stride = -(-count // BLOCK) * BLOCK
    blocks = aligned_empty(length * stride, dtype).reshape(length, stride)
    for k in range(length):
        for i in range(count):
            blocks[k, i] = templates[k, np.uint64(order[i])]
        for i in range(count, stride):
            blocks[k, i] = np.nan
    return blocks


@inner_kernel(forceinline=True)
def exponents(blocks: np.ndarray, i: int, j: int, n: float) -> Any:
    """``distance ** n`` from each of the `ROWS` templates at `i` to a vector of those from `j` on."""
    own, others = pointer(blocks, i), load(blocks, j)
    a, b, c, d = abs(others - own[0]), abs(others - own[1]), abs(others - own[2]), abs(others - own[3])
    for k in range(1, len(blocks)):
        own, others = pointer(own, blocks.shape[1]), load(blocks, k * blocks.shape[1] + j)
        a, b = maximum(a, abs(others - own[0])), maximum(b, abs(others - own[1]))
        c, d = maximum(c, abs(others - own[2])), maximum(d, abs(others - own[3]))
    return power(a, n), power(b, n), power(c, n), power(d, n)


@kernel
def partner_sum(blocks: np.ndarray, first_partners: np.ndarray, group: int, n: float) -> float:
    """Pair each template with those from its first partner to the end of its group, a whole number of blocks.

    The first partners never go down.
    """
    zeros, total = broadcast(blocks.dtype.type(0)), broadcast(0.0)
    width, last = len(lanes(zeros)), len(first_partners) - 1
    for start in range(0, last, group):
        end = min(start + group, blocks.shape[1])
        for i in range(start, min(end, last), ROWS):
            memberships, all_partners = zeros, first_partners[min(i + ROWS - 1, last)]
            for j in range(first_partners[i] // width * width, end, width):
                a, b, c, d = exponents(blocks, i, j, n)
                terms = exp(-a), exp(-b), exp(-c), exp(-d)
                if j >= all_partners:
                    memberships += (terms[0] + terms[1]) + (terms[2] + terms[3])
                else:
                    for row, term in enumerate(terms):
                        memberships += where(lanes_from(zeros, first_partners[min(i + row, last)] - j), term, zeros)
            total += as_doubles(memberships)
    return sum(lanes(total))


@kernel
def direct_sum(signal: np.ndarray, length: int, delay: int, count: int, n: float) -> float:
    """The sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates, in float32."""
    numbers = np.arange(count + 1)
    blocks = in_blocks(mean_removed_templates(signal, length, delay, count), numbers, np.float32)
    return partner_sum(blocks, numbers[1:], blocks.shape[1], n)
