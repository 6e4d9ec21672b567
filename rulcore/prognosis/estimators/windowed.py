"""What the wrappers of users' scikit-learn and Keras models share: reading chosen columns over trailing windows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.windows import Windows, chosen_columns, filled_rows, groups_of, windows_of


class WindowedEstimator(Estimator):
    """After fitting, `columns` are those that it reads, and `fill` is what stands in before each one's first value."""

    channels_by_name = False  # The columns are asked for by name.
    is_built_in = False
    columns: list[str] | None = None

    def groups_needed(self, bearings: Sequence[Bearing]) -> tuple[str, ...]:
        if self.columns is None and self.settings.columns is None:
            return ("statistics",)
        return groups_of(bearings, self.columns or self.columns_read(bearings))

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return chosen_columns(bearings, self.settings.columns)

    def _parameters(self) -> dict[str, Any]:
        return {}

    def _training_windows(self, lives: Sequence[LabelledLife], dtype: type) -> Windows:
        bearings = [life.bearing for life in lives]
        columns = self.columns_read(bearings)
        tables = [filled_rows(bearing, columns, np.nan) for bearing in bearings]
        firsts = np.array([rows[np.isnan(rows).argmin(axis=0), np.arange(len(columns))] for rows in tables])
        if (empty := np.isnan(firsts).all(axis=0)).any():
            raise RulcoreError(f"No training bearing has any value of {columns[empty.argmax()]}. Leave it out.")
        self.columns, self.fill = columns, np.nanmedian(firsts, axis=0)
        return windows_of(lives, columns, self.settings.window, self.fill, dtype)

    def _rows(self, bearing: Bearing) -> np.ndarray:
        if self.columns is None:
            raise RulcoreError(f"The {self.name} model is not fitted. Predict with what `rulcore.train` returns.")
        return filled_rows(bearing, self.columns, self.fill)
