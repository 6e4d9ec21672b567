"""The knots of the envelopes: the extrema of the sifted signal, and their mirror images beyond its ends."""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.decomposition.sifting_workspace import SPAN, Knots, Workspace, count_spans
from rulcore.kernels.simd.permutations import (
    COMPRESSES_BYTES,
    behind,
    compress,
    compress_four,
    count_lanes,
    joined_bits,
)
from rulcore.kernels.simd.vector_math import minimum
from rulcore.kernels.simd.vectors import (
    LANES,
    bits,
    broadcast,
    count_bits,
    inner_kernel,
    lane_numbers,
    load,
    pointer,
    store,
)

ROUNDING = np.float32(2**-21)
"""A wiggle of this share of the signal's peak may be float32 rounding, so it makes no extrema."""

_MIRRORED = 4  # Knots added at each end, two for each envelope.
_DELAY = int(COMPRESSES_BYTES)  # Spans by which listing trails marking, so that it need not wait for the marks.
_FAR = np.float32(1e20)
_WORD = 2**SPAN - 1 if SPAN < 64 else -1


class Search(NamedTuple):
    """A search for the samples at which the sifted signal starts or stops rising, which has come up to `span`."""

    span: int
    found: int
    position: Any
    """The place of the next knot, and in every lane the first position that it can have."""
    heights: Any
    rising: int
    """The last vector of samples, and 1 if the last of them rose."""
    unlisted: tuple
    """The heights before each sample of a span, and its marks, while they wait to be listed."""


@inner_kernel
def start_sifting(work: Workspace) -> tuple[int, int, bool]:
    """Clear the mean, and list the signal's extrema in ``work.knots``. Return what `find_extrema` does."""
    # A steep rise out of the last sample, like that into the first, spares the search any special case at the ends.
    _write_ramp(work.signal, work.length)
    search, ties = start_search(), 0
    for start in range(0, work.length, SPAN):
        previous = search.heights
        for sample in range(0, SPAN, LANES):
            store(work.mean, start + sample, broadcast(np.float32(0)))
            heights = load(work.signal, start + sample)
            ties |= bits(heights == behind(previous, heights, 1))
            previous = heights
        search = search_span(work, work.knots, search, np.int64(LANES))
    return find_extrema(work, work.knots, search, np.int64(LANES), ties != 0)


@inner_kernel
def _write_ramp(row: Any, place: int) -> None:
    for lane in range(0, SPAN, LANES):
        store(row, place + lane, (lane_numbers() + (lane + 1)) * _FAR)


@inner_kernel
def start_search() -> Search:
    low = broadcast(-_FAR)
    return Search(0, _MIRRORED, broadcast(np.float32(-1 - _DELAY * SPAN)), low, 1, ((low, low, low, low), 0))


@inner_kernel(forceinline=True)
def search_span(work: Workspace, knots: Knots, search: Search, usual: int) -> Search:
    """Mark the turns of one more span and list those of one more, in the way that suits `usual` turns or more."""
    span, found, position, heights, was_rising, unlisted = search
    signal, mean = pointer(work.signal, span * SPAN), pointer(work.mean, span * SPAN)
    a, b = load(signal, 0) - load(mean, 0), load(signal, LANES) - load(mean, LANES)
    c, d = load(signal, 2 * LANES) - load(mean, 2 * LANES), load(signal, 3 * LANES) - load(mean, 3 * LANES)
    before = behind(heights, a, 1), behind(a, b, 1), behind(b, c, 1), behind(c, d, 1)
    rising = joined_bits((a > before[0], b > before[1], c > before[2], d > before[3]))
    work.marks[span] = turns = (rising ^ (rising << 1 | was_rising)) & _WORD
    if COMPRESSES_BYTES:
        (before, turns), unlisted = unlisted, (before, turns)
        count = count_bits(turns)
        _list(knots, found, position, compress_four(before, turns, 0))
        if max(count, usual) > LANES:
            _list(knots, found + LANES, position, compress_four(before, turns, 1))
            if max(count, usual) > 2 * LANES:
                _list(knots, found + 2 * LANES, position, compress_four(before, turns, 2))
                if count > 3 * LANES:
                    _list(knots, found + 3 * LANES, position, compress_four(before, turns, 3))
        found += count
    elif turns | usual:
        for part in range(4):
            _list(knots, found, position + part * LANES, compress(before[part], turns >> part * LANES))
            found += count_lanes(turns >> part * LANES)
    return Search(span + 1, found, position + SPAN, d, rising >> SPAN - 1 & 1, unlisted)


@inner_kernel(forceinline=True)
def _list(knots: Knots, place: int, position: Any, compressed: tuple) -> None:
    store(knots.positions, place, position + compressed[0])
    store(knots.values, place, compressed[1])


@inner_kernel
def find_extrema(work: Workspace, knots: Knots, search: Search, usual: int, plateaus: bool) -> tuple[int, int, bool]:
    """Finish a search. Return the places of the first and last extrema, and whether any is a plateau.

    Sifting makes no plateaus, so once there are none, only wiggles of the size of rounding need care.
    """
    while search.span < count_spans(work) + _DELAY:
        search = search_span(work, knots, search, usual)
    first, last, end = _MIRRORED, search.found - 1, work.length - 1
    if first <= last and knots.positions[first] == 0:
        _flip_mark(work, knots.positions[first])
        first += 1
    if first <= last and knots.positions[last] == end:
        _flip_mark(work, knots.positions[last])
        last -= 1
    knots.values[first - 1], knots.values[last + 1] = _height(work, 0), _height(work, end)
    if plateaus or _may_hold_rounding(work, knots, first, last):
        last, plateaus = _prune_and_centre(work, knots, first, last)
        knots.values[last + 1] = _height(work, end)
    return first, last, plateaus


@inner_kernel
def _may_hold_rounding(work: Workspace, knots: Knots, first: int, last: int) -> bool:
    """Whether some slight wiggle is flat, or lies at an end or in a smooth stretch. Between steep steps it is real."""
    positions, values = knots
    _write_ramp(values, last + 2)
    for start in range(0, last + 1, SPAN):  # From 0, so that half of the loads keep within a cache line.
        least = broadcast(_FAR)
        for knot in range(0, SPAN, LANES):
            least = minimum(least, abs(load(values, start + knot + 1) - load(values, start + knot)))
        if not bits(least <= ROUNDING):
            continue
        for knot in range(max(start, first - 1), start + SPAN):  # The ramp makes no wiggles.
            change = abs(values[knot + 1] - values[knot])
            if change > ROUNDING:
                continue
            if change == 0 or knot < first or knot == last:
                return True
            step_in = values[knot] - _height(work, np.int64(positions[knot]) - 1)
            step_out = values[knot + 1] - _height(work, np.int64(positions[knot + 1]) + 1)
            if min(abs(step_in), abs(step_out)) <= 4 * ROUNDING:
                return True
    return False


@inner_kernel
def _prune_and_centre(work: Workspace, knots: Knots, first: int, last: int) -> tuple[int, bool]:
    """Keep the turns that are larger than rounding, and move each to the middle of its plateau."""
    for span in range(count_spans(work)):
        work.marks[span] = 0
    kept, direction, plateaus = first - 1, np.float32(0), False
    best, position = knots.values[first - 1], np.float32(0)
    for knot in range(first, last + 2):
        change = knots.values[knot] - best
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
                knots.positions[kept], knots.values[kept] = np.rint(0.5 * (left + right)), best
                _flip_mark(work, knots.positions[kept])
            direction = np.float32(1 if change > 0 else -1)
        best, position = knots.values[knot], knots.positions[knot]
    return kept, plateaus


@inner_kernel
def mirror_end(work: Workspace, knots: Knots, knot: int, count: int, inward: int) -> tuple[int, int]:
    """Add mirrored knots beyond `knot`, the outermost of `count` extrema, by the rule of Rilling et al. (2003).

    Return the outermost new knot, and the innermost knot that lies at or beyond the end of the signal.
    """
    positions, values = pointer(knots.positions, knot), pointer(knots.values, knot)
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
def count_crossings(knots: Knots, first: int, last: int) -> int:
    """The signal is monotonic between knots, so their signs and those of its ends tell its zero crossings."""
    crossings = 0
    for knot in range(first - 1, last + 1):
        crossings += (knots.values[knot] > 0) != (knots.values[knot + 1] > 0)
    return crossings


@inner_kernel
def _height(work: Workspace, sample: int) -> float:
    return work.signal[sample] - work.mean[sample]


@inner_kernel
def _flip_mark(work: Workspace, position: float) -> None:
    place = np.int64(position) + 1
    work.marks[place // SPAN] ^= 1 << place % SPAN
