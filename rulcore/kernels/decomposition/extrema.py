"""The knots of the envelopes: the extrema of the sifted signal, and their mirror images beyond its ends."""

import numpy as np

from rulcore.kernels.decomposition.sifting_workspace import SPAN, Workspace, count_spans, is_sparse
from rulcore.kernels.simd.vectors import (
    LANES,
    behind,
    bits,
    broadcast,
    compress,
    count_bits,
    fma,
    inner_kernel,
    lane_numbers,
    load,
    pointer,
    store,
)

ROUNDING = np.float32(2**-21)
"""A wiggle of this share of the signal's peak may be float32 rounding, so it makes no extrema."""

_MIRRORED = 4  # Knots added at each end, two for each envelope.
_FAR = np.float32(1e20)


@inner_kernel
def start_sifting(work: Workspace) -> bool:
    """Clear the mean, and say whether the signal repeats a sample."""
    # A steep rise out of the last sample, like that into the first, spares the search any special case at the ends.
    for lane in range(SPAN):
        work.signal[work.length + lane] = _FAR * np.float32(lane + 1)
    previous, ties = broadcast(-_FAR), 0
    for sample in range(0, count_spans(work) * SPAN, LANES):
        store(work.mean, sample, broadcast(np.float32(0)))
        heights = load(work.signal, sample)
        ties |= bits(heights == behind(previous, heights, 1))
        previous = heights
    return ties != 0


@inner_kernel
def find_extrema(work: Workspace, plateaus: bool, expected: int) -> tuple[int, int, bool]:
    """List the extrema of the sifted signal. Return the places of the first and last, and if any is a plateau.

    Sifting makes no plateaus, so once there are none, only wiggles of the size of rounding need care.
    """
    first, last, end = _MIRRORED, _list_turns(work, expected), work.length - 1
    if first <= last and work.positions[first] == 0:
        _flip_mark(work, work.positions[first])
        first += 1
    if first <= last and work.positions[last] == end:
        _flip_mark(work, work.positions[last])
        last -= 1
    work.values[first - 1], work.values[last + 1] = _height(work, 0), _height(work, end)
    slight = 0
    store(work.values, last + 2, fma(lane_numbers(), _FAR, _FAR))
    for knot in range(first - 1, last + 1, LANES):
        slight |= bits(abs(load(work.values, knot + 1) - load(work.values, knot)) <= ROUNDING)
    if plateaus or (slight and _may_be_rounding(work, first, last)):
        last, plateaus = _prune_and_centre(work, first, last)
        work.values[last + 1] = _height(work, end)
    return first, last, plateaus


@inner_kernel
def _list_turns(work: Workspace, extrema: int) -> int:
    """List the samples at which the sifted signal starts or stops rising, and return the place of the last."""
    always = np.int64(not is_sparse(work, extrema))
    samples, high, found, was_rising = lane_numbers() - 1, broadcast(-_FAR), _MIRRORED, 1
    for span in range(count_spans(work)):
        signal, mean = pointer(work.signal, span * SPAN), pointer(work.mean, span * SPAN)
        low = load(signal, 0) - load(mean, 0)
        before_low = behind(high, low, 1)
        high = load(signal, LANES) - load(mean, LANES)
        before_high = behind(low, high, 1)
        rising = bits(low > before_low) | bits(high > before_high) << LANES
        turns = (rising ^ (rising << 1 | was_rising)) & 2**SPAN - 1
        work.marks[span] = turns
        if turns | always:
            store(work.positions, found, compress(samples, turns))
            store(work.values, found, compress(before_low, turns))
            middle = found + count_bits(turns & 2**LANES - 1)
            store(work.positions, middle, compress(samples + LANES, turns >> LANES))
            store(work.values, middle, compress(before_high, turns >> LANES))
            found += count_bits(turns)
        samples, was_rising = samples + SPAN, rising >> SPAN - 1
    return found - 1


@inner_kernel
def _may_be_rounding(work: Workspace, first: int, last: int) -> bool:
    """Whether some slight wiggle is flat, or lies at an end or in a smooth stretch. Between steep steps it is real."""
    for knot in range(first - 1, last + 1):
        change = abs(work.values[knot + 1] - work.values[knot])
        if change > ROUNDING:
            continue
        if change == 0 or knot < first or knot == last:
            return True
        step_in = work.values[knot] - _height(work, np.int64(work.positions[knot]) - 1)
        step_out = work.values[knot + 1] - _height(work, np.int64(work.positions[knot + 1]) + 1)
        if min(abs(step_in), abs(step_out)) <= 4 * ROUNDING:
            return True
    return False


@inner_kernel
def _prune_and_centre(work: Workspace, first: int, last: int) -> tuple[int, bool]:
    """Keep the turns that are larger than rounding, and move each to the middle of its plateau."""
    for span in range(count_spans(work)):
        work.marks[span] = 0
    kept, direction, plateaus = first - 1, np.float32(0), False
    best, position = work.values[first - 1], np.float32(0)
    for knot in range(first, last + 2):
        change = work.values[knot] - best
        if change * direction <= 0:
            if abs(change) <= ROUNDING:
                continue
            if direction:
                left = right = np.int64(position)
                while left > 0 and 2 * abs(_height(work, left - 1) - best) <= ROUNDING:
                    left -= 1
                while right < work.length - 1 and 2 * abs(_height(work, right + 1) - best) <= ROUNDING:
                    right += 1
                kept += 1
                plateaus |= bool(left < right)
                work.positions[kept], work.values[kept] = np.rint(0.5 * (left + right)), best
                _flip_mark(work, work.positions[kept])
            direction = np.float32(1 if change > 0 else -1)
        best, position = work.values[knot], work.positions[knot]
    return kept, plateaus


@inner_kernel
def mirror_end(work: Workspace, knot: int, count: int, inward: int) -> tuple[int, int]:
    """Add mirrored knots beyond `knot`, the outermost of `count` extrema, by the rule of Rilling et al. (2003).

    Return the outermost new knot, and the innermost knot that lies at or beyond the end of the signal.
    """
    positions, values = pointer(work.positions, knot), pointer(work.values, knot)
    end = np.float32(0 if inward > 0 else work.length - 1)
    height = _height(work, np.int64(end))
    if (height <= values[inward]) if values[0] > values[inward] else (height >= values[inward]):
        # The end lies outside the first swing, so it serves as an extremum and as the mirror.
        positions[-inward], values[-inward] = end, height
        for step in range(_MIRRORED - 1):
            positions[-inward * (step + 2)] = 2 * end - positions[inward * step]
            values[-inward * (step + 2)] = values[inward * step]
        return knot - inward * _MIRRORED, knot - inward
    added = min(_MIRRORED, count - 1)
    if inward * (2 * positions[0] - positions[inward * (added - 1)] - end) <= 0:
        # The outermost extremum is the mirror. Some images may fall within the signal.
        beyond = knot - inward
        for step in range(1, added + 1):
            image = 2 * positions[0] - positions[inward * step]
            positions[-inward * step], values[-inward * step] = image, values[inward * step]
            if inward * (image - end) > 0:
                _flip_mark(work, image)
                beyond -= inward
        return knot - inward * added, beyond
    # Those images would not reach the end, so the end is the mirror. Swapping them in pairs keeps the envelopes apart.
    added = min(_MIRRORED, count // 2 * 2)
    for step in range(added):
        positions[-inward * (step + 1)] = 2 * end - positions[inward * (step ^ 1)]
        values[-inward * (step + 1)] = values[inward * (step ^ 1)]
    return knot - inward * added, knot - inward


@inner_kernel
def count_crossings(work: Workspace, first: int, last: int) -> int:
    """The signal is monotonic between knots, so their signs and those of its ends tell its zero crossings."""
    crossings = 0
    for knot in range(first - 1, last + 1):
        crossings += (work.values[knot] > 0) != (work.values[knot + 1] > 0)
    return crossings


@inner_kernel
def _height(work: Workspace, sample: int) -> float:
    return work.signal[sample] - work.mean[sample]


@inner_kernel
def _flip_mark(work: Workspace, position: float) -> None:
    place = np.uint32(position + np.float32(1))
    work.marks[place // SPAN] ^= 1 << place % SPAN
