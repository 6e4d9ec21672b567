"""Plots of one bearing. Each draws in the axes that it is given, or in a new figure, and returns the figure."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis import Diagnosis, diagnose
from rulcore.health import HealthIndex, health_index
from rulcore.prognosis.prediction import Prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import GivenAxes, given_panels, new_figure, titled
from rulcore.reporting.diagnosis_plots import diagnosis_panels, verdict_of
from rulcore.reporting.snapshot_panels import SpectrumView, draw_envelope, draw_spectrum

WIDTH = 9.0
DEFAULT_FEATURES = 4


def plot_features(
    bearing: Bearing, features: str | Sequence[str] | None = None, *, ax: GivenAxes | None = None
) -> Figure:
    """Features against time, as measured, with a line for each channel.

    Parameters
    ----------
    bearing : Bearing
    features : str or list of str, optional
        Features such as ``"rms"``, or columns such as ``"horizontal_rms"``. By default up to four, from RMS on.
    ax : Axes or sequence of Axes, optional
        One for each feature, or one for them all.

    Examples
    --------
    >>> figure = plot_features(rulcore.Cache("data_cache")["Bearing1"], ["rms", "sample_entropy"])
    >>> [axes.get_ylabel() for axes in figure.axes]
    ['RMS (g)', 'Sample entropy (nat)']
    """
    given = [] if ax is None else given_panels(ax)
    names = [features] if isinstance(features, str) else list(() if features is None else features)
    names = names or life.trend_features(bearing, len(given) or DEFAULT_FEATURES)
    if 1 < len(given) < len(names):
        raise RulcoreError(f"{len(names)} features do not fit {len(given)} axes. Give one for each, or one for all.")
    panels = given or _life_figure([2.4] * len(names))
    for axes, own in zip(panels, [names] if len(panels) == 1 else [[name] for name in names], strict=False):
        life.draw_trends(axes, bearing, own)
    return titled(panels[0], bearing.facts.full_name)


def plot_health(bearing: Bearing, health: HealthIndex | None = None, *, ax: GivenAxes | None = None) -> Figure:
    """The health index with its threshold, onset, states and stops, and the vibration level.

    Parameters
    ----------
    bearing : Bearing
    health : HealthIndex, optional
        By default ``health_index(bearing)``.
    ax : Axes or sequence of Axes, optional
        The first gets the index, and a second the level.

    Examples
    --------
    >>> plot_health(rulcore.Cache("data_cache")["Bearing1"]).savefig("health.pdf")
    """
    health = health_index(bearing) if health is None else health
    drawings = [partial(life.draw_health, health=health), partial(life.draw_level, health=health)]
    panels = _level_last(_life_figure([2.3, 3.4])) if ax is None else given_panels(ax)
    return _drawn(panels, drawings, bearing, f"health index by the {health.method} method")


def plot_diagnosis(bearing: Bearing, diagnosis: Diagnosis | None = None, *, ax: GivenAxes | None = None) -> Figure:
    """The modulation spectrum with the fault lines, above the amplitude spectrum with the band that was used.

    Parameters
    ----------
    bearing : Bearing
    diagnosis : Diagnosis, optional
        By default ``diagnose(bearing)``.
    ax : Axes or sequence of Axes, optional
        The first gets the modulation spectrum, and a second the amplitude spectrum.

    Examples
    --------
    >>> plot_diagnosis(rulcore.Cache("data_cache")["Bearing1"]).axes[0].get_xlabel()
    'Frequency (Hz)'
    """
    diagnosis = diagnose(bearing) if diagnosis is None else diagnosis
    view = SpectrumView.of(bearing, diagnosis)
    drawings = [partial(draw, view=view, diagnosis=diagnosis) for draw in (draw_envelope, draw_spectrum)]
    return _drawn(diagnosis_panels(ax), drawings, bearing, f"{verdict_of(diagnosis)}, snapshot {view.snapshot}")


def plot_prediction(bearing: Bearing, prediction: Prediction, *, ax: GivenAxes | None = None) -> Figure:
    """The minutes left with their interval, the life fraction and the vibration level, with the truth if it is known.

    Parameters
    ----------
    bearing : Bearing
    prediction : Prediction
    ax : Axes or sequence of Axes, optional
        They get the panels in the order above, as far as they go. A model that predicts no minutes has no such panel.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> bearing, *others = rulcore.Cache("data_cache")
    >>> ax = Figure().subplots()
    >>> figure = plot_prediction(bearing, rulcore.train(others).predict(bearing), ax=ax)
    >>> figure is ax.figure, ax.get_ylabel()
    (True, 'Remaining life (running time)')
    """
    kinds = [life.draw_fraction] if prediction.minutes_left is None else [life.draw_minutes_left, life.draw_fraction]
    drawings = [*(partial(draw, prediction=prediction) for draw in kinds), partial(life.draw_level)]
    panels = _level_last(_life_figure([2.1, 3.1, 2.1][: len(drawings)])) if ax is None else given_panels(ax)
    return _drawn(panels, drawings, bearing, "remaining life, each value predicted from the past alone")


def _life_figure(heights: Sequence[float]) -> list[Axes]:
    """Panels above one another, on one axis of age."""
    figure, panels = new_figure(WIDTH, 0.7 + 0.75 * sum(heights), len(heights), sharex=True, height_ratios=heights)
    for axes in panels[:-1]:
        axes.xaxis.label.set_visible(False)
    figure.align_ylabels()
    return panels


def _level_last(panels: list[Axes]) -> list[Axes]:
    """The level matters least, but reads best at the top."""
    return [*panels[1:], panels[0]]


def _drawn(panels: Sequence[Axes], drawings: Sequence[Callable[..., None]], bearing: Bearing, title: str) -> Figure:
    for axes, draw in zip(panels, drawings, strict=False):
        draw(axes, bearing)
    return titled(panels[0], f"{bearing.facts.full_name}: {title}")
