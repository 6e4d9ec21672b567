"""The envelope group: envelope spectra of the full band and of the most impulsive band, and a pooled spectrum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from rulcore.core.fault_frequencies import fault_frequencies
from rulcore.features.group import FeatureGroup
from rulcore.kernels.spectral.envelope import envelope_spectrum

BPFI_MULTIPLE = 5.25
"""The envelope spectra hold five harmonics of BPFI, with room for a speed error."""
DEFAULT_TOP_HZ = 1000.0
FEWEST_LINES = 32
POOLED_LINES = 512
BAND_COUNTS = (2, 4, 8, 16, 32)
LEVEL_BANDS = {"low_level": (0, 1 / 8), "middle_level": (1 / 8, 1 / 2), "high_level": (1 / 2, 1)}
"""Shares of the Nyquist frequency."""


@dataclass(frozen=True)
class Spectra(FeatureGroup):
    """What diagnosis and the spectrum networks read. It always uses the whole snapshot."""

    name = "envelope"
    version = 1

    def rig(self) -> dict[str, Any]:
        return {"sample_rate": self._sample_rate, "envelope_lines": self._envelope_lines}

    def units(self) -> dict[str, str]:
        amplitude = self.facts.units
        return {
            "envelope": amplitude,
            "band_envelope": amplitude,
            "spectrum": amplitude,
            "band_low": "Hz",
            "band_high": "Hz",
            "band_kurtosis": "1",
            "envelope_line": amplitude,
            "envelope_line_frequency": "Hz",
            "envelope_line_share": "1",
            "spectral_centroid": "Hz",
            **dict.fromkeys(LEVEL_BANDS, amplitude),
        }

    def frequencies(self) -> dict[str, np.ndarray]:
        envelope_axis = np.arange(self._envelope_lines) * self._resolution
        return {"envelope": envelope_axis, "band_envelope": envelope_axis, "spectrum": self._pooled_axis}

    def compute(self, signal: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
        if len(signal) != self.length:  # All rows share one axis, and the transform takes a signal to repeat anyway.
            signal = np.resize(signal, self.length)
            if not np.ptp(signal):
                return {}
        centred = signal - signal.mean()
        scale = max(centred.max(), -centred.min())  # At unit size, fourth powers fit in float32 whatever the units.
        unit = (centred / scale).astype(np.float32)
        lines = scipy.fft.rfft(unit, norm="forward")[1:]

        first, width, kurtosis = _most_impulsive_band(lines, self._band_widths)
        band = ((first + 0.5) * self._resolution, min((first + width + 0.5) * self._resolution, self._sample_rate / 2))
        envelope = self._envelope(unit, None)
        strongest = envelope.argmax()

        power = np.add.reduceat(np.square(np.abs(lines)), self._pool_edges[:-1]).astype(np.float64)
        return {
            "envelope": envelope * np.float32(scale),
            "band_envelope": self._envelope(unit, band) * np.float32(scale),
            "spectrum": (2 * scale * np.sqrt(power)).astype(np.float32),
            "band_low": band[0],
            "band_high": band[1],
            "band_kurtosis": kurtosis,
            "envelope_line": scale * envelope[strongest],
            "envelope_line_frequency": strongest * self._resolution,
            "envelope_line_share": envelope[strongest] ** 2 / (envelope @ envelope or 1),
            "spectral_centroid": power @ self._pooled_axis / power.sum(),
            **{
                name: scale * np.sqrt(2 * power[int(low * len(power)) : int(high * len(power))].sum())
                for name, (low, high) in LEVEL_BANDS.items()
            },
        }

    def _envelope(self, signal: np.ndarray, band: tuple[float, float] | None) -> np.ndarray:
        return envelope_spectrum(signal, self._sample_rate, band=band).amplitudes[: self._envelope_lines]

    @cached_property
    def _sample_rate(self) -> float:
        assert self.facts.sample_rate is not None, "raw recordings always have a sample rate"
        return self.facts.sample_rate

    @cached_property
    def _resolution(self) -> float:
        return self._sample_rate / self.length

    @cached_property
    def _envelope_lines(self) -> int:
        geometry, speed = self.facts.geometry, self.facts.speed_rpm
        top = BPFI_MULTIPLE * fault_frequencies(geometry, speed).bpfi if geometry and speed else DEFAULT_TOP_HZ
        return min(max(int(top / self._resolution), FEWEST_LINES), self.length // 2) + 1

    @cached_property
    def _band_widths(self) -> list[int]:
        """In lines. The envelope of a band holds nothing faster than its width, so narrower bands are not tried."""
        widths = [self.length // 2 // count for count in BAND_COUNTS]
        return [width for width in widths if width >= self._envelope_lines] or widths[:1]

    @cached_property
    def _pool_edges(self) -> np.ndarray:
        lines = self.length // 2
        return np.linspace(0, lines, min(POOLED_LINES, lines) + 1).astype(np.intp)

    @cached_property
    def _pooled_axis(self) -> np.ndarray:
        return (self._pool_edges[:-1] + 1 + self._pool_edges[1:]) / 2 * self._resolution


def _most_impulsive_band(lines: np.ndarray, widths: list[int]) -> tuple[int, int, float]:
    """The first line, width and spectral kurtosis of the best of half-overlapping bands of each width.

    The inverse transform of a band's lines alone is its complex envelope z, already decimated. Spectral kurtosis is
    mean(|z|^4) / mean(|z|^2)^2 - 2, which is 0 for Gaussian noise and -1 for a tone.
    """
    candidates = []
    for width in widths:
        step = width // 2
        envelopes = scipy.fft.ifft(sliding_window_view(lines, width)[::step], scipy.fft.next_fast_len(width))
        # The jump from the last sample back to the first rings like an impact, so the ends are left out.
        edge = envelopes.shape[1] // 64 + 1
        power = np.abs(envelopes[:, edge:-edge])
        power /= power.max(axis=1, keepdims=True) + np.float32(1e-30)
        power *= power
        kurtosis = power.shape[1] * np.vecdot(power, power) / np.maximum(power.sum(axis=1), 1e-15) ** 2 - 2
        best = int(kurtosis.argmax())
        candidates.append((best * step, width, float(kurtosis[best])))
    return max(candidates, key=lambda candidate: candidate[2])
