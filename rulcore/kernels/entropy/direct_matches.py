"""Counting the matching templates of a short series, for which comparing all samples costs less than sorting them.

The series is taken 64 samples at a time. Word i has a bit for each of those that matches sample i, so the matches of a
template are the bits that the words of its samples share, once each is shifted by its place in the template.
"""

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import DOUBLE_LANES
from rulcore.kernels.simd.vectors import bits, count_bits, load

_WORD = 64
LONGEST_SERIES = 720
_WIDEST_TEMPLATE = 16  # Stretches overlap by this much.


@kernel
def direct_pairs(samples: np.ndarray, bounds: np.ndarray, tolerance: float, m: int, delay: int) -> np.ndarray:
    """For each series between two `bounds`, its matching pairs at lengths `m` and ``m + 1``; -1 if it is not short."""
    pairs = np.full((len(bounds) - 1, 2), -1)
    series = np.zeros(LONGEST_SERIES + _WORD)
    words, shared = np.empty(LONGEST_SERIES, np.int64), np.empty(LONGEST_SERIES, np.int64)
    span = m * delay
    for number in range(len(pairs) if span <= _WIDEST_TEMPLATE else 0):
        count = bounds[number + 1] - bounds[number] - span
        if count + span > LONGEST_SERIES:
            continue
        for i in range(count + span):
            series[i] = samples[np.uint64(bounds[number] + i)]
        shorter = longer = 0
        for stop in range(count, 1, span - _WORD):
            start = max(stop + span - _WORD, 0)
            for i in range(stop + span):
                word = 0
                for lane in range(0, _WORD, DOUBLE_LANES):
                    word |= bits(abs(load(series, start + lane) - series[i]) <= tolerance) << lane
                words[i] = word
            for i in range(stop):  # The templates after the i-th.
                shared[i] = ((1 << (stop - start)) - 1) & (-1 << max(i + 1 - start, 0))
            for shift in range(0, span, delay):
                for i in range(stop):
                    shared[i] &= words[np.uint64(i + shift)] >> shift
            for i in range(stop):
                shorter += count_bits(shared[i])
                longer += count_bits(shared[i] & words[np.uint64(i + span)] >> span)
        pairs[number, 0], pairs[number, 1] = shorter, longer
    return pairs
