"""The Hilbert envelope spectrum.

The analytic signal is kept as two real signals, in phase and in quadrature, so that every transform is a real one.
The usual lengths of snapshots go through one kernel, in `envelope_packed`, and all others through `scipy.fft`.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows, check_positive
from rulcore.kernels.spectral.envelope_packed import analyse_packed, can_pack, centre

_SAMPLES_WORTH_A_THREAD = 1 << 17
_BYTES_IN_CACHE = 1 << 17
_SCIPY_LANES = 4  # scipy.fft transforms this many rows at once.


@dataclass(frozen=True)
class EnvelopeSpectrum:
    """`frequencies` in Hz, shape ``(n // 2 + 1,)``, and `amplitudes` in the signal's unit, ``(..., n // 2 + 1)``."""

    frequencies: np.ndarray
    amplitudes: np.ndarray


def envelope_spectrum(x: ArrayLike, sample_rate: float, *, band: tuple[float, float] | None = None) -> EnvelopeSpectrum:
    """The amplitude spectrum of the Hilbert envelope of `x`, one signal or a batch of shape ``(..., n)``.

    The steps are: remove the mean; keep only the frequencies from ``band[0]`` to ``band[1]`` Hz, both included, if a
    band is given; take the magnitude of the analytic signal; remove its mean; transform, with no window. The spectrum
    is one-sided, so an envelope ``1 + 0.5 * cos(2 * pi * f * t)`` gives 0.5 at f. A constant gives zeros.

    A float32 signal gives float32 amplitudes, and any other float64. It needs at least 4 samples, all finite.

    >>> t = np.arange(1000) / 1000
    >>> spectrum = envelope_spectrum((1 + 0.5 * np.cos(2 * np.pi * 7 * t)) * np.sin(2 * np.pi * 200 * t), 1000)
    >>> print(spectrum.frequencies[spectrum.amplitudes.argmax()], spectrum.amplitudes.max().round(6))
    7.0 0.5
    """
    sample_rate = check_positive("sample_rate", sample_rate)
    single = getattr(x, "dtype", None) == np.float32
    rows, batch_shape = as_rows(x, shortest=4, dtype=np.float32 if single else np.float64)
    count, n = rows.shape
    frequencies = np.arange(n // 2 + 1.0)
    frequencies *= sample_rate / n
    first, last = (1, n // 2) if band is None else _lines_in_band(band, sample_rate, n)
    analyse = analyse_packed if can_pack(n) else _analyse_any_length
    amplitudes = np.empty((count, len(frequencies)), rows.dtype)
    spread(
        lambda part: analyse(rows[part], first, last, amplitudes[part]), count, grain=1 + _SAMPLES_WORTH_A_THREAD // n
    )
    return EnvelopeSpectrum(frequencies, amplitudes.reshape(*batch_shape, len(frequencies)))


def _lines_in_band(band: tuple[float, float], sample_rate: float, n: int) -> tuple[int, int]:
    try:
        low, high = map(float, band)
    except (TypeError, ValueError):
        raise RulcoreError(f"band must be two frequencies in Hz, (low, high), got {band!r}.") from None
    if not 0 <= low < high <= sample_rate / 2:
        raise RulcoreError(f"band must have 0 <= low < high <= {sample_rate / 2:g} Hz, half the rate, got {band!r}.")
    spacing, rounding = sample_rate / n, 1e-6
    first, last = max(1, math.ceil(low / spacing - rounding)), math.floor(high / spacing + rounding)
    if first > last:
        raise RulcoreError(f"The band {band!r} holds none of the signal's lines, {spacing:g} Hz apart. Widen it.")
    return first, last


def _analyse_any_length(rows: np.ndarray, first: int, last: int, amplitudes: np.ndarray) -> None:
    n = rows.shape[1]
    size, responses = _filters(n, first, last, rows.dtype)
    step = _SCIPY_LANES * max(1, _BYTES_IN_CACHE // (_SCIPY_LANES * size * rows.itemsize))
    for start in range(0, len(rows), step):
        centred, sizes = _centre_rows(rows[start : start + step])
        filtered = fft.irfft(_products(responses, fft.rfft(centred, size)), size)
        envelopes = _magnitudes(filtered[0], filtered[1] if len(filtered) > 1 else centred, n)
        _fill_amplitudes(fft.rfft(envelopes), sizes, n, amplitudes[start : start + step])


@lru_cache(4)
def _filters(n: int, first: int, last: int, dtype: np.dtype) -> tuple[int, np.ndarray]:
    """A transform length, and at that length the response in quadrature and, unless the band is full, in phase."""
    responses = np.zeros((1 if (first, last) == (1, n // 2) else 2, n // 2 + 1), np.result_type(dtype, np.complex64))
    responses[0, first : min(last + 1, (n + 1) // 2)] = -1j
    responses[1:, first : last + 1] = 1
    if pow(math.factorial(100), 8, n) == 0:
        return n, responses
    # A prime factor over 100 makes transforms slow, so the circular convolution is done at a padded length.
    size = fft.next_fast_len(2 * n, real=True)
    impulses = fft.irfft(responses, n)
    return size, fft.rfft(np.hstack([impulses, np.zeros((len(impulses), size - 2 * n), dtype), impulses]))


@kernel
def _centre_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred, sizes = np.empty(rows.shape, rows.dtype), np.empty(len(rows))
    for row in range(len(rows)):
        sizes[row] = centre(rows[row], centred[row])
    return centred, sizes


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
def _fill_amplitudes(spectra: np.ndarray, sizes: np.ndarray, n: int, amplitudes: np.ndarray) -> None:
    for row in range(len(spectra)):
        scale = amplitudes.dtype.type(sizes[row] * (2 / n))
        for k in range(spectra.shape[1]):
            amplitudes[row, k] = scale * np.sqrt(spectra[row, k].real ** 2 + spectra[row, k].imag ** 2)
        amplitudes[row, 0] = 0
        if n % 2 == 0:
            amplitudes[row, -1] /= 2
