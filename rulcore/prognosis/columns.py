"""Keeping labels from a model, finding which columns it reads, and telling users of those that it does not."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.labels import has_label_name, label_columns

log = logging.getLogger("rulcore")


def labels_of(bearings: Iterable[Bearing]) -> list[str]:
    """The columns that are labels in any of these bearings."""
    return list(dict.fromkeys(column for bearing in bearings for column in label_columns(bearing)))


def without_labels(bearing: Bearing, labels: Iterable[str]) -> Bearing:
    """What a model may see, given the `labels` of its training. The bearing's values would tell of its future."""
    scalars = [column for table in bearing.groups.values() for column in table.scalars]
    return bearing.without([*labels, *(column for column in scalars if has_label_name(bearing, column))])


def noting_reads(bearing: Bearing, groups_read: dict[str, None]) -> Bearing:
    """The bearing in a form that enters a group in `groups_read` when one of its columns is read."""

    def noted(group: str, values: np.ndarray) -> np.ndarray:
        groups_read[group] = None
        return values

    groups = {name: through(table, partial(noted, name)) for name, table in bearing.groups.items()}
    return replace(bearing, groups=groups)


def first_rows(bearing: Bearing, count: int) -> Bearing:
    """`Bearing.part`, without reading the spectra."""
    groups = {name: through(table, itemgetter(slice(count))) for name, table in bearing.groups.items()}
    return replace(replace(bearing, groups={}).part(slice(count)), groups=groups)


def through(table: FeatureTable, function: Callable[[np.ndarray], np.ndarray]) -> FeatureTable:
    """The table with a function applied to each column when it is first read. So spectra can stay on disk."""
    return replace(table, columns=_ColumnsThrough(table.columns, function))


class _ColumnsThrough(Mapping[str, np.ndarray]):
    def __init__(self, columns: Mapping[str, np.ndarray], function: Callable[[np.ndarray], np.ndarray]) -> None:
        self._columns, self._function, self._read = columns, function, dict[str, np.ndarray]()

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self._read:
            self._read[column] = self._function(self._columns[column])
        return self._read[column]

    def __contains__(self, column: object) -> bool:
        return column in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def note_unused_columns(
    bearings: Sequence[Bearing], labels: Sequence[str], columns_read: Mapping[str, Iterable[str]]
) -> None:
    """Name the labels, and for each model the users' own columns that are not among those that it reads."""
    if labels:
        log.warning(f"These columns give away the end of a life, so no model reads them: {', '.join(labels)}.")
    tables = [table for bearing in bearings for table in bearing.groups.values()]
    own = dict.fromkeys(column for table in tables if not table.is_extracted for column in table.scalars)
    for model, read in columns_read.items():
        passed = {*read, *labels}
        if ignored := [column for column in own if column not in passed]:
            log.warning(f"The {model} model ignores these columns: {', '.join(ignored)}.")
