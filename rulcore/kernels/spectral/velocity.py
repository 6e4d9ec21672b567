"""The RMS of the vibration velocity from 10 to 1,000 Hz, by which ISO 20816 grades a machine."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from rulcore.kernels.compilation import kernel
from rulcore.kernels.spectral.transforms import real_spectra, squared_magnitudes

LOW_HZ, HIGH_HZ = 10.0, 1000.0
SHORTEST_SECONDS = 0.25
"""Over less, the lines lie too far apart to tell 10 Hz from a drift."""


def covers_band(length: int, sample_rate: float) -> bool:
    return sample_rate >= 2 * HIGH_HZ and length >= SHORTEST_SECONDS * sample_rate


def velocity_rms(signal: np.ndarray, sample_rate: float, *, is_acceleration: bool) -> float:
    """Of a finite signal that `covers_band`: in its own unit, times a second if it is an acceleration."""
    size = fft.next_fast_len(len(signal), real=True)
    tapered, scale = _tapered(np.ascontiguousarray(signal, np.float64), size)
    weights = _line_weights(size, sample_rate / size, is_acceleration)
    power = squared_magnitudes(real_spectra(tapered)[1 : len(weights) + 1])
    return scale * math.sqrt((weights * power).sum() / size)


@kernel(fastmath={"reassoc", "contract"})
def _tapered(signal: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """The signal less a parabola, under a window, near unit size and padded; and the factor that restores its RMS.

    The window is (1 - u^2)^2 for u from -1 to 1: as good as Hann's, with no cosine to work out. The parabola takes
    out an offset and a drift. It is fitted under the window too, so that a tone adds nothing to it.
    """
    count, origin = len(signal), signal[0]
    step, first = 2 / count, 1 / count - 1
    weight = second = fourth = level = slope = bend = scale = energy = 0.0
    for i in range(count):
        u, value = first + i * step, signal[i] - origin
        window = (1 - u * u) ** 2
        weight, second, fourth = weight + window, second + window * u * u, fourth + window * (u * u) ** 2
        level, slope, bend = level + window * value, slope + window * value * u, bend + window * value * u * u
        scale, energy = scale + abs(value), energy + window * window
    bend = (bend - level * second / weight) / (fourth - second * second / weight)
    level, slope, factor = (level - bend * second) / weight, slope / second, count / max(scale, 1e-290)
    tapered = np.zeros(size, np.float32)
    for i in range(count):
        u = first + i * step
        tapered[i] = (signal[i] - origin - (level + u * (slope + u * bend))) * (1 - u * u) ** 2 * factor
    return tapered, scale / count / math.sqrt(energy)


@lru_cache(16)
def _line_weights(size: int, spacing: float, integrate: bool) -> np.ndarray:
    """Of the power of the lines from the first on. Each counts by the share of its width that lies within the band."""
    lines = np.arange(1, min(size // 2 + 1, int(HIGH_HZ / spacing) + 2))
    shares = (np.minimum(lines + 0.5, HIGH_HZ / spacing) - np.maximum(lines - 0.5, LOW_HZ / spacing)).clip(0)
    return 2 * shares / (2 * np.pi * lines * spacing) ** 2 if integrate else 2 * shares
