"""Making bearings of a table's rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import UNKNOWN_UNITS, Facts
from rulcore.core.forks import uses_polars
from rulcore.core.labels import label_columns
from rulcore.core.lives import Replacement, cut_into_lives, in_force
from rulcore.core.notes import logger
from rulcore.core.operation import CONDITIONS, Operation, as_datetimes, as_unix_seconds, filled
from rulcore.core.timekeeping import Timekeeping
from rulcore.recordings.description import Description, checked_options, described, descriptions_above
from rulcore.recordings.feature_table.ages import Timeline, timeline
from rulcore.recordings.feature_table.clocks import Clock, Kind
from rulcore.recordings.feature_table.columns import Columns
from rulcore.recordings.feature_table.frames import FrameColumns
from rulcore.recordings.feature_table.headings import IN_SIGNAL_UNITS, name_features
from rulcore.recordings.feature_table.provenance import Provenance
from rulcore.recordings.feature_table.sheets import read_sheets

_DESCRIBED = (
    "machine", "machine_class", "prior_hours", "expected_life_hours", "geometry", "load_rating_newtons", *CONDITIONS
)  # fmt: skip
"""The facts that a table takes from ``rulcore.toml``. The others are about reading recordings, or it has its own."""
_INTERVAL_TOLERANCE = 1.5
"""A given interval is nominal, and stands unless the table's own is this many times longer or shorter."""


@dataclass(frozen=True)
class TableRun:
    """One bearing of a table, with what the table itself states about it.

    `times` holds each row's seconds on the table's clock, which are Unix seconds if it has dates. `numbered` says that
    it has snapshot numbers, `aged` that it gives the ages with no clock to set them against, and
    `outcome_known` that it says whether this bearing failed. `headings` gives each column's heading in the table.
    The bearing's ages are the elapsed time, unless the table `states_running_time`. They lack the prior hours.
    """

    bearing: Bearing
    times: np.ndarray | None
    numbered: bool
    aged: bool
    outcome_known: bool
    headings: dict[str, str]
    states_running_time: bool = False
    record: tuple[str, tuple[Replacement, ...]] | None = None
    """The name that the table gives these rows, and the replacements at which that record was cut."""
    has_log: bool = False
    timekeeping: Timekeeping = field(default_factory=Timekeeping)


NameLives = Callable[[Facts, Sequence[Replacement]], Sequence[Replacement]]


def _with_usual_names(facts: Facts, replacements: Sequence[Replacement]) -> list[Replacement]:
    return [replace(one, name=one.name_for(facts.name)) for one in replacements]


def read_feature_table(
    table: Any,
    *,
    interval: float | None = None,
    dataset: str | None = None,
    time_format: str | None = None,
    is_extra: bool = False,
    name_lives: NameLives = _with_usual_names,
) -> list[TableRun]:
    """Read a table with a column ``snapshot`` or ``time``, and one for each feature.

    Parameters
    ----------
    table : path, or a pandas or polars frame
        A file is CSV, Parquet or Excel. A frame's index counts as a column if it has a name or holds times.
    interval : float, optional
        Seconds between snapshots, needed only where the table has no times.
    dataset : str, optional
        The data set's name. By default that of the table's column, or the file's, or "table" for a frame.
    time_format : str, optional
        How its dates are written, in strptime codes, where they leave that open.
    is_extra : bool
        It holds extra columns for other bearings, so speed and load are columns like any other.
    name_lives : callable
        Takes a bearing's facts and the replacements in ``rulcore.toml``, and gives all that apply, with their names.
    """
    interval = checked_options(interval=interval, dataset=dataset, time_format=time_format).get("interval")
    source = Path(table) if isinstance(table, str | PathLike) else FrameColumns.of(table)
    runs, notes = _read(source, interval, dataset, time_format, is_extra, name_lives)
    for note in dict.fromkeys(notes):
        logger.warning(note)
    return runs


@uses_polars
def _read(
    table: Path | FrameColumns,
    interval: float | None,
    dataset: str | None,
    time_format: str | None,
    is_extra: bool,
    name_lives: NameLives,
) -> tuple[list[TableRun], list[str]]:
    notes: list[str] = []
    runs: dict[str, TableRun] = {}
    for sheet in read_sheets(table):
        path = sheet.cells.path
        descriptions = descriptions_above(Path(sheet.source)) if sheet.source and not is_extra else []
        columns = Columns.of(sheet, time_format, interval, is_extra=is_extra)
        for run in _runs_of(columns, descriptions, interval, dataset, name_lives, notes):
            if runs.setdefault(name := run.bearing.facts.full_name, run) is not run:
                raise RulcoreError(f"{path} has {name} on two sheets. Put its rows on one, or rename one bearing.")
    if not runs:
        raise RulcoreError(f"{path} holds only bearings whose extraction had not finished. Finish it and export again.")
    for description in descriptions:
        notes += _unused_tables(description, path, {run.record[0] for run in runs.values() if run.record})
    return list(runs.values()), notes


def _unused_tables(description: Description, path: Path, names: set[str]) -> list[str]:
    """A misspelt name would go unnoticed. Beside other tables or folders, the name may be of one of theirs."""
    others = {one for one in description.path.parent.iterdir() if one.is_dir() or one.suffix == path.suffix}
    others = {one for one in others - description.logs if not (one.name.startswith(".") or "cache" in one.name)}
    unused = description.bearings.keys() - names if others == {path.resolve()} and names else ()
    return [f"{description.path} has a table for {name!r}, but {path} has no such bearing." for name in sorted(unused)]


def _runs_of(
    table: Columns,
    descriptions: list[Description],
    interval: float | None,
    dataset: str | None,
    name_lives: NameLives,
    notes: list[str],
) -> Iterator[TableRun]:
    path = table.sheet.cells.path
    members = {}
    for (own_dataset, name), rows in table.rows_by_bearing(dataset).items():
        provenance = table.provenance(name, rows)
        if provenance and "statistics" in provenance.unfinished:
            notes.append(f"Leaving out {name} of {path}: its extraction had not finished when it was exported.")
        else:
            line = timeline(table.sheet, name, rows, table.snapshots, table.clocks, interval)
            if line.clock and line.clock.changes is not None:
                notes.append(f"The clock of {path} changes to or from summer time. The ages allow for it.")
            members[own_dataset, name] = line, provenance
    steps = [line.step for line, _ in members.values() if line.step]

    drafts, labels = [], set()
    used: list[Clock] = []
    for (own_dataset, name), (line, provenance) in members.items():
        facts = replace(
            provenance.facts
            if provenance
            else Facts(dataset="", name="", interval=1, channels=(), units=UNKNOWN_UNITS),
            dataset=own_dataset,
            name=name,
            interval=_interval(path, interval, line, provenance, steps, notes),
            condition=table.only_value("condition", name, line.rows),
        )
        stated = described(descriptions, Path(table.sheet.source), name) | table.facts(name, line.rows)
        facts = replace(facts, **{key: stated[key] for key in _DESCRIBED if key in stated})
        running = line.running_minutes(line.elapsed_minutes(facts.interval))
        if running and (empty := int(np.isnan(running[0].values[line.rows]).sum())):
            notes.append(f"{running[0].heading} in {path} is empty in {empty} of {name}'s rows. Its age stands there.")
        used += filter(None, (line.clock, running and running[0], *(c for c in line.others if c.kind is Kind.DATES)))
        bearing, headings = _bearing(table, facts, line, provenance, set())
        clock = line.snapshots, as_unix_seconds(bearing.operation.time)
        # An export holds lives that have been cut already, and times that may have lost their offsets.
        keeping = Timekeeping(None if provenance else line.has_offset, stated.get("time_zone", ""))
        ends = [one.on_clock(keeping, facts.full_name) for one in stated.get("replacements", ())]
        cuts = [] if provenance else in_force(name_lives(facts, ends), facts, *clock)
        lives = cut_into_lives(bearing.facts, cuts, *clock)
        for life in lives:
            labels |= {headings[column] for column in label_columns(bearing.part(life.rows)) if column in headings}
        drafts.append((facts, line, provenance, stated, bool(running), cuts, clock, keeping))

    if passed_over := table.passed_over(used):
        notes.append(f"Passing over columns of {path} that are not features: {', '.join(passed_over)}.")
    if labels:
        listed = ", ".join(heading for heading in table.features if heading in labels)
        notes.append(f"Leaving out columns of {path} that give away the remaining life: {listed}.")
    for facts, line, provenance, stated, is_running, cuts, clock, keeping in drafts:
        bearing, headings = _bearing(table, facts, line, provenance, labels)
        if "operation" in stated and not provenance:
            bearing = _with_log(bearing, stated, keeping)
        aged = line.is_aged or bool(line.clock and line.clock.is_uncertain)
        for own, part, end in cut_into_lives(bearing.facts, cuts, *clock):
            failed = end.failed if end and end.failed is not None else table.failed(facts.name, line.rows[part])
            yield TableRun(
                replace(bearing.part(part), facts=replace(own, failed=bool(failed))),
                times=None if aged or line.times is None else line.times[part],
                numbered=table.snapshots is not None,
                aged=aged,
                outcome_known=failed is not None,
                headings=headings,
                states_running_time=is_running,
                record=None if provenance else (facts.name, tuple(cuts)),
                has_log="operation" in stated,
                timekeeping=keeping,
            )


def _with_log(bearing: Bearing, stated: dict[str, Any], clock: Timekeeping) -> Bearing:
    from rulcore.recordings.operation_log import OperationLog

    own = bearing.logged or Operation.of(len(bearing))
    log = OperationLog(stated["operation"], bearing.facts, stated.get("operation_time_format"), clock)
    return replace(bearing, logged=own.each(filled, log.at(bearing.snapshots, as_unix_seconds(own.time))))


def _interval(
    path: Path, given: float | None, line: Timeline, provenance: Provenance | None, steps: list[float], notes: list[str]
) -> float:
    """A bearing with a single row takes the other bearings' `steps`."""
    stated = provenance.facts.interval if provenance else line.step
    if stated is None:
        if given is None and not (steps and line.clock):
            raise RulcoreError(
                f"{path} does not say how far apart its snapshots are. Give the seconds between them as --interval, "
                "or add a column of times."
            )
        return given or float(np.median(steps))
    tolerance = 1 if provenance else _INTERVAL_TOLERANCE
    if given and 1 / tolerance <= stated / given <= tolerance:
        return given
    if given:
        notes.append(f"{path} has snapshots {stated:.4g} s apart, not {given:g} s. Going by the table.")
    return stated if provenance else float(f"{stated:.6g}")


def _bearing(
    table: Columns, facts: Facts, line: Timeline, provenance: Provenance | None, left_out: set[str]
) -> tuple[Bearing, dict[str, str]]:
    """The bearing, and the heading of each of its columns that is the user's own and not an export's."""
    path = table.sheet.cells.path
    values = {heading: column[line.rows] for heading, column in table.features.items()}
    groups = {}
    for group, units in provenance.units.items() if provenance else ():
        columns = {name: values.pop(name) for name in units if name in values}
        if provenance and columns and group not in provenance.unfinished:
            groups[group] = FeatureTable(columns, provenance.settings[group], {name: units[name] for name in columns})

    own = [heading for heading, column in values.items() if heading not in left_out and not np.isnan(column).all()]
    channels, features = name_features(own, facts.channels)
    statistics = groups.pop("statistics", FeatureTable({}))
    columns, units = dict(statistics.columns), dict(statistics.units)
    for heading, feature in features.items():
        if feature.name in columns or any(feature.name in group.columns for group in groups.values()):
            raise RulcoreError(f"{path} has two columns that both mean {feature.name}. Rename or remove one.")
        columns[feature.name], units[feature.name] = values[heading], feature.unit
    if not columns:
        but = f", but for {', '.join(sorted(left_out))}, which give away its remaining life" if left_out else ""
        raise table.sheet.cells.error(line.rows[0], f"{facts.name} has no value for any feature{but}")

    stated = {units.get(f"{channel}_{amplitude}") for channel in channels for amplitude in IN_SIGNAL_UNITS} - {None, ""}
    if not provenance and len(stated) == 1:
        facts = replace(facts, units=str(stated.pop()))
    ages = elapsed = line.elapsed_minutes(facts.interval)
    prior = 60 * provenance.facts.prior_hours if provenance else 0  # An export's ages hold them already.
    if running := line.running_minutes(elapsed):
        ages = running[1] - prior
        elapsed = ages if running[0] is line.clock else elapsed - elapsed[0] + ages[0]
    end = (provenance.end_minutes or 0) - prior if provenance else 0
    conditions = {name: column[line.rows] for name, column in table.conditions.items()}
    logged = Operation.of(len(ages), time=as_datetimes(line.dates), elapsed_minutes=elapsed, **conditions)
    groups = {"statistics": FeatureTable(columns, statistics.settings, units)} | groups
    facts, source = replace(facts, channels=channels), table.sheet.source
    bearing = Bearing(facts, line.snapshots, ages, groups, source, end if end > ages[-1] else None, logged=logged)
    return bearing, {feature.name: heading for heading, feature in features.items()}
