"""Envelope or marginal spectra of any speed, length and sample rate, brought to one set of bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.models.inputs import rise, shared_names
from rulcore.prognosis.estimator import LabelledLife

Spectrum = Literal["envelope", "hht"]
"""The feature group that holds the spectrum."""
FEATURES = {"envelope": "envelope", "hht": "marginal_spectrum"}


@dataclass(frozen=True)
class SpectrumInputs:
    """Bands between `edges`: in shaft orders, where fault lines stay put when the speed changes, or else in Hz.

    A marginal spectrum shows resonances, which do not move with the speed, so its bands are always in Hz.
    """

    spectrum: Spectrum
    channels: list[str]
    edges: np.ndarray
    in_orders: bool

    @classmethod
    def fit(cls, lives: Sequence[LabelledLife], spectrum: Spectrum, bands: int) -> "SpectrumInputs":
        """Equal bands over the range that all training bearings cover."""
        bearings = [life.bearing for life in lives]
        channels = shared_names([bearing.facts.channels for bearing in bearings], "channel", bearings)
        in_orders = spectrum == "envelope" and all(bearing.facts.speed_rpm for bearing in bearings)
        top = min(_axis(bearing, spectrum, channels[0], in_orders)[-1] for bearing in bearings)
        return cls(spectrum, channels, np.linspace(0, top, bands + 1), in_orders)

    def __call__(self, bearing: Bearing) -> np.ndarray:
        """The rise of each band's log amplitude, of shape (snapshots, bands * channels) with channels innermost."""
        levels = np.stack([self._log_amplitudes(bearing, channel) for channel in self.channels], axis=2)
        return rise(levels.reshape(len(bearing), -1))

    def _log_amplitudes(self, bearing: Bearing, channel: str) -> np.ndarray:
        """A band narrower than a line takes the next line. One past the end of the axis takes the last."""
        axis = _axis(bearing, self.spectrum, channel, self.in_orders)
        lines = np.minimum(np.searchsorted(axis, self.edges, side="right"), len(axis) - 1)
        amplitudes = bearing.trend(f"{channel}_{FEATURES[self.spectrum]}")[:, : lines[-1] + 1]
        power = 2 if self.spectrum == "envelope" else 1  # A marginal spectrum's lines are sums of amplitudes already.
        with np.errstate(divide="ignore"):
            return np.log(np.add.reduceat(amplitudes.astype(float) ** power, lines[:-1], axis=1)) / power

    def state(self) -> dict[str, np.ndarray]:
        return {"channels": np.array(self.channels), "edges": self.edges, "in_orders": np.array(self.in_orders)}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], spectrum: Spectrum) -> "SpectrumInputs":
        return cls(spectrum, state["channels"].tolist(), state["edges"], bool(state["in_orders"]))


def _axis(bearing: Bearing, spectrum: Spectrum, channel: str, in_orders: bool) -> np.ndarray:
    facts, axis = bearing.facts, bearing.spectra(spectrum).frequencies.get(f"{channel}_{FEATURES[spectrum]}")
    if axis is None:
        raise RulcoreError(
            f"The model reads the channel {channel!r}, but {facts.full_name} has: {', '.join(facts.channels)}. "
            "Train on bearings with the same channels."
        )
    if not in_orders:
        return axis
    if not facts.speed_rpm:
        raise RulcoreError(
            f"The model reads spectra in shaft orders, but the speed of {facts.full_name} is unknown. "
            "Give speed_rpm in the TOML file beside its recordings, and extract again."
        )
    return axis / (facts.speed_rpm / 60)
