"""Envelope spectra of any speed, length and sample rate, brought to one set of bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.models.inputs import rise, shared_names
from rulcore.prognosis.estimator import LabelledLife


@dataclass(frozen=True)
class SpectrumInputs:
    """Bands between `edges`: in shaft orders, where fault lines stay put when the speed changes, or else in Hz."""

    channels: list[str]
    edges: np.ndarray
    in_orders: bool

    @classmethod
    def fit(cls, lives: Sequence[LabelledLife], bands: int) -> "SpectrumInputs":
        """Equal bands over the range that all training bearings cover."""
        bearings = [life.bearing for life in lives]
        channels = shared_names([bearing.facts.channels for bearing in bearings], "channel", bearings)
        in_orders = all(bearing.facts.speed_rpm for bearing in bearings)
        top = min(_axis(bearing, channels[0], in_orders)[-1] for bearing in bearings)
        return cls(channels, np.linspace(0, top, bands + 1), in_orders)

    def __call__(self, bearing: Bearing) -> np.ndarray:
        """The rise of each band's log amplitude, of shape (snapshots, bands * channels) with channels innermost."""
        levels = np.stack([self._log_amplitudes(bearing, channel) for channel in self.channels], axis=2)
        return rise(levels.reshape(len(bearing), -1))

    def _log_amplitudes(self, bearing: Bearing, channel: str) -> np.ndarray:
        """A band narrower than a line takes the next line. One past the end of the axis takes the last."""
        axis = _axis(bearing, channel, self.in_orders)
        lines = np.minimum(np.searchsorted(axis, self.edges, side="right"), len(axis) - 1)
        power = np.square(bearing.trend(f"{channel}_envelope")[:, : lines[-1] + 1], dtype=float)
        with np.errstate(divide="ignore"):
            return np.log(np.add.reduceat(power, lines[:-1], axis=1)) / 2

    def state(self) -> dict[str, np.ndarray]:
        return {"channels": np.array(self.channels), "edges": self.edges, "in_orders": np.array(self.in_orders)}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> "SpectrumInputs":
        return cls(state["channels"].tolist(), state["edges"], bool(state["in_orders"]))


def _axis(bearing: Bearing, channel: str, in_orders: bool) -> np.ndarray:
    facts, axes = bearing.facts, bearing.spectra().frequencies
    if f"{channel}_envelope" not in axes:
        raise RulcoreError(
            f"The model reads the channel {channel!r}, but {facts.full_name} has: {', '.join(facts.channels)}. "
            "Train on bearings with the same channels."
        )
    if not in_orders:
        return axes[f"{channel}_envelope"]
    if not facts.speed_rpm:
        raise RulcoreError(
            f"The model reads spectra in shaft orders, but the speed of {facts.full_name} is unknown. "
            "Give speed_rpm in the TOML file beside its recordings, and extract again."
        )
    return axes[f"{channel}_envelope"] / (facts.speed_rpm / 60)
