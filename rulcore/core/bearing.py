"""A bearing's features over its life: what health indices, models and plots work from."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rulcore.core.durations import duration_text
from rulcore.core.errors import RulcoreError
from rulcore.core.extraction_advice import extraction_advice
from rulcore.core.facts import Facts
from rulcore.core.lengths import similar_length
from rulcore.core.offsets import AMPLITUDES, amplitude_of, without_offset
from rulcore.core.operation import Operation, filled
from rulcore.core.running import RunningTracker
from rulcore.core.signal_quality import carries_signal, repair

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class FeatureTable:
    """One feature group of one bearing.

    `columns` maps ``<channel>_<feature>`` to an array with a row per snapshot: 1-D for a scalar and 2-D for a spectrum,
    whose axis in Hz is in `frequencies` under the same name. Values are comparable only under like `settings`.
    """

    columns: Mapping[str, np.ndarray]
    settings: Mapping[str, Any] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    frequencies: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<FeatureTable of {', '.join(self.columns)}; settings {dict(self.settings)}>"

    @property
    def scalars(self) -> list[str]:
        return [name for name in self.columns if name not in self.frequencies]

    @property
    def is_extracted(self) -> bool:
        """Whether rulcore computed these columns, as opposed to a user."""
        return "version" in self.settings

    def unlike_setting(self, settings: Mapping[str, Any]) -> str | None:
        """The first setting that keeps these values from being compared with ones made with `settings`, if any.

        A setting that only one side states is taken to agree.
        """
        for key in sorted(self.settings.keys() & settings.keys()):
            own, other = self.settings[key], settings[key]
            if own != other and not (key == "samples" and similar_length(own, other)):
                return key
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Bearing:
    """The features of one run. ``bearing["horizontal_rms"]`` is an array with a row per entry of `snapshots`.

    Parameters
    ----------
    facts : Facts
    snapshots : array of int
        The snapshots' numbers, which count from 1 and skip missing ones.
    age_minutes : array
        The running time at each snapshot, with any prior hours. It stands still while the machine does.
    groups : mapping of str to FeatureTable
    source : str
        The folder or table that the features came from.
    end_minutes : float, optional
        The age at the end of the run, where its last snapshot is missing.
    request : mapping
        The path and options with which `extract` found the recordings.
    logged : Operation, optional
        What is known of each snapshot by itself. Read it through `operation`.
    cache : str
        The folder of the cache that the bearing was loaded from.

    Examples
    --------
    >>> bearing = rulcore.Cache("data_cache")["Bearing1"]
    >>> bearing["horizontal_rms"].shape == bearing.snapshots.shape
    True
    >>> len(bearing.until(10)), "horizontal_kurtosis" in bearing
    (10, True)
    """

    facts: Facts
    snapshots: np.ndarray
    age_minutes: np.ndarray
    groups: Mapping[str, FeatureTable]
    source: str = ""
    end_minutes: float | None = None
    request: Mapping[str, Any] = field(default_factory=dict)
    logged: Operation | None = None
    cache: str = ""

    def __repr__(self) -> str:
        return f"<Bearing {self.facts.full_name}: {len(self)} snapshots; {', '.join(self.groups)}>"

    def _repr_html_(self) -> str:
        from rulcore.core.bearing_tables import groups_html

        return groups_html(self)

    def __len__(self) -> int:
        return len(self.snapshots)

    def __contains__(self, column: str) -> bool:
        return any(column in table.columns for table in self.groups.values())

    def __getitem__(self, column: str) -> np.ndarray:
        """The values as measured, NaN where the channel was flat. Models use `vibration`."""
        for table in self.groups.values():
            if column in table.columns:
                return table.columns[column]
        known = ", ".join(name for table in self.groups.values() for name in table.columns)
        raise RulcoreError(f"{self.facts.full_name} has no feature {column!r}. It has: {known}.")

    @cached_property
    def operation(self) -> Operation:
        """Each snapshot's `time`, `speed_rpm` and `load_newtons`: its own, or else the facts', or else NaT or NaN."""
        speed, load = self.facts.speed_rpm, self.facts.load_newtons
        usual = Operation.of(len(self), speed_rpm=speed, load_newtons=load, elapsed_minutes=self.age_minutes)
        return self.logged.each(filled, usual) if self.logged else usual

    @cached_property
    def running(self) -> np.ndarray:
        """Whether the machine was running at each snapshot."""
        return RunningTracker().update(self).running

    @property
    def scalars(self) -> list[str]:
        """The names of the columns that hold one number per snapshot."""
        return [name for table in self.groups.values() for name in table.scalars]

    def to_frame(self, labels: bool = False) -> "pd.DataFrame":
        """A pandas frame with a row per snapshot: dataset, bearing, snapshot, age_minutes and every scalar feature.

        It has time, speed_rpm and load_newtons too, where snapshots have their own.

        Parameters
        ----------
        labels : bool
            Add ``minutes_left`` and ``fraction``, which are NaN for a running bearing, and any imported column that
            is named like a label, such as ``RUL``.

        Examples
        --------
        >>> frame = rulcore.Cache("data_cache")["Bearing1"].to_frame(labels=True)
        >>> frame[["bearing", "snapshot", "age_minutes", "fraction"]].head(1)
            bearing  snapshot  age_minutes  fraction
        0  Bearing1         1          0.0       1.0
        """
        from rulcore.core.bearing_tables import snapshot_frame

        return snapshot_frame([self], labels)

    def description(self) -> str:
        """The length of the run and what is known of its rig, in one line."""
        facts = self.facts
        pace = f"{facts.interval:g} s" if facts.interval < 120 else duration_text(facts.interval / 60)
        details = [
            f"{len(self):,} snapshots, one every {pace}",
            facts.sample_rate and f"sampled at {facts.sample_rate:,g} Hz",
            facts.condition and f"condition {facts.condition}",
            facts.speed_rpm and f"{facts.speed_rpm:,g} rpm",
            facts.load_newtons and f"{facts.load_newtons:,g} N",
            f"channels {', '.join(facts.channels)}",
        ]
        return " \N{MIDDLE DOT} ".join(str(detail) for detail in details if detail)

    def group(self, name: str) -> FeatureTable:
        """The feature group called `name`, or an error with the command that computes it."""
        if name not in self.groups:
            raise RulcoreError(f"{self.facts.full_name} has no {name} features. {self.extraction_advice(name)}")
        return self.groups[name]

    @property
    def has_spectra(self) -> bool:
        return "envelope" in self.groups and bool(self.groups["envelope"].frequencies)

    @property
    def is_diagnosable(self) -> bool:
        return bool(self.facts.geometry) and self.has_spectra

    def spectra(self, group: str = "envelope") -> FeatureTable:
        """A group of spectra, or an error if it lacks them, as it does when it comes from an exported table."""
        if not (table := self.group(group)).frequencies:
            raise RulcoreError(f"{self.facts.full_name} has no spectra. {self.extraction_advice(group)}")
        return table

    def extraction_advice(self, group: str, wanted: Mapping[str, Any] | None = None) -> str:
        """The sentence that tells a user how to compute a feature group for this bearing, with `wanted` settings."""
        held = self.groups[group].settings if group in self.groups else {}
        return extraction_advice(self.request, group, wanted or {}, held)

    def channel_of(self, column: str) -> str:
        """The channel whose name a column starts with, or "" if it belongs to none."""
        return max((name for name in self.facts.channels if column.startswith(f"{name}_")), key=len, default="")

    def feature_of(self, column: str) -> str:
        """A column's name without its channel."""
        return column.removeprefix(f"{channel}_") if (channel := self.channel_of(column)) else column

    def statistics_of(self, channel: str) -> dict[str, np.ndarray]:
        """Those of a channel's amplitudes and mean that the bearing has, by their names without the channel."""
        keys = {name: f"{channel}_{name}" for name in (*AMPLITUDES, "mean")}
        tables = [table.columns for table in self.groups.values()]
        return {name: columns[key] for columns in tables for name, key in keys.items() if key in columns}

    def trend(self, column: str) -> np.ndarray:
        """A column in which a flat, silent or clipped channel cannot pass for a recovery. Uses the past alone.

        Parameters
        ----------
        column : str
            Such as ``"horizontal_rms"``.
        """
        return self._repaired(column, self[column])

    def vibration(self, column: str) -> np.ndarray:
        """The `trend` of a column with the signal's offset taken out. For ``rms`` it is the standard deviation."""
        return self._repaired(column, self.centred(column))

    def centred(self, column: str) -> np.ndarray:
        """The values as measured, but an amplitude without the signal's offset."""
        channel = self.channel_of(column)
        statistic, values = column.removeprefix(f"{channel}_"), self[column]
        return without_offset(statistic, self.statistics_of(channel)) if channel and statistic in AMPLITUDES else values

    def _repaired(self, column: str, values: np.ndarray) -> np.ndarray:
        channel = self.channel_of(column)
        lowered_by_clipping = column in self.group("statistics").columns and f"{channel}_clipped" in self
        clipped = self[f"{channel}_clipped"] > 0 if lowered_by_clipping else None
        return repair(values, self.has_signal.get(channel), clipped)

    @cached_property
    def has_signal(self) -> dict[str, np.ndarray]:
        """Per channel, the snapshots that are neither flat nor nearly silent."""
        levels = {channel: amplitude_of(self.statistics_of(channel)) for channel in self.facts.channels}
        return {name: np.ones(len(self), bool) if one is None else carries_signal(one) for name, one in levels.items()}

    @property
    def live_rows(self) -> np.ndarray:
        """The rows at which any channel carries a signal."""
        return np.flatnonzero(np.any(list(self.has_signal.values()), axis=0))

    def rows_with(self, group: str) -> np.ndarray:
        """The live rows that have values of a group. Files that were archived before it was added left none."""
        known, table = np.zeros(len(self), bool), self.group(group)
        for values in (table.columns[name] for name in table.scalars or table.columns):
            known |= np.isfinite(values if values.ndim == 1 else values[:, 0])
        return self.live_rows[known[self.live_rows]]

    def rows_without(self, group: str) -> np.ndarray:
        """The other live rows."""
        return np.setdiff1d(self.live_rows, self.rows_with(group))

    def signal_notes(self) -> list[str]:
        """A sentence for each channel that is flat, silent or clipped anywhere, and for each group that starts late."""
        notes = []
        for channel in self.facts.channels:
            problems = {"flat or silent": ~self.has_signal[channel] & self.running}
            if f"{channel}_clipped" in self:
                problems["clipped"] = self[f"{channel}_clipped"] > 0
            notes += [
                f"channel {channel} is {problem} in {rows.sum()} of {len(self)} snapshots, "
                f"first in {self.snapshots[rows][0]}"
                for problem, rows in problems.items()
                if rows.any()
            ]
        for name in self.groups:
            rows = self.rows_with(name)
            if len(rows) and rows[0] > self.live_rows[0]:
                notes.append(f"the {name} features begin at snapshot {self.snapshots[rows[0]]}, taken as healthy")
        return notes

    @property
    def minutes_left(self) -> np.ndarray:
        """The true remaining life at each snapshot. It is a label, never an input."""
        if not self.facts.failed:
            raise RulcoreError(f"{self.facts.full_name} did not run to failure, so its remaining life is unknown.")
        return (self.end_minutes or self.age_minutes[-1]) - self.age_minutes

    @property
    def fraction(self) -> np.ndarray:
        """The true life fraction, (N - s) / (N - 1) at snapshot s of N. It is a label, never an input."""
        return self.minutes_left / (self.end_minutes or self.age_minutes[-1] or 1.0)

    def without(self, columns: Collection[str]) -> "Bearing":
        """The bearing less those of `columns` that it has."""
        if not any(column in self for column in columns):
            return self
        groups = {
            group: replace(table, columns={name: table.columns[name] for name in table.columns if name not in columns})
            for group, table in self.groups.items()
            if any(column in table.columns for column in columns)  # The others' spectra stay on disk.
        }
        return replace(self, groups={**self.groups, **groups})

    def until(self, snapshot: int) -> "Bearing":
        """The bearing as it was known when a snapshot arrived. Cut short, it counts as running.

        Parameters
        ----------
        snapshot : int
            The number of the last snapshot to keep.
        """
        return self.part(slice(int(np.searchsorted(self.snapshots, snapshot, side="right"))))

    def part(self, rows: slice) -> "Bearing":
        """Some consecutive rows, with the ages that they have in the whole."""
        has_end = rows.indices(len(self))[1] == len(self)
        return replace(
            self,
            facts=self.facts if has_end else replace(self.facts, failed=False, replaced=False),
            snapshots=self.snapshots[rows],
            age_minutes=self.age_minutes[rows],
            logged=self.logged and self.logged.each(lambda values: values[rows]),
            end_minutes=self.end_minutes if has_end else None,
            groups={
                name: replace(table, columns={column: values[rows] for column, values in table.columns.items()})
                for name, table in self.groups.items()
            },
        )


def as_bearings(given: Iterable[Bearing] | Bearing) -> list[Bearing]:
    """A list of them, or an error for what is easily given in their place: a path or a name."""
    found: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in found:
        if not isinstance(item, Bearing):
            raise RulcoreError(
                f"{item!r:.60} is no bearing. Take them from a cache: rulcore.Cache(FOLDER), or cache[NAME]."
            )
    return found
