"""The cyclic spectral coherence, by the fast estimator of Antoni, Xin and Hamzaoui (2017)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows, check_integer, check_positive
from rulcore.kernels.spectral.envelope import EnvelopeSpectrum, centre_rows, check_band

_DEFAULT_TOP_HZ = 1000.0
_MOST_CELLS = 2**25
_SAMPLES_IN_CACHE = 2**16


@dataclass(frozen=True)
class CyclicCoherence:
    """The magnitude of the `coherence`, of shape ``(..., frequencies, cyclic_frequencies)``. Both axes are in Hz."""

    frequencies: np.ndarray
    cyclic_frequencies: np.ndarray
    coherence: np.ndarray

    def envelope_spectrum(self, band: tuple[float, float] | None = None) -> EnvelopeSpectrum:
        """The enhanced envelope spectrum: the mean coherence over the frequencies in `band`, or else over all."""
        low, high = (0, np.inf) if band is None else check_band(band, 2 * self.frequencies[-1])
        if not (inside := (low <= self.frequencies) & (self.frequencies <= high)).any():
            raise RulcoreError(
                f"The band {band!r} holds none of the lines, {self.frequencies[1]:g} Hz apart. Widen it."
            )
        return EnvelopeSpectrum(self.cyclic_frequencies, self.coherence[..., inside, :].mean(axis=-2))


def cyclic_spectral_coherence(
    x: ArrayLike, sample_rate: float, *, top_hz: float | None = None, window: int = 128
) -> CyclicCoherence:
    """How strongly each frequency of a signal is modulated at each cyclic frequency, from 0 to about 1.

    A bearing's fault shows as a line at its rate, across the frequencies that its impacts excite, however weak those
    are beside the rest. The cyclic frequency 0 is given as 0, and a constant gives zeros.

    Parameters
    ----------
    x : array of shape (..., n)
        At least two windows of samples, all finite.
    sample_rate : float
        In Hz.
    top_hz : float, optional
        The highest cyclic frequency. By default 1,000 Hz, or a quarter of the sample rate if that is less.
    window : int
        The even length of the Hann window. The frequencies lie ``sample_rate / window`` apart.

    Examples
    --------
    >>> t = np.arange(8192) / 8192
    >>> x = (1 + 0.5 * np.cos(2 * np.pi * 87 * t)) * np.random.default_rng(0).normal(size=8192)
    >>> spectrum = rulcore.cyclic_spectral_coherence(x, 8192, top_hz=300).envelope_spectrum()
    >>> round(spectrum.frequencies[spectrum.amplitudes.argmax()])
    87
    """
    sample_rate, window = check_positive("sample_rate", sample_rate), check_integer("window", window, 8, 2**16)
    top_hz = min(_DEFAULT_TOP_HZ, sample_rate / 4) if top_hz is None else check_positive("top_hz", top_hz)
    if window % 2:
        raise RulcoreError(f"window must be even, got {window}.")
    if top_hz > sample_rate / 2:
        raise RulcoreError(f"top_hz must be at most {sample_rate / 2:g} Hz, half the rate, got {top_hz:g}.")
    rows, batch_shape = as_rows(x, shortest=2 * window)
    hop = int(min(sample_rate / (2 * top_hz), window // 4))
    frames, lines, shifts = (rows.shape[1] - window) // hop + 1, window // 2 + 1, window // (2 * hop)
    if frames * lines > _MOST_CELLS:
        raise RulcoreError(
            f"The coherence would take {frames:,} frames of {lines:,} lines, and the limit is {_MOST_CELLS:,} values. "
            "Shorten the signal or the window, or lower top_hz."
        )
    size = fft.next_fast_len(frames)
    count = int(top_hz / sample_rate * hop * size) + 1
    hann = np.sin(np.pi * np.arange(window) / window) ** 2
    # The paper's sum of R_w(alpha - p df) / R_w(0). The square of a Hann window is a sum of five complex tones.
    offsets = np.arange(count) * (window / (hop * size))
    tones = np.convolve(np.ones(shifts + 1), [1 / 6, 2 / 3, 1, 2 / 3, 1 / 6])
    gains = frames * sum(weight * np.sinc(offsets - line) for line, weight in enumerate(tones, -2))
    coherence = np.empty((len(rows), lines, count), np.float32)

    def fill(part: slice) -> None:
        spectra, step = np.empty((size, lines), np.complex64), 1 + _SAMPLES_IN_CACHE // window
        for row in range(len(rows))[part]:
            pieces = sliding_window_view(centre_rows(rows[row : row + 1])[0][0].astype(np.float32), window)[::hop]
            for start in range(0, frames, step):
                spectra[:frames][start : start + step] = fft.rfft(pieces[start : start + step] * np.float32(hann))
            _correlate_lines(spectra[:frames], shifts)
            spectra[frames:] = 0
            coherence[row] = np.abs(fft.fft(spectra, axis=0, overwrite_x=True)[:count]).T / np.float32(gains)

    spread(fill, len(rows))
    coherence[..., 0] = 0
    frequencies, cyclic = np.linspace(0, sample_rate / 2, lines), np.arange(count) * (sample_rate / (hop * size))
    return CyclicCoherence(frequencies, cyclic, coherence.reshape(*batch_shape, lines, count))


@kernel(fastmath=True)
def _correlate_lines(spectra: np.ndarray, shifts: int) -> None:
    """In place: bring each line to unit power, multiply it by the conjugates of those up to `shifts` below, and sum.

    The paper transforms each product and then sums. Summing first gives the same, with one transform a line. The
    alternating sign moves the phases to the window's middle, and the mean over time is taken off.
    """
    frames, lines = spectra.shape
    power, mean = np.zeros(lines), np.zeros(lines, np.complex128)
    for frame in range(frames):
        for line in range(lines):
            power[line] += spectra[frame, line].real ** 2 + spectra[frame, line].imag ** 2
    factors = np.array([(1 - 2 * (line % 2)) / np.sqrt(power[line] / frames + 1e-30) for line in range(lines)])
    units = np.empty(lines, np.complex128)
    for frame in range(frames):
        below = 0j
        for line in range(lines):
            units[line] = spectra[frame, line] * factors[line]
            below += units[line] - (units[line - shifts - 1] if line > shifts else 0j)
            spectra[frame, line] = units[line] * below.conjugate()
            mean[line] += spectra[frame, line]
    mean /= frames
    for frame in range(frames):
        for line in range(lines):
            spectra[frame, line] -= mean[line]
