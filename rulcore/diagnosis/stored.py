"""A snapshot's modulation spectrum, from the envelope group."""

import math
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.diagnosis.lines import Spectrum
from rulcore.kernels.spectral.modulation import Modulation, ModulationGrid, noise_floor


def stored_depths(bearing: Bearing, channel: str) -> np.ndarray | None:
    """A row per snapshot. It is NaN, or there is none, where only the plain envelope spectra were extracted."""
    return bearing.spectra().columns.get(f"{channel}_modulation_depth")


def stored_spectrum(bearing: Bearing, row: int, channels: Sequence[str] = ()) -> tuple[Spectrum, bool]:
    """That of `channels`, or of those with a signal, and whether it had to be made from the plain envelope spectra."""
    table, rate = bearing.spectra(), bearing.facts.sample_rate
    channels = channels or [channel for channel in bearing.facts.channels if bearing.has_signal[channel][row]]
    axis = table.frequencies[f"{channels[0]}_envelope"]
    assert rate is not None, "spectra come from raw recordings"
    if not all((depths := stored_depths(bearing, name)) is not None and depths[row].max() < 2 for name in channels):
        bands = [[bearing[f"{name}_band_{edge}"][row] for edge in ("low", "high")] for name in channels]
        made = {name: _from_envelopes(bearing, name, row, 1 + number) for number, name in enumerate(channels)}
        return Spectrum(axis, made, np.array([[0, rate / 2], *bands]), segments=1), True
    segments = round(table.frequencies[f"{channels[0]}_modulation_depth"][1] / axis[1])
    grid = ModulationGrid(rate, round(rate / axis[1]), len(axis), segments)
    stored = {
        name: Modulation(*(table.columns[f"{name}_modulation_{part.name}"][row] for part in fields(Modulation)))
        for name in channels
    }
    return Spectrum(grid.frequencies, stored, grid.bands, grid.segments), False


def _from_envelopes(bearing: Bearing, channel: str, row: int, band_row: int) -> Modulation:
    """The depth is about an envelope's swing over its mean, which for Gaussian noise is 1.25 times the RMS."""
    table = bearing.spectra()
    whole, banded, pooled, low, high = (
        table.columns[f"{channel}_{feature}"][row]
        for feature in ("envelope", "band_envelope", "spectrum", "band_low", "band_high")
    )
    axis = table.frequencies[f"{channel}_spectrum"]
    inside = pooled[slice(*np.searchsorted(axis, [low - axis[0], high + axis[0]]))]
    means = math.sqrt(math.pi) / 2 * np.array([[np.linalg.norm(part.astype(float))] for part in (pooled, inside)])
    swings = np.nan_to_num(np.array([whole, banded]) / np.maximum(means, 1e-300))
    floors = noise_floor(swings)
    depths = swings - floors
    return Modulation(depths.max(axis=0), (swings / floors).max(axis=0), depths.argmax(axis=0) * band_row, np.zeros(1))
