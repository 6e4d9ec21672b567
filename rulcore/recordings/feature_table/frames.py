"""The headings and values of a pandas or polars frame, taken out without pyarrow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError


@dataclass(frozen=True)
class FrameColumns:
    """Each column is an array of numbers, or else a list of texts."""

    headings: list[str]
    values: list[np.ndarray | list[str]]

    @classmethod
    def of(cls, frame: Any) -> "FrameColumns":
        if hasattr(frame, "collect_schema"):
            frame = frame.collect() if hasattr(frame, "collect") else frame
            return cls(frame.columns, list(map(_polars_values, frame.iter_columns())))
        if not (hasattr(frame, "columns") and hasattr(frame, "iloc")):
            raise RulcoreError(f"A table is a file's path, or a pandas or polars frame, not a {type(frame).__name__}.")
        columns = [(_heading(label), column) for label, column in frame.items()]
        columns = _index_columns(frame.index, [heading for heading, _ in columns]) + columns
        return cls([heading for heading, _ in columns], [_pandas_values(column) for _, column in columns])


def _heading(label: Any) -> str:
    """The levels of ("horizontal", "rms") make horizontal_rms."""
    return "_".join(filter(None, map(str, label if isinstance(label, tuple) else [label]))).strip()


def _index_columns(index: Any, headings: list[str]) -> list[tuple[str, Any]]:
    """A level of the index is a column if it has a name or holds times, and no column stands for it already."""
    columns = []
    for level in map(index.get_level_values, range(index.nlevels)):
        is_time = level.inferred_type.startswith(("date", "timedelta", "period"))
        heading = _heading(level.name) if level.name is not None else "time" * is_time
        if heading and heading not in headings:
            columns.append((heading, level))
    return columns


def _pandas_values(column: Any) -> np.ndarray | list[str]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    return ["" if missing else str(value) for value, missing in zip(column.tolist(), column.isna(), strict=True)]


def _polars_values(column: Any) -> np.ndarray | list[str]:
    if column.dtype.is_float():
        return column.to_numpy()
    return ["" if value is None else str(value) for value in column.to_list()]
