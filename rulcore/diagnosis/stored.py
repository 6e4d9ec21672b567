"""A snapshot's modulation spectrum, from the envelope group."""

import math
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.diagnosis.lines import Spectrum
from rulcore.kernels.spectral.modulation import Modulation, ModulationGrid, noise_floor


def has_modulation(bearing: Bearing) -> bool:
    return f"{bearing.facts.channels[0]}_modulation_depth" in bearing


def plain_rows(bearing: Bearing, channel: str, rows: slice) -> np.ndarray:
    """Which of these have only the plain envelope spectra, as they were extracted without the modulation spectra."""
    if not has_modulation(bearing):
        return np.ones(len(bearing.snapshots[rows]), bool)
    return np.isnan(bearing[f"{channel}_modulation_depth"][rows, 0])


def stored_grid(bearing: Bearing) -> ModulationGrid:
    axes, channel, rate = bearing.spectra().frequencies, bearing.facts.channels[0], bearing.facts.sample_rate
    assert rate is not None, "spectra come from raw recordings"
    axis = axes[f"{channel}_envelope"]
    segments = round(axes[f"{channel}_modulation_depth"][1] / axis[1])
    return ModulationGrid(rate, round(rate / axis[1]), len(axis), segments)


def for_diagnosis(bearing: Bearing) -> Bearing:
    """The bearing less the spectra that no verdict on it reads. They make up most of its size."""
    channels = bearing.facts.channels
    if any(
        (plain_rows(bearing, name, slice(None)) & (bearing[f"{name}_envelope_line"] > 0)).any() for name in channels
    ):
        return bearing
    read = ("modulation_", "envelope") if bearing.facts.machine else ("modulation_",)
    spectra = (column for table in bearing.groups.values() for column in table.frequencies)
    return bearing.without({column for column in spectra if not bearing.feature_of(column).startswith(read)})


def stored_spectrum(bearing: Bearing, row: int, channels: Sequence[str] = ()) -> tuple[Spectrum, bool]:
    """That of `channels`, or of those with a signal, and whether it had to be made from the plain envelope spectra."""
    table, rate = bearing.spectra(), bearing.facts.sample_rate
    channels = channels or [channel for channel in bearing.facts.channels if bearing.has_signal[channel][row]]
    axis = table.frequencies[f"{channels[0]}_envelope"]
    assert rate is not None, "spectra come from raw recordings"
    if any(plain_rows(bearing, name, slice(row, row + 1))[0] for name in channels):
        bands = [[bearing[f"{name}_band_{edge}"][row] for edge in ("low", "high")] for name in channels]
        made = {name: _from_envelopes(bearing, name, row, 1 + number) for number, name in enumerate(channels)}
        return Spectrum(axis, made, np.array([[0, rate / 2], *bands]), segments=1), True
    grid = stored_grid(bearing)
    stored = {  # A view would keep the spectra of the whole life in memory for as long as the diagnosis.
        name: Modulation(*(table.columns[f"{name}_modulation_{part.name}"][row].copy() for part in fields(Modulation)))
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
