"""Drawing what changes over a bearing's life: features, the health index and the remaining life."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from rulcore.core.bearing import Bearing
from rulcore.core.durations import DAY, HOUR, YEAR
from rulcore.core.errors import RulcoreError
from rulcore.health import HealthIndex
from rulcore.prognosis.prediction import Prediction, counted, interval_name
from rulcore.reporting.canvas import BLUE, GREY, GRID, INK, PURPLE, RED, SERIES, add_legend, drawable, plain
from rulcore.reporting.time_axis import TimeAxis

LONGEST_LABEL = 32
STATE_COLOURS = {"learning": "#9fc5e8", "ok": "#6cc49a", "watch": "#f2b134", "alarm": RED, "no signal": PURPLE}
TIME_LEFT_TICKS = {
    **{f"{count} min": count for count in (1, 10)},
    **{f"{count} h": count * HOUR for count in (1, 6)},
    **{counted(count, "day"): count * DAY for count in (1, 7, 30)},
    **{counted(count, "year"): count * YEAR for count in (1, 10, 100)},
}
FEATURE_NAMES = {
    "rms": "RMS",
    "kurtosis": "Excess kurtosis",
    "peak": "Peak",
    "sample_entropy": "Sample entropy",
    "envelope_line": "Highest envelope line",
}
"""The features that say most about a life, in order."""


def trend_features(bearing: Bearing, count: int) -> list[str]:
    """The first `count` features worth plotting."""
    own = dict.fromkeys(map(bearing.feature_of, bearing.scalars))
    return list(dict.fromkeys([*(feature for feature in FEATURE_NAMES if feature in own), *own]))[:count]


def columns_of(bearing: Bearing, feature: str) -> list[str]:
    """The scalar columns that a name stands for: a feature on each channel, or one column."""
    if columns := [column for column in bearing.scalars if feature in (column, bearing.feature_of(column))]:
        return columns
    known = ", ".join(trend_features(bearing, len(bearing.scalars)))
    raise RulcoreError(f"{bearing.facts.full_name} has no scalar feature {feature!r}. It has: {known}.")


def draw_trends(axes: Axes, bearing: Bearing, features: Sequence[str], health: HealthIndex | None = None) -> None:
    """Features as measured, with a line for each column. Lines are named only while each has its own colour."""
    columns = list(dict.fromkeys(column for feature in features for column in columns_of(bearing, feature)))
    names = list(dict.fromkeys(map(bearing.feature_of, columns)))
    # A channel keeps its colour from panel to panel, so that one legend serves them all.
    keys = columns if len(names) > 1 else bearing.facts.channels
    colours = dict(zip(keys, cycle(SERIES)))
    time = TimeAxis.of(bearing, axes)
    for column in columns:
        key = column if len(names) > 1 else bearing.channel_of(column)
        label = plain(key if len(names) > 1 else _shortened(key)) if len(keys) <= len(SERIES) else None
        _line(axes, time.x, bearing[column], color=colours.get(key, INK), linewidth=1, label=label)
    if health:
        _shade_episodes(axes, time, health)
    quantities = dict.fromkeys(_quantity(bearing, column) for column in columns)
    time.label(axes, textwrap.fill(", ".join(quantities), LONGEST_LABEL, max_lines=3))
    add_legend(axes)


def _shortened(name: str) -> str:
    """Without its middle, since the channels of one bearing differ most at the end."""
    half = LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"


def _quantity(bearing: Bearing, column: str) -> str:
    feature = bearing.feature_of(column)
    unit = next((table.units[column] for table in bearing.groups.values() if column in table.units), "")
    return FEATURE_NAMES.get(feature, feature) + {"": "", "1": " (no unit)"}.get(unit, f" ({unit})")


def draw_level(axes: Axes, bearing: Bearing, health: HealthIndex | None = None) -> None:
    """The RMS, or the next best feature."""
    draw_trends(axes, bearing, trend_features(bearing, 1), health)


def draw_health(axes: Axes, bearing: Bearing, health: HealthIndex, *, onset: bool = True) -> None:
    """The index, under a strip of the states and one of the stops."""
    time = TimeAxis.of(bearing, axes)
    x = time.at(health.snapshots)
    _line(axes, x, health.index, color=BLUE, linewidth=1.4, label="index")
    if health.method != "statistics":
        axes.plot(x, drawable(health.smoothed), color=BLUE, linewidth=1, alpha=0.4, label="trailing mean")
    if health.threshold is not None:
        axes.axhline(health.threshold, color=GREY, linewidth=1, linestyle="--", label="threshold")
    if onset and health.onset is not None:
        axes.axvline(time.at(health.onset).item(), color=RED, linewidth=1, label=f"onset, snapshot {health.onset}")
    _shade_episodes(axes, time, health)
    states = np.where(health.running & ~health.judged, "no signal", health.states)
    for state, colour in STATE_COLOURS.items():
        _shade(axes, x, states == state, (0.94, 0.06), color=colour, label=state)
    stops = _stops(bearing)[np.isin(bearing.snapshots, health.snapshots)]
    _shade(axes, x, stops, (0.89, 0.04), color=GREY, label="stopped")
    axes.set_ylim(0, 1.2 * max(axes.dataLim.ymax, health.threshold or 0) or 1)
    time.label(axes, "Health index (no unit)")
    add_legend(axes)


def _stops(bearing: Bearing) -> np.ndarray:
    """The snapshots at rest, and those after which the record pauses."""
    is_pause = np.diff(bearing.operation.elapsed_minutes) > 2 * np.diff(bearing.age_minutes)
    return ~bearing.running | np.append(is_pause & bearing.running[1:], False)


def _shade_episodes(axes: Axes, time: TimeAxis, health: HealthIndex) -> None:
    for state in ("watch", "alarm"):
        rows = health.states == state
        _shade(axes, time.at(health.snapshots), rows, (0, 1), color=STATE_COLOURS[state], alpha=0.13)


def _shade(axes: Axes, x: np.ndarray, rows: np.ndarray, heights: tuple[float, float], **style: Any) -> None:
    """Colour each stretch of `rows` up to the snapshot after it. Its edge shows one that is too short to see."""
    starts, ends = np.append(x, x[-1])[np.flatnonzero(np.diff(rows, prepend=False, append=False))].reshape(-1, 2).T
    if len(starts):
        low, high = heights[0], sum(heights)
        boxes = [[(a, low), (a, high), (b, high), (b, low)] for a, b in zip(starts, ends, strict=True)]
        shapes = PolyCollection(boxes, linewidth=0.4, transform=axes.get_xaxis_transform(), **style)
        axes.add_collection(shapes, autolim=False)


def draw_minutes_left(axes: Axes, bearing: Bearing, prediction: Prediction) -> None:
    """On a logarithmic scale, since an interval spans months early on and hours at the end."""
    assert prediction.minutes_left is not None
    time = TimeAxis.of(bearing, axes)
    x = time.at(prediction.snapshots)
    _line(axes, x, prediction.minutes_left, color=BLUE, linewidth=1.4, label="predicted")
    if prediction.minutes_low is not None and prediction.minutes_high is not None:
        grounds = prediction.grounds
        calibrated = grounds.calibrated if grounds else np.full(len(x), bool(prediction.calibrated))
        for kind in np.unique(calibrated[~np.isnan(prediction.minutes_low)]):
            band = (prediction.minutes_low, prediction.minutes_high)
            colour, label = BLUE if kind else GREY, interval_name(kind)
            axes.fill_between(x, *band, where=calibrated == kind, color=colour, alpha=0.2, linewidth=0, label=label)
    if bearing.facts.failed:
        axes.plot(time.x, bearing.minutes_left, color=INK, linewidth=1, linestyle="--", label="true")
    _mark_no_estimate(axes, x, prediction.minutes_left)
    _scale_time_left(axes, bearing.facts.interval / 60)
    time.label(axes, "Remaining life (running time)")
    add_legend(axes)


def _scale_time_left(axes: Axes, interval: float) -> None:
    """Logarithmic down to the first tick that one interval between snapshots reaches, or over five decades."""
    top = 1.3 * max(axes.dataLim.ymax, interval, 1)
    ticks = {name: at for name, at in TIME_LEFT_TICKS.items() if max(min(interval, top / 12), top / 1e5) <= at <= top}
    axes.set_yscale("symlog", linthresh=min(ticks.values(), default=top), linscale=0.5)
    axes.set_yticks([0, *ticks.values()], ["0", *ticks])
    axes.set_yticks([], minor=True)
    axes.set_ylim(0, top)


def _mark_no_estimate(axes: Axes, x: np.ndarray, values: np.ndarray) -> None:
    axes.update_datalim(np.column_stack([x[[0, -1]], (0, 0)]))
    _shade(axes, x, np.isnan(values), (0, 1), facecolor="none", edgecolor=GRID, hatch="///", label="no estimate")


def draw_fraction(axes: Axes, bearing: Bearing, prediction: Prediction) -> None:
    time = TimeAxis.of(bearing, axes)
    x = time.at(prediction.snapshots)
    _line(axes, x, 100 * prediction.fraction, color=BLUE, linewidth=1.4, label="predicted")
    if prediction.raw_fraction is not None:
        axes.plot(x, 100 * prediction.raw_fraction, color=BLUE, linewidth=1, alpha=0.4, label="before smoothing")
    if bearing.facts.failed:
        axes.plot(time.x, 100 * bearing.fraction, color=INK, linewidth=1, linestyle="--", label="true")
    _mark_no_estimate(axes, x, prediction.fraction)
    axes.set_ylim(0, 103)
    time.label(axes, "Life left (%)")
    add_legend(axes)


def _line(axes: Axes, x: np.ndarray, values: np.ndarray, **style: Any) -> None:
    """A value with no neighbour, as in a table that has only some snapshots, would be a line of no length."""
    known = np.pad(~np.isnan(values), 1)
    lone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(x, drawable(values), marker="o" if lone.any() else "", markevery=lone, markersize=3, **style)
