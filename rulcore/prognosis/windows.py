"""Trailing windows of bearings' columns, as arrays. Each holds one snapshot and earlier ones alone."""

import difflib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.labels import has_label_name
from rulcore.core.operation import CONDITIONS
from rulcore.core.settings import Settings
from rulcore.core.signal_quality import repair
from rulcore.prognosis.columns import labels_of
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.inputs import Inputs, has_gap_at_end, made_alike
from rulcore.prognosis.memoization import once_per_life

MOST_VALUES = 2**29


class WindowSettings(Settings):
    columns: tuple[str, ...] | None = None
    window: Annotated[int, Meta(ge=1, le=10_000)] = 1


@dataclass(frozen=True, eq=False, repr=False)
class Windows:
    """What `trailing_windows` returns: arrays with one entry for each snapshot.

    Attributes
    ----------
    inputs : array of shape (snapshots, window, columns)
        Oldest first, and not scaled.
    fraction, minutes_left : array
        The labels at each window's last snapshot. They are NaN for a bearing that has not failed.
    weights : array
        Sample weights with a mean of 1, under which every bearing counts the same.
    bearing, snapshot : array
        The bearing's full name, and the window's last snapshot.
    columns : list of str
        The names along the last axis of `inputs`.
    """

    inputs: np.ndarray
    fraction: np.ndarray
    minutes_left: np.ndarray
    weights: np.ndarray
    bearing: np.ndarray
    snapshot: np.ndarray
    columns: list[str]

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"<Windows of {len(set(self.bearing))} bearings: inputs {self.inputs.shape}; {', '.join(self.columns)}>"


def trailing_windows(
    bearings: Bearing | Iterable[Bearing] | Iterable[LabelledLife],
    columns: str | Sequence[str] | None = None,
    window: int = 1,
    *,
    fill: ArrayLike = 0.0,
    dtype: DTypeLike = np.float32,
) -> Windows:
    """For every snapshot, the window of values that ends there, with its labels. Split them by `bearing` only.

    No window reaches into the future or into another bearing. One that reaches back before the first snapshot repeats
    that snapshot. A gap holds the last value before it, as in `Bearing.trend`.

    Parameters
    ----------
    bearings : Bearing, or several
        Or the `lives` that an estimator's `fit` is given, whose labels are then used.
    columns : list of str, optional
        Scalar columns, whole feature groups, "age_minutes", "snapshot", "speed_rpm" or "load_newtons". Labels are
        refused. By default, every feature that all the bearings have.
    window : int
        The number of snapshots in a window, up to 10,000.
    fill : float, or one per column
        What stands in before a column's first value.
    dtype : dtype
        Of the inputs, labels and weights.

    Examples
    --------
    >>> bearings = rulcore.Cache("data_cache").bearings()
    >>> windows = rulcore.trailing_windows(bearings, ["horizontal_std", "age_minutes"], window=8)
    >>> windows.inputs.shape, windows.fraction.shape
    ((180, 8, 2), (180,))
    >>> held_out = windows.bearing == "simulated/Bearing1"
    >>> windows.inputs[held_out].shape
    (28, 8, 2)
    """
    settings = WindowSettings().changed({"columns": columns, "window": window})
    given: list[Any] = [bearings] if isinstance(bearings, Bearing | LabelledLife) else list(bearings)
    lives = list(map(_labelled, given))
    if not (runs := [life.bearing for life in lives]):
        raise RulcoreError("There are no bearings to cut windows from.")
    # An estimator's lives hold no labels, and what a running bearing is refused for must not depend on its future.
    labels = labels_of(item for item in given if isinstance(item, Bearing) and item.facts.failed)
    names = chosen_columns(runs, settings.columns, labels)
    Inputs.of(groups_of(runs, names), runs)
    return windows_of(lives, names, settings.window, fill, dtype)


def windows_of(
    lives: Sequence[LabelledLife], columns: list[str], window: int, fill: ArrayLike, dtype: DTypeLike = float
) -> Windows:
    """`trailing_windows`, for columns that were already chosen and checked."""
    counts = np.array([len(life.bearing) - life.first_row for life in lives])
    if (size := int(counts.sum()) * window * len(columns)) > MOST_VALUES:
        raise RulcoreError(
            f"These windows would hold {size:,} values, and the limit is {MOST_VALUES:,}. Choose fewer columns or a "
            "shorter window."
        )

    def joined(arrays: Iterable[np.ndarray], dtype: DTypeLike | None = dtype) -> np.ndarray:
        return np.concatenate([own[life.first_row :] for own, life in zip(arrays, lives, strict=True)], dtype=dtype)

    inputs = np.empty((counts.sum(), window, len(columns)), dtype)
    for life, part in zip(lives, np.split(inputs, counts.cumsum()[:-1]), strict=True):
        rows = rows_of_life(life, columns)
        part[:] = windows(pad(np.where(np.isnan(rows), fill, rows), window - 1), window)[life.first_row :]
    return Windows(
        inputs=inputs,
        fraction=joined(life.fraction for life in lives),
        minutes_left=joined(life.minutes_left for life in lives),
        weights=np.repeat(counts.mean() / counts, counts).astype(dtype),
        bearing=np.repeat([life.bearing.facts.full_name for life in lives], counts),
        snapshot=joined((life.bearing.snapshots for life in lives), None),
        columns=columns,
    )


def pad(rows: np.ndarray, before: int, after: int = 0) -> np.ndarray:
    """Repeat the first and the last row. A mask or zeros would tell a model the bearing's age."""
    return rows[np.clip(np.arange(-before, len(rows) + after), 0, len(rows) - 1)]


def windows(rows: np.ndarray, length: int, step: int = 1) -> np.ndarray:
    """A view of shape (windows, length, columns) on rows of shape (N, columns)."""
    return sliding_window_view(rows, length, axis=0)[::step].swapaxes(1, 2)


def rows_of(bearing: Bearing, columns: Sequence[str]) -> np.ndarray:
    """Shape (snapshots, columns), with NaN before a column's first value. A later value there would look ahead."""
    _check_columns(bearing, columns)
    ungrouped = _ungrouped(bearing)
    rows = np.column_stack([ungrouped[name] if name in ungrouped else bearing.trend(name) for name in columns])
    return rows.astype(float, copy=False)


@once_per_life
def rows_of_life(life: LabelledLife, columns: Sequence[str]) -> np.ndarray:
    return rows_of(life.bearing, columns)


def chosen_columns(bearings: Sequence[Bearing], wanted: Sequence[str] | None, labels: Sequence[str] = ()) -> list[str]:
    """The `wanted` columns with each group's name replaced by its columns, or else all that the bearings share."""
    first, columns = bearings[0], []
    if wanted is None:
        usable = [name for name in first.groups if not any(has_gap_at_end(bearing, name) for bearing in bearings)]
        wanted = [name for name in usable if made_alike(bearings, name)]
    for name in wanted:
        if name in first.groups and name not in first:
            shared = [column for column in first.groups[name].scalars if all(_has(b, name, column) for b in bearings)]
            columns += [column for column in shared if column not in labels and not has_label_name(first, column)]
        else:
            columns.append(name)
    if not columns:
        raise RulcoreError("There is no column to read. Name some that all the bearings have in `columns`.")
    for bearing in _one_of_each_kind(bearings):
        _check_columns(bearing, columns, labels)
    return list(dict.fromkeys(columns))


def groups_of(bearings: Sequence[Bearing], columns: Sequence[str]) -> tuple[str, ...]:
    """The feature groups that hold these columns."""
    tables, wanted = [item for bearing in _one_of_each_kind(bearings) for item in bearing.groups.items()], set(columns)
    return tuple(dict.fromkeys(name for name, table in tables if not wanted.isdisjoint(table.columns)))


def _ungrouped(bearing: Bearing) -> dict[str, np.ndarray]:
    """The columns that belong to no feature group."""
    operation = {name: getattr(bearing.operation, name) for name in CONDITIONS if name not in bearing}
    known = {name: repair(values, None, None) for name, values in operation.items() if bearing.logged or values[0] > 0}
    return {"age_minutes": bearing.age_minutes, "snapshot": bearing.snapshots} | known


def _one_of_each_kind(bearings: Sequence[Bearing]) -> Iterable[Bearing]:
    return {_kind_of(bearing): bearing for bearing in bearings}.values()


def _kind_of(bearing: Bearing) -> str:
    """All that decides which columns a model may read of it. Every fold asks, so it is kept with the bearing."""
    if "_kind" not in vars(bearing):
        facts, groups = bearing.facts, bearing.groups.items()
        operation = bool(bearing.logged), bool(facts.speed_rpm), bool(facts.load_newtons)
        tables = [(name, list(table.columns), list(table.frequencies)) for name, table in groups]
        vars(bearing)["_kind"] = repr((facts.channels, operation, tables))
    return str(vars(bearing)["_kind"])


def _has(bearing: Bearing, group: str, column: str) -> bool:
    columns = bearing.groups[group].columns if group in bearing.groups else {}
    if column in columns and math.isfinite(columns[column][-1]):
        return True
    return column in bearing and bool(np.isfinite(bearing[column]).any())


def _check_columns(bearing: Bearing, columns: Sequence[str], labels: Sequence[str] = ()) -> None:
    scalars = dict.fromkeys([*_ungrouped(bearing), *bearing.scalars])
    for column in columns:
        if column in labels or has_label_name(bearing, column):
            raise RulcoreError(f"{column} gives away the end of a life, so no model may read it. Leave it out.")
        if column not in scalars and column in bearing:
            raise RulcoreError(f"{column} is a spectrum, and windows hold one number per column. Leave it out.")
        if column not in scalars:
            close = [name for name in scalars if name.endswith(f"_{column}")]
            close = close or difflib.get_close_matches(column, scalars)
            raise RulcoreError(
                f"{bearing.facts.full_name} has no column {column!r} that a model may read: it was not extracted, or "
                f"its values give away the end of a life. It has {', '.join(close or scalars)}"
                + (", among others." if close else ".")
            )


def _labelled(item: Bearing | LabelledLife) -> LabelledLife:
    if isinstance(item, LabelledLife):
        return item
    if not isinstance(item, Bearing):
        raise RulcoreError(f"Windows are cut from bearings, such as `cache[name]`, not from a {type(item).__name__}.")
    unknown = np.full(len(item), np.nan)
    return LabelledLife.of(item) if item.facts.failed else LabelledLife(item, unknown, unknown)
