"""Sifting: taking the mean of the envelopes off a signal, again and again, until a mode is left.

The work is in float32, on a signal scaled to a peak of about 1. The signal itself is never changed: the means are
summed beside it. That sum is the next residue, and it carries only its own rounding, not that of the larger modes.
"""

from typing import Any

import numpy as np

from rulcore.kernels.decomposition.extrema import (
    Search,
    count_crossings,
    find_extrema,
    mirror_end,
    search_span,
    start_search,
    start_sifting,
)
from rulcore.kernels.decomposition.sifting_workspace import CHUNK, SPAN, Knots, Workspace, count_spans
from rulcore.kernels.decomposition.splines import REACH, add_span, fit_envelopes
from rulcore.kernels.simd.vectors import LANES, broadcast, count_bits, inner_kernel, load, pointer, prefetch, store

FEWEST_EXTREMA = 3

_LAG = 3  # Spans by which the search trails the mean, so that it need not wait for it.


@inner_kernel
def sift(work: Workspace, sifts: int, s_number: int, upcoming: tuple) -> bool:
    """Sift ``work.signal`` `sifts` times, or until the S-number, unless it is 0, is met. Say whether it held a mode.

    The mode is ``work.signal - work.mean``. With no mode, ``work.mean`` is the signal. `upcoming` points to two
    rows that the caller will read next, and which are fetched from memory meanwhile.
    """
    knots, spare = work.knots, work.spare_knots
    first, last, plateaus = start_sifting(work)
    if last - first + 1 < FEWEST_EXTREMA:
        for sample in range(0, work.length, LANES):
            store(work.mean, sample, load(work.signal, sample))
        return False
    streak = extrema_before = crossings_before = 0
    for sifts_left in range(sifts - 1, -1, -1):
        usual = _usual_marks(work, last - first + 1)
        quarter = pointer(upcoming[sifts_left & 1], (sifts_left >> 1 & 3) * (work.length // 4))
        search = _sift_once(work, knots, first, last, spare, usual, sifts_left > 0, quarter)
        if not sifts_left:
            break
        if search.span:  # Otherwise the same memory serves again, and more of the work stays in the caches.
            knots, spare = spare, knots
        first, last, plateaus = find_extrema(work, knots, search, usual, plateaus)
        extrema = last - first + 1
        if extrema < FEWEST_EXTREMA:
            break
        if s_number:
            crossings = count_crossings(knots, first, last)
            streak = streak + 1 if extrema == extrema_before and crossings == crossings_before else 1
            if streak >= s_number and abs(extrema - crossings) <= 1:
                break
            extrema_before, crossings_before = extrema, crossings
    return True


@inner_kernel
def _usual_marks(work: Workspace, extrema: int) -> int:
    """A number of marks that few spans exceed, or 0 if most have none.

    Each span counts as having at least so many, since a short cut that is taken irregularly costs more than it saves.
    """
    return int(np.float32(extrema) * np.float32(1.2 * SPAN) / np.float32(work.length) + np.float32(0.5))


@inner_kernel
def _sift_once(
    work: Workspace, knots: Knots, first: int, last: int, found: Knots, usual: int, searching: bool, upcoming: Any
) -> Search:
    """Add the mean of the envelopes through the extrema `first` to `last`, and perhaps start to search for the next."""
    extrema = last - first + 1
    first, piece = mirror_end(work, knots, first, extrema, np.int64(1))
    last, _ = mirror_end(work, knots, last, extrema, np.int64(-1))
    span, search = np.int64(0), start_search()
    while span < count_spans(work):
        # Fit the next chunk of knots, and use its pieces up to the last that is sure to be right.
        skipped = max(piece - REACH, 0) // LANES * LANES
        knots = Knots(pointer(knots.positions, skipped), pointer(knots.values, skipped))
        first, last, piece = first - skipped, last - skipped, piece - skipped
        fit_envelopes(knots, first, last, work.pieces)
        chunk = knots.positions, piece, 2 * CHUNK if last < CHUNK else CHUNK - REACH
        # With sparse extrema and the 32 registers of AVX-512, adding and searching are faster together. Each call
        # becomes a loop of its own, since one loop for both runs out of registers.
        if LANES == 16 and searching and usual < LANES:
            span, piece, search = _add_chunk(work, chunk, span, usual, found, search, np.bool_(True), upcoming)
        else:
            span, piece, search = _add_chunk(work, chunk, span, usual, found, search, np.bool_(False), upcoming)
    return search


@inner_kernel(forceinline=True)
def _add_chunk(
    work: Workspace, chunk: tuple, span: int, usual: int, found: Knots, search: Search, searching: bool, upcoming: Any
) -> tuple[int, int, Search]:
    """Add the fitted pieces to the mean, from `span` on. Return the span, the piece and the search to go on from."""
    origins, piece, limit = chunk
    start, marks = broadcast(np.float32(span * SPAN)), work.marks[span]
    while span < count_spans(work) and piece + count_bits(marks) < limit:
        following = work.marks[span + 1]  # Read before the stores, so that `ranks` reads the marks anew.
        prefetch(upcoming, span * LANES)
        add_span(work, span, start, marks, origins, piece, usual)
        if searching and span >= _LAG:
            search = search_span(work, found, search, np.int64(1))
        span, piece, start, marks = span + 1, piece + count_bits(marks), start + SPAN, following
    return span, piece, search


@inner_kernel
def count_extrema(work: Workspace) -> int:
    """The number of extrema of ``work.signal``."""
    first, last, _ = start_sifting(work)
    return last - first + 1
