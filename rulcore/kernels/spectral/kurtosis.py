"""Spectral kurtosis of bands of a spectrum, and the kurtogram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows, check_integer, check_positive
from rulcore.kernels.spectral.envelope import centre_rows
from rulcore.kernels.spectral.transforms import band_envelopes, real_spectra

_FEWEST_LINES = 32
_EMPTY = -2


@dataclass(frozen=True)
class Kurtogram:
    """The `kurtosis`, of shape ``(..., bands)``, of bands that run from `low` to `high` Hz.

    `band_count` says for each band how many of its width would fill the spectrum.
    """

    low: np.ndarray
    high: np.ndarray
    band_count: np.ndarray
    kurtosis: np.ndarray

    @property
    def band(self) -> np.ndarray:
        """The edges in Hz of the most impulsive band, shape ``(..., 2)``."""
        return np.column_stack([self.low, self.high])[np.nan_to_num(self.kurtosis, nan=_EMPTY).argmax(axis=-1)]


def kurtogram(
    x: ArrayLike, sample_rate: float, *, band_counts: Sequence[int] = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
) -> Kurtogram:
    """The spectral kurtosis of bands of several widths, which shows where in the spectrum the impacts are.

    It is 0 for Gaussian noise, -1 for a tone, and NaN for a constant. The bands of one width overlap by half.

    Parameters
    ----------
    x : array of shape (..., n)
        At least 64 samples, all finite.
    sample_rate : float
        In Hz.
    band_counts : sequence of int
        The widths, as the number of bands that fill the spectrum. Those of under 32 lines are left out.

    Examples
    --------
    >>> t = np.arange(8192) / 8192
    >>> impacts = 8 * np.exp(-400 * (t % 0.05)) * np.sin(2 * np.pi * 3000 * t)
    >>> low, high = rulcore.kurtogram(impacts + np.random.default_rng(0).normal(size=8192), 8192).band
    >>> bool(low < 3000 < high)
    True
    """
    sample_rate = check_positive("sample_rate", sample_rate)
    rows, batch_shape = as_rows(x, shortest=2 * _FEWEST_LINES)
    lines, resolution = rows.shape[1] // 2, sample_rate / rows.shape[1]
    counts = sorted({check_integer("A band count", count, 1, 2**20) for count in np.ravel(band_counts).tolist()})
    if not (widths := {count: lines // count for count in counts if lines // count >= _FEWEST_LINES}):
        raise RulcoreError(f"band_counts needs a count up to {lines // _FEWEST_LINES} for so short a signal.")
    band_count, first, width = np.transpose(
        [(count, first, width) for count, width in widths.items() for first in range(0, lines - width + 1, width // 2)]
    )
    kurtosis = np.empty((len(rows), len(first)))

    def fill(part: slice) -> None:
        for row in range(len(rows))[part]:
            spectrum = real_spectra(centre_rows(rows[row : row + 1])[0][0])[1:].astype(np.complex64)
            kurtosis[row] = np.concatenate([band_kurtosis(spectrum, width) for width in widths.values()])

    spread(fill, len(rows))
    kurtosis[kurtosis == _EMPTY] = np.nan
    low, high = (first + 0.5) * resolution, np.minimum((first + width + 0.5) * resolution, sample_rate / 2)
    return Kurtogram(low, high, band_count, kurtosis.reshape(*batch_shape, len(first)))


def band_kurtosis(lines: np.ndarray, width: int) -> np.ndarray:
    """The spectral kurtosis of each band of `width` lines, one every ``width // 2``. An empty band has -2."""
    count = (len(lines) - width) // (width // 2) + 1
    return _kurtosis(band_envelopes(lines, width, count, fft.next_fast_len(width))[:count])


@kernel(fastmath={"reassoc", "contract"})
def _kurtosis(envelopes: np.ndarray) -> np.ndarray:
    """For each complex envelope z, mean(|z|^4) / mean(|z|^2)^2 - 2."""
    # The jump from the last sample back to the first rings like an impact, so the ends are left out.
    edge = envelopes.shape[1] // 64 + 1
    kurtosis = np.empty(len(envelopes))
    for band in range(len(envelopes)):
        z, second, fourth = envelopes[band][edge:-edge], 0.0, 0.0
        for index in range(len(z)):
            power = np.float64(z[index].real) ** 2 + np.float64(z[index].imag) ** 2
            second, fourth = second + power, fourth + power * power
        kurtosis[band] = len(z) * fourth / second**2 - 2 if second else _EMPTY
    return kurtosis


def most_impulsive_band(lines: np.ndarray, widths: Sequence[int]) -> tuple[int, int, float]:
    """The first line, width and spectral kurtosis of the best band of any of these widths."""
    candidates = []
    for width in widths:
        kurtosis = band_kurtosis(lines, width)
        candidates.append((int(kurtosis.argmax()) * (width // 2), width, float(kurtosis.max())))
    return max(candidates, key=lambda candidate: candidate[2])
