"""The fault that each snapshot of a life names by itself, whichever bearing of the machine it comes from."""

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.fault_frequencies import FAULTS, fault_frequencies
from rulcore.diagnosis.families import ORDERS, candidate_rates
from rulcore.diagnosis.judgement import judge, stated_speed
from rulcore.diagnosis.lines import FEWEST_HARMONICS, find_lines, noise_margin
from rulcore.diagnosis.shaft_speed import SLIP, SPEED_ERROR
from rulcore.diagnosis.stored import plain_rows, stored_grid, stored_spectrum
from rulcore.diagnosis.verdict import FIRM_DEPTH

FAINTEST_CHANNEL = 0.01
"""Under this share of the loudest channel, a sensor has come off."""
_BLOCK_ROWS = 512


def running_rows(bearing: Bearing) -> np.ndarray:
    """Those that have spectra, and at which the machine ran."""
    rows = bearing.rows_with("envelope")
    return rows[bearing.running[rows]]


def faults_by_snapshot(bearing: Bearing) -> np.ndarray:
    """The fault of each snapshot at which the machine ran, or ""."""
    faults = np.full(len(bearing), "", "U10")
    if bearing.is_diagnosable:
        history, rows = FaultHistory(bearing), running_rows(bearing)
        faults[rows] = list(map(history.at, rows.tolist()))
    return faults


class FaultHistory:
    """A verdict is costly. So a row is judged only when asked about, and if its lines could name a fault at all."""

    def __init__(self, bearing: Bearing) -> None:
        assert bearing.facts.geometry, "only bearings that can be diagnosed are asked about"
        self._bearing, self._orders = bearing, fault_frequencies(bearing.facts.geometry, 60)
        # Not `has_signal`, which depends on earlier rows that a monitor does not have.
        lines = np.nan_to_num([bearing[f"{name}_envelope_line"] for name in bearing.facts.channels])
        self._is_live = (lines > FAINTEST_CHANNEL * lines.max(axis=0)) & (bearing.operation.speed_rpm > 0)
        self._blocks: dict[int, np.ndarray] = {}
        self._verdicts: dict[int, str] = {}

    def at(self, row: int) -> str:
        """The fault that a row names, or ""."""
        if row not in self._verdicts:
            bearing, self._verdicts[row] = self._bearing, ""
            if self._possible(row // _BLOCK_ROWS)[row % _BLOCK_ROWS].any():
                channels = np.compress(self._is_live[:, row], bearing.facts.channels).tolist()
                spectrum, _ = stored_spectrum(bearing, row, channels)
                speed = stated_speed(bearing.operation.speed_rpm[row])
                self._verdicts[row] = judge(spectrum, speed, self._orders).fault or ""
        return self._verdicts[row]

    def first_row(self, fault: str, stop: int) -> int | None:
        """The first running row before `stop` that names this fault."""
        running = running_rows(self._bearing)
        for start in range(0, stop, _BLOCK_ROWS):
            rows = start + np.flatnonzero(self._possible(start // _BLOCK_ROWS)[: stop - start, FAULTS.index(fault)])
            for row in np.intersect1d(rows, running).tolist() if len(rows) else ():
                if self.at(row) == fault:
                    return int(row)
        return None

    def _possible(self, block: int) -> np.ndarray:
        if block not in self._blocks:
            self._blocks[block] = self._screened(slice(block * _BLOCK_ROWS, (block + 1) * _BLOCK_ROWS))
        return self._blocks[block]

    def _screened(self, part: slice) -> np.ndarray:
        """By row and fault, whether there is a firm line with enough harmonics at any speed that `judge` may find."""
        bearing, channels, is_live = self._bearing, self._bearing.facts.channels, self._is_live[:, part]
        is_plain = (is_live & [plain_rows(bearing, name, part) for name in channels]).any(axis=0)
        possible, is_live = np.repeat(is_plain[:, None], len(FAULTS), axis=1), is_live & ~is_plain
        if not is_live.any():
            return possible

        def largest(quantity: str) -> np.ndarray:
            values = np.array([bearing[f"{name}_modulation_{quantity}"][part] for name in channels], np.float32)
            return values.max(axis=0, where=is_live[..., None], initial=-np.inf)

        grid, counts = stored_grid(bearing), is_live.sum(axis=0).clip(1).tolist()
        margins = np.array([noise_margin(grid.segments, count * len(grid.bands)) for count in counts])
        rows, lines = find_lines(largest("height"), largest("depth"), margins, grid.frequencies[1])
        rates, owners = candidate_rates(lines), np.repeat(rows[None], FEWEST_HARMONICS, axis=0).ravel()
        shaft = bearing.operation.speed_rpm[part][owners, None] / 60
        turns = rates[:, None] / list(self._orders.impact_rates.values())
        reach = SPEED_ERROR * shaft + 2 * lines.resolution  # A speed that the lines confirm is no less exact.
        fits = ((shaft - reach) * (1 - SLIP) <= turns) & (turns <= (shaft + reach) * (1 + SLIP))
        tried, faults = np.nonzero(fits)

        span = 2 * ORDERS[-1] * grid.frequencies[-1]  # With the rows this far apart on one axis, one search serves all.
        depths = lines.shifted(rows * span).at(rates[tried, None] * ORDERS, owners[tried, None] * span)[1]
        is_firm = (depths[:, 0] >= FIRM_DEPTH) & (np.count_nonzero(depths, axis=1) >= FEWEST_HARMONICS)
        possible[owners[tried[is_firm]], faults[is_firm]] = True
        return possible
