"""A bearing's state, from its trends, its diagnosis and its zone of vibration severity."""

from dataclasses import replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import AMPLITUDES
from rulcore.core.running import Duties, RunningTracker
from rulcore.health.baselines import Baselines, Judgement
from rulcore.health.faults import FaultTracker, can_diagnose
from rulcore.health.index import ALARM, LEARNING, OK, SMOOTHING, WATCH, Episode, HealthIndex, smooth
from rulcore.health.levels import missing_statistics
from rulcore.health.trends import TrendReader
from rulcore.health.zones import ZoneTracker, highest_velocities


class HealthTracker:
    """Is fed a bearing's rows in order, any number at a time, at a cost that does not grow with those before.

    However the rows are cut up, the answers are the same. Without `early` it reads only what can raise an alarm.
    Without `diagnose` it reads no spectrum.
    """

    def __init__(self, *, early: bool = True, diagnose: bool = True) -> None:
        self._diagnoses, self._running, self._reader = early and diagnose, RunningTracker(), TrendReader(early)
        self._index = np.zeros(0)
        self._episodes: list[Episode] = []
        self._onset: int | None = None
        self._state, self._since, self._snapshot, self._whose = LEARNING, 0, 0, ""
        self._begin()

    def _begin(self) -> None:
        self._baselines, self._zones = Baselines(), ZoneTracker()
        self._faults = FaultTracker()
        self._known = self._has_learnt = False
        self._latest = Judgement()

    def update(self, rows: Bearing) -> HealthIndex:
        """The arrays for these rows, with the onset, the episodes and the state of the whole life so far."""
        duties, trends = self._running.update(rows), self._reader.read(rows)
        if not any(trend.kind.alarm < np.inf for trend in trends):
            raise missing_statistics(rows, (*AMPLITUDES, "kurtosis"))
        self._whose = ", of this bearing or another of its machine" if rows.facts.machine else ""
        diagnoses = self._diagnoses and can_diagnose(rows)
        velocities, snapshots = highest_velocities(rows), rows.snapshots.tolist()
        states, figures = [], []
        for part in np.split(np.arange(len(rows)), np.flatnonzero(duties.started)):
            if len(part) and duties.started[part[0]]:
                self._begin()
            chosen = part[duties.judged[part]]
            judgements = iter(self._baselines.judge(rows, trends, chosen, duties.duty))
            for row, judged in zip(part.tolist(), duties.judged[part].tolist(), strict=True):
                if judged:
                    self._latest = Judgement(*next(judgements))
                    self._zones.add(velocities[row], rows.facts.machine_class)
                    if diagnoses and self._latest.heard:
                        self._faults.add(rows, row)
                self._move(snapshots[row])
                states.append(self._state)
                figures.append(
                    (*self._latest[:2], self._latest.rise if judged else np.nan, judged and self._latest.heard)
                )
        self._faults.finish()
        index, warning, rise, heard = np.array(figures).T
        smoothed = smooth(index, self._index)
        self._index = np.append(self._index, index)[-SMOOTHING:]
        return HealthIndex(
            method="statistics",
            snapshots=rows.snapshots,
            index=index,
            smoothed=smoothed,
            onset=self._onset,
            threshold=1.0,
            states=np.array(states),
            running=duties.running,
            judged=heard > 0,
            warning=warning,
            rise=rise,
            episodes=tuple(self._episodes),
            state=self._state,
            since=self._since,
            reason=self._reason_at_rest(duties),
            zone=self._zones.zone,
        )

    def _move(self, snapshot: int) -> None:
        latest = self._latest
        self._known = bool(latest.known) if latest.heard else self._known
        self._has_learnt |= self._known
        if latest.alarm_trend >= 0 or self._zones.zone == "D":
            state = ALARM
        elif latest.watch_trend >= 0 or self._zones.zone == "C" or self._faults.holds():
            state = WATCH
        else:
            state = OK if self._known else LEARNING
        if state != self._state or not self._snapshot:
            if self._state in (WATCH, ALARM):
                self._episodes[-1] = replace(self._episodes[-1], end=self._snapshot)
            self._state, self._since = state, snapshot
            if state in (WATCH, ALARM):
                self._episodes.append(Episode(state, snapshot, None, self._reason()))
            if state == ALARM and self._onset is None:
                self._onset = snapshot
        self._snapshot = snapshot

    def _reason(self) -> str:
        latest, trends, zones = self._latest, self._baselines.trends, self._zones
        alarmed, of_rotor, sentences = latest.alarm_trend >= 0, latest.rotor_trend >= 0, []
        fault = self._faults.named()
        if self._state == LEARNING:
            sentences.append("Learning its usual levels" + (" at a new operating point." if self._has_learnt else "."))
        elif self._state == OK:
            sentences.append("Every trend is within its usual range.")
        if alarmed:
            sentences.append(trends[int(latest.alarm_trend)].in_words(latest.alarm_rise))
        if of_rotor:
            ending = "." if alarmed or fault else ", and is no bearing damage."
            channel = trends[int(latest.rotor_trend)].channel
            sentences.append(f"Vibration at the shaft's speed ({channel}) has grown. That points to unbalance{ending}")
        elif latest.watch_trend >= 0 and not alarmed:
            sentences.append(trends[int(latest.watch_trend)].in_words(latest.watch_rise))
        if fault:
            sentences.append(f"The envelope spectrum shows a fault of the {fault.replace('_', ' ')}{self._whose}.")
        if alarmed and not self._known:
            sentences.append("It now runs at a speed or load for which it has no healthy baseline.")
        if zones.zone:
            sentences.append(zones.words())
        return " ".join(sentences)

    def _reason_at_rest(self, duties: Duties) -> str:
        if not duties.running[-1]:
            if self._state == LEARNING:
                return "Stopped or idling, before its usual levels were learnt."
            return f"Stopped or idling. When it last ran: {self._reason()}"
        if not (duties.judged[-1] and self._latest.heard):
            return f"The sensor gives no signal. When it last did: {self._reason()}"
        return self._reason()


def alarm_onset(bearing: Bearing) -> int | None:
    """The snapshot at which the default alarm first fires, or None."""
    return HealthTracker(early=False).update(bearing).onset
