"""The envelope spectrum in one kernel, for the lengths that `fourier` can transform.

A row's even and odd samples are packed as the real and imaginary parts of a complex signal of half the length. Line k
of the row's spectrum is then a mix of lines k and half - k of that signal's, by the angle pi k / half, so each filter
works on the packed spectrum directly.
"""

from functools import lru_cache
from typing import Any

import numpy as np

import rulcore.kernels.spectral.fourier as fourier
from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import aligned_empty
from rulcore.kernels.simd.vectors import inner_kernel, pointer, summing_kernel

_GAP = 80  # Arrays a power of two apart would evict one another from the cache. Line `half` goes in the gap too.


def can_pack(n: int) -> bool:
    return n % 2 == 0 and fourier.supports(n // 2)


def analyse_packed(rows: np.ndarray, first: int, last: int, amplitudes: np.ndarray) -> None:
    """Fill `amplitudes` with the envelope spectra of the band from line `first` to line `last`."""
    _analyse(rows, first, last, *_tables(rows.shape[1] // 2, rows.dtype), amplitudes)


@lru_cache(4)
def _tables(half: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    angles = np.arange(half) * (np.pi / half)
    return fourier.twiddles(half, dtype), np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)


@summing_kernel
def centre(row: np.ndarray, centred: np.ndarray) -> float:
    """Remove the mean and bring the row near unit size, so that squares stay in range. Returns its former size."""
    origin = np.float64(row[0])  # Measured from one of its samples, a constant is exactly zero.
    mean = size = 0.0
    for i in range(len(row)):
        share = (row[i] - origin) * (1 / len(row))
        mean += share
        size += abs(share)
    factor = 1 / max(size, 1e-307)
    for i in range(len(row)):
        centred[i] = (row[i] - (origin + mean)) * factor
    return size


@kernel
def _analyse(
    rows: np.ndarray, first: int, last: int, table: np.ndarray, cos: np.ndarray, sin: np.ndarray, amplitudes: np.ndarray
) -> None:
    half, real = len(cos), rows.dtype.type
    stride = half + _GAP
    work = aligned_empty(6 * stride, rows.dtype)
    x_re, x_im = pointer(work, 0), pointer(work, stride)
    y_re, y_im = pointer(work, 2 * stride), pointer(work, 3 * stride)
    z_re, z_im = pointer(work, 4 * stride), pointer(work, 5 * stride)
    full_band = first == 1 and last == half
    for row in range(len(rows)):
        size = centre(rows[row], work[2 * stride : 4 * stride])
        for i in range(half):
            even, odd = y_re[2 * i], y_re[2 * i + 1]
            x_re[i], x_im[i] = even, odd
        for x, z in (x_re, z_re), (x_im, z_im):
            for i in range(half):
                z[i] = x[i]
        fourier.transform(z_re, z_im, y_re, y_im, table)
        if full_band:
            _shift_by_quarter_turn(z_re, z_im, cos, sin, y_re, y_im)
        else:
            _keep_band(z_re, z_im, cos, sin, first, last, x_re, x_im)
            _shift_by_quarter_turn(x_re, x_im, cos, sin, y_re, y_im)
            fourier.transform(x_im, x_re, z_re, z_im, table)
        fourier.transform(y_im, y_re, z_re, z_im, table)
        # Now x holds the signal in phase and y in quadrature.
        inverse = real(1 / half)
        gain = real(1) if full_band else inverse
        for x, y in (x_re, y_re), (x_im, y_im):
            for i in range(half):
                x[i] = np.sqrt((x[i] * gain) ** 2 + (y[i] * inverse) ** 2)
        fourier.transform(x_re, x_im, z_re, z_im, table)
        _unpack_amplitudes(x_re, x_im, cos, sin, real(size / (2 * half)), amplitudes[row])


@inner_kernel
def _keep_band(
    re: Any, im: Any, cos: np.ndarray, sin: np.ndarray, first: int, last: int, to_re: Any, to_im: Any
) -> None:
    half, real = len(cos), cos.dtype.type
    re[half], im[half] = re[0], im[0]
    for k in range(half):
        own = real(0.5) if first <= k <= last else real(0)
        mirror = real(0.5) if first <= half - k <= last else real(0)
        direct, crossed = own + mirror + (mirror - own) * sin[k], (own - mirror) * cos[k]
        to_re[k], to_im[k] = direct * re[k] + crossed * im[half - k], direct * im[k] + crossed * re[half - k]


@inner_kernel
def _shift_by_quarter_turn(re: Any, im: Any, cos: np.ndarray, sin: np.ndarray, to_re: Any, to_im: Any) -> None:
    half = len(cos)
    for k in range(half):
        to_re[k], to_im[k] = cos[k] * re[half - k] - sin[k] * im[k], sin[k] * re[k] - cos[k] * im[half - k]
    to_re[0] = to_im[0] = 0  # Line 0 has no mirror; the loop read the gap for it.


@inner_kernel
def _unpack_amplitudes(
    re: Any, im: Any, cos: np.ndarray, sin: np.ndarray, scale: float, amplitudes: np.ndarray
) -> None:
    half = len(cos)
    for k in range(half):
        gap_re, gap_im = re[k] - re[half - k], im[k] + im[half - k]
        line_re = re[k] + re[half - k] + cos[k] * gap_im - sin[k] * gap_re
        line_im = im[k] - im[half - k] - cos[k] * gap_re - sin[k] * gap_im
        amplitudes[k] = scale * np.sqrt(line_re**2 + line_im**2)
    amplitudes[0], amplitudes[half] = 0, scale * abs(re[0] - im[0])
