"""The Hilbert-Huang transform (Huang et al., 1998): instantaneous amplitude and frequency, and their spectrum."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.decomposition.emd import Decomposition, emd
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import LARGEST_TRANSFORMED, as_rows, check_integer, check_positive
from rulcore.kernels.simd.vectors import inner_kernel
from rulcore.kernels.spectral.envelope import hilbert_transforms

MOST_LINES = 2**20
_SHORTEST = 4
_SAMPLES_AT_ONCE = 2**14
_TAN_EIGHTH_PI = math.tan(math.pi / 8)


@dataclass(frozen=True)
class MarginalSpectrum:
    """`frequencies` in Hz, shape ``(lines + 1,)``, and `amplitudes` in the signal's unit, ``(..., lines + 1)``."""

    frequencies: np.ndarray
    amplitudes: np.ndarray


@dataclass(frozen=True)
class HilbertSpectrum:
    """Instantaneous `amplitudes`, in the signal's unit, and `frequencies`, in Hz. Both have the modes' shape."""

    amplitudes: np.ndarray
    frequencies: np.ndarray
    sample_rate: float

    def marginal(self, *, lines: int = 512, squared: bool = False) -> MarginalSpectrum:
        """The `rulcore.marginal_spectrum` of these modes."""
        axis = marginal_frequencies(self.sample_rate, lines)
        amplitudes, frequencies = np.atleast_2d(self.amplitudes**2 if squared else self.amplitudes, self.frequencies)
        *batch_shape, modes, length = amplitudes.shape
        sums, shape = np.zeros((math.prod(batch_shape), len(axis))), (math.prod(batch_shape), modes * length)
        _add_to_lines(amplitudes.reshape(shape), frequencies.reshape(shape), 1 / axis[1], sums)
        return MarginalSpectrum(axis, sums.reshape(*batch_shape, len(axis)) / length)


def hilbert_spectrum(imfs: Decomposition | ArrayLike, sample_rate: float) -> HilbertSpectrum:
    """The instantaneous amplitude and frequency of each mode, from its analytic signal.

    The amplitude is that signal's magnitude. The frequency is the central difference of its phase, one-sided at the
    ends; it can be negative where the amplitude dips, and is 0 for a mode of zeros. The Hilbert transform takes a mode
    to repeat, so both ripple near the ends of one that does not.

    Parameters
    ----------
    imfs : the result of a decomposition, or an array of shape (..., n)
        Each row is one mode of at least 4 samples. Nothing is decomposed here.
    sample_rate : float
        In Hz.

    Examples
    --------
    >>> tone = 3 * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)
    >>> spectrum = rulcore.hilbert_spectrum(rulcore.emd(tone), 1000)
    >>> print(spectrum.amplitudes[0, 500].round(3), spectrum.frequencies[0, 500].round(3))
    3.0 50.0
    """
    sample_rate = check_positive("sample_rate", sample_rate)
    modes = imfs.imfs if isinstance(imfs, Decomposition) else imfs
    rows, shape = as_rows(modes, shortest=_SHORTEST, below=LARGEST_TRANSFORMED)
    count, length = rows.shape
    amplitudes, frequencies = np.empty((2, count, length))
    step = 4 * (1 + _SAMPLES_AT_ONCE // (4 * length))  # scipy.fft transforms several rows at once.

    def fill(part: slice) -> None:
        for start in range(part.start, part.stop, step):
            few = slice(start, min(start + step, part.stop))
            _demodulate(rows[few], hilbert_transforms(rows[few]), sample_rate, amplitudes[few], frequencies[few])

    spread(fill, count, grain=step)
    return HilbertSpectrum(amplitudes.reshape(*shape, length), frequencies.reshape(*shape, length), sample_rate)


def marginal_spectrum(
    x: Decomposition | ArrayLike, sample_rate: float, *, lines: int = 512, squared: bool = False
) -> MarginalSpectrum:
    """The Hilbert-Huang marginal spectrum of one signal, or of each in a batch.

    At every sample, each mode adds its instantaneous amplitude to the line nearest to its instantaneous frequency. The
    sums are divided by the number of samples, so a steady tone of amplitude 3 gives 3 at its line. Frequencies below
    the first line's band are left out, and so is the residue. A constant gives zeros.

    Parameters
    ----------
    x : array of shape (..., n), or the result of a decomposition
        An array holds signals, which `emd` decomposes. For an array of modes, use
        ``hilbert_spectrum(imfs, sample_rate).marginal()``.
    sample_rate : float
        In Hz.
    lines : int
        The number of evenly spaced lines above that at 0 Hz. The last lies at half the sample rate.
    squared : bool
        Whether to add up squared amplitudes, for a spectrum of energy.

    Examples
    --------
    >>> tone = 3 * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)
    >>> spectrum = rulcore.marginal_spectrum(tone, 1000, lines=100)
    >>> print(spectrum.frequencies[spectrum.amplitudes.argmax()], spectrum.amplitudes.max().round(2))
    50.0 3.0
    """
    axis = marginal_frequencies(sample_rate, lines)
    if isinstance(x, Decomposition):
        return hilbert_spectrum(x, sample_rate).marginal(lines=lines, squared=squared)
    rows, batch_shape = as_rows(x, shortest=_SHORTEST)
    amplitudes, step = np.empty((len(rows), len(axis))), 1 + _SAMPLES_AT_ONCE // (4 * rows.shape[1])

    def fill(part: slice) -> None:  # A few rows at a time, as their modes take some forty times their memory.
        for start in range(part.start, part.stop, step):
            few = slice(start, min(start + step, part.stop))
            amplitudes[few] = marginal_spectrum(emd(rows[few]), sample_rate, lines=lines, squared=squared).amplitudes

    spread(fill, len(rows), grain=step)
    return MarginalSpectrum(axis, amplitudes.reshape(*batch_shape, len(axis)))


def marginal_frequencies(sample_rate: float, lines: int) -> np.ndarray:
    """Where the lines of a marginal spectrum lie, in Hz."""
    lines = check_integer("lines", lines, 1, MOST_LINES)
    return np.arange(lines + 1) * (check_positive("sample_rate", sample_rate) / (2 * lines))


@kernel(fastmath={"contract", "nnan", "nsz"})
def _demodulate(
    modes: np.ndarray, transforms: np.ndarray, sample_rate: float, amplitudes: np.ndarray, frequencies: np.ndarray
) -> None:
    length = modes.shape[1]
    steps, hertz = np.empty(length - 1), sample_rate / (2 * np.pi)
    for row in range(len(modes)):
        real, imaginary, amplitude, frequency = modes[row], transforms[row], amplitudes[row], frequencies[row]
        size = 1e-300
        for t in range(length):
            size = max(size, abs(real[t]))
        scale = 1 / size  # It keeps the products in range.
        for t in range(length):
            amplitude[t] = size * np.sqrt((scale * real[t]) ** 2 + (scale * imaginary[t]) ** 2)
        for t in range(length - 1):
            x, y, next_x, next_y = scale * real[t], scale * imaginary[t], scale * real[t + 1], scale * imaginary[t + 1]
            steps[t] = hertz * _angle(x * next_x + y * next_y, x * next_y - y * next_x)
        for t in range(length - 2):
            frequency[t + 1] = 0.5 * (steps[t] + steps[t + 1])
        frequency[0], frequency[-1] = steps[0], steps[-1]


@inner_kernel(fastmath={"contract"}, forceinline=True)
def _angle(x: float, y: float) -> float:
    """``atan2(y, x)`` to 1e-14, in steps that the compiler can vectorise. Half a turn, within rounding, is forward."""
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y), 1e-300)
    is_turned = small > _TAN_EIGHTH_PI * large
    tangent = (small - large if is_turned else small) / (small + large if is_turned else large)
    series = 0.0
    for term in range(16):
        series = 1 / (31 - 2 * term) - tangent * tangent * series
    angle = tangent * series + (np.pi / 4 if is_turned else 0.0)
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = np.pi - angle if x < 0 else angle
    return -angle if y < min(1e-10 * x, 0.0) else angle


@kernel
def _add_to_lines(amplitudes: np.ndarray, frequencies: np.ndarray, lines_per_hertz: float, sums: np.ndarray) -> None:
    for row in range(len(sums)):
        for t in range(amplitudes.shape[1]):
            line = frequencies[row, t] * lines_per_hertz + 0.5
            if 0 <= line < sums.shape[1]:
                sums[row, np.uint32(line)] += amplitudes[row, t]
