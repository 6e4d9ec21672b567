"""A bearing's state, from its trends, its diagnosis and its zone of vibration severity."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.facts import Facts
from rulcore.core.fault_frequencies import fault_label
from rulcore.core.level_steps import MOST_DUTIES
from rulcore.core.offsets import AMPLITUDES
from rulcore.core.running import Duties, RunningTracker, logged_operation
from rulcore.health.baselines import Baselines, Judgement
from rulcore.health.faults import FaultTracker, LoudLineTracker
from rulcore.health.higher_duties import HigherDuties, shapes_of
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
        self._state, self._since, self._snapshot, self._source_note = LEARNING, 0, 0, ""
        self._start_learning()

    def _start_learning(self) -> None:
        """Forget all that was learnt. It is done again if the first rows turn out to have been standstill."""
        self._baselines, self._zones = Baselines(), ZoneTracker()
        self._faults, self._lines, self._doubtful_step = FaultTracker(), LoudLineTracker(), 0.0
        self._higher: defaultdict[int, HigherDuties] = defaultdict(HigherDuties)
        self._rows_run, self._has_baseline, self._has_learnt = 0, False, False
        self._latest = Judgement()

    def update(self, rows: Bearing) -> HealthIndex:
        """The arrays for these rows, with the onset, the episodes and the state of the whole life so far."""
        duties, trends = self._running.update(rows), self._reader.read(rows)
        if not any(trend.kind.alarm < np.inf for trend in trends):
            raise missing_statistics(rows, (*AMPLITUDES, "kurtosis"))
        self._source_note = ", of this bearing or another of its machine" if rows.facts.machine else ""
        history = None
        if self._diagnoses and rows.is_diagnosable:
            from rulcore.diagnosis.history import FaultHistory  # These are slow to load, and tables never need them.
            from rulcore.diagnosis.loud_lines import loud_races

            history, races = FaultHistory(rows), loud_races(rows)
        velocities, snapshots = highest_velocities(rows), rows.snapshots.tolist()
        shapes, states, figures = shapes_of(rows, trends), [], []
        for part in np.split(np.arange(len(rows)), np.flatnonzero(duties.started)):
            if len(part) and duties.started[part[0]]:
                self._start_learning()
            chosen = part[duties.judged[part]]
            duty, steps = self._find_higher_duties(duties, shapes, chosen, rows.facts)
            judgements = self._baselines.judge(rows, trends, chosen, duties._replace(duty=duty))
            for row, judged in zip(part.tolist(), duties.judged[part].tolist(), strict=True):
                if judged:
                    self._latest, self._doubtful_step = next(judgements), steps.get(row, 0.0)
                    self._zones.add(velocities[row], rows.facts.machine_class)
                    if history and self._latest.has_signal:
                        self._faults.add(partial(history.at, row))
                        self._lines.add(races[row])
                self._advance(snapshots[row])
                states.append(self._state)
                figures.append(
                    (*self._latest[:2], self._latest.rise if judged else np.nan, judged and self._latest.has_signal)
                )
        self._faults.settle()
        index, warning, rise, has_signal = np.array(figures).T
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
            judged=has_signal > 0,
            warning=warning,
            rise=rise,
            episodes=tuple(self._episodes),
            state=self._state,
            since=self._since,
            reason=self._latest_reason(rows, duties),
            zone=self._zones.zone,
        )

    @property
    def latest_fault(self) -> str:
        """The fault that the last judged snapshot names by itself, or ""."""
        return self._faults.latest

    def _find_higher_duties(
        self, duties: Duties, shapes: np.ndarray, chosen: np.ndarray, facts: Facts
    ) -> tuple[np.ndarray, dict[int, float]]:
        """Each row's duty, and the size of the step for the rows at a higher one that is still in doubt."""
        chosen = chosen[~duties.explained[chosen]]
        duty, steps, levels = duties.duty.copy(), {}, sum(shapes[chosen, 0].T) / shapes.shape[2]
        for row, lower, level in zip(chosen.tolist(), duty[chosen].tolist(), levels.tolist(), strict=True):
            self._rows_run += 1
            number, step = self._higher[lower].add(level, shapes[row], self._rows_run, facts)
            if number:
                duty[row], steps[row] = lower + number * MOST_DUTIES, step
        return duty, steps

    def _advance(self, snapshot: int) -> None:
        """Set the state and the episodes by the latest judgement."""
        latest = self._latest
        self._has_baseline = latest.has_baseline if latest.has_signal else self._has_baseline
        self._has_learnt |= self._has_baseline
        if latest.alarm_trend >= 0 or self._zones.zone == "D":
            state = ALARM
        elif latest.watch_trend >= 0 or self._zones.zone == "C" or self._doubtful_step or self._has_fault():
            state = WATCH
        else:
            state = OK if self._has_baseline else LEARNING
        if state != self._state or not self._snapshot:
            if self._state in (WATCH, ALARM):
                self._episodes[-1] = replace(self._episodes[-1], end=self._snapshot)
            self._state, self._since = state, snapshot
            if state in (WATCH, ALARM):
                self._episodes.append(Episode(state, snapshot, None, self._reason()))
            if state == ALARM and self._onset is None:
                self._onset = snapshot
        self._snapshot = snapshot

    def _has_fault(self) -> bool:
        return self._faults.holds() or bool(self._lines.race)

    def _reason(self) -> str:
        latest, trends, zones = self._latest, self._baselines.trends, self._zones
        alarmed, of_rotor, sentences = latest.alarm_trend >= 0, latest.rotor_trend >= 0, []
        fault = self._faults.named()
        if self._state == LEARNING:
            sentences.append("Learning its usual levels" + (" at a new operating point." if self._has_learnt else "."))
        elif self._state == OK:
            sentences.append("Every trend is within its usual range.")
        if alarmed:
            sentences.append(trends[latest.alarm_trend].in_words(latest.alarm_rise))
        if of_rotor:
            ending = "." if alarmed or fault or self._lines.race else ", and is no bearing damage."
            channel = trends[latest.rotor_trend].channel
            sentences.append(f"Vibration at the shaft's speed ({channel}) has grown. That points to unbalance{ending}")
        elif latest.watch_trend >= 0 and not alarmed:
            sentences.append(trends[latest.watch_trend].in_words(latest.watch_rise))
        if self._doubtful_step:
            sentences.append(
                f"All vibration stepped up to {np.exp(self._doubtful_step):.1f} times its baseline and kept its shape, "
                "as with more speed or load. Log those, or check the machine."
            )
        if fault:
            sentences.append(f"The envelope spectrum shows a fault of the {fault_label(fault)}{self._source_note}.")
        elif race := fault_label(self._lines.race):
            sentences.append(f"A loud envelope line stays at the frequency of the {race}{self._source_note}.")
        if (
            self._state == WATCH
            and self._onset is not None
            and latest.alarm < 0.5
            and not (fault or self._doubtful_step)
        ):
            sentences.append("If the bearing was replaced after its alarm, mark that, so that the new one is learnt.")
        if alarmed and not self._has_baseline:
            sentences.append("It now runs at a speed or load for which it has no healthy baseline.")
        if zones.zone:
            sentences.append(zones.words())
        return " ".join(sentences)

    def _latest_reason(self, rows: Bearing, duties: Duties) -> str:
        if not duties.running[-1]:
            if self._state == LEARNING:
                return "Stopped or idling, before its usual levels were learnt."
            return f"Stopped or idling. When it last ran: {self._reason()}"
        if not (duties.judged[-1] and self._latest.has_signal):
            return f"The sensor gives no signal. When it last did: {self._reason()}"
        if logged_operation(rows)[0, -1] < duties.speed_rpm[-1]:
            return f"{self._reason()} Its log says that it stands, but it shakes more than at work: check the log."
        return self._reason()


def alarm_onset(bearing: Bearing) -> int | None:
    """The snapshot at which the default alarm first fires, or None."""
    return HealthTracker(early=False).update(bearing).onset
