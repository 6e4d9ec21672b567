"""The `ceemdan` group."""

from typing import Any

import numpy as np

from rulcore.features.group import FeatureGroup
from rulcore.kernels.decomposition.emd import ceemdan
from rulcore.kernels.decomposition.mode_selection import RULES, measure_modes
from rulcore.kernels.statistics import time_statistics

_SAMPLES = 2048
_MODES = 8
_OPTIONS: dict[str, Any] = {
    "max_imfs": _MODES,
    "trials": 100,
    "noise": 0.2,
    "sifts": 10,
    "seed": 0,
    "variant": "torres",
}
_MEASURES = ("energy", "kurtosis", "correlation")
_MODE_FEATURES = [f"mode{order}_{measure}" for order in range(1, _MODES + 1) for measure in _MEASURES]
_LEVELS = ("rms", "peak", "peak_to_peak")
_SHAPES = ("kurtosis", "skewness", "crest_factor", "shape_factor", "impulse_factor")
_FREQUENCIES = ("mean_frequency", "rms_frequency", "frequency_spread")


class Modes(FeatureGroup):
    """The CEEMDAN modes of the start of a snapshot, and the signal rebuilt from the selected ones."""

    name = "ceemdan"
    version = 1

    @property
    def _used_samples(self) -> int:
        return min(self.samples or _SAMPLES, self.length)

    def settings(self) -> dict[str, Any]:
        return super().settings() | _OPTIONS | {"samples": self._used_samples, "selection": RULES[0]}

    def rig(self) -> dict[str, Any]:
        return {"sample_rate": self.facts.sample_rate}

    def units(self) -> dict[str, str]:
        unit = self.facts.units
        rebuilt = (
            dict.fromkeys(_LEVELS, unit)
            | dict.fromkeys(_SHAPES, "1")
            | dict.fromkeys(_FREQUENCIES, "Hz" if self.facts.sample_rate else "1/sample")
            | dict.fromkeys(("spectral_entropy", "modes"), "1")
        )
        modes = {name: f"({unit})^2" if name.endswith("energy") else "1" for name in _MODE_FEATURES}
        return modes | {f"rebuilt_{name}": unit for name, unit in rebuilt.items()}

    def compute(self, signal: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
        signal = signal[: self._used_samples]
        imfs = ceemdan(signal, **_OPTIONS).imfs
        measures = measure_modes(signal, imfs)
        table = np.zeros((_MODES, len(_MEASURES)))
        table[: len(imfs)] = np.transpose([getattr(measures, name) for name in _MEASURES])
        features = dict(zip(_MODE_FEATURES, table.ravel().tolist(), strict=True))
        selected = measures.select()
        if not selected.any():
            return dict.fromkeys(self.units(), 0.0) | features
        rebuilt = imfs[selected].sum(axis=0)
        statistics = time_statistics(rebuilt)
        values = {name: statistics[name] for name in _LEVELS + _SHAPES}
        values |= _spectral_shape(rebuilt, self.facts.sample_rate or 1.0) | {"modes": np.count_nonzero(selected)}
        return features | {f"rebuilt_{name}": float(value) for name, value in values.items()}


def _spectral_shape(signal: np.ndarray, sample_rate: float) -> dict[str, float]:
    """Moments and entropy of the power spectrum, taken as a distribution over the frequencies above zero."""
    power = np.abs(np.fft.rfft(signal)[1:]) ** 2
    shares = power / power.sum()
    frequencies = np.arange(1, len(shares) + 1) * (sample_rate / len(signal))
    mean = (shares * frequencies).sum()
    spread = np.sqrt((shares * (frequencies - mean) ** 2).sum())
    entropy = -(shares * np.log(shares + np.finfo(float).tiny)).sum() / np.log(len(shares))
    return dict(zip(_FREQUENCIES, (mean, np.hypot(mean, spread), spread), strict=True)) | {"spectral_entropy": entropy}
