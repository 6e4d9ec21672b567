"""Counting the matching templates of a short series, for which comparing all samples costs less than sorting them.

The series is taken 64 samples at a time. Word i has a bit for each of those that matches sample i, so the matches of a
template are the bits that the words of its samples share, once each is shifted by its place in the template.
Samples are compared in float32, and again in float64 wherever rounding could have decided a match.
"""

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import DOUBLE_LANES, lanes, minimum
from rulcore.kernels.simd.vectors import LANES, bits, broadcast, count_bits, fma, inner_kernel, load

_WORD = 64
LONGEST_SERIES = 720 if LANES > 4 else 400  # Narrower vectors slow this count far more than the ranked one.
_WIDEST_TEMPLATE = 16  # Stretches overlap by this much.
_FARTHEST = 2.0**11  # In tolerances from the first sample. Beyond it, float32 is too coarse.


@kernel
def direct_pairs(samples: np.ndarray, bounds: np.ndarray, tolerance: float, m: int, delay: int) -> np.ndarray:
    """For each series between two `bounds`, its matching pairs at lengths `m` and ``m + 1``; -1 if it is not short."""
    pairs = np.full((len(bounds) - 1, 2), -1)
    series, rounded = np.zeros(LONGEST_SERIES + _WORD), np.zeros(LONGEST_SERIES + _WORD, np.float32)
    words, shared = np.empty(LONGEST_SERIES, np.int64), np.empty(LONGEST_SERIES, np.int64)
    span = m * delay
    for number in range(len(pairs) if span <= _WIDEST_TEMPLATE else 0):
        count = bounds[number + 1] - bounds[number] - span
        if count + span > LONGEST_SERIES:
            continue
        origin, extent = samples[bounds[number]], np.int32(0)
        for i in range(count + span):
            series[i] = samples[np.uint64(bounds[number] + i)]
            rounded[i] = place = (series[i] - origin) / tolerance
            extent = max(extent, np.int32(abs(place) if abs(place) < _FARTHEST else _FARTHEST))
        rounding = (extent + 3) * 2.0**-22 if extent < _FARTHEST else np.inf  # Of a squared distance near 1.
        shorter = longer = 0
        for stop in range(count, 1, span - _WORD):
            start = max(stop + span - _WORD, 0)
            is_sure = _match_rounded(rounded, start, stop + span, words) > rounding
            for i in range(0 if is_sure else stop + span):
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


@inner_kernel(forceinline=True)
def _match_rounded(rounded: np.ndarray, start: int, count: int, words: np.ndarray) -> float:
    """Fill `count` words from samples in units of the tolerance. Returns how near a squared distance came to 1."""
    nearest = ones = broadcast(np.float32(1))
    for i in range(count):
        word, near = 0, ones
        for lane in range(0, _WORD, LANES):
            distance = load(rounded, start + lane) - rounded[np.uint64(i)]
            excess = fma(distance, distance, -1.0)
            word |= bits(excess < 0) << lane
            near = minimum(abs(excess), near)  # In this order it skips a NaN that an earlier series left.
        words[i], nearest = word, minimum(near, nearest)
    return min(lanes(nearest))
