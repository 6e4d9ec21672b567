"""Drawing a diagnosis: the modulation spectrum that was judged, and the band in which the fault shows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.core.errors import RulcoreError
from rulcore.core.fault_frequencies import fault_label
from rulcore.diagnosis import Diagnosis
from rulcore.diagnosis.verdict import FIRM_DEPTH
from rulcore.reporting import canvas

FAULT_STYLES = {
    "outer_race": (canvas.RED, "BPFO"),
    "inner_race": (canvas.GREEN, "BPFI"),
    "ball": (canvas.PURPLE, "2 BSF"),
    "cage": (canvas.ORANGE, "FTF"),
}
MARKED_HARMONICS = 6
_POOLED_LINES = 512


def plot_signal_diagnosis(
    x: ArrayLike, sample_rate: float, diagnosis: Diagnosis, *, name: str = "", ax: canvas.GivenAxes | None = None
) -> Figure:
    """The modulation spectrum with the fault lines, above the amplitude spectrum with the band that was used.

    Parameters
    ----------
    x, sample_rate
        As given to `rulcore.diagnose_signal`.
    diagnosis : Diagnosis
        What that gave.
    name : str
        It starts the title.
    ax : Axes or sequence of Axes, optional
        The first gets the modulation spectrum, and a second the amplitude spectrum.

    Examples
    --------
    >>> run = rulcore.simulate_bearing(snapshots=1, samples=25_600)
    >>> found = rulcore.diagnose_signal(run.snapshots[0], 25_600, speed_rpm=2100, geometry=run.facts.geometry)
    >>> plot_signal_diagnosis(run.snapshots[0], 25_600, found).savefig("diagnosis.png")
    """
    panels = diagnosis_panels(ax)
    draw_modulation(panels[0], diagnosis)
    assert diagnosis.spectrum is not None
    rows = np.atleast_2d(np.asarray(x, float))
    signals = dict(zip(diagnosis.spectrum.channels, rows[np.ptp(rows, axis=1) > 0], strict=True))
    channel = diagnosis.finding.channel if diagnosis.finding else next(iter(signals))
    power = np.square(2 * np.abs(fft.rfft(signals[channel], norm="forward")[1:]))
    starts = np.linspace(0, len(power), min(_POOLED_LINES, len(power)), endpoint=False).astype(int)
    for axes in panels[1:2]:
        frequencies = (starts + 1) * sample_rate / rows.shape[1]
        axes.plot(
            frequencies, np.sqrt(np.add.reduceat(power, starts)), color=canvas.BLUE, lw=0.8, label=canvas.plain(channel)
        )
        draw_band(axes, diagnosis, "Amplitude (as recorded)")
    return canvas.titled(panels[0], ": ".join(filter(None, [name, verdict_of(diagnosis)])))


def diagnosis_panels(ax: canvas.GivenAxes | None) -> list[Axes]:
    return canvas.new_figure(9.0, 5.5, rows=2, height_ratios=(3, 2))[1] if ax is None else canvas.given_panels(ax)


def verdict_of(diagnosis: Diagnosis) -> str:
    if not (finding := diagnosis.finding):
        return f"hears {diagnosis.heard_from}" if diagnosis.heard_from else "no fault found"
    return f"{fault_label(finding.family.fault)} fault{'' if diagnosis.fault else ' suspected'} ({finding.place})"


def draw_modulation(axes: Axes, diagnosis: Diagnosis) -> None:
    """The depth of modulation, each fault's expected lines, and a ring on each harmonic that the verdict rests on."""
    if diagnosis.spectrum is None:
        raise RulcoreError("There is no signal, so there is nothing to draw.")
    frequencies, depths = diagnosis.spectrum.frequencies, diagnosis.spectrum.largest("depth")
    axes.plot(frequencies[1:], depths[1:], color=canvas.INK, linewidth=0.8, zorder=3)
    axes.axhline(FIRM_DEPTH, color=canvas.GREY, linewidth=0.7, label="depth that names a fault")
    family = diagnosis.finding.family if diagnosis.finding else None
    harmonics = family.harmonics if family else ()
    highest = max(depths.max(), FIRM_DEPTH, *(harmonic.depth for harmonic in harmonics))
    axes.set(xlim=(0, frequencies[-1]), ylim=(0, 1.1 * highest))
    canvas.label_axes(axes, "Frequency (Hz)", "Depth of modulation (0 to 1)")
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
    if family:
        places = [harmonic.frequency for harmonic in harmonics], [harmonic.depth for harmonic in harmonics]
        axes.plot(*places, "o", color=FAULT_STYLES[family.fault][0], fillstyle="none", label="harmonics found")
    canvas.add_legend(axes)


def draw_band(axes: Axes, diagnosis: Diagnosis, quantity: str) -> None:
    """Finish a panel of amplitude spectra."""
    if diagnosis.finding and diagnosis.spectrum:
        band = diagnosis.finding.band or diagnosis.spectrum.bands[0]
        axes.axvspan(*band, color=canvas.ORANGE, alpha=0.15, linewidth=0, label="band used")
    axes.set_ylim(bottom=0)
    canvas.label_axes(axes, "Frequency (Hz)", quantity)
    canvas.add_legend(axes)
