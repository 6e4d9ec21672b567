"""The Hilbert envelope spectrum.

The analytic signal is kept as two real signals, in phase and in quadrature, so that every transform is a real one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows, check_positive
from rulcore.kernels.simd.vectors import summing_kernel
from rulcore.kernels.spectral.transforms import SCIPY_LANES, is_dealt_out, real_signals, real_spectra

SAMPLES_WORTH_A_THREAD = 1 << 17
_BYTES_IN_CACHE = 1 << 17

_Lines = tuple[int, int]
"""The first and the last line of a band."""


@dataclass(frozen=True)
class EnvelopeSpectrum:
    """`frequencies` in Hz, shape ``(n // 2 + 1,)``, and `amplitudes` in the signal's unit, ``(..., n // 2 + 1)``."""

    frequencies: np.ndarray
    amplitudes: np.ndarray


def envelope_spectrum(x: ArrayLike, sample_rate: float, *, band: tuple[float, float] | None = None) -> EnvelopeSpectrum:
    """The amplitude spectrum of the Hilbert envelope of one signal, or of each in a batch.

    The steps are: remove the mean; keep only the frequencies from ``band[0]`` to ``band[1]`` Hz, both included, if a
    band is given; take the magnitude of the analytic signal; remove its mean; transform, with no window. The spectrum
    is one-sided, so an envelope ``1 + 0.5 * cos(2 * pi * f * t)`` gives 0.5 at f. A constant gives zeros.

    Parameters
    ----------
    x : array of shape (..., n)
        At least 4 samples, all finite. A float32 signal gives float32 amplitudes, and any other float64.
    sample_rate : float
        In Hz.
    band : (low, high), optional
        In Hz, up to half the sample rate. By default, all frequencies.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> x = (1 + 0.5 * np.cos(2 * np.pi * 7 * t)) * np.sin(2 * np.pi * 200 * t)
    >>> spectrum = rulcore.envelope_spectrum(x, 1000)
    >>> print(spectrum.frequencies[spectrum.amplitudes.argmax()], spectrum.amplitudes.max().round(6))
    7.0 0.5
    """
    spectra = envelope_spectra(x, sample_rate, [band])
    return EnvelopeSpectrum(spectra.frequencies, spectra.amplitudes[0])


def envelope_spectra(x: ArrayLike, sample_rate: float, bands: Sequence[tuple[float, float] | None]) -> EnvelopeSpectrum:
    """`envelope_spectrum` for each of `bands`, along a new first axis. They share transforms, which is quicker."""
    sample_rate = check_positive("sample_rate", sample_rate)
    single = getattr(x, "dtype", None) == np.float32
    rows, batch_shape = as_rows(x, shortest=4, dtype=np.float32 if single else np.float64)
    count, n = rows.shape
    frequencies = np.arange(n // 2 + 1.0)
    frequencies *= sample_rate / n
    lines = tuple((1, n // 2) if band is None else _lines_in_band(band, sample_rate, n) for band in bands)
    amplitudes = np.empty((len(bands), count, len(frequencies)), rows.dtype)
    spread(lambda part: _analyse(rows, part, lines, amplitudes), count, grain=1 + SAMPLES_WORTH_A_THREAD // n)
    return EnvelopeSpectrum(frequencies, amplitudes.reshape(len(bands), *batch_shape, len(frequencies)))


def hilbert_transforms(rows: np.ndarray) -> np.ndarray:
    """The imaginary part of each row's analytic signal."""
    n = rows.shape[1]
    size, responses = _filters(n, ((1, n // 2),), rows.dtype)
    spectra = _padded_spectra(rows, size)
    spectra *= responses
    return np.ascontiguousarray(real_signals(spectra, size)[:, :n])


def check_band(band: tuple[float, float], sample_rate: float) -> tuple[float, float]:
    """Return a band's edges as floats, or say what is wrong with them."""
    try:
        low, high = map(float, band)
    except (TypeError, ValueError):
        raise RulcoreError(f"band must be two frequencies in Hz, (low, high), got {band!r}.") from None
    if not 0 <= low < high <= sample_rate / 2:
        raise RulcoreError(f"band must have 0 <= low < high <= {sample_rate / 2:g} Hz, half the rate, got {band!r}.")
    return low, high


def _lines_in_band(band: tuple[float, float], sample_rate: float, n: int) -> _Lines:
    low, high = check_band(band, sample_rate)
    spacing, rounding = sample_rate / n, 1e-6
    first, last = max(1, math.ceil(low / spacing - rounding)), math.floor(high / spacing + rounding)
    if first > last:
        raise RulcoreError(f"The band {band!r} holds none of the signal's lines, {spacing:g} Hz apart. Widen it.")
    return first, last


def _analyse(rows: np.ndarray, part: slice, bands: tuple[_Lines, ...], amplitudes: np.ndarray) -> None:
    n = rows.shape[1]
    size, responses = _filters(n, bands, rows.dtype)
    step = SCIPY_LANES * max(1, _BYTES_IN_CACHE // (SCIPY_LANES * size * rows.itemsize))
    if size * rows.itemsize > _BYTES_IN_CACHE and is_dealt_out(size, 1):
        step = 1  # It fills the lanes by itself.
    for start in range(part.start, part.stop, step):
        few = slice(start, min(start + step, part.stop))
        centred, scales = centre_rows(rows[few])
        filtered = real_signals(_products(responses, _padded_spectra(centred, size)), size)
        for band in range(len(bands)):
            in_phase = filtered[2 * band + 1] if len(filtered) > 1 else centred
            envelopes = _magnitudes(filtered[2 * band], in_phase, n)
            _fill_amplitudes(real_spectra(envelopes), scales, n, amplitudes[band, few])


def _padded_spectra(rows: np.ndarray, size: int) -> np.ndarray:
    return real_spectra(rows) if size == rows.shape[1] else fft.rfft(rows, size)


@lru_cache(4)
def _filters(n: int, bands: tuple[_Lines, ...], dtype: np.dtype) -> tuple[int, np.ndarray]:
    """A transform length, and at that length each band's response in quadrature and then in phase."""
    responses = np.zeros((2 * len(bands), n // 2 + 1), np.result_type(dtype, np.complex64))
    for band, (first, last) in enumerate(bands):
        responses[2 * band, first : min(last + 1, (n + 1) // 2)] = -1j
        responses[2 * band + 1, first : last + 1] = 1
    if bands == ((1, n // 2),):  # What is in phase is the signal itself.
        responses = responses[:1]
    if pow(math.factorial(100), 8, n) == 0:
        return n, responses
    # A prime factor over 100 makes transforms slow, so the circular convolution is done at a padded length.
    size = fft.next_fast_len(2 * n, real=True)
    impulses = fft.irfft(responses, n)
    return size, fft.rfft(np.hstack([impulses, np.zeros((len(impulses), size - 2 * n), dtype), impulses]))


@kernel
def centre_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows without their means and near unit size, and their former sizes."""
    centred, scales = np.empty(rows.shape, rows.dtype), np.empty(len(rows))
    for row in range(len(rows)):
        scales[row] = _centre(rows[row], centred[row])
    return centred, scales


@summing_kernel
def _centre(row: np.ndarray, centred: np.ndarray) -> float:
    """Remove the mean and bring the row near unit size, so that squares stay in range. Returns its former size."""
    origin = np.float64(row[0])  # Measured from one of its samples, a constant is exactly zero.
    mean = scale = 0.0
    for i in range(len(row)):
        share = (row[i] - origin) * (1 / len(row))
        mean += share
        scale += abs(share)
    factor = 1 / max(scale, 1e-307)
    for i in range(len(row)):
        centred[i] = (row[i] - (origin + mean)) * factor
    return scale


@kernel
def _products(responses: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    products = np.empty((len(responses), *spectra.shape), spectra.dtype)
    for response in range(len(responses)):
        for row in range(len(spectra)):
            for k in range(spectra.shape[1]):
                products[response, row, k] = responses[response, k] * spectra[row, k]
    return products


@kernel
def _magnitudes(quadrature: np.ndarray, in_phase: np.ndarray, n: int) -> np.ndarray:
    envelopes = np.empty((len(in_phase), n), in_phase.dtype)
    for row in range(len(envelopes)):
        for i in range(n):
            envelopes[row, i] = np.sqrt(in_phase[row, i] ** 2 + quadrature[row, i] ** 2)
    return envelopes


@kernel
def _fill_amplitudes(spectra: np.ndarray, scales: np.ndarray, n: int, amplitudes: np.ndarray) -> None:
    for row in range(len(spectra)):
        scale = amplitudes.dtype.type(scales[row] * (2 / n))
        for k in range(spectra.shape[1]):
            amplitudes[row, k] = scale * np.sqrt(spectra[row, k].real ** 2 + spectra[row, k].imag ** 2)
        amplitudes[row, 0] = 0
        if n % 2 == 0:
            amplitudes[row, -1] /= 2
