"""Judging a running bearing, one snapshot at a time."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.fault_frequencies import FAULTS
from rulcore.core.operation import Operation
from rulcore.diagnosis.history import FaultHistory
from rulcore.diagnosis.stored import for_diagnosis
from rulcore.extraction.arrays import as_recording
from rulcore.extraction.choices import FeatureChoice, Features, as_recorded
from rulcore.extraction.growing import RowMaker, joined, row_of
from rulcore.features import FeatureGroup
from rulcore.health import GROUPS_READ, HealthTracker
from rulcore.kernels.signals import check_integer, unmasked
from rulcore.prognosis import Model, prior_model
from rulcore.prognosis.prediction import Estimate

_MOST_SNAPSHOTS = 2**62
_CHECKED_AT = (10, 30)
"""So many snapshots tell whether a bearing is one that the model was trained on."""


@dataclass(frozen=True)
class Reading:
    """What was known when a snapshot arrived. It equals what `health`, `diagnose` and `predict` say of it later.

    `state` has held `since` that snapshot. `previous_state` is that of the reading before, `alarm` says whether the
    state is "alarm", and `onset` is the first alarm. `time` is in ISO 8601. `basis` says what the estimate of the life
    rests on, or why there is none. `heard_from` is the bearing of the same machine to which a fault is put down.
    What is not known is None.
    """

    snapshot: int
    age_minutes: float
    index: float
    alarm: bool
    onset: int | None
    fault: str | None
    fraction: float | None
    minutes_left: float | None
    minutes_low: float | None
    minutes_high: float | None
    calibrated: bool | None
    basis: str
    bearing: str
    time: str | None
    running: bool
    state: str
    previous_state: str | None
    since: int
    reason: str
    heard_from: str | None = None


class Monitor:
    """Follows one bearing. With the default model or none, a snapshot costs the same however many came before.

    Parameters
    ----------
    model : from `train` or `load_model`; with None, a life is estimated only from what the facts say, or from damage
    facts : the bearing's; with a speed and a geometry, each reading names the fault
    features : your own feature functions, if the model reads any

    >>> run = rulcore.simulate_bearing(name="Pump", snapshots=3, samples=4096, fault=None)
    >>> monitor = rulcore.Monitor(None, run.facts)
    >>> [monitor.update(samples).state for samples in run.snapshots]
    ['learning', 'learning', 'learning']
    """

    def __init__(self, model: Model | None, facts: Facts, *, features: Features = ()) -> None:
        self.model = model or prior_model()
        self.facts = replace(facts, failed=False)
        self.rows = RowMaker(self.facts, groups_for(self.model, features))
        self._health, self._predict = HealthTracker(), self.model.follow(self.facts)
        self.first_faults: dict[str, Bearing] = {}
        self._history: Bearing | None = None
        self._state: str | None = None
        self._start: np.datetime64 | None = None

    def resume(
        self, bearing: Bearing, length: int, references: Sequence[np.ndarray] | None, after: int
    ) -> Iterator[tuple[Reading, Bearing]]:
        """Go on from a bearing in the cache, with the reading and the row of each snapshot past number `after`.

        `references` has each channel's signal at its start, for ReEn.
        """
        groups = {group.name: bearing.group(group.name) for group in self.rows.groups}
        bearing = replace(bearing, facts=self.facts, groups=groups, end_minutes=None, cache="")
        self.model.check(bearing)
        self.rows.resume(bearing, length, references)
        prediction = (self._predict or self.model.predict)(bearing)
        self._history = bearing if self._keeps_history(len(bearing)) else None
        known = int(np.searchsorted(bearing.snapshots, after, side="right"))
        bearing = for_diagnosis(bearing)
        if known:
            self._state = self._health.update(bearing.part(slice(known))).state
            if self.facts.machine and bearing.is_diagnosable:
                self._find_first_faults(bearing, known)
        rows = ((row_of(bearing, row), prediction.at(row)) for row in range(known, len(bearing)))
        return ((self._read(row, estimate), row) for row, estimate in rows)

    def update(
        self,
        samples: ArrayLike,
        *,
        snapshot: int | None = None,
        age_seconds: float | None = None,
        time: datetime | np.datetime64 | str | None = None,
        speed_rpm: float | None = None,
        load_newtons: float | None = None,
    ) -> Reading:
        """Take the next snapshot. One that is refused leaves the monitor as it was.

        Parameters
        ----------
        samples : of shape ``(channels, n)``
        snapshot : its number, after a gap
        age_seconds : how long after the start of the record it was taken; by default from `time`, or else its number
        time : when it was taken, as a date and time or in ISO 8601
        speed_rpm, load_newtons : its own, where they differ from the facts'; a speed of 0 is a stop
        """
        last, clock = self.rows.latest, _as_clock(time)
        previous = 0 if last is None else int(last.snapshots[0])
        number = check_integer(
            "snapshot", previous + 1 if snapshot is None else snapshot, previous + 1, _MOST_SNAPSHOTS
        )
        if age_seconds is None and clock is not None and self._start is not None:
            age_seconds = float((clock - self._start) / np.timedelta64(1, "s"))
        age_seconds = (number - 1) * self.facts.interval if age_seconds is None else age_seconds
        if not (0 if last is None else last.operation.elapsed_minutes[0]) <= age_seconds / 60 < np.inf:
            raise RulcoreError(f"The age of snapshot {number}, {age_seconds:g} s, lies before that of the last one.")
        conditions = {"speed_rpm": speed_rpm, "load_newtons": load_newtons}
        for name, value in conditions.items():
            if value is not None and (not isinstance(value, int | float | np.number) or np.isinf(value) or value < 0):
                raise RulcoreError(f"{name} must be a number of at least 0, not {value!r}.")
        recording = as_recording(unmasked(samples)[np.newaxis], self.facts)
        logged = Operation.of(1, time=clock, elapsed_minutes=age_seconds / 60, **conditions)
        reading = self.judge(self.rows.add(recording.read(recording.snapshots[0]), number, logged))
        if self._start is None and clock is not None:
            self._start = clock - np.timedelta64(round(age_seconds * 1e6), "us")
        return reading

    def judge(self, row: Bearing) -> Reading:
        """The reading of the row that has just been added to `rows`."""
        count = self.rows.count
        self._history = history = joined(self._history, row) if self._keeps_history(count) else None
        if self._predict and history is not None and count in _CHECKED_AT:
            self.model.check(history)
        prediction = self._predict(row) if self._predict else self.model.predict(history or row)
        return self._read(row, prediction.at(-1))

    def _keeps_history(self, count: int) -> bool:
        return self._predict is None or count <= _CHECKED_AT[-1]

    def _find_first_faults(self, bearing: Bearing, stop: int) -> None:
        history = FaultHistory(bearing)
        rows = {row: fault for fault in FAULTS if (row := history.first_row(fault, stop)) is not None}
        self.first_faults.update({rows[row]: deepcopy(row_of(bearing, row)) for row in sorted(rows)})

    def _read(self, row: Bearing, estimate: Estimate) -> Reading:
        health, clock = self._health.update(row), row.operation.time[0]
        previous, self._state = self._state, health.state
        fault = self._health.latest_fault if health.judged[0] and len(row.live_rows) else ""
        if fault and self.facts.machine and fault not in self.first_faults:
            self.first_faults[fault] = deepcopy(row)
        return Reading(
            snapshot=int(row.snapshots[0]),
            age_minutes=float(row.age_minutes[0]),
            index=float(health.index[0]),
            alarm=health.state == "alarm",
            onset=health.onset,
            fault=fault or None,
            **asdict(estimate),
            bearing=self.facts.full_name,
            time=None if np.isnat(clock) else clock.item().isoformat(),
            running=bool(health.running[0]),
            state=health.state,
            previous_state=previous,
            since=health.since,
            reason=health.reason,
        )


def _as_clock(time: datetime | np.datetime64 | str | None) -> np.datetime64 | None:
    """As in `Operation`: as written, or in UTC if it names an offset."""
    if time is None:
        return None
    try:
        moment = datetime.fromisoformat(str(time))
    except ValueError:
        raise RulcoreError(f"time must be a date and time, such as '2024-03-01T14:30', not {time!r}.") from None
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, "us")


def groups_for(model: Model, features: Features) -> list[FeatureGroup]:
    """The groups that the states and the model read. The model's are made as they were for its training."""
    own, _ = FeatureChoice(features or ()).choose({})
    groups = {group.name: group for group in (*FeatureChoice(GROUPS_READ).choose({})[0], *own)}
    for name, settings in model.feature_settings.items():
        if built_in := as_recorded(name, settings):
            groups[name] = built_in
        elif "code" in settings:
            given = next((group for group in own if name == group.name), None)
            given = given or next((group for group in own if name.startswith(f"{group.kind}_")), None)
            if given is None or given.is_built_in:
                raise RulcoreError(f"The model reads your feature {name}. Give its function as --features MODULE:NAME.")
            changes = {key: settings[key] for key in settings.keys() & given.setting_values().keys()}
            groups[name] = given.changed(changes | {"tag": name[len(given.kind) + 1 :]})
        elif name not in groups:
            raise RulcoreError(f"The model reads {name}, columns of a table, which a monitor cannot compute.")
    return list(groups.values())
