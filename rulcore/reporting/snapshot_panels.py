"""Drawing what one snapshot holds: its spectra and its modes."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis import Diagnosis
from rulcore.diagnosis.envelope_analysis import average_spectrum
from rulcore.diagnosis.verdict import fault_label, span_of
from rulcore.reporting.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, add_legend, label_axes, plain

FAULT_STYLES = {
    "outer_race": (RED, "BPFO"),
    "inner_race": (GREEN, "BPFI"),
    "ball": (PURPLE, "2 BSF"),
    "cage": (ORANGE, "FTF"),
}
MARKED_HARMONICS = 6


@dataclass(frozen=True)
class SpectrumView:
    """The channel, band (None for the full one) and snapshots whose spectra are drawn."""

    channel: str
    band: tuple[float, float] | None
    snapshots: tuple[int, ...]

    @classmethod
    def of(cls, bearing: Bearing, diagnosis: Diagnosis | None = None) -> "SpectrumView":
        """Where the best evidence lies, or else the full band of the last snapshot that was looked at."""
        if diagnosis and diagnosis.evidence:
            best = diagnosis.evidence[0]
            return cls(best.channel, best.band, best.snapshots)
        rows = bearing.rows_with("envelope") if "envelope" in bearing.groups else bearing.live_rows
        numbers = diagnosis.snapshots if diagnosis else bearing.snapshots[rows]
        for row in np.searchsorted(bearing.snapshots, numbers)[::-1]:
            for channel in bearing.facts.channels:
                if bearing.has_signal[channel][row]:
                    return cls(channel, None, (int(bearing.snapshots[row]),))
        raise RulcoreError(f"{bearing.facts.full_name} carries no signal there, so there is nothing to draw.")

    def __str__(self) -> str:
        band = "band {:,.0f} to {:,.0f} Hz".format(*self.band) if self.band else "full band"
        return f"{self.channel}, {span_of(self.snapshots)}, {band}"

    def spectrum(self, bearing: Bearing, feature: str) -> tuple[np.ndarray, np.ndarray]:
        table, column = bearing.spectra(), f"{self.channel}_{feature}"
        rows = np.searchsorted(bearing.snapshots, self.snapshots)
        return table.frequencies[column], average_spectrum(table.columns[column][rows])


def draw_envelope(axes: Axes, bearing: Bearing, view: SpectrumView, diagnosis: Diagnosis | None) -> None:
    """The envelope spectrum, each fault's expected lines, and a ring on each harmonic that the verdict rests on."""
    frequencies, amplitudes = view.spectrum(bearing, "band_envelope" if view.band else "envelope")
    axes.plot(frequencies, amplitudes, color=INK, linewidth=0.8, zorder=3)
    axes.set(xlim=(0, frequencies[-1]), ylim=(0, 1.1 * amplitudes.max() or 1))
    label_axes(axes, "Frequency (Hz)", f"Envelope amplitude ({bearing.facts.units})")
    if diagnosis is None:
        return
    for fault, rate in diagnosis.frequencies.impact_rates.items():
        colour, symbol = FAULT_STYLES[fault]
        named = fault in diagnosis.faults
        axes.vlines(
            rate * np.arange(1, MARKED_HARMONICS + 1),
            *axes.get_ylim(),
            color=colour,
            linewidth=1 if named else 0.7,
            linestyle="-" if named else (0, (2, 3)),
            alpha=0.7,
            label=f"{fault_label(fault)}, {symbol} {rate:.1f} Hz",
        )
    if diagnosis.fault:
        found = np.rint(diagnosis.evidence[0].family.line_frequencies / frequencies[1]).astype(int)
        colour = FAULT_STYLES[diagnosis.fault][0]
        axes.plot(frequencies[found], amplitudes[found], "o", color=colour, fillstyle="none", label="harmonics found")
    add_legend(axes)


def draw_spectrum(axes: Axes, bearing: Bearing, view: SpectrumView) -> None:
    """The pooled amplitude spectrum, beside that of the channel's first snapshot."""
    measured = np.isfinite(bearing[f"{view.channel}_spectrum"][:, 0]) & bearing.has_signal[view.channel]
    first = SpectrumView(view.channel, None, (int(bearing.snapshots[measured][0]),))
    axes.plot(*first.spectrum(bearing, "spectrum"), color=GREY, linewidth=0.8, label=span_of(first.snapshots))
    if view.snapshots != first.snapshots:
        axes.plot(*view.spectrum(bearing, "spectrum"), color=BLUE, linewidth=0.8, label=span_of(view.snapshots))
    if view.band:
        axes.axvspan(*view.band, color=ORANGE, alpha=0.15, linewidth=0, label="band chosen by spectral kurtosis")
    axes.set_ylim(bottom=0)
    label_axes(axes, "Frequency (Hz)", f"Amplitude ({bearing.facts.units})")
    add_legend(axes)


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
