"""What the wrappers of users' scikit-learn and Keras models share: reading chosen columns over trailing windows."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.windows import Windows, chosen_columns, groups_of, rows_of, rows_of_life, windows_of

log = logging.getLogger("rulcore")


class WindowedEstimator(Estimator):
    """After fitting, `columns` are those that it reads, and `fill` is what stands in before each one's first value."""

    channels_by_name = False  # The columns are asked for by name.
    is_built_in = reads_spectra = False
    columns: list[str] | None = None

    def groups_needed(self, bearings: Sequence[Bearing]) -> tuple[str, ...]:
        if self.columns is None and self.settings.columns is None:
            return ("statistics",)
        return groups_of(bearings, self.columns or chosen_columns(bearings, self.settings.columns))

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str] | None:
        """A user who named the columns needs no note of the others."""
        return chosen_columns(bearings, None) if self.settings.columns is None else None

    def _parameters(self) -> dict[str, Any]:
        return {}

    def _training_windows(self, lives: Sequence[LabelledLife], dtype: type) -> Windows:
        columns = chosen_columns([life.bearing for life in lives], self.settings.columns)
        tables = [rows_of_life(life, columns) for life in lives]
        firsts = np.array([rows[np.isnan(rows).argmin(axis=0), np.arange(len(columns))] for rows in tables])
        if (empty := np.isnan(firsts).all(axis=0)).any():
            raise RulcoreError(f"No training bearing has any value of {columns[empty.argmax()]}. Leave it out.")
        self.columns, self.fill = columns, np.nanmedian(firsts, axis=0)
        return windows_of(lives, columns, self.settings.window, self.fill, dtype)

    def _rows(self, bearing: Bearing) -> np.ndarray:
        if self.columns is None:
            raise RulcoreError(f"The {self.name} model is not fitted. Predict with what `rulcore.train` returns.")
        rows = rows_of(bearing, self.columns)
        if empty := [column for column, last in zip(self.columns, rows[-1], strict=True) if np.isnan(last)]:
            log.warning(
                f"{bearing.facts.full_name} has no value of {', '.join(empty)} up to snapshot {bearing.snapshots[-1]}, "
                f"so the {self.name} model takes the training bearings' first values."
            )
        return np.where(np.isnan(rows), self.fill, rows)
