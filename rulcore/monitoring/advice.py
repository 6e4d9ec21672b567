"""From a bearing's assessment to its status, the reason for it and the next step."""

import shlex
from dataclasses import asdict, replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.durations import DAY, YEAR, duration_text
from rulcore.health import HealthIndex
from rulcore.monitoring.assessment import Assessment, Missing
from rulcore.monitoring.status import Status, time_text

SHORTEST_SILENCE = DAY
"""Data are overdue no sooner than this, which also covers a logger's clock in another time zone."""
MISSED_SNAPSHOTS, PAUSE_MARGIN = 3, 1.5
"""Nor before so many intervals, or this multiple of the longest pause that the record has had twice."""
HISTORY = 90 * DAY
"""A data set in which nothing is newer is an old record, not a plant whose logger has just died."""
LONGEST_DEADLINE = 2 * YEAR
SILENT_SNAPSHOTS = 3
RESTART = "Restart its monitor, which rebuilds what it can from the files."
MINUTE = np.timedelta64(60, "s")


def status_of(found: Assessment, now: np.datetime64, newest: np.datetime64) -> Status:
    """`newest` is the time of the latest snapshot in the bearing's data set."""
    entry, health = found.entry, found.health
    if (bearing := entry.bearing) is None:
        step = RESTART if entry.is_monitored else "Repair it, or take it out with `rulcore remove`."
        step = "Mend that, or move its folder out of the monitor's." if entry.is_unfollowed else step
        return Status(bearing=entry.name, status="unknown", reason=entry.damage, next_step=step)
    one = Status(
        bearing=entry.name,
        status="unknown",
        running=bool(bearing.running[-1]),
        reason=health.reason,
        next_step="Give it a vibration level, such as RMS.",
        last_snapshot=int(bearing.snapshots[-1]),
        last_time=_iso(bearing.operation.time[-1]),
    )
    if not isinstance(diagnosis := found.diagnosis, Missing):
        heard_from = diagnosis.heard_from and f"{entry.dataset}/{diagnosis.heard_from}"
        one = replace(one, fault=diagnosis.fault, suspected=diagnosis.suspected, heard_from=heard_from)
    if not isinstance(health, Missing):
        one = _with_state(one, bearing, health)
    if bearing.facts.failed or bearing.facts.replaced:
        return _ended(one, bearing, health)
    if not isinstance(health, Missing):
        one = _with_estimate(one, found)
        one = _with_stop(replace(one, next_step=_next_step(one, bearing)), bearing, health)
    is_history = (now - newest) / MINUTE > HISTORY
    one = _with_gaps(one, found, bearing, newest if is_history else now)
    return replace(one, reason=f"{one.reason} The data end on {str(newest)[:10]}.") if is_history else one


def _with_state(one: Status, bearing: Bearing, health: HealthIndex) -> Status:
    row = np.searchsorted(bearing.snapshots, health.since)
    heard = f" It hears the fault of {one.heard_from}, on the same machine." if one.heard_from else ""
    return replace(
        one,
        status=health.state,
        state=health.state,
        since=health.since,
        since_time=_iso(bearing.operation.time[row]),
        minutes_in_state=float(bearing.age_minutes[-1] - bearing.age_minutes[row]),
        reason=health.reason + heard,
        index=float(health.index[-1]),
    )


def _with_estimate(one: Status, found: Assessment) -> Status:
    if isinstance(found.prediction, Missing):
        return replace(one, basis=found.prediction.reason)
    estimate = asdict(found.prediction.at(-1))
    fraction, basis = estimate.pop("fraction"), estimate.pop("basis") or f"by the {found.model_name} model"
    if fraction is not None and estimate["minutes_left"] is None:
        basis = f"the {found.model_name} model gives only a share of the life, of which {fraction:.0%} is left"
    if found.trained_on:
        basis += "; not by the given model, which was trained on this bearing"
    return replace(one, **estimate, basis=basis)


def _next_step(one: Status, bearing: Bearing) -> str:
    if one.state == "learning":
        return "None. It needs more snapshots while it runs."
    if one.state == "ok":
        return "None."
    if one.only_hears:
        return f"See to {one.heard_from} first, then check this one again."
    deadline = _deadline(one, bearing)
    causes = "lubrication" if one.fault or one.suspected else "lubrication, balance and alignment"
    if one.state == "watch":
        spare = f" Have a spare ready{deadline}." if one.fault or deadline else ""
        return f"Check its {causes}, and measure more often.{spare}"
    if one.fault:
        return f"Replace it{deadline or ' at the next stop'}."
    return f"Inspect it now, and check its {causes}. If it is damaged, replace it{deadline}."


def _deadline(one: Status, bearing: Bearing) -> str:
    """The low end of the interval, and its date if the machine goes on running for the same share of the time."""
    minutes = one.minutes_left if one.minutes_low is None else one.minutes_low
    if minutes is None or minutes > LONGEST_DEADLINE:
        return ""
    if minutes < bearing.facts.interval / 60:
        return " now"
    text = f" within {duration_text(minutes)} of running"
    times, run = bearing.operation.time, np.ptp(bearing.age_minutes)
    if run and DAY <= (on_the_clock := minutes * (np.ptp(times) / MINUTE) / run) <= LONGEST_DEADLINE:
        text += f", by {(times[-1] + round(on_the_clock) * MINUTE).astype('datetime64[D]')}"
    return text


def _with_stop(one: Status, bearing: Bearing, health: HealthIndex) -> Status:
    if one.running or one.exit_status:
        return one
    last_run = _last("ran", bearing, int(np.flatnonzero(health.running).max(initial=-1)))
    step = "None, if the machine is at rest. If it is running, check the sensor."
    return _doubted(one, "stopped", f"Stopped or idling. {last_run}", step)


def _ended(one: Status, bearing: Bearing, health: HealthIndex | Missing) -> Status:
    status, age = "failed" if bearing.facts.failed else "replaced", bearing.end_minutes or bearing.age_minutes[-1]
    reason = f"{status.capitalize()} at an age of {duration_text(age)}"
    reason += f", on {one.last_time[:10]}." if one.last_time else "."
    if not isinstance(health, Missing) and bearing.facts.failed:
        if health.onset is None:
            reason += " It gave no alarm."
        else:
            warning = age - bearing.age_minutes[np.searchsorted(bearing.snapshots, health.onset)]
            reason += f" The first alarm came {duration_text(warning)} earlier."
    return replace(one, status=status, running=False, reason=reason, next_step="None.")


def _with_gaps(one: Status, found: Assessment, bearing: Bearing, present: np.datetime64) -> Status:
    """What keeps the state from being trusted. It outranks all but a watch and an alarm, and is told with those."""
    entry = found.entry
    if entry.damage:
        step = RESTART if entry.is_monitored else "Repair its cache entry."
        one = _doubted(one, "unknown", f"Only its statistics can be read. {entry.damage}", step)
    if not entry.is_finished:
        one = replace(one, reason=f"{one.reason} Its extraction is unfinished, so some snapshots are left out.")
    if dead := _dead_channels(bearing, found.health):
        last = max(np.flatnonzero(bearing.has_signal[channel]).max(initial=-1) for channel in dead)
        reason = f"No signal on {', '.join(dead)}. {_last('had one', bearing, int(last))}"
        one = _doubted(one, "no signal", reason, "Check the sensor and its cable.")
    if (silence := (present - entry.last_heard) / MINUTE) > _longest_silence(bearing):
        reason = f"No snapshot for {duration_text(silence)}, since {time_text(str(entry.last_heard))}."
        step = f"Check the logger. If the bearing is out, run `rulcore mark {shlex.quote(entry.name)} --replaced`."
        one = _doubted(one, "no data", reason, step)
    return one


def _doubted(one: Status, status: str, reason: str, step: str) -> Status:
    if one.state in ("watch", "alarm"):
        return replace(one, reason=f"{one.reason} {reason}", next_step=f"{one.next_step} {step}")
    before = f" Its last state was {one.state}." if one.state else ""
    return replace(one, status=status, reason=reason + before, next_step=step)


def _dead_channels(bearing: Bearing, health: HealthIndex | Missing) -> list[str]:
    """All of them, or those that have gone silent while the machine runs and another still hears it."""
    if not isinstance(health, Missing) and health.running[-1] and not health.judged[-1]:
        return list(bearing.has_signal)
    latest = np.flatnonzero(bearing.running)[-SILENT_SNAPSHOTS:]
    used = {channel: has[latest].any() for channel, has in bearing.has_signal.items() if has.any()}
    return [channel for channel, is_heard in used.items() if not is_heard] if any(used.values()) else []


def _longest_silence(bearing: Bearing) -> float:
    pauses = np.sort(np.nan_to_num(np.diff(bearing.operation.elapsed_minutes)))
    return max(SHORTEST_SILENCE, MISSED_SNAPSHOTS * bearing.facts.interval / 60, *PAUSE_MARGIN * pauses[-2:-1])


def _last(what: str, bearing: Bearing, row: int) -> str:
    if row < 0:
        return f"It never {what}."
    time = _iso(bearing.operation.time[row])
    return f"It last {what} " + (f"on {time_text(time)}." if time else f"at snapshot {bearing.snapshots[row]}.")


def _iso(time: np.datetime64) -> str | None:
    return None if np.isnat(time) else str(time.astype("datetime64[s]"))
