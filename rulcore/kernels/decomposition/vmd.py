"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

The method works on the spectrum of the signal with mirrored ends. But for a phase, that is the signal's cosine
transform, and every step scales a line by a real gain. So all of it runs on n real numbers.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.settings import converted
from rulcore.kernels.compilation import kernel
from rulcore.kernels.decomposition.emd import Decomposition
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import LARGEST_TRANSFORMED, as_rows
from rulcore.kernels.simd.vector_math import DOUBLE_LANES, aligned_empty, lanes
from rulcore.kernels.simd.vectors import broadcast, fma, inner_kernel, load, pointer, store

Modes = Annotated[int, Meta(ge=1, le=100)]
Alpha = Annotated[float, Meta(gt=0, le=10**12)]
Tau = Annotated[float, Meta(ge=0, lt=4, description="a number from 0 to below 4, past which the iteration diverges")]
Tolerance = Annotated[float, Meta(ge=0)]

_MOST_ITERATIONS = 498
"""The iterate that vmdpy returns at its limit, so that results agree there too."""

_DEVIATION = 20.0  # More than a failing bearing reaches in g.
_ROUNDING = 1e-30  # A squared change that is this share of the power is only rounding.
_STEP = 2 * DOUBLE_LANES
_BLOCK = 1024  # So many lines stay in the fastest cache while one mode after another is updated.
_SAMPLES_AT_ONCE = 2**13
_checked = partial(converted, from_text=False)


@dataclass(frozen=True)
class VariationalModes(Decomposition):
    """Here `imfs` runs from the slowest mode to the fastest.

    `frequencies`, of shape ``(..., modes)``, are their centres in cycles per sample. `iterations` is 498 for a signal
    that did not converge.
    """

    frequencies: np.ndarray
    iterations: np.ndarray


def vmd(x: ArrayLike, *, modes: int = 5, alpha: float = 2000, tau: float = 0, tol: float = 1e-7) -> VariationalModes:
    """Variational mode decomposition: narrow-band `imfs`, slowest first, their centre `frequencies`, and a `residue`.

    The centres start evenly spaced from 0, and are in cycles per sample. The ends are mirrored. An offset counts as
    part of the signal, and a large one takes up the slowest mode, so subtract the mean unless that is wanted.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch, of at least 2 samples.
    modes : int
        How many, up to 100.
    alpha : float
        The larger, the narrower the modes. A mode's filter is ``1 / (1 + alpha * (f - centre) ** 2)``, as in
        vmdpy; the paper writes 2 alpha there.
    tau : float
        The step, below 4, by which the modes are pushed to add up to the signal. At 0, noise stays in the residue.
    tol : float
        Stop once an iteration's squared changes, summed over all modes and samples, are within this, or after 498
        iterations. That is vmdpy's rule, but on the signal scaled to a standard deviation of 20: so the modes do not
        depend on the unit, and are at least as converged as vmdpy's for any signal up to that size.

    Examples
    --------
    >>> t = np.arange(1000)
    >>> result = rulcore.vmd(np.cos(2 * np.pi * 0.05 * t) + np.cos(2 * np.pi * 0.3 * t), modes=2)
    >>> print(result.imfs.shape, result.frequencies.round(3))
    (2, 1000) [0.05 0.3 ]
    """
    modes, alpha = _checked("modes", modes, Modes), _checked("alpha", alpha, Alpha)
    tau, tol = _checked("tau", tau, Tau), _checked("tol", tol, Tolerance)
    rows, batch_shape = as_rows(x, shortest=2, below=LARGEST_TRANSFORMED)
    count, length = rows.shape
    imfs, residues = np.empty((count, modes, length)), np.empty((count, length))
    centres, iterations = np.empty((count, modes)), np.empty(count, np.int64)
    step = 1 + _SAMPLES_AT_ONCE // length

    def fill(part: slice) -> None:
        for start in range(part.start, part.stop, step):
            few = slice(start, min(start + step, part.stop))
            _decompose(fft.dct(rows[few]), alpha, tau, tol, imfs[few], centres[few], iterations[few])
            last_lines = imfs[few, :, -1].copy()
            imfs[few] = fft.idct(imfs[few], overwrite_x=True)  # In place, so nothing is copied.
            _finish(rows[few], last_lines, imfs[few], residues[few])

    spread(fill, count, grain=step)
    return VariationalModes(
        imfs.reshape(*batch_shape, modes, length),
        residues.reshape(*batch_shape, length),
        np.full(batch_shape, modes)[()],
        np.sort(centres).reshape(*batch_shape, modes),
        iterations.reshape(batch_shape)[()],
    )


@kernel
def _decompose(
    spectra: np.ndarray,
    alpha: float,
    tau: float,
    tol: float,
    mode_spectra: np.ndarray,
    centres: np.ndarray,
    iterations: np.ndarray,
) -> None:
    rows, count, length = mode_spectra.shape
    padded = -(-length // _STEP) * _STEP
    memory = aligned_empty((count + 3) * padded, np.float64)
    axis, rest, multiplier, modes = memory[:padded], memory[padded:], memory[2 * padded :], memory[3 * padded :]
    stretch = np.sqrt(alpha)  # On this axis, a mode's filter is 1 / (1 + distance ** 2).
    for line in range(padded):
        axis[line] = line * (stretch / (2 * length))
    for row in range(rows):
        spectrum, centre, size = spectra[row], centres[row], 1e-300
        for line in range(length):
            size = max(size, abs(spectrum[line]))
        for place in range(len(rest)):
            rest[place] = 0.0
        for line in range(length):
            rest[line] = spectrum[line] * (1 / size)
        power = 0.0
        for line in range(1, length):
            power += rest[line] ** 2
        # By Parseval, `power` is 2 n ** 2 times the variance, and a squared change is 2 n times that of the samples.
        enough = tol * power / (length * _DEVIATION**2) + _ROUNDING * (power + rest[0] ** 2)
        for mode in range(count):
            centre[mode] = stretch * mode / (2 * count)
        iterations[row] = _iterate(axis, rest, multiplier, modes, centre, tau, enough)
        for mode in range(count):
            rank = 0  # By centre, as the centres may have crossed.
            for other in range(count):
                rank += (centre[other], other) < (centre[mode], mode)
            source, target = modes[mode * padded :], mode_spectra[row, rank]
            for line in range(length):
                target[line] = size * source[line]
        for mode in range(count):
            centre[mode] /= stretch


@kernel
def _finish(rows: np.ndarray, last_lines: np.ndarray, imfs: np.ndarray, residues: np.ndarray) -> None:
    """Fill in the residues. First repeat each mode's last line at half the sample rate, as vmdpy and its ports do."""
    length = rows.shape[1]
    weight = 0.0 if length % 2 else np.cos(np.pi / (2 * length)) / (2 * length)
    for row in range(len(rows)):
        signal, residue = rows[row], residues[row]
        for t in range(length):
            residue[t] = signal[t]
        for mode in range(imfs.shape[1]):
            imf, tone = imfs[row, mode], weight * last_lines[row, mode]
            for t in range(length):
                imf[t] += tone if t & 1 else -tone
                residue[t] -= imf[t]


@inner_kernel
def _iterate(
    axis: np.ndarray,
    rest: np.ndarray,
    multiplier: np.ndarray,
    modes: np.ndarray,
    centres: np.ndarray,
    tau: float,
    enough: float,
) -> int:
    """Algorithm 2 of the paper. `rest` is the signal less all modes, plus `multiplier`, which is half of lambda."""
    count, lines = len(centres), len(axis)
    sums, last = np.zeros((count, 2)), (lines - 1) // _BLOCK * _BLOCK
    for iteration in range(1, _MOST_ITERATIONS + 1):
        total = 0.0
        for block in range(0, lines, _BLOCK):
            start = block if iteration % 2 else last - block  # Back and forth, to begin with what is still in cache.
            size = min(_BLOCK, lines - start)
            for mode in range(count):
                own = pointer(modes, mode * lines + start)
                power, moment, change = _update(pointer(axis, start), pointer(rest, start), own, centres[mode], size)
                sums[mode, 0] += power
                sums[mode, 1] += moment
                total += change
            if tau:
                for line in range(start, start + size, DOUBLE_LANES):
                    ascent = (load(rest, line) - load(multiplier, line)) * (tau / 2)
                    store(multiplier, line, load(multiplier, line) + ascent)
                    store(rest, line, load(rest, line) + ascent)
        for mode in range(count):
            if sums[mode, 0]:
                centres[mode] = sums[mode, 1] / sums[mode, 0]
            sums[mode, 0] = sums[mode, 1] = 0.0
        if total <= enough:
            return iteration
    return _MOST_ITERATIONS


@inner_kernel(forceinline=True)
def _update(axis: Any, rest: Any, mode: Any, centre: float, size: int) -> tuple[float, float, float]:
    """Filter what the other modes leave. Returns the mode's power, its moment on the axis, and its squared change."""
    sums = broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for first in range(0, size, _STEP):
        second = first + DOUBLE_LANES
        near, far = load(axis, first) - centre, load(axis, second) - centre
        near, far = fma(near, near, 1.0), fma(far, far, 1.0)
        shared = 1.0 / (near * far)  # A division is the slowest step, so one serves two vectors.
        sums = _filter(axis, rest, mode, first, shared * far, sums)
        sums = _filter(axis, rest, mode, second, shared * near, sums)
    return sum(lanes(sums[0])), sum(lanes(sums[1])), sum(lanes(sums[2]))


@inner_kernel(forceinline=True)
def _filter(axis: Any, rest: Any, mode: Any, line: int, gain: Any, sums: Any) -> Any:
    before, left = load(mode, line), load(rest, line)
    after = (left + before) * gain
    change, power = after - before, after * after
    store(mode, line, after)
    store(rest, line, left - change)
    return sums[0] + power, fma(power, load(axis, line), sums[1]), fma(change, change, sums[2])
