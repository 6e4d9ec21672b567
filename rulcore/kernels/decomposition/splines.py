"""The mean of the two envelopes of a signal, as one piecewise cubic.

Maxima and minima alternate, so one list of knots holds both envelopes: a knot's neighbours in its own envelope lie two
places away. Every step works on whole vectors of knots and may read past the end of the list.
"""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.decomposition.sifting_workspace import SPAN, Workspace, count_spans, is_sparse
from rulcore.kernels.simd.vectors import (
    LANES,
    ahead,
    behind,
    broadcast,
    count_bits,
    fma,
    inner_kernel,
    lane_numbers,
    load,
    permute,
    pointer,
    ranks,
    store,
    unzip_pairs,
    where,
    zip_pairs,
)

_THIRD = np.float32(1 / 3)
_CROWDED = 2.6  # With fewer samples than this to an extremum, the pieces of a span often overflow one vector.


class _Equations(NamedTuple):
    """``c[k] = lower[k] c[k - reach] + upper[k] c[k + reach] + right[k]``, where c is half the second derivative."""

    lower: Any
    upper: Any
    right: Any


@inner_kernel
def fit_envelopes(work: Workspace, first: int, last: int) -> None:
    """Fit cubic splines to the knots `first` to `last`, and leave their sum in `work`.

    The ends are not-a-knot, or natural for an envelope of three knots.

    The tridiagonal equations are solved by cyclic reduction. They are so dominated by their diagonal that each step
    squares what couples them: from 1/2 to about 1/7, 1/100 and 1/20,000. One substitution then reaches float32
    precision.
    """
    size = (last // (2 * LANES) + 1) * LANES
    # The equations borrow the coefficients' memory, which keeps more of the work in the processor's caches.
    even = _Equations(work.constant, work.linear, work.cubic)
    odd = _Equations(pointer(even.lower, size), pointer(even.upper, size), pointer(even.right, size))
    _write_equations(work, first, last, even, odd, size)
    _reduce(odd.lower, odd.upper, odd.right, size, 2)
    _reduce(odd.lower, odd.upper, odd.right, size, 4)
    _solve(even, odd, size, work.quadratic)
    for outer in range(min(2, last - first - 5)):
        _extend(work, first + outer, 2)
        _extend(work, last - outer, -2)
    _sum_pieces(work, last)


@inner_kernel
def _write_equations(work: Workspace, first: int, last: int, even: _Equations, odd: _Equations, size: int) -> None:
    """Write the equations of every other knot of each envelope, and those of the odd knots with the even ones removed.

    Each even knot shares its place with the odd knot before it. "In" and "out" are its intervals to the odd knots.
    """
    zero = t_last = y_last = width_last = slope_last = lower_last = upper_last = right_last = broadcast(np.float32(0))
    knots = unzip_pairs(lane_numbers(), lane_numbers() + LANES, 0)
    for place in range(0, size, LANES):
        t_low, t_high = load(work.positions, 2 * place), load(work.positions, 2 * place + LANES)
        y_low, y_high = load(work.values, 2 * place), load(work.values, 2 * place + LANES)
        t, t_odd = unzip_pairs(t_low, t_high, 0), unzip_pairs(t_low, t_high, 1)
        y, y_odd = unzip_pairs(y_low, y_high, 0), unzip_pairs(y_low, y_high, 1)
        width_in, width_out = t - behind(t_last, t_odd, 2), t_odd - t
        slope_in, slope_out = 3 * (y - behind(y_last, y_odd, 2)) / width_in, 3 * (y_odd - y) / width_out
        even_row = _row(width_in, width_out, slope_in - slope_out)
        odd_row = _row(behind(width_last, width_out, 2), width_in, behind(slope_last, slope_out, 2) - slope_in)
        if place == 0 or 2 * (place + LANES) > last - 3:
            even_row, odd_row = _at_ends(even_row, knots, first, last), _at_ends(odd_row, knots - 2, first, last)

        before, diagonal, after, bend = even_row
        scale = -1 / diagonal
        lower, upper, right = before * scale, after * scale, bend * scale
        store(even.lower, place, lower)
        store(even.upper, place, upper)
        store(even.right, place, right)

        before, diagonal, after, bend = odd_row
        scale = -1 / fma(after, lower, fma(before, behind(upper_last, upper, 2), diagonal))
        store(odd.lower, place, before * behind(lower_last, lower, 2) * scale)
        store(odd.upper, place, after * upper * scale)
        store(odd.right, place, fma(after, right, fma(before, behind(right_last, right, 2), bend)) * scale)
        t_last, y_last, width_last, slope_last = t_odd, y_odd, width_out, slope_out
        lower_last, upper_last, right_last = lower, upper, right
        knots += 2 * LANES
    store(odd.lower, size, zero)
    store(odd.upper, size, zero)
    store(odd.right, size, zero)


@inner_kernel
def _row(width_before: Any, width_after: Any, bend: Any) -> tuple:
    """A knot's equation: the weights of c at the knots before, at and after it, and a term that brings the sum to 0."""
    return width_before, 2 * (width_before + width_after), width_after, bend


@inner_kernel(forceinline=True)
def _at_ends(row: tuple, knots: Any, first: int, last: int) -> tuple:
    """Fold each outermost knot into its neighbour's equation, and give it and all beyond it the equation c = 0."""
    before, diagonal, after, bend = row
    inside = (knots >= first + 2) & (knots <= last - 2)
    head, tail = knots <= min(first + 3, last - 4), knots >= max(last - 3, first + 4)
    width, inner = before + after, where(head, after, before)
    return (
        where(inside, where(head, 0, where(tail, (before - after) * width, before)), 0),
        where(inside, where(head | tail, (width + inner) * width, diagonal), 1),
        where(inside, where(tail, 0, where(head, (after - before) * width, after)), 0),
        where(inside, where(head | tail, bend * inner, bend), 0),
    )


@inner_kernel
def _extend(work: Workspace, knot: int, inward: int) -> None:
    """Give an outermost knot the curvature that continues the piece next to its own."""
    t, c = pointer(work.positions, knot), pointer(work.quadratic, knot)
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
    """Finish the odd knots, whose equations now reach 8 places, and get the even knots from them."""
    right, right_after = load(odd.right, 0), load(odd.right, LANES)
    value = fma(load(odd.upper, 0), ahead(right, right_after, 8), right)
    value = fma(load(odd.lower, 0), behind(broadcast(np.float32(0)), right, 8), value)
    for place in range(0, size, LANES):
        right_before, right, right_after = right, right_after, load(odd.right, min(place + 2 * LANES, size))
        following = fma(load(odd.upper, place + LANES), ahead(right, right_after, 8), right)
        following = fma(load(odd.lower, place + LANES), behind(right_before, right, 8), following)
        after = ahead(value, following, 2)
        between = fma(load(even.lower, place), value, fma(load(even.upper, place), after, load(even.right, place)))
        store(solution, 2 * place, zip_pairs(between, after, 0))
        store(solution, 2 * place + LANES, zip_pairs(between, after, 1))
        value = following


@inner_kernel
def _sum_pieces(work: Workspace, last: int) -> None:
    """Add to the piece that starts at each knot the other envelope's piece, which started one knot earlier."""
    t_before = y_before = b_before = c_before = d_before = broadcast(np.float32(0))
    for knot in range(0, last, LANES):
        t, y, c = load(work.positions, knot), load(work.values, knot), load(work.quadratic, knot)
        width = load(work.positions, knot + 2) - t
        per_width = 1 / width
        third = (load(work.quadratic, knot + 2) - c) * _THIRD
        b = fma(load(work.values, knot + 2) - y, per_width, -width * (c + third))
        d = third * per_width

        # The other piece is rewritten about this knot, by Horner's rule.
        step = t - behind(t_before, t, 1)
        other_d = behind(d_before, d, 1)
        once = fma(other_d, step, behind(c_before, c, 1))
        twice = fma(other_d, step, once)
        chord = fma(once, step, behind(b_before, b, 1))
        store(work.origins, knot, t)
        store(work.constant, knot, y + fma(chord, step, behind(y_before, y, 1)))
        store(work.linear, knot, b + fma(twice, step, chord))
        store(work.quadratic, knot, c + fma(other_d, step, twice))
        store(work.cubic, knot, d + other_d)
        t_before, y_before, b_before, c_before, d_before = t, y, b, c, d


@inner_kernel
def add_mean_envelope(work: Workspace, piece: int, extrema: int) -> None:
    """Add half the fitted sum of the envelopes to the mean. `piece` is the one that holds sample 0."""
    # A short cut is closed where it would be taken too irregularly for the processor to predict.
    always = np.int64(not is_sparse(work, extrema))
    room = LANES if extrema * _CROWDED < work.length else 0
    samples = lane_numbers()
    for span in range(count_spans(work)):
        # Each sample takes the piece of the last knot before it.
        piece += work.marks[span] & 1
        marks = np.int64(work.marks[span]) >> 1
        if marks | always:
            pieces = _load_pieces(work, piece)
            low = _evaluate(_pick(pieces, ranks(marks, 0)), samples)
            if count_bits(marks) < room:
                high = _evaluate(_pick(pieces, ranks(marks, 1)), samples + LANES)
            else:
                pieces = _load_pieces(work, piece + count_bits(marks & 2**LANES - 1))
                high = _evaluate(_pick(pieces, ranks(marks >> LANES, 0)), samples + LANES)
            piece += count_bits(marks)
        else:
            only = (
                work.origins[piece],
                work.constant[piece],
                work.linear[piece],
                work.quadratic[piece],
                work.cubic[piece],
            )
            low, high = _evaluate(only, samples), _evaluate(only, samples + LANES)
        mean = pointer(work.mean, span * SPAN)
        store(mean, 0, fma(low, 0.5, load(mean, 0)))
        store(mean, LANES, fma(high, 0.5, load(mean, LANES)))
        samples += SPAN


@inner_kernel
def _load_pieces(work: Workspace, piece: int) -> tuple:
    return (
        load(work.origins, piece),
        load(work.constant, piece),
        load(work.linear, piece),
        load(work.quadratic, piece),
        load(work.cubic, piece),
    )


@inner_kernel
def _pick(pieces: tuple, lanes: Any) -> tuple:
    origin, a, b, c, d = pieces
    return permute(origin, lanes), permute(a, lanes), permute(b, lanes), permute(c, lanes), permute(d, lanes)


@inner_kernel
def _evaluate(pieces: tuple, samples: Any) -> Any:
    origin, a, b, c, d = pieces
    distance = samples - origin
    return fma(fma(fma(d, distance, c), distance, b), distance, a)
