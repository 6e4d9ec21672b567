"""A table's columns, sorted into keys, times and features, and what the keys say of each bearing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.description import checked_table
from rulcore.recordings.feature_table.clocks import Clock, find_clocks, read_snapshots
from rulcore.recordings.feature_table.headings import (
    TimeHeading,
    condition_columns,
    is_row_label,
    is_statistic,
    key_of,
    names_a_machine,
)
from rulcore.recordings.feature_table.provenance import HEADING, Provenance
from rulcore.recordings.feature_table.sheets import Sheet, no_header
from rulcore.recordings.formats.speeds import NO_READING
from rulcore.recordings.recording import natural_order

_LARGEST_VALUE = 1e30  # Instruments write 9.9e37 for an overload.
_FACTS = ("machine", "machine_class", "prior_hours", "expected_life_hours")
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0", "1,0", "failed", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "0", "0.0", "0,0", "running", "falsch", "faux", "falso"), False)


@dataclass(frozen=True)
class Columns:
    """`keys` holds the text of the key columns, and `aside` the places of those that are neither key nor feature."""

    sheet: Sheet
    keys: dict[str, list[str]]
    snapshots: np.ndarray | None
    clocks: list[Clock]
    features: dict[str, np.ndarray]
    aside: list[int]
    conditions: dict[str, np.ndarray]

    @classmethod
    def of(cls, sheet: Sheet, time_format: str | None, interval: float | None, *, is_extra: bool) -> "Columns":
        """Speed and load are `conditions`, unless the table only holds extra columns for other bearings."""
        keys, features, aside = _sort(sheet)
        path = sheet.cells.path
        clocks = find_clocks(sheet, aside, list(features.values()), time_format, interval)
        if "snapshot" not in keys and not clocks:
            raise no_header(path, ", ".join(sheet.headings))
        named = {} if is_extra else condition_columns(list(features))
        if len(features) == len(named):
            raise RulcoreError(f"{path} has no column of features, such as rms or horizontal_rms.")
        if "bearing" not in keys:
            _refuse_several_machines(sheet)
        values = sheet.cells.numbers(list(features.values()), allow_missing=True)
        if (huge := np.argwhere(np.abs(values.T) > _LARGEST_VALUE)).size:
            row, column = huge[0]
            cause = f"{values[column, row]:g} under {list(features)[column]!r} is too large to be a measurement"
            raise sheet.cells.error(row, f"{cause}. If it stands for a missing value, leave the cell empty")
        snapshots = read_snapshots(sheet, keys.pop("snapshot")) if "snapshot" in keys else None
        text = {key: sheet.text(place) for key, place in keys.items()}
        places = list(features.values())
        conditions = {
            name: condition_values(sheet, places[place], values[place], name, factor)
            for name, (place, factor) in named.items()
        }
        taken = {place for place, _ in named.values()}
        own = {heading: values[place] for place, heading in enumerate(features) if place not in taken}
        return cls(sheet, text, snapshots, clocks, own, aside, conditions)

    def passed_over(self, used: list[Clock]) -> list[str]:
        places = {place for clock in used for place in clock.places}
        return [heading for place in self.aside if place not in places and (heading := self.sheet.headings[place])]

    def rows_by_bearing(self, dataset: str | None) -> dict[tuple[str, str], np.ndarray]:
        """The rows of each data set and bearing. A given `dataset` outranks the table's."""
        count, usual = len(self.sheet.cells.lines), dataset or self.sheet.dataset
        datasets = self.keys["dataset"] if "dataset" in self.keys and not dataset else [usual] * count
        names = self.keys.get("bearing", [self.sheet.name] * count)
        found: dict[tuple[str, str], list[int]] = {}
        for row, (own_dataset, name) in enumerate(zip(datasets, names, strict=True)):
            if not name:
                raise self.sheet.cells.error(row, "the bearing has no name")
            found.setdefault((own_dataset or usual, name), []).append(row)
        return {key: np.array(found[key]) for key in sorted(found, key=natural_order)}

    def only_value(self, key: str, name: str, rows: np.ndarray) -> str:
        """A bearing's one value in an optional column. It need not be repeated on every row."""
        first_rows = {self.keys[key][row]: row for row in np.sort(self._filled(key, rows))[::-1]}
        if len(first_rows) > 1:
            (first, _), (second, row), *_ = sorted(first_rows.items(), key=lambda item: item[1])
            raise self.sheet.cells.error(
                row,
                f"{key} is {second[:80]!r} for {name}, but {first[:80]!r} above. A bearing has one value of {key}; "
                "give different bearings different names",
            )
        return next(iter(first_rows), "")

    def facts(self, name: str, rows: np.ndarray) -> dict[str, Any]:
        """What the columns say of a bearing's machine and life."""
        found: dict[str, Any] = {key: text for key in _FACTS if (text := self.only_value(key, name, rows))}
        for key in found.keys() & _FACTS[2:]:
            place = list(map(key_of, self.sheet.headings)).index(key)
            found[key] = self.sheet.cells.numbers([place], allow_missing=True)[0, self._filled(key, rows)[0]]
        return checked_table(
            {key: value for key, value in found.items() if value == value}, f"{self.sheet.cells.path}, {name}"
        )

    def failed(self, name: str, rows: np.ndarray) -> bool | None:
        """What the rows, in order, say of the outcome. It may be false until the last one."""
        filled, outcomes = self._filled("failed", rows), []
        for row in filled:
            if (value := self.keys["failed"][row]).lower() not in _TRUTH:
                raise self.sheet.cells.error(row, f"failed must be true or false, not {value!r}")
            outcomes.append(_TRUTH[value.lower()])
        if len(set(outcomes)) > 1 and (row := filled[outcomes.index(True)]) != rows[-1]:
            raise self.sheet.cells.error(
                row,
                f"failed is true here, but {name} has later rows and is false on others. If it failed here, remove the "
                "later rows; if not, make failed the same on every row",
            )
        return outcomes[-1] if outcomes else None

    def provenance(self, name: str, rows: np.ndarray) -> Provenance | None:
        """The last that an export wrote, should several have been joined."""
        if not (filled := self._filled(HEADING, rows)):
            return None
        found = [Provenance.from_text(self.keys[HEADING][row]) for row in filled]
        if None in found:
            cause = f"the cell of {name} under {HEADING} is not as the export wrote it. Export again"
            raise self.sheet.cells.error(filled[found.index(None)], f"{cause}, or remove that column")
        return found[-1]

    def _filled(self, key: str, rows: np.ndarray) -> list[int]:
        return [row for row in rows.tolist() if self.keys[key][row]] if key in self.keys else []


def condition_values(sheet: Sheet, place: int, values: np.ndarray, name: str, factor: float) -> np.ndarray:
    """A column's speeds in rpm or loads in newtons, whichever way the shaft turns."""
    column = sheet.column(place)
    grouped = column.str.contains(rf"^-?[1-9]{'' if name == 'speed_rpm' else '[0-9]?'}[.,]\d{{3}}$")
    if factor == 1 and grouped.any() and grouped.sum() == column.str.contains(r"\d[.,]\d").sum():
        row = grouped.arg_true()[0]
        remedy = "Write the column without thousands separators, or with other than three decimals"
        raise sheet.cells.error(row, f"{column[row]!r} under {sheet.headings[place]} may be thousands. {remedy}")
    return np.where(np.isin(values, NO_READING), np.nan, np.abs(values) * factor)


def _sort(sheet: Sheet) -> tuple[dict[str, int], dict[str, int], list[int]]:
    """The places of the keys, of the features, and of the rest: row counters, times and remarks."""
    keys: dict[str, int] = {}
    features: dict[str, int] = {}
    aside = []
    plain = [heading.lower() for heading in sheet.headings]
    for place, heading in enumerate(sheet.headings):
        key = key_of(heading)
        is_second = key in plain and key != plain[place]  # As bearing_id beside bearing.
        if is_second or (key == "machine" and key in keys):
            aside.append(place)
        elif key in keys or heading in features:
            raise RulcoreError(f"{sheet.cells.path} has two columns named {key or heading!r}. Rename or remove one.")
        elif key:
            keys[key] = place
        elif is_statistic(heading) or not _is_aside(sheet, place):
            features[heading] = place
        else:
            aside.append(place)
    return keys, features, aside


def _is_aside(sheet: Sheet, place: int) -> bool:
    heading = sheet.headings[place]
    if is_row_label(heading) or TimeHeading.of(heading):
        return True
    return not sheet.is_numeric(place) and bool((sheet.column(place) != "").any())


def _refuse_several_machines(sheet: Sheet) -> None:
    """Their rows, one run after another, would pass for a single life."""
    for place, heading in enumerate(sheet.headings):
        if names_a_machine(heading) and 1 < (count := sheet.column(place).n_unique()) < len(sheet.cells.lines):
            raise RulcoreError(
                f"{sheet.cells.path} has no column bearing, but {count} different values under {heading!r}. If they "
                "are bearings, rename that column to bearing. If the table is of one bearing, remove it."
            )
