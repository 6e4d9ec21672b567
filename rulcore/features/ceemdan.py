"""The `ceemdan` group."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from rulcore.core.settings import Seed
from rulcore.features.group import FeatureGroup, Rig, Samples, samples_within
from rulcore.kernels.decomposition.emd import ceemdan
from rulcore.kernels.decomposition.mode_selection import measure_modes
from rulcore.kernels.statistics import time_statistics

_MEASURES = ("energy", "kurtosis", "correlation")
_SIFTING_COST = 8
_LEVELS = ("rms", "peak", "peak_to_peak")
_SHAPES = ("kurtosis", "skewness", "crest_factor", "shape_factor", "impulse_factor")
_FREQUENCIES = ("mean_frequency", "rms_frequency", "frequency_spread")


class Ceemdan(FeatureGroup):
    """The CEEMDAN modes of the start of a snapshot, and the signal rebuilt from the selected ones.

    Parameters
    ----------
    max_imfs : the number of modes
    trials, noise, sifts, s_number, max_sifts, seed, variant : as for `rulcore.ceemdan`
    selection : the rule of `rulcore.select_modes` that picks the modes to rebuild the signal from
    samples : how many of a snapshot's first samples to use, or "all"; 2,048 by default, for its cost
    tag : keeps this variant beside the untagged group

    >>> Ceemdan(trials=50).recorded(32768)["samples"]
    2048
    """

    kind = "ceemdan"
    version = 1

    max_imfs: Annotated[int, Meta(ge=1, le=100)] = 8
    trials: Annotated[int, Meta(ge=1, le=10_000)] = 100
    noise: Annotated[float, Meta(gt=0, le=10)] = 0.2
    sifts: Annotated[int, Meta(ge=1, le=100_000)] = 10
    s_number: Annotated[int, Meta(ge=1, le=1000)] | None = None
    max_sifts: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    seed: Seed = 0
    variant: Literal["torres", "colominas"] = "torres"
    selection: Literal["correlation-kurtosis", "distance"] = "correlation-kurtosis"
    samples: Samples = None

    def used_samples(self, length: int) -> int:
        return samples_within(self.samples or 2048, length)

    def cost(self, length: int) -> int:
        return _SIFTING_COST * self.used_samples(length)

    def inputs(self, rig: Rig) -> dict[str, Any]:
        return {"sample_rate": rig.facts.sample_rate}

    @cached_property
    def _mode_features(self) -> list[str]:
        return [f"mode{order}_{measure}" for order in range(1, self.max_imfs + 1) for measure in _MEASURES]

    @cached_property
    def _options(self) -> dict[str, Any]:
        return {key: value for key, value in self.setting_values().items() if key not in ("selection", "samples")}

    def units(self, rig: Rig) -> dict[str, str]:
        unit = rig.facts.units
        rebuilt = (
            dict.fromkeys(_LEVELS, unit)
            | dict.fromkeys(_SHAPES, "1")
            | dict.fromkeys(_FREQUENCIES, "Hz" if rig.facts.sample_rate else "1/sample")
            | dict.fromkeys(("spectral_entropy", "modes"), "1")
        )
        modes = {name: f"({unit})^2" if name.endswith("energy") else "1" for name in self._mode_features}
        return modes | {f"rebuilt_{name}": unit for name, unit in rebuilt.items()}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        imfs = ceemdan(signal, **self._options).imfs
        measures = measure_modes(signal, imfs)
        table = np.zeros((self.max_imfs, len(_MEASURES)))
        table[: len(imfs)] = np.transpose([getattr(measures, name) for name in _MEASURES])
        features = dict(zip(self._mode_features, table.ravel().tolist(), strict=True))
        selected = measures.select(self.selection)
        if not selected.any():
            return dict.fromkeys(self.units(rig), 0.0) | features
        rebuilt = imfs[selected].sum(axis=0)
        statistics = time_statistics(rebuilt)
        values = {name: statistics[name] for name in _LEVELS + _SHAPES}
        values |= _spectral_shape(rebuilt, rig.facts.sample_rate or 1.0) | {"modes": np.count_nonzero(selected)}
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
