"""The mean of the two envelopes of a signal, as one piecewise cubic.

Maxima and minima alternate, so one list of knots holds both envelopes: a knot's neighbours in its own envelope lie two
places away. Every step works on whole vectors of knots and may read past the end of the list.
"""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.decomposition.sifting_workspace import CHUNK, PIECE_ROW, SPAN, Knots, Workspace
from rulcore.kernels.simd.permutations import ahead, behind, count_lanes, permute, ranks, unzip_pairs, zip_pairs
from rulcore.kernels.simd.vectors import (
    LANES,
    broadcast,
    count_bits,
    fma,
    inner_kernel,
    lane_numbers,
    load,
    pointer,
    store,
    where,
)

REACH = 40
"""A piece depends on no knot further away than this."""

_WIDE = LANES == 16
_THIRD = np.float32(1 / 3)
_GAP = 32  # Between the equations of the even knots and those of the odd, in each row.


class _Equations(NamedTuple):
    """``c[k] = lower[k] c[k - reach] + upper[k] c[k + reach] + right[k]``, for the coefficients c of the squares."""

    lower: Any
    upper: Any
    right: Any


@inner_kernel
def fit_envelopes(knots: Knots, first: int, last: int, pieces: Any) -> None:
    """Fit cubic splines to the knots `first` to `last`, and write their mean to `pieces`.

    Only places 0 to `CHUNK` are fitted. Where the knots go on beyond those, the outer `REACH` pieces are wrong.

    The ends are not-a-knot, or natural for an envelope of three knots. Each spline is fitted to half the values, so
    that the mean is their sum.

    The tridiagonal equations are solved by cyclic reduction. They are so dominated by their diagonal that each step
    squares what couples them: from 1/2 to about 1/7, 1/100 and 1/20,000. One substitution then reaches float32
    precision.
    """
    end = min(last, CHUNK - 1)
    size = (end // (2 * LANES) + 1) * LANES
    # The equations borrow the coefficients' memory, which keeps more of the work in the processor's caches.
    curvatures = pointer(pieces, 2 * PIECE_ROW)
    even = _Equations(pieces, pointer(pieces, PIECE_ROW), pointer(pieces, 3 * PIECE_ROW))
    half = size + _GAP
    odd = _Equations(pointer(even.lower, half), pointer(even.upper, half), pointer(even.right, half))
    _write_equations(knots, first, last, even, odd, size)
    _reduce(odd.lower, odd.upper, odd.right, size, 2)
    _reduce(odd.lower, odd.upper, odd.right, size, 4)
    _solve(even, odd, size, curvatures)
    for outer in range(min(2, last - first - 5)):
        if first >= 0:
            _extend(knots.positions, curvatures, first + outer, 2)
        if last == end:
            _extend(knots.positions, curvatures, last - outer, -2)
    _sum_pieces(knots, end, pieces)


@inner_kernel
def _write_equations(knots: Knots, first: int, last: int, even: _Equations, odd: _Equations, size: int) -> None:
    """Write the equations of every other knot of each envelope, and those of the odd knots with the even ones removed.

    Each even knot shares its place with the odd knot before it. "In" and "out" are its intervals to the odd knots.
    """
    zero = width_last = slope_last = lower_last = upper_last = right_last = broadcast(np.float32(0))
    following = _intervals(knots, np.int64(0), zero, zero)
    for place in range(0, size, LANES):
        # The intervals are a step ahead, so that their divisions are over before the next ones wait for them.
        t_odd, y_odd, width_in, width_out, slope_in, slope_out = following
        following = _intervals(knots, 2 * (place + LANES), t_odd, y_odd)
        even_row = _row(width_in, width_out, slope_in - slope_out)
        odd_row = _row(behind(width_last, width_out, 2), width_in, behind(slope_last, slope_out, 2) - slope_in)
        if place == 0 or 2 * (place + LANES) > last - 3:
            places = unzip_pairs(lane_numbers(), lane_numbers() + LANES, 0) + 2 * place
            even_row, odd_row = _at_ends(even_row, places, first, last), _at_ends(odd_row, places - 2, first, last)

        before, diagonal, after, bend = even_row
        scale = -0.5 / diagonal
        lower, upper, right = before * scale, after * scale, bend * scale
        store(even.lower, place, lower)
        store(even.upper, place, upper)
        store(even.right, place, right)

        before, diagonal, after, bend = odd_row
        scale = -1 / fma(after, lower, fma(before, behind(upper_last, upper, 2), diagonal + diagonal))
        store(odd.lower, place, before * behind(lower_last, lower, 2) * scale)
        store(odd.upper, place, after * upper * scale)
        store(odd.right, place, fma(after, right, fma(before, behind(right_last, right, 2), bend)) * scale)
        width_last, slope_last = width_out, slope_out
        lower_last, upper_last, right_last = lower, upper, right
    store(odd.lower, size, zero)
    store(odd.upper, size, zero)
    for place in range(0, 8 + LANES, LANES):
        store(odd.right, size + place, zero)
        store(odd.right, -LANES - place, zero)


@inner_kernel(forceinline=True)
def _intervals(knots: Knots, knot: int, t_last: Any, y_last: Any) -> tuple:
    """Of two vectors of knots: the odd ones, and the widths and 1.5 times the slopes in and out of the even ones."""
    t_low, t_high = load(knots.positions, knot), load(knots.positions, knot + LANES)
    y_low, y_high = load(knots.values, knot), load(knots.values, knot + LANES)
    t, t_odd = unzip_pairs(t_low, t_high, 0), unzip_pairs(t_low, t_high, 1)
    y, y_odd = unzip_pairs(y_low, y_high, 0), unzip_pairs(y_low, y_high, 1)
    width_in, width_out = t - behind(t_last, t_odd, 2), t_odd - t
    slope_in, slope_out = 1.5 * (y - behind(y_last, y_odd, 2)) / width_in, 1.5 * (y_odd - y) / width_out
    return t_odd, y_odd, width_in, width_out, slope_in, slope_out


@inner_kernel
def _row(width_before: Any, width_after: Any, bend: Any) -> tuple:
    """A knot's equation: the weights of c before it, at it (halved) and after it, and what brings the sum to 0."""
    return width_before, width_before + width_after, width_after, bend


@inner_kernel(forceinline=True)
def _at_ends(row: tuple, knots: Any, first: int, last: int) -> tuple:
    """Fold each outermost knot into its neighbour's equation, and give it and all beyond it the equation c = 0."""
    before, diagonal, after, bend = row
    inside = (knots >= first + 2) & (knots <= last - 2)
    head, tail = knots <= min(first + 3, last - 4), knots >= max(last - 3, first + 4)
    width, inner = before + after, where(head, after, before)
    return (
        where(inside, where(head, 0, where(tail, (before - after) * width, before)), 0),
        where(inside, where(head | tail, 0.5 * (width + inner) * width, diagonal), 0.5),
        where(inside, where(tail, 0, where(head, (after - before) * width, after)), 0),
        where(inside, where(head | tail, bend * inner, bend), 0),
    )


@inner_kernel
def _extend(positions: Any, curvatures: Any, knot: int, inward: int) -> None:
    """Give an outermost knot the curvature that continues the piece next to its own."""
    t, c = pointer(positions, knot), pointer(curvatures, knot)
    c[0] = c[inward] + (c[inward] - c[2 * inward]) * (t[inward] - t[0]) / (t[2 * inward] - t[inward])


@inner_kernel(inline="always")
def _reduce(lower: Any, upper: Any, right: Any, end: int, reach: int) -> None:
    """A step of cyclic reduction: equations that tie knots `reach` apart come to tie those twice as far apart."""
    a_before = c_before = r_before = broadcast(np.float32(0))
    a, c, r = load(lower, 0), load(upper, 0), load(right, 0)
    for knot in range(0, end, LANES):
        a_after, c_after, r_after = load(lower, knot + LANES), load(upper, knot + LANES), load(right, knot + LANES)
        scale = 1 / fma(-a, behind(c_before, c, reach), fma(-c, ahead(a, a_after, reach), 1))
        remainder = fma(a, behind(r_before, r, reach), fma(c, ahead(r, r_after, reach), r))
        store(lower, knot, a * behind(a_before, a, reach) * scale)
        store(upper, knot, c * ahead(c, c_after, reach) * scale)
        store(right, knot, remainder * scale)
        a_before, c_before, r_before, a, c, r = a, c, r, a_after, c_after, r_after


@inner_kernel
def _solve(even: _Equations, odd: _Equations, size: int, solution: Any) -> None:
    """Finish the odd knots, and get the even knots from them."""
    value = _substitute(odd, np.int64(0))
    for place in range(0, size, LANES):
        following = _substitute(odd, place + LANES)
        after = ahead(value, following, 2)
        between = fma(load(even.lower, place), value, fma(load(even.upper, place), after, load(even.right, place)))
        store(solution, 2 * place, zip_pairs(between, after, 0))
        store(solution, 2 * place + LANES, zip_pairs(between, after, 1))
        value = following


@inner_kernel
def _substitute(odd: _Equations, place: int) -> Any:
    """Solve equations that reach 8 places, so weakly that their right sides can stand for the neighbours."""
    right = load(odd.right, place)
    if _WIDE:  # Such a vector, if read across two that were just written, would wait for them to reach the cache.
        before, after = behind(load(odd.right, place - 16), right, 8), ahead(right, load(odd.right, place + 16), 8)
    else:
        before, after = load(odd.right, place - 8), load(odd.right, place + 8)
    return fma(load(odd.lower, place), before, fma(load(odd.upper, place), after, right))


@inner_kernel
def _sum_pieces(knots: Knots, last: int, pieces: Any) -> None:
    """Add to the piece that starts at each knot the other envelope's piece, which started one knot earlier."""
    y_before = b_before = c_before = d_before = broadcast(np.float32(0))
    for knot in range(0, last, LANES):
        piece = pointer(pieces, knot)
        t, y, c = load(knots.positions, knot), 0.5 * load(knots.values, knot), load(piece, 2 * PIECE_ROW)
        width = load(knots.positions, knot + 2) - t
        per_width = 1 / width
        third = (load(piece, 2 * PIECE_ROW + 2) - c) * _THIRD
        b = fma(fma(load(knots.values, knot + 2), 0.5, -y), per_width, -width * (c + third))
        d = third * per_width

        # The other piece is rewritten about this knot, by Horner's rule.
        step = t - load(knots.positions, knot - 1)
        other_d = behind(d_before, d, 1)
        once = fma(other_d, step, behind(c_before, c, 1))
        twice = fma(other_d, step, once)
        chord = fma(once, step, behind(b_before, b, 1))
        store(piece, 0, y + fma(chord, step, behind(y_before, y, 1)))
        store(piece, PIECE_ROW, b + fma(twice, step, chord))
        store(piece, 2 * PIECE_ROW, c + fma(other_d, step, twice))
        store(piece, 3 * PIECE_ROW, d + other_d)
        y_before, b_before, c_before, d_before = y, b, c, d


@inner_kernel(forceinline=True)
def add_span(work: Workspace, span: int, start: Any, marks: int, origins: Any, piece: int, usual: int) -> None:
    """Add the mean of the envelopes to a span of the mean. Each sample takes the piece of the last knot before it.

    `start` is the span's position, in every lane, and `piece` that of the last sample before it.
    """
    mean, words = pointer(work.mean, span * SPAN), pointer(work.marks, span)
    low, high = count_bits(marks & 4**LANES - 1), count_bits(marks >> 2 * LANES & 4**LANES - 1)
    # The fewer the knots, the more vectors of samples can pick their pieces from one load.
    if LANES < 16 and usual < 2 and not marks:
        cubic, first = pointer(work.pieces, piece), start - origins[piece]
        a, b, c, d = cubic[0], cubic[PIECE_ROW], cubic[2 * PIECE_ROW], cubic[3 * PIECE_ROW]
        for sample in range(0, SPAN, LANES):
            _add_cubic(mean, sample, first + (lane_numbers() + sample), a, b, c, d)
    elif LANES > 4 and max(count_bits(marks), usual) < LANES:
        cubics = _load_cubics(origins, work.pieces, piece + (marks & 1), start)
        _add_cubics(mean, 0, cubics, ranks(words, marks, 0, 0))
        _add_cubics(mean, LANES, cubics, ranks(words, marks, 0, 1))
        _add_cubics(mean, 2 * LANES, cubics, ranks(words, marks, 0, 2))
        _add_cubics(mean, 3 * LANES, cubics, ranks(words, marks, 0, 3))
    elif LANES > 4 and usual < 2 * LANES and max(low, high) < LANES:
        for sample in range(0, SPAN, 2 * LANES):
            cubics = _load_cubics(origins, work.pieces, piece + (marks & 1), start)
            _add_cubics(mean, sample, cubics, ranks(words, marks, sample, 0))
            _add_cubics(mean, sample + LANES, cubics, ranks(words, marks, sample, 1))
            piece, marks = piece + low, marks >> 2 * LANES
    else:
        for sample in range(0, SPAN, LANES):
            cubics = _load_cubics(origins, work.pieces, piece + (marks & 1), start)
            _add_cubics(mean, sample, cubics, ranks(words, marks, sample, 0))
            piece, marks = piece + count_lanes(marks), marks >> LANES


@inner_kernel(forceinline=True)
def _load_cubics(origins: Any, pieces: Any, piece: int, start: Any) -> tuple:
    return (
        load(origins, piece) - start,
        load(pieces, piece),
        load(pieces, piece + PIECE_ROW),
        load(pieces, piece + 2 * PIECE_ROW),
        load(pieces, piece + 3 * PIECE_ROW),
    )


@inner_kernel(forceinline=True)
def _add_cubics(mean: Any, sample: int, cubics: tuple, lanes: Any) -> None:
    origin, a, b, c, d = cubics
    distance = (lane_numbers() + sample) - permute(origin, lanes)
    _add_cubic(mean, sample, distance, permute(a, lanes), permute(b, lanes), permute(c, lanes), permute(d, lanes))


@inner_kernel(forceinline=True)
def _add_cubic(mean: Any, sample: int, distance: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    store(mean, sample, load(mean, sample) + fma(fma(fma(d, distance, c), distance, b), distance, a))
