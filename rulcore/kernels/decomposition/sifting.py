"""Sifting: taking the mean of the envelopes off a signal, again and again, until a mode is left.

The work is in float32, on a signal scaled to a peak of about 1. The signal itself is never changed: the means are
summed beside it. That sum is the next residue, and it carries only its own rounding, not that of the larger modes.
"""

from rulcore.kernels.decomposition.extrema import count_crossings, find_extrema, mirror_end, start_sifting
from rulcore.kernels.decomposition.sifting_workspace import Workspace
from rulcore.kernels.decomposition.splines import add_mean_envelope, fit_envelopes
from rulcore.kernels.simd.vectors import LANES, inner_kernel, load, store

FEWEST_EXTREMA = 3


@inner_kernel
def sift(work: Workspace, sifts: int, s_number: int) -> bool:
    """Sift ``work.signal`` `sifts` times, or until the S-number, unless it is 0, is met. Say whether it held a mode.

    The mode is ``work.signal - work.mean``. With no mode, ``work.mean`` is the signal.
    """
    first, last, plateaus = find_extrema(work, start_sifting(work), work.length)
    if last - first + 1 < FEWEST_EXTREMA:
        for sample in range(0, work.length, LANES):
            store(work.mean, sample, load(work.signal, sample))
        return False
    streak = extrema_before = crossings_before = 0
    for sifts_left in range(sifts - 1, -1, -1):
        extrema = last - first + 1
        outer_first, piece = mirror_end(work, first, extrema, 1)
        outer_last, _ = mirror_end(work, last, extrema, -1)
        fit_envelopes(work, outer_first, outer_last)
        add_mean_envelope(work, piece, extrema)
        if not sifts_left:
            break
        first, last, plateaus = find_extrema(work, plateaus, extrema)
        extrema = last - first + 1
        if extrema < FEWEST_EXTREMA:
            break
        if s_number:
            crossings = count_crossings(work, first, last)
            streak = streak + 1 if extrema == extrema_before and crossings == crossings_before else 1
            if streak >= s_number and abs(extrema - crossings) <= 1:
                break
            extrema_before, crossings_before = extrema, crossings
    return True


@inner_kernel
def count_extrema(work: Workspace) -> int:
    """The number of extrema of ``work.signal``."""
    first, last, _ = find_extrema(work, start_sifting(work), work.length)
    return last - first + 1
