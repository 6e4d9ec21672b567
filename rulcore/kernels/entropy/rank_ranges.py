"""Turning "within a tolerance of this sample" into a range of ranks, after which matching needs integers only."""

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vectors import inner_kernel

LOW, HIGH, RANK = range(3)
_WALKS = 8


def sort_samples(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples' times in ascending order of value, and those values followed by infinity.

    Sorting keys that carry the time in their last bits takes a third as long as ``argsort``. That is needed only where
    the lost bits leave many samples out of order.
    """
    order, ascending = np.empty(signal.size, np.int64), np.empty(signal.size + 1)
    time_mask = (1 << signal.size.bit_length()) - 1
    _make_keys(signal, time_mask, order)
    order.sort()
    if not _gather(signal, time_mask, order, ascending):
        order = signal.argsort()
        _gather(signal, time_mask, order, ascending)
    return order, ascending


@kernel
def _make_keys(signal: np.ndarray, time_mask: int, keys: np.ndarray) -> None:
    origin = signal[0]  # An offset would use up the leading bits.
    for time in range(signal.size):
        bits = np.float64(signal[time] - origin).view(np.int64)
        keys[time] = (bits ^ (bits >> 63 & (2**63 - 1))) & ~time_mask | time


@kernel
def _gather(signal: np.ndarray, time_mask: int, order: np.ndarray, ascending: np.ndarray) -> bool:
    """Strip the keys to times and look up their values. Return whether a few moves made those ascend.

    Means of quantised samples often differ only in their last bits.
    """
    moves, highest = 0, -np.inf
    for rank in range(signal.size):
        time = order[rank] & time_mask
        value, place = signal[np.uint64(time)], rank
        if value < highest:
            while place and ascending[np.uint64(place - 1)] > value:
                order[place], ascending[place] = order[place - 1], ascending[place - 1]
                place -= 1
            moves += rank - place
            if moves > signal.size:
                return False
        else:
            highest = value
        order[np.uint64(place)], ascending[np.uint64(place)] = time, value
    ascending[signal.size] = np.inf
    return True


@inner_kernel
def rank_templates(order: np.ndarray, ascending: np.ndarray, tolerance: float, m: int, delay: int) -> np.ndarray:
    """Return ``(m + 1, 3, n)``: per sample of each template, the half-open range of ranks that it matches, and its own.

    Templates are in the order of their first samples. A sample past the signal's end has an empty range and rank n.
    """
    n = order.size
    templates = np.empty((m + 1, 3, n), np.uint32)
    _find_ranges(ascending, tolerance, templates.reshape(templates.size))
    ranks = np.empty(n + 1, np.uint32)
    ranks[n] = n
    for rank in range(n):
        ranks[np.uint64(order[rank])] = templates[0, RANK, rank] = rank
    for k in range(1, m + 1):
        for first in range(n):
            rank = templates[k, RANK, first] = ranks[np.uint64(min(order[first] + k * delay, n))]
            if rank < n:
                templates[k, LOW, first], templates[k, HIGH, first] = templates[0, LOW, rank], templates[0, HIGH, rank]
            else:
                templates[k, LOW, first] = templates[k, HIGH, first] = 0
    return templates


@inner_kernel
def _find_ranges(ascending: np.ndarray, tolerance: float, ranges: np.ndarray) -> None:
    """Write the n low ends of the ranges, then the n high ends.

    A walk of 2 n steps finds them: each step moves `high` if it is within the tolerance of `low`, or else `low`. Which
    one is unpredictable, so the steps have no branch, and several stretches are walked at once to keep the core busy.
    """
    n = ascending.size - 1
    steps = -(-2 * n // _WALKS)
    starts, lows = np.empty(_WALKS, np.int64), np.empty(_WALKS, np.int64)
    for walk in range(_WALKS):
        start = min(walk * steps, 2 * n - steps)
        low, most = max(start - n, 0), start // 2
        while low < most:
            middle = (low + most) // 2
            if ascending[start - middle - 1] - ascending[middle] <= tolerance:
                most = middle
            else:
                low = middle + 1
        starts[walk], lows[walk] = start, low
    for step in range(steps):
        for walk in range(_WALKS):
            low = lows[walk]
            high = starts[walk] + step - low
            beyond = np.int64(ascending[np.uint64(high)] - ascending[np.uint64(low)] > tolerance)
            ranges[np.uint64(high + beyond * (n + low - high))] = low + beyond * (high - low)
            lows[walk] = low + beyond
