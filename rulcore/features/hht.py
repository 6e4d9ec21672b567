"""The `hht` group."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from scipy.special import entr

from rulcore.features.group import FeatureGroup, Rig, Samples, samples_within
from rulcore.kernels.decomposition.emd import ceemdan, emd
from rulcore.kernels.decomposition.hilbert_huang import MOST_LINES, hilbert_spectrum, marginal_frequencies


class Hht(FeatureGroup):
    """The Hilbert-Huang marginal spectrum, and the mean instantaneous amplitude and frequency of each mode.

    Parameters
    ----------
    decomposition : "emd" or "ceemdan", at that function's defaults
    max_imfs : the number of modes
    lines : as for `rulcore.marginal_spectrum`
    samples : how many of a snapshot's first samples to use; all by default
    tag : keeps this variant beside the untagged group

    >>> Hht(lines=256).recorded(32768)["samples"]
    32768
    """

    kind = "hht"
    version = 1

    decomposition: Literal["emd", "ceemdan"] = "emd"
    max_imfs: Annotated[int, Meta(ge=1, le=100)] = 8
    lines: Annotated[int, Meta(ge=8, le=MOST_LINES)] = 512
    samples: Samples = None

    def used_samples(self, length: int) -> int:
        return samples_within(self.samples, length)

    def cost(self, length: int) -> int:
        return (1 if self.decomposition == "emd" else 8) * self.used_samples(length)

    def inputs(self, rig: Rig) -> dict[str, Any]:
        return {"sample_rate": rig.facts.sample_rate}

    def units(self, rig: Rig) -> dict[str, str]:
        unit = rig.facts.units
        units = {"marginal_spectrum": unit, "marginal_centroid": "Hz", "marginal_peak_frequency": "Hz"}
        units["marginal_entropy"] = "1"
        for order in range(1, self.max_imfs + 1):
            units |= {f"imf{order}_amplitude": unit, f"imf{order}_frequency": "Hz"}
        return units

    def frequencies(self, rig: Rig) -> dict[str, np.ndarray]:
        return {"marginal_spectrum": marginal_frequencies(rig.facts.sample_rate or 1.0, self.lines)}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        decompose = emd if self.decomposition == "emd" else ceemdan
        spectrum = hilbert_spectrum(decompose(signal, max_imfs=self.max_imfs), rig.facts.sample_rate or 1.0)
        marginal = spectrum.marginal(lines=self.lines)
        features: dict[str, Any] = dict.fromkeys(self.units(rig), 0.0) | {"marginal_spectrum": marginal.amplitudes}
        if not (total := marginal.amplitudes.sum()):
            return features
        totals = spectrum.amplitudes.sum(axis=1)
        frequencies = np.einsum("mt,mt->m", spectrum.amplitudes, spectrum.frequencies) / totals
        for order, (amplitude, frequency) in enumerate(zip(totals / len(signal), frequencies, strict=True), 1):
            features |= {f"imf{order}_amplitude": amplitude, f"imf{order}_frequency": frequency}
        shares = marginal.amplitudes / total
        return features | {
            "marginal_centroid": (shares * marginal.frequencies).sum(),
            "marginal_peak_frequency": marginal.frequencies[shares.argmax()],
            "marginal_entropy": entr(shares).sum() / np.log(len(shares)),
        }
