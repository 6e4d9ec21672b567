"""Scalar features over a life, prepared as in paper 2: a trailing average, CEEMDAN and min-max scaling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

import rulcore
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.offsets import GAUSSIAN_KURTOSIS
from rulcore.core.signal_quality import repair
from rulcore.health.alarm import WATCHED
from rulcore.health.trailing import trailing_mean
from rulcore.models.inputs import rise, shared_names
from rulcore.models.windows import Blockwise
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.windows import windows

Decomposition = Literal["snapshot", "trend", "none"]

TREND_WINDOW = 64
TREND_MODES = 3
TREND_TRIALS = 20
MODE_FEATURES = ("_energy", "_rebuilt_rms", "_rebuilt_kurtosis", "_rebuilt_mean_frequency")
"""What is read of a snapshot's CEEMDAN: each mode's energy, and the signal rebuilt from the selected modes."""
OFFSET_FEATURES = ("_mean", "_crest_factor", "_shape_factor", "_impulse_factor")
OVERSHOOT = 1.0
"""How far a scaled input may leave the training range of 0 to 1."""


@dataclass(frozen=True)
class TrendInputs:
    """Columns that are positive by nature are `logarithmic`. `low` and `high` are the inputs' training range."""

    columns: list[str]
    logarithmic: np.ndarray
    low: np.ndarray
    high: np.ndarray
    average: int
    decomposition: Decomposition

    @classmethod
    def fit(cls, lives: Sequence[LabelledLife], average: int, decomposition: Decomposition) -> "TrendInputs":
        columns = input_columns([life.bearing for life in lives], decomposition)
        values = np.vstack([_read(life.bearing, columns) for life in lives])
        logarithmic = ~(values < 0).any(axis=0) & ((values > 0).sum(axis=0) > np.isfinite(values).sum(axis=0) / 2)
        unscaled = cls(columns, logarithmic, np.zeros(0), np.zeros(0), average, decomposition)
        rows = np.vstack([unscaled._prepare(life.bearing)[life.first_row :] for life in lives])
        return replace(unscaled, low=rows.min(axis=0), high=rows.max(axis=0))

    def __call__(self, bearing: Bearing) -> np.ndarray:
        """Shape (snapshots, inputs). An input that never changed in training stays 0."""
        spread = np.where(self.high > self.low, self.high - self.low, np.inf)
        return ((self._prepare(bearing) - self.low) / spread).clip(-OVERSHOOT, 1 + OVERSHOOT)

    def _prepare(self, bearing: Bearing) -> np.ndarray:
        values = _read(bearing, self.columns)
        with np.errstate(divide="ignore", invalid="ignore"):
            for column in np.flatnonzero(self.logarithmic):
                values[:, column] = repair(np.log(values[:, column]), None, None)
        trends = trailing_mean(rise(values), self.average)
        if self.decomposition == "trend":
            return np.hstack([trend_modes(trend[:, None]) for trend in trends.T])
        return trends

    def state(self) -> dict[str, np.ndarray]:
        return {"columns": np.array(self.columns), "logarithmic": self.logarithmic, "low": self.low, "high": self.high}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], average: int, decomposition: Decomposition) -> "TrendInputs":
        return cls(state["columns"].tolist(), state["logarithmic"], state["low"], state["high"], average, decomposition)


def input_columns(bearings: Sequence[Bearing], decomposition: Decomposition) -> list[str]:
    """A table without any usual statistic is used whole, but for what mostly shows the signal's offset."""
    shared = _shared_columns(bearings, "statistics")
    columns = damage_statistics(bearings) or [name for name in shared if not name.endswith(OFFSET_FEATURES)] or shared
    if decomposition == "snapshot":
        columns += [column for column in _shared_columns(bearings, "ceemdan") if column.endswith(MODE_FEATURES)]
    return columns


def damage_statistics(bearings: Sequence[Bearing]) -> list[str]:
    """For each channel, the first measure of amplitude and the kurtosis, as far as all bearings have them."""
    shared, columns = _shared_columns(bearings, "statistics"), []
    for channel in bearings[0].facts.channels:
        for statistics in WATCHED:
            columns += [column for name in statistics if (column := f"{channel}_{name}") in shared][:1]
    return columns


def _shared_columns(bearings: Sequence[Bearing], group: str) -> list[str]:
    return shared_names([bearing.group(group).scalars for bearing in bearings], f"{group} feature", bearings)


def _read(bearing: Bearing, columns: Sequence[str]) -> np.ndarray:
    """Kurtosis is taken in full, which makes it positive."""
    if missing := [column for column in columns if column not in bearing]:
        raise RulcoreError(
            f"The model reads {', '.join(missing[:4])}, which {bearing.facts.full_name} lacks. "
            "Train on bearings with the same channels and features."
        )
    offsets = [GAUSSIAN_KURTOSIS if column.endswith("_kurtosis") else 0.0 for column in columns]
    return np.column_stack([bearing.vibration(column) for column in columns]) + np.array(offsets)


def _newest_modes(trend: np.ndarray) -> np.ndarray:
    """Decompose every trailing window of a trend, and keep the last sample of each mode and of the residue."""
    parts = rulcore.ceemdan(windows(trend, TREND_WINDOW)[:, :, 0], trials=TREND_TRIALS, max_imfs=TREND_MODES)
    return np.column_stack([parts.imfs[:, :, -1], parts.residue[:, -1]])


trend_modes = Blockwise(_newest_modes, history=TREND_WINDOW - 1, block=16, memory=1 << 18)
"""One memory for all models, as a bearing's modes are the same in every fold."""
