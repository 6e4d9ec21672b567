"""The stages of a decomposition: each takes one mode off a residue, by one sifting or by an ensemble of them.

Residues and modes are float64, and a mode is the exact difference of two residues, so nothing of the input is lost.
"""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.decomposition.extrema import ROUNDING
from rulcore.kernels.decomposition.sifting import FEWEST_EXTREMA, count_extrema, sift
from rulcore.kernels.decomposition.sifting_workspace import Memory, open_workspace
from rulcore.kernels.simd.vectors import inner_kernel, pointer, summing_kernel

StopRule = tuple[int, int]
"""The most sifts of a mode, and the S-number or 0."""

PROGRESS = np.dtype(
    [("modes", "i8"), ("open", "?"), ("offset", "f8"), ("peak", "f8"), ("floor", "f8"), ("deviation", "f8")], align=True
)
"""Where the decomposition of one signal stands. Its residue is kept apart from the `offset`, for precision."""

_TINY = 1e-300
_GRID = 1.5 * 2.0**20


class AddedNoise(NamedTuple):
    """How a stage adds its noise: `strength` times the residue's standard deviation.

    The noise is `white` or a mode of white noise, and may first be `normalised` to a standard deviation of 1. If it is
    `subtracted`, the stage averages the trials' modes, and otherwise what lies under them.
    """

    strength: float
    white: bool
    normalised: bool
    subtracted: bool


@summing_kernel
def _mean_and_peak(residue: Any, length: int) -> tuple[float, float]:
    """The mean, and the greatest distance from it."""
    start, share, shift = residue[0], 1 / length, 0.0
    for sample in range(length):
        shift += (residue[sample] - start) * share
    # Positive floats sort as their bits do, and the compiler vectorises only the maximum of integers.
    mean, peak = start + shift, np.int64(0)
    for sample in range(length):
        peak = np.maximum(peak, np.float64(abs(residue[sample] - mean)).view(np.int64))
    return mean, np.int64(peak).view(np.float64)


@inner_kernel(forceinline=True)
def _normalise(residue: Any, length: int, state: Any, signal: Any) -> bool:
    """Centre the residue, and write it to `signal` with a peak of 1. Say whether more than rounding is left of it."""
    if state.modes == 0:
        # A mean is rounded to the size of the offset, but a sample comes off exactly and leaves no trace of it.
        state.offset = residue[0]
        _add_constant(residue, length, -state.offset)
    mean, peak = _mean_and_peak(residue, length)
    if state.modes == 0:
        state.floor = max(2 * ROUNDING * peak, _TINY)
    if peak <= state.floor:
        return False
    state.offset += mean
    state.peak = peak
    scale = 1 / peak
    for sample in range(length):
        residue[sample] -= mean
        signal[sample] = residue[sample] * scale
    return True


@inner_kernel
def _take_mode(residue: Any, length: int, following: Any, scale: float, mode: Any) -> None:
    """Make ``scale * following`` the residue, and what that takes away the mode."""
    for sample in range(length):
        rest = following[sample] * scale
        mode[sample] = residue[sample] - rest
        residue[sample] = rest


@inner_kernel
def _add_constant(residue: Any, length: int, constant: float) -> None:
    for sample in range(length):
        residue[sample] += constant


@summing_kernel
def _deviation(signal: Any, length: int) -> float:
    total = squares = 0.0
    for sample in range(length):
        value = np.float64(signal[sample])
        total += value
        squares += value * value
    return np.sqrt(max(squares / length - (total / length) ** 2, 0.0))


@inner_kernel
def _on_grid(value: float) -> float:
    """Round to a multiple of 2**-32. Sums of such numbers are exact, so they do not depend on who adds which."""
    return (value + _GRID) - _GRID


@kernel
def decompose(residues: np.ndarray, modes: np.ndarray, progress: np.ndarray, rule: StopRule, memory: Memory) -> None:
    """Plain EMD of each row of `residues`, in place, into as many modes as `modes` has room for."""
    rows, most, length = modes.shape
    work = open_workspace(memory, length)
    for row in range(rows):
        residue, state = pointer(residues, row * length), progress[row]
        while (
            state.modes < most
            and _normalise(residue, length, state, work.signal)
            and sift(work, rule[0], rule[1], (work.mean, work.mean))
        ):
            _take_mode(residue, length, work.mean, state.peak, pointer(modes, (row * most + state.modes) * length))
            state.modes += 1
        _add_constant(residue, length, state.offset)


@kernel
def remove_first_mode(
    sources: np.ndarray, residues: np.ndarray, deviations: np.ndarray, rule: StopRule, memory: Memory
) -> None:
    """Take one mode off each float32 row of `sources`. Write what is left, and the mode's standard deviation."""
    rows, length = sources.shape
    work = open_workspace(memory, length)
    for row in range(rows):
        source, residue = pointer(sources, row * length), pointer(residues, row * length)
        mean, peak = _mean_and_peak(source, length)
        scale = 1 / peak if peak else 0.0
        for sample in range(length):
            work.signal[sample] = (source[sample] - mean) * scale
        sift(work, rule[0], rule[1], (pointer(source, length), residue))
        for sample in range(length):
            residue[sample] = mean + work.mean[sample] * peak
            work.signal[sample] -= work.mean[sample]
        deviations[row] = peak * _deviation(work.signal, length)


@kernel
def next_stage(
    residues: np.ndarray,
    modes: np.ndarray,
    progress: np.ndarray,
    signals: np.ndarray,
    totals: np.ndarray,
    trials: int,
    memory: Memory,
) -> bool:
    """Close the open stages of an ensemble from their `totals`, and open the next in `signals`. Say if any is open."""
    rows, most, length = modes.shape
    work = open_workspace(memory, length)
    any_open = False
    for row in range(rows):
        residue, total, state = pointer(residues, row * length), pointer(totals, row * length), progress[row]
        if state.open:
            _take_mode(residue, length, total, state.peak / trials, pointer(modes, (row * most + state.modes) * length))
            state.modes += 1
        elif state.floor:
            continue
        state.open = (
            state.modes < most
            and _normalise(residue, length, state, work.signal)
            and count_extrema(work) >= FEWEST_EXTREMA
        )
        if state.open:
            any_open = True
            state.deviation = _deviation(work.signal, length)
            signal = pointer(signals, row * length)
            for sample in range(length):
                signal[sample], total[sample] = work.signal[sample], 0.0
        else:
            _add_constant(residue, length, state.offset)
    return any_open


@kernel
def add_trials(
    signals: np.ndarray,
    progress: np.ndarray,
    noise: tuple[np.ndarray, np.ndarray, np.ndarray],
    added: AddedNoise,
    totals: np.ndarray,
    rule: StopRule,
    memory: Memory,
) -> None:
    """Sift each open signal with each trial's noise, and add what lies under the mode to the signal's total."""
    length = signals.shape[1]
    work = open_workspace(memory, length)
    befores, afters, deviations = noise
    overlap, removed = np.float32(not added.white), np.float32(added.subtracted)
    for row in range(len(signals)):
        if not progress[row].open:
            continue
        signal, total = pointer(signals, row * length), pointer(totals, row * length)
        for trial in range(len(deviations)):
            before, after = pointer(befores, trial * length), pointer(afters, trial * length)
            unit = deviations[trial] if added.normalised else 1.0
            gain = np.float32(added.strength * progress[row].deviation / unit if deviations[trial] else 0.0)
            for sample in range(length):
                work.signal[sample] = signal[sample] + gain * (before[sample] - overlap * after[sample])
            sift(work, rule[0], rule[1], (pointer(before, length), pointer(after, length)))
            for sample in range(length):
                total[sample] += _on_grid(work.mean[sample] - removed * (work.signal[sample] - signal[sample]))


@kernel
def add_modes(modes: np.ndarray, progress: np.ndarray, totals: np.ndarray) -> None:
    """Add the modes that `decompose` found to the totals, exactly."""
    rows, most, length = modes.shape
    for row in range(rows):
        found, total = pointer(modes, row * most * length), pointer(totals, row * most * length)
        for item in range(progress[row].modes * length):
            total[item] += _on_grid(found[item])
