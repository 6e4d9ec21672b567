"""Plots of one signal. Each draws in the axes that it is given, or in a new figure, and returns the figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.spectral.coherence import CyclicCoherence
from rulcore.kernels.spectral.envelope import envelope_spectrum
from rulcore.kernels.spectral.kurtosis import Kurtogram
from rulcore.kernels.spectral.whitening import prewhiten
from rulcore.reporting.canvas import BLUE, GREY, RED, TEXT_SIZE, GivenAxes, given_panels, label_axes, new_figure, titled

_WIDTH = 9.0
_MOST_COLUMNS = 300


def plot_prewhitening(
    x: ArrayLike, sample_rate: float, *, top_hz: float = 1000.0, ax: GivenAxes | None = None
) -> Figure:
    """A signal and its envelope spectrum, as recorded and after `rulcore.prewhiten`.

    Parameters
    ----------
    x : array of shape (n,)
    sample_rate, top_hz : float
        In Hz. The spectra end at `top_hz`.
    ax : Axes or sequence of Axes, optional
        They get the panels row by row, as far as they go.

    Examples
    --------
    >>> len(plot_prewhitening(np.random.default_rng(0).normal(size=4096), 12_000).axes)
    4
    """
    white = prewhiten(x)
    _check_single(white, 1)
    signals = np.array([np.asarray(x), white])
    spectra = envelope_spectrum(signals, sample_rate)
    shown, seconds = spectra.frequencies <= top_hz, np.arange(len(white)) / sample_rate
    curves = []
    for name, signal, amplitudes in zip(("As recorded", "Pre-whitened"), signals, spectra.amplitudes, strict=True):
        curves.append((seconds, signal, "Time (s)", name))
        curves.append((spectra.frequencies[shown], amplitudes[shown], "Frequency (Hz)", "Envelope spectrum"))
    panels = new_figure(_WIDTH, 5, rows=2, columns=2)[1] if ax is None else given_panels(ax)
    for place, (axes, (across, values, *labels)) in enumerate(zip(panels, curves, strict=False)):
        axes.plot(across, values, color=GREY if place < 2 else BLUE, linewidth=0.7)
        label_axes(axes, *labels)
    return titled(panels[0], "Cepstrum pre-whitening")


def plot_kurtogram(kurtogram: Kurtogram, *, ax: GivenAxes | None = None) -> Figure:
    """The spectral kurtosis by frequency and bandwidth, with a frame around the most impulsive band.

    Parameters
    ----------
    kurtogram : what `rulcore.kurtogram` gives for one signal
    ax : Axes, optional

    Examples
    --------
    >>> plot_kurtogram(rulcore.kurtogram(np.random.default_rng(0).normal(size=4096), 12_000)).axes[0].get_ylabel()
    'Bandwidth (Hz)'
    """
    _check_single(kurtogram.kurtosis, 1)
    axes = (new_figure(_WIDTH, 4.5)[1] if ax is None else given_panels(ax))[0]
    counts, (low, high) = np.unique(kurtogram.band_count), kurtogram.band
    scale, widths = Normalize(0, np.nanmax(kurtogram.kurtosis, initial=1)), []
    for row, count in enumerate(counts):
        own = kurtogram.band_count == count
        lows, highs = kurtogram.low[own], kurtogram.high[own]
        # Neighbours overlap by half, so each is drawn over its middle half.
        edges = [lows[0], *(lows[1:] + highs[:-1]) / 2, highs[-1]]
        mesh = axes.pcolormesh(edges, [row - 0.5, row + 0.5], kurtogram.kurtosis[own][None], norm=scale)
        widths.append(_hertz(highs[0] - lows[0]))
        if ((lows == low) & (highs == high)).any():
            axes.add_patch(Rectangle((low, row - 0.5), high - low, 1, fill=False, color=RED, linewidth=2, zorder=3))
    axes.set(xlim=(0, kurtogram.high.max()), ylim=(len(counts) - 0.5, -0.5))
    axes.set_yticks(range(len(counts)), widths)
    label_axes(axes, "Frequency (Hz)", "Bandwidth (Hz)")
    _add_colour_bar(axes, mesh, "Spectral kurtosis")
    return titled(axes, f"Kurtogram: most impulsive from {_hertz(low)} to {_hertz(high)} Hz")


def plot_coherence(
    coherence: CyclicCoherence, *, band: tuple[float, float] | None = None, ax: GivenAxes | None = None
) -> Figure:
    """The cyclic spectral coherence, above its enhanced envelope spectrum.

    Parameters
    ----------
    coherence : what `rulcore.cyclic_spectral_coherence` gives for one signal
    band : (low, high), optional
        The frequencies, in Hz, over which the envelope spectrum is taken. By default all.
    ax : Axes or sequence of Axes, optional
        The first gets the coherence, and a second the spectrum.

    Examples
    --------
    >>> coherence = rulcore.cyclic_spectral_coherence(np.random.default_rng(0).normal(size=4096), 12_000)
    >>> plot_coherence(coherence).axes[1].get_xlabel()
    'Cyclic frequency (Hz)'
    """
    _check_single(coherence.coherence, 2)
    spectrum, cyclic = coherence.envelope_spectrum(band), coherence.cyclic_frequencies
    panels = new_figure(_WIDTH, 6, rows=2, sharex=True, height_ratios=(3, 2))[1] if ax is None else given_panels(ax)
    # A line is one column wide, and would fall between the pixels.
    groups = np.array_split(np.arange(len(cyclic)), min(len(cyclic), _MOST_COLUMNS))
    pooled = np.maximum.reduceat(coherence.coherence, [group[0] for group in groups], axis=1)
    centres = [cyclic[group].mean() for group in groups]
    mesh = panels[0].pcolormesh(centres, coherence.frequencies, pooled, vmin=0, rasterized=True)
    label_axes(panels[0], "" if panels[1:] else "Cyclic frequency (Hz)", "Frequency (Hz)")
    _add_colour_bar(panels[0], mesh, "Coherence")
    for axes in panels[1:2]:
        axes.plot(cyclic, spectrum.amplitudes, color=BLUE, linewidth=0.8)
        label_axes(axes, "Cyclic frequency (Hz)", "Enhanced envelope spectrum")
    return titled(panels[0], "Cyclic spectral coherence")


def _hertz(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _check_single(values: np.ndarray, dimensions: int) -> None:
    if values.ndim != dimensions:
        raise RulcoreError("A plot shows one signal, and this is a batch. Give one channel, as in x[0].")


def _add_colour_bar(axes: Axes, mesh: ScalarMappable, label: str) -> None:
    bar = axes.figure.colorbar(mesh, ax=axes, pad=0.02)
    bar.set_label(label, fontsize=TEXT_SIZE)
    bar.ax.tick_params(labelsize=TEXT_SIZE - 1)
