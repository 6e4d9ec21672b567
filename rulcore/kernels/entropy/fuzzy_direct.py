"""The sum of memberships pair by pair, for any template length and exponent, in O(N) memory."""

import math

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import DOUBLE_LANES, exp, lanes, maximum, minimum, power
from rulcore.kernels.simd.vectors import broadcast, load

_NEGLECTED_SHARE = 1e-7
_HEADROOM = 500.0
_NOWHERE = 1e150  # Pads the last vector with templates that match nothing.
_PAIRS_BETWEEN_INTERRUPTS = 1 << 26  # Python sees Ctrl-C only between kernel calls.


def log_direct_sum(signal: np.ndarray, length: int, delay: int, count: int, n: float) -> float:
    """The log of the sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates. Always finite."""
    templates = np.array([signal[k * delay : k * delay + count] for k in range(length)])
    templates -= templates.mean(axis=0)
    padded = np.full((length, count + DOUBLE_LANES), _NOWHERE)
    templates.take(templates[0].argsort(), axis=1, out=padded[:, :count])
    total, shift = 0.0, np.inf
    step = 1 + _PAIRS_BETWEEN_INTERRUPTS // count
    for start in range(0, count - 1, step):
        total, shift = _add_pairs(padded, start, min(start + step, count - 1), n, total, shift)
    return math.log(total) - shift


@kernel
def _add_pairs(templates: np.ndarray, i: int, stop: int, n: float, total: float, shift: float) -> tuple[float, float]:
    """Pair columns `i` to `stop` with all later ones. The columns are sorted by their first sample.

    The sum is held as ``total * exp(-shift)``, with a shift near the smallest exponent so far, so it cannot underflow.
    """
    length, stride = templates.shape
    first, count = templates[0], stride - DOUBLE_LANES
    while i < stop:
        # All the pairs farther apart than this cannot add more than the neglected share of the sum so far.
        reach = (shift + np.log(count * count / (2 * _NEGLECTED_SHARE * total))) ** (1 / n)
        end = first[i] + reach * (1 + 1e-6)
        memberships, lowest = broadcast(0.0), broadcast(np.inf)
        j = i + 1
        while j < count and first[np.uint64(j)] <= end:
            distance = load(first, j) - first[i]
            for k in range(1, length):
                distance = maximum(distance, abs(load(templates, k * stride + j) - templates[np.uint64(k), i]))
            exponent = power(distance, n)
            lowest = minimum(lowest, exponent)
            memberships += exp(shift - exponent)
            j += DOUBLE_LANES
        nearest = min(lanes(lowest))
        if shift - nearest > _HEADROOM:  # The row may have overflowed, so it is done again.
            total *= np.exp(nearest - shift)
            shift = nearest
        else:
            total += sum(lanes(memberships))
            i += 1
    return total, shift
