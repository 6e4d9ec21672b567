"""The pictures of one bearing in the report. One that cannot be had gives way to the reason."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from rulcore.cache import Cache
from rulcore.core.bearing import Bearing
from rulcore.diagnosis import Diagnosis
from rulcore.health import HealthIndex
from rulcore.kernels.decomposition.emd import ceemdan
from rulcore.kernels.decomposition.mode_selection import select_modes
from rulcore.monitoring.assessment import Assessment, Missing, attempt
from rulcore.prognosis.prediction import Prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.snapshot_panels import SpectrumView, draw_envelope, draw_modes
from rulcore.reporting.svg import svg_of

THIRD, HALF = (4.0, 2.6), (4.8, 3.0)
"""In inches, for a third and a half of the page. Either can be read across a phone."""
TRENDS, MODES, MODE_SAMPLES = 4, 8, 2048


@dataclass(frozen=True)
class Picture:
    svg: str
    description: str


@dataclass(frozen=True)
class Pictures:
    health: Picture | Missing
    remaining_life: Picture | Missing
    trends: list[Picture]
    envelope: Picture | Missing
    modes: Picture | Missing


def draw_pictures(found: Assessment) -> Pictures | None:
    if (bearing := found.entry.bearing) is None:
        return None
    health = None if isinstance(found.health, Missing) else found.health
    diagnosis = None if isinstance(found.diagnosis, Missing) else found.diagnosis
    view = attempt(lambda: SpectrumView.of(bearing, diagnosis))
    features = life.trend_features(bearing, TRENDS)
    return Pictures(
        health=_health(bearing, found.health),
        remaining_life=_remaining_life(bearing, found.prediction),
        trends=[_trend(bearing, feature, health) for feature in features],
        envelope=view if isinstance(view, Missing) else attempt(lambda: _envelope(bearing, view, diagnosis)),
        modes=view if isinstance(view, Missing) else attempt(lambda: _modes(bearing, view)),
    )


def _health(bearing: Bearing, health: HealthIndex | Missing) -> Picture | Missing:
    if isinstance(health, Missing):
        return health
    return _drawn(THIRD, "The health index", partial(life.draw_health, bearing=bearing, health=health, onset=False))


def _remaining_life(bearing: Bearing, prediction: Prediction | Missing) -> Picture | Missing:
    if isinstance(prediction, Missing):
        return prediction
    if np.isnan(prediction.fraction).all():
        return Missing("There has been no estimate so far.")
    draw = life.draw_fraction if prediction.minutes_left is None else life.draw_minutes_left
    return _drawn(THIRD, "The remaining life", partial(draw, bearing=bearing, prediction=prediction))


def _trend(bearing: Bearing, feature: str, health: HealthIndex | None) -> Picture:
    return _drawn(THIRD, feature, partial(life.draw_trends, bearing=bearing, features=[feature], health=health))


def _envelope(bearing: Bearing, view: SpectrumView, diagnosis: Diagnosis | None) -> Picture:
    bearing.spectra()  # It raises the reason before a figure is made.
    draw = partial(draw_envelope, bearing=bearing, view=view, diagnosis=diagnosis)
    return _drawn(HALF, f"At snapshot {view.snapshot}." if diagnosis else f"Channel {view}.", draw)


def _modes(bearing: Bearing, view: SpectrumView) -> Picture:
    snapshot = view.snapshot
    signal = Cache(bearing.cache).signal(bearing, snapshot)[bearing.facts.channels.index(view.channel), :MODE_SAMPLES]
    modes = ceemdan(signal, max_imfs=MODES).imfs
    return _drawn(
        HALF,
        f"CEEMDAN of the first {len(signal):,} samples of snapshot {snapshot}, channel {view.channel}. Each trace is "
        "scaled to its own peak. Blue modes are those selected by correlation and kurtosis.",
        partial(draw_modes, bearing=bearing, signal=signal, modes=modes, selected=select_modes(signal, modes)),
    )


def _drawn(size: tuple[float, float], description: str, draw: Callable[[Axes], None]) -> Picture:
    return Picture(svg_of(size, draw), description)
