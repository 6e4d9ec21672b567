"""Drawing what changes over a bearing's life: features, the health index and the remaining life."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rulcore.core.bearing import Bearing
from rulcore.health import HealthIndex
from rulcore.prognosis.estimator import Prediction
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
    """The first `count` features worth plotting that some channel has."""
    scalars = [column for table in bearing.groups.values() for column in table.scalars]
    prefixes = [f"{channel}_" for channel in bearing.facts.channels]
    own = dict.fromkeys(column[len(prefix) :] for prefix in prefixes for column in scalars if column.startswith(prefix))
    return list(dict.fromkeys([*(feature for feature in FEATURE_NAMES if feature in own), *own]))[:count]


def draw_trend(axes: Axes, bearing: Bearing, feature: str, onset: int | None) -> None:
    """One feature as measured, with a line for each channel. Channels are named only while each has its own colour."""
    unit, named = "", len(bearing.facts.channels) <= len(SERIES)
    for channel, colour in zip(bearing.facts.channels, cycle(SERIES)):
        if (column := f"{channel}_{feature}") in bearing:
            label = plain(channel[:LONGEST_LABEL]) if named else None
            _line(axes, bearing.age_minutes, bearing[column], color=colour, linewidth=1, label=label)
            unit = next((table.units[column] for table in bearing.groups.values() if column in table.units), "")
    unit = {"1": "no unit", "": "as imported"}.get(unit, unit)
    label_axes(axes, AGE, f"{FEATURE_NAMES.get(feature, feature)} ({unit})")
    _mark_onset(axes, bearing, onset, "onset")


def draw_health(axes: Axes, bearing: Bearing, health: HealthIndex) -> None:
    _line(axes, bearing.age_minutes, health.index, color=BLUE, linewidth=1.4, label="index")
    axes.plot(bearing.age_minutes, drawable(health.smoothed), color=BLUE, linewidth=1, alpha=0.4, label="trailing mean")
    if health.threshold is not None:
        axes.axhline(health.threshold, color=GREY, linewidth=1, linestyle="--", label="threshold")
    _mark_onset(axes, bearing, health.onset, f"onset, snapshot {health.onset}")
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
        axes.fill_between(ages, *band, color=BLUE, alpha=0.18, linewidth=0, label=interval_label(prediction))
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


def interval_label(prediction: Prediction) -> str:
    return "90% interval" if prediction.calibrated else "uncalibrated 90% interval"


def ages_at(bearing: Bearing, snapshots: np.ndarray | int) -> np.ndarray:
    return np.asarray(bearing.age_minutes[np.searchsorted(bearing.snapshots, snapshots)])


def _line(axes: Axes, ages: np.ndarray, values: np.ndarray, **style: Any) -> None:
    axes.plot(ages, drawable(values), marker="o" if len(ages) == 1 else "", **style)
