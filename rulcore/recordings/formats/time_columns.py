"""What a file's time columns say: the sample rate, and whether samples were dropped."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulcore.core.errors import RulcoreError
from rulcore.core.units import seconds_in
from rulcore.recordings.formats.rates import SLOWEST_HERTZ, Rate, rate_in_properties
from rulcore.recordings.formats.roles import EARLIEST_UNIX_TIME, is_named_time, time_places
from rulcore.recordings.formats.samples import Column, Samples

_COUNTER = re.compile(r"index|idx|count|seq|tick|^(?:samples?|no|nr|n|id|row|packet|frame)(?![a-z])|^#", re.IGNORECASE)
_UNIT_WORD = re.compile("milli|micro|nano|second|minute|hour")
_FASTEST_HERTZ = 1e7
_COLDEST, _HOTTEST = 10, 120
"""A column without a telling name that rises from between these may be a temperature."""
_MOST_BEND = 0.05
_CATCHING_UP = 32
"""A time stamp that is only late is back in step within this many."""


@dataclass(frozen=True)
class Pace:
    """How a time column advances: by `step` a sample, known to the relative `error`, and by `tick` when it moves.

    A `jump` is a sample after which the time leaps, and by how many steps too many. It has `jumps` of them.
    Its `bend` is how far it otherwise strays from a straight line, as a share of its length.
    """

    step: float
    error: float
    tick: float
    bend: float
    jump: tuple[int, float] | None = None
    jumps: int = 0


def time_columns(samples: Samples, channels: list[int]) -> list[int]:
    """The columns that time these channels. One that merely rises does so if it stands first or starts like a time."""
    places = time_places(samples, samples.as_long_as(len(samples.columns[channels[0]])))
    return [
        place
        for place in places
        if place not in channels
        and (
            is_named_time(samples.columns[place])
            or seconds_in(samples.columns[place].stated_unit)
            or samples.columns[place].name == "t"
            or (place < min(channels) and not _COLDEST < samples.values(place)[0] < _HOTTEST)
            or not 0 < samples.values(place)[0] < EARLIEST_UNIX_TIME
        )
    ]


def stated_rates(samples: Samples, channels: list[int], expected: float | None) -> list[Rate]:
    """Every statement of these channels' sample rate. Refuses a snapshot in which samples were dropped."""
    rates = list(dict.fromkeys(rate for place in channels if (rate := samples.columns[place].rate)))
    for place, column in enumerate(samples.columns):
        # Some loggers repeat the rate in every row.
        is_rate = place not in channels and not column.problem and _names_rate(column.name)
        if is_rate and (repeated := rate_in_properties({column.name: samples.values(place)[0]})):
            rates.append(repeated)
    for place in time_columns(samples, channels):
        column, times = samples.columns[place], samples.values(place)
        if not (pace := pace_of(times, is_exact=_is_counter(column))):
            continue
        source = f"its time column {column.name!r}" if column.name else "its time column"
        if pace.bend > _MOST_BEND:
            if not is_named_time(column):
                continue
            raise RulcoreError(
                f"{samples.path} changes its sample rate along the way, according to {source}. Resample it evenly."
            )
        rate = _rate(column, times[0], pace, source)
        if expected and _may_be_angle(column, times) and not (rate and rate.allows(expected)):
            continue
        if pace.jump and not _keeps_rate(rate, pace, times, expected):
            raise _jump_error(samples, source, pace.jump, pace.jumps)
        if rate and not pace.jump:
            rates.append(rate)
    return rates


@lru_cache(maxsize=1024)
def _names_rate(heading: str) -> bool:
    return bool(rate_in_properties({heading: 10_000}))


def _may_be_angle(column: Column, values: np.ndarray) -> bool:
    """A shaft's angle rises like a clock that keeps starting again. Only a heading can tell them apart."""
    turns = int(np.count_nonzero(np.diff(values) < -np.ptp(values) / 2))
    return turns > 2 and not (is_named_time(column) or seconds_in(column.stated_unit))


def _keeps_rate(rate: Rate | None, pace: Pace, times: np.ndarray, expected: float | None) -> bool:
    """Samples that are stamped as they arrive in packets leap and wait, but keep the rate overall."""
    if not rate or not expected or pace.jumps < 3 or times[-1] <= times[0]:
        return False
    share = pace.step * (len(times) - 1) / (times[-1] - times[0])
    return share < 0.5 and Rate(rate.hertz * share, rate.source, 1 / pace.jumps, rate.certain).allows(expected)


def _jump_error(samples: Samples, source: str, jump: tuple[int, float], jumps: int) -> RulcoreError:
    sample, steps = jump
    what = f"skips {max(1, round(steps)):,}" if steps > 0 else "goes back"
    elsewhere = f", and jumps in {jumps - 1:,} more places" if jumps > 1 else ""
    return RulcoreError(
        f"{samples.path} has {'dropped samples' if steps > 0 else 'samples out of order'}: {source} {what} after "
        f"sample {samples.start + sample + 1:,}{elsewhere}. A snapshot must be recorded without a gap. "
        "If it was, and the times are wrong, remove them from the file."
    )


def _is_counter(column: Column) -> bool:
    return not seconds_in(column.stated_unit) and bool(_COUNTER.search(column.label or column.name))


def _rate(column: Column, first: float, pace: Pace, source: str) -> Rate | None:
    if _is_counter(column):
        return None
    word = _UNIT_WORD.search((column.label or column.name).lower())
    seconds = seconds_in(column.stated_unit) or seconds_in(word[0] if word else "")
    seconds = seconds or next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 1 < first * unit / EARLIEST_UNIX_TIME < 9), 0)
    if seconds:
        return Rate.of_step(pace.step * seconds, source, pace.error)
    if pace.tick == 1 and (pace.step == 1 or not is_named_time(column)):
        return None  # It counts samples or packets.
    return Rate.of_step(pace.step, source, pace.error, certain=SLOWEST_HERTZ < 1 / pace.step < _FASTEST_HERTZ)


def pace_of(times: np.ndarray, is_exact: bool = False) -> Pace | None:
    """None if the times hardly move, or follow no pace. Unless `is_exact`, they may be rounded."""
    if len(times) < 3 or not np.abs(times).max() < 1e30:
        return None
    steps = np.diff(times)
    step, shortest, longest = float(times[-1] - times[0]) / len(steps), steps.min(), steps.max()
    if step > 1e-30 and shortest > 0.6 * step and longest < 1.4 * step:
        middle = len(steps) // 2
        bend = max(0.0, abs(float(times[middle] - times[0]) / step - middle) - 1) / len(steps)
        return Pace(step, float(longest - shortest) / (step * len(steps)), step, bend)

    # Samples that share a time stamp count as one stretch, from the first of them.
    is_coarse = not steps.all()
    marks = np.flatnonzero(steps) + 1 if is_coarse else np.arange(len(times))
    counts, spans = np.diff(marks), np.diff(times[marks])
    if len(spans) < 4:
        return None
    tick, usual = float(np.median(spans)), float(np.median(spans / counts))
    if usual < 1e-30 or np.mean((spans > counts * usual / 4) & (spans < counts * usual * 4)) < 0.6:
        return None
    wraps = (spans < 0) & (times[marks[1:]] <= times.min() + 1.5 * tick)
    excess = np.where(wraps, 0, spans / usual - counts)
    jumps = _jumps(excess, counts, least=1.5 if is_coarse else 0.6) | (spans < -8 * tick) & ~wraps
    if not is_exact and _is_rounding(jumps & (np.abs(excess - 1) < 0.1), usual):
        jumps &= np.abs(excess - 1) >= 0.1
    # Written with a fixed number of digits, the time suddenly moves in ticks ten times as long.
    jumps[1:-1] &= ~(np.isclose(spans[1:-1], spans[2:], atol=0) & (spans[1:-1] > 4 * spans[:-2]))
    even = ~jumps & ~wraps
    step, length = float(spans[even].sum() / counts[even].sum()), int(counts[even].sum())
    if step < 1e-30:
        return None
    error = max(float(np.ptp(excess[even])), is_coarse) * (1 + np.count_nonzero(~even)) / length
    bend = max(0.0, np.abs(np.cumsum((spans / step - counts)[even])).max() - np.ptp(excess[even])) / length
    if not jumps.any():
        return Pace(step, error, tick, bend)
    worst = int(np.argmax(np.abs(excess) * jumps))
    near = slice(max(0, worst - 1), worst + 2)  # A gap also shortens the stretches on either side of it.
    skipped = float(((spans[near] / step - counts[near]) * jumps[near]).sum())
    return Pace(step, error, tick, bend, (int(marks[worst + 1]) - 1, skipped), int(jumps.sum() - jumps[near].sum()) + 1)


def _jumps(excess: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """The stretches that are longer than jitter explains, and after which the time stays ahead."""
    # Dropped samples only lengthen steps, so the short ones show the jitter.
    jumps = excess > max(least, -3 * np.quantile(excess, 0.02))
    if jumps.any():
        drift = excess[~jumps].sum() / counts[~jumps].sum()
        lead = np.pad(np.append(0, np.cumsum(excess - drift * counts)), _CATCHING_UP - 1, "edge")
        windows, places = sliding_window_view(lead, _CATCHING_UP), np.flatnonzero(jumps)
        jumps[places] = windows[places + _CATCHING_UP].min(axis=1) - windows[places].max(axis=1) > 0.3
    return jumps


def _is_rounding(doubled: np.ndarray, usual: float) -> bool:
    """Whether steps of double length come from a last digit that is nearly a step, as with 900 Hz stamped in ms."""
    places = np.flatnonzero(doubled)
    is_last_digit = abs(math.log10(usual) - round(math.log10(usual))) < 1e-3
    if not is_last_digit or len(places) < 3:
        return False
    distances = np.diff(places)
    return bool(np.mean(np.abs(distances - np.median(distances)) <= 1) > 0.8 or doubled.mean() > 0.1)
