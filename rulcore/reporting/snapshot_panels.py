"""Drawing what one snapshot holds: its spectra and its modes."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis import Diagnosis
from rulcore.diagnosis.verdict import span_of
from rulcore.reporting.canvas import BLUE, GREY, INK, label_axes, plain
from rulcore.reporting.diagnosis_plots import draw_band, draw_modulation


@dataclass(frozen=True)
class SpectrumView:
    """The channel and snapshot whose spectra are drawn."""

    channel: str
    snapshot: int

    @classmethod
    def of(cls, bearing: Bearing, diagnosis: Diagnosis | None = None) -> "SpectrumView":
        """Where the finding lies, or else the first channel of the last snapshot that was looked at."""
        if diagnosis and diagnosis.spectrum and diagnosis.snapshot:
            channel = diagnosis.finding.channel if diagnosis.finding else next(iter(diagnosis.spectrum.channels))
            return cls(channel, diagnosis.snapshot)
        rows = bearing.rows_with("envelope") if "envelope" in bearing.groups else bearing.live_rows
        if diagnosis or not len(rows):
            raise RulcoreError(f"{bearing.facts.full_name} carries no signal there, so there is nothing to draw.")
        channel = next(channel for channel in bearing.facts.channels if bearing.has_signal[channel][rows[-1]])
        return cls(channel, int(bearing.snapshots[rows[-1]]))

    def __str__(self) -> str:
        return f"{self.channel}, snapshot {self.snapshot}"

    def spectrum(self, bearing: Bearing, feature: str) -> tuple[np.ndarray, np.ndarray]:
        table, column = bearing.spectra(), f"{self.channel}_{feature}"
        return table.frequencies[column], table.columns[column][np.searchsorted(bearing.snapshots, self.snapshot)]


def draw_envelope(axes: Axes, bearing: Bearing, view: SpectrumView, diagnosis: Diagnosis | None) -> None:
    """What was judged, or without a diagnosis the plain envelope spectrum."""
    if diagnosis:
        draw_modulation(axes, diagnosis)
        return
    frequencies, amplitudes = view.spectrum(bearing, "envelope")
    axes.plot(frequencies, amplitudes, color=INK, linewidth=0.8, zorder=3)
    axes.set(xlim=(0, frequencies[-1]), ylim=(0, 1.1 * amplitudes.max() or 1))
    label_axes(axes, "Frequency (Hz)", f"Envelope amplitude ({bearing.facts.units})")


def draw_spectrum(axes: Axes, bearing: Bearing, view: SpectrumView, diagnosis: Diagnosis) -> None:
    """The pooled amplitude spectrum, beside that of the channel's first snapshot."""
    measured = np.isfinite(bearing[f"{view.channel}_spectrum"][:, 0]) & bearing.has_signal[view.channel]
    first = SpectrumView(view.channel, int(bearing.snapshots[measured][0]))
    for shown, colour in {first: GREY, view: BLUE}.items():
        axes.plot(*shown.spectrum(bearing, "spectrum"), color=colour, linewidth=0.8, label=span_of((shown.snapshot,)))
    draw_band(axes, diagnosis, f"Amplitude ({bearing.facts.units})")


def draw_modes(axes: Axes, bearing: Bearing, signal: np.ndarray, modes: np.ndarray, selected: np.ndarray) -> None:
    """The signal above its modes, each scaled to its own peak."""
    assert bearing.facts.sample_rate is not None
    milliseconds = 1000 * np.arange(len(signal)) / bearing.facts.sample_rate
    traces = np.vstack([signal - signal.mean(), modes])
    peaks = np.abs(traces).max(axis=1)
    colours = [INK, *(BLUE if kept else GREY for kept in selected)]
    for row, (trace, peak, colour) in enumerate(zip(traces, peaks, colours, strict=True)):
        axes.plot(milliseconds, 0.47 * trace / (peak or 1) - row, color=colour, linewidth=0.6)
    names = ["signal", *(f"mode {order}" for order in range(1, len(traces)))]
    labels = [plain(f"{name}, ±{peak:.3g} {bearing.facts.units}") for name, peak in zip(names, peaks, strict=True)]
    axes.set_yticks(-np.arange(len(traces)), labels)
    axes.set_ylim(0.4 - len(traces), 0.6)
    label_axes(axes, "Time (ms)", "")
