"""Drawing what changes over a bearing's life: features, the health index and the remaining life."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health import HealthIndex
from rulcore.prognosis.prediction import Prediction, interval_name
from rulcore.reporting.canvas import BLUE, GREY, INK, RED, SERIES, add_legend, drawable, label_axes, plain

LONGEST_LABEL = 24
AGE = "Age (min)"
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


def draw_trends(axes: Axes, bearing: Bearing, features: Sequence[str], onset: int | None = None) -> None:
    """Features as measured, with a line for each column. Lines are named only while each has its own colour."""
    columns = list(dict.fromkeys(column for feature in features for column in columns_of(bearing, feature)))
    names = list(dict.fromkeys(map(bearing.feature_of, columns)))
    # A channel keeps its colour from panel to panel, so that one legend serves them all.
    keys = columns if len(names) > 1 else bearing.facts.channels
    colours = dict(zip(keys, cycle(SERIES)))
    for column in columns:
        key = column if len(names) > 1 else bearing.channel_of(column)
        label = plain(key if len(names) > 1 else key[:LONGEST_LABEL]) if len(keys) <= len(SERIES) else None
        _line(axes, bearing.age_minutes, bearing[column], color=colours.get(key, INK), linewidth=1, label=label)
    label_axes(axes, AGE, ", ".join(dict.fromkeys(_quantity(bearing, column) for column in columns)))
    _mark_onset(axes, bearing, onset, "onset")


def _quantity(bearing: Bearing, column: str) -> str:
    feature = bearing.feature_of(column)
    unit = next((table.units[column] for table in bearing.groups.values() if column in table.units), "")
    return FEATURE_NAMES.get(feature, feature) + {"": "", "1": " (no unit)"}.get(unit, f" ({unit})")


def draw_level(axes: Axes, bearing: Bearing, onset: int | None = None) -> None:
    """The RMS, or the next best feature."""
    draw_trends(axes, bearing, trend_features(bearing, 1), onset)
    add_legend(axes)


def draw_health(axes: Axes, bearing: Bearing, health: HealthIndex) -> None:
    ages = ages_at(bearing, health.snapshots)
    _line(axes, ages, health.index, color=BLUE, linewidth=1.4, label="index")
    axes.plot(ages, drawable(health.smoothed), color=BLUE, linewidth=1, alpha=0.4, label="trailing mean")
    if health.threshold is not None:
        axes.axhline(health.threshold, color=GREY, linewidth=1, linestyle="--", label="threshold")
    _mark_onset(axes, bearing, health.onset, f"onset, snapshot {health.onset}")
    axes.autoscale(axis="y")  # An earlier plot in these axes has fixed their limits.
    axes.set_ylim(bottom=0)
    label_axes(axes, AGE, "Health index (no unit)")
    add_legend(axes)


def _mark_onset(axes: Axes, bearing: Bearing, onset: int | None, label: str) -> None:
    if onset is not None:
        axes.axvline(ages_at(bearing, onset).item(), color=RED, linewidth=1, label=label)


def draw_minutes_left(axes: Axes, bearing: Bearing, prediction: Prediction) -> None:
    """On a logarithmic scale, since an interval spans hours early on and minutes at the end."""
    assert prediction.minutes_left is not None
    ages = ages_at(bearing, prediction.snapshots)
    _line(axes, ages, prediction.minutes_left, color=BLUE, linewidth=1.4, label="predicted")
    if prediction.minutes_low is not None and prediction.minutes_high is not None:
        band = (prediction.minutes_low, prediction.minutes_high)
        axes.fill_between(ages, *band, color=BLUE, alpha=0.18, linewidth=0, label=interval_name(prediction.calibrated))
    if bearing.facts.failed:
        axes.plot(bearing.age_minutes, bearing.minutes_left, color=INK, linewidth=1, linestyle="--", label="true")
    linear_top = 10 ** np.ceil(np.log10(bearing.facts.interval / 60))
    top = max(1.3 * axes.dataLim.ymax, linear_top)
    axes.set_yscale("symlog", linthresh=linear_top, linscale=0.4)
    ticks = [0, *np.outer(linear_top * 10 ** np.arange(8), (1, 3)).flat]
    axes.set_yticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    axes.set_yticks([], minor=True)
    axes.set_ylim(0, top)
    label_axes(axes, AGE, "Remaining life (min)")
    add_legend(axes)


def draw_fraction(axes: Axes, bearing: Bearing, prediction: Prediction) -> None:
    ages = ages_at(bearing, prediction.snapshots)
    _line(axes, ages, 100 * prediction.fraction, color=BLUE, linewidth=1.4, label="predicted")
    if prediction.raw_fraction is not None:
        axes.plot(ages, 100 * prediction.raw_fraction, color=BLUE, linewidth=1, alpha=0.4, label="before smoothing")
    if bearing.facts.failed:
        axes.plot(bearing.age_minutes, 100 * bearing.fraction, color=INK, linewidth=1, linestyle="--", label="true")
    axes.set_ylim(0, 103)
    label_axes(axes, AGE, "Life left (%)")
    add_legend(axes)


def ages_at(bearing: Bearing, snapshots: np.ndarray | int) -> np.ndarray:
    if not np.isin(snapshots, bearing.snapshots).all():
        raise RulcoreError(f"This result has snapshots that {bearing.facts.full_name} lacks. Give its own bearing.")
    return np.asarray(bearing.age_minutes[np.searchsorted(bearing.snapshots, snapshots)])


def _line(axes: Axes, ages: np.ndarray, values: np.ndarray, **style: Any) -> None:
    """A value with no neighbour, as in a table that has only some snapshots, would be a line of no length."""
    known = np.pad(~np.isnan(values), 1)
    lone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(ages, drawable(values), marker="o" if lone.any() else "", markevery=lone, markersize=3, **style)
