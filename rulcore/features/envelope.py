"""The envelope group: envelope spectra of the full band and of the most impulsive band, and a pooled spectrum."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from rulcore.core.errors import RulcoreError
from rulcore.core.fault_frequencies import fault_frequencies
from rulcore.core.settings import Positive
from rulcore.features.group import FeatureGroup, Rig
from rulcore.kernels.spectral.envelope import envelope_spectra
from rulcore.kernels.spectral.kurtosis import most_impulsive_band
from rulcore.kernels.spectral.modulation import BPFI_MULTIPLE, ModulationGrid, lines_up_to, modulation_spectrum
from rulcore.kernels.spectral.transforms import real_spectra, squared_magnitudes

DEFAULT_TOP_HZ = 1000.0
_NARROWEST = 8
_USUAL_RPM = 3000.0
_LEVELS = ("low_level", "middle_level", "high_level")
_MODULATION: dict[str, type] = {
    "modulation_depth": np.float16,
    "modulation_height": np.float16,
    "modulation_band": np.uint8,
    "modulation_tone_height": np.float16,
}
_Share = Annotated[float, Meta(gt=0, lt=1)]


class Envelope(FeatureGroup):
    """Envelope spectra and a pooled spectrum of the whole snapshot: what diagnosis and the spectrum networks read.

    Parameters
    ----------
    band : the low and high edge, in Hz, for ``band_envelope``; by default each snapshot's most impulsive band
    band_counts : the numbers of bands into which that search cuts the spectrum
    top_hz : where the envelope spectra end; by default `bpfi_multiple` times BPFI, or 1,000 Hz if that is unknown
    bpfi_multiple : by default five harmonics, with room for a speed error
    pooled_lines : the lines of ``spectrum``
    level_edges : the shares of the Nyquist frequency between the low, middle and high level
    tag : keeps this variant beside the untagged group

    >>> Envelope(band=(2000, 8000), tag="fixed").band
    (2000.0, 8000.0)
    """

    kind = "envelope"
    version = 1
    spectrum_types: ClassVar = _MODULATION

    band: tuple[Annotated[float, Meta(ge=0)], Positive] | None = None
    band_counts: Annotated[tuple[Annotated[int, Meta(ge=1, le=1024)], ...], Meta(min_length=1)] = (2, 4, 8, 16, 32)
    top_hz: Positive | None = None
    bpfi_multiple: Positive = BPFI_MULTIPLE
    pooled_lines: Annotated[int, Meta(ge=8, le=2**20)] = 512
    level_edges: tuple[_Share, _Share] = (1 / 8, 1 / 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, edges in (("band", self.band), ("level_edges", self.level_edges)):
            if edges and edges[0] >= edges[1]:
                raise RulcoreError(f"{key} must give the lower edge first, not {edges}.")

    def inputs(self, rig: Rig) -> dict[str, Any]:
        grid = _grid(self, rig)
        return {"sample_rate": grid.sample_rate, "envelope_lines": grid.envelope_lines}

    def added(self, rig: Rig) -> dict[str, dict[str, Any]]:
        grid = _grid(self, rig)
        modulation = {feature: {"version": 1, "segments": grid.modulation.segments} for feature in _MODULATION}
        return modulation | {"shaft_share": {"version": 1, "lines": grid.shaft_lines}}

    def units(self, rig: Rig) -> dict[str, str]:
        amplitude = rig.facts.units
        return {
            "envelope": amplitude,
            "band_envelope": amplitude,
            "spectrum": amplitude,
            "band_low": "Hz",
            "band_high": "Hz",
            "band_kurtosis": "1",
            "envelope_line": amplitude,
            "envelope_line_frequency": "Hz",
            "envelope_line_share": "1",
            "shaft_share": "1",
            "spectral_centroid": "Hz",
            **dict.fromkeys(_LEVELS, amplitude),
            **dict.fromkeys(_MODULATION, "1"),
        }

    def frequencies(self, rig: Rig) -> dict[str, np.ndarray]:
        grid = _grid(self, rig)
        envelope_axis = np.arange(grid.envelope_lines) * grid.resolution
        return {
            "envelope": envelope_axis,
            "band_envelope": envelope_axis,
            "spectrum": grid.pooled_axis,
            **dict.fromkeys(_MODULATION, grid.modulation.frequencies),
            "modulation_tone_height": grid.modulation.tone_frequencies,
        }

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        grid = _grid(self, rig)
        if len(signal) != rig.length:  # All rows share one axis, and the transform takes a signal to repeat anyway.
            signal = np.resize(signal, rig.length)
            if not np.ptp(signal):
                return {}
        centred = signal - signal.mean()
        scale = max(centred.max(), -centred.min())  # At unit size, fourth powers fit in float32 whatever the units.
        unit = np.multiply(centred, 1 / scale, out=centred).astype(np.float32)
        lines = real_spectra(unit)[1:]

        first, width, kurtosis = most_impulsive_band(lines[grid.searched], grid.band_widths)
        low, high = (first + 0.5) * grid.resolution, (first + width + 0.5) * grid.resolution
        band = self.band or (low, min(high, grid.sample_rate / 2))
        spectra = envelope_spectra(unit, grid.sample_rate, [None, band])
        envelope, band_envelope = spectra.amplitudes[:, : grid.envelope_lines]
        strongest = envelope.argmax()

        squares = squared_magnitudes(lines) / np.float32(rig.length) ** 2
        power = np.add.reduceat(squares, grid.pool_edges[:-1]).astype(np.float64)
        low_edge, high_edge = (int(share * len(power)) for share in self.level_edges)
        parts = power[:low_edge], power[low_edge:high_edge], power[high_edge:]
        return {
            "envelope": envelope * np.float32(scale),
            "band_envelope": band_envelope * np.float32(scale),
            "spectrum": (2 * scale * np.sqrt(power)).astype(np.float32),
            "band_low": band[0],
            "band_high": band[1],
            "band_kurtosis": kurtosis,
            "envelope_line": scale * envelope[strongest],
            "envelope_line_frequency": strongest * grid.resolution,
            "envelope_line_share": envelope[strongest] ** 2 / (envelope @ envelope or 1),
            "shaft_share": squares[: grid.shaft_lines].sum() / power.sum(),
            "spectral_centroid": power @ grid.pooled_axis / power.sum(),
            **{name: scale * np.sqrt(2 * part.sum()) for name, part in zip(_LEVELS, parts, strict=True)},
            **{f"modulation_{name}": row for name, row in vars(modulation_spectrum(unit, grid.modulation)).items()},
        }


class _Grid:
    """Where a bearing's spectral lines lie. Bands of `band_widths` lines are tried among the `searched` ones."""

    def __init__(self, group: Envelope, rig: Rig) -> None:
        facts, lines = rig.facts, rig.length // 2
        assert facts.sample_rate is not None, "raw recordings always have a sample rate"
        self.sample_rate, self.resolution = facts.sample_rate, facts.sample_rate / rig.length
        top = group.top_hz or DEFAULT_TOP_HZ
        if facts.geometry and facts.speed_rpm and not group.top_hz:
            top = group.bpfi_multiple * fault_frequencies(facts.geometry, facts.speed_rpm).bpfi
        self.envelope_lines = lines_up_to(top, self.sample_rate, rig.length)
        shaft_hz = (facts.speed_rpm or _USUAL_RPM) / 60
        self.modulation = ModulationGrid.at_speed(self.sample_rate, rig.length, self.envelope_lines, shaft_hz)
        self.shaft_lines = min(int(1.5 * shaft_hz / self.resolution) + 3, lines // 8)  # With room for its leakage.
        self.pool_edges = np.linspace(0, lines, min(group.pooled_lines, lines) + 1).astype(np.intp)
        self.pooled_axis = (self.pool_edges[:-1] + 1 + self.pool_edges[1:]) / 2 * self.resolution

        # The envelope of a band holds nothing faster than its width, so narrower bands are not tried.
        widths = [max(lines // count, _NARROWEST) for count in sorted(group.band_counts)]
        self.searched = slice(None)
        self.band_widths = [width for width in widths if width >= self.envelope_lines] or widths[:1]
        if group.band:
            first, last = (int(edge / self.resolution) for edge in group.band)
            if last > lines or last - first < _NARROWEST:
                raise RulcoreError(
                    f"The band of {group.name} must be at least {_NARROWEST * self.resolution:g} Hz wide and end by "
                    f"{self.sample_rate / 2:g} Hz for {facts.full_name}, not {group.band}."
                )
            self.searched, self.band_widths = slice(first, last), [last - first]


_grid = lru_cache(maxsize=64)(_Grid)
