"""The plots that the commands' ``--plot`` saves, as PNG, SVG or PDF."""

import math
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from rulcore.core.bearing import Bearing
from rulcore.diagnosis import Diagnosis
from rulcore.diagnosis.verdict import fault_label
from rulcore.health import HealthIndex
from rulcore.prognosis.estimator import Prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import (
    GREY,
    INK,
    SERIES,
    TEXT_SIZE,
    add_legend,
    add_shared_legend,
    label_axes,
    new_figure,
    plain,
    save_figure,
)
from rulcore.reporting.snapshot_panels import SpectrumView, draw_envelope, draw_spectrum

if TYPE_CHECKING:
    from rulcore.evaluation import Evaluation, Trial

WIDTH = 9.0
BASELINE_STYLES = {"age": "-", "constant": ":"}
MOST_LIVES = 24


def save_health_plot(path: str | Path, bearing: Bearing, health: HealthIndex) -> None:
    """The health index with its threshold and onset, under the vibration level."""
    figure, (level, index) = new_figure(WIDTH, 5, rows=2, sharex=True, height_ratios=(2, 3))
    _draw_level(level, bearing, health.onset)
    life.draw_health(index, bearing, health)
    save_figure(path, figure, f"{bearing.facts.full_name}: health index by the {health.method} method")


def save_diagnosis_plot(path: str | Path, bearing: Bearing, diagnosis: Diagnosis) -> None:
    """The envelope spectrum that holds the best evidence, with the fault lines, over the amplitude spectrum."""
    view = SpectrumView.of(bearing, diagnosis)
    figure, (envelope, spectrum) = new_figure(WIDTH, 5.5, rows=2, height_ratios=(3, 2))
    draw_envelope(envelope, bearing, view, diagnosis)
    draw_spectrum(spectrum, bearing, view)
    verdict = f"{fault_label(diagnosis.fault)} fault" if diagnosis.fault else "no fault found"
    save_figure(path, figure, f"{bearing.facts.full_name}: {verdict} ({view})")


def save_prediction_plot(path: str | Path, bearing: Bearing, prediction: Prediction) -> None:
    """The vibration level, the minutes left with their interval where the model gives them, and the life fraction."""
    heights = (2, 3) if prediction.minutes_left is None else (2, 3, 2)
    figure, panels = new_figure(WIDTH, 1 + 0.7 * sum(heights), rows=len(heights), sharex=True, height_ratios=heights)
    _draw_level(panels[0], bearing, None)
    if prediction.minutes_left is not None:
        life.draw_minutes_left(panels[1], bearing, prediction)
        panels[1].set_xlabel("")
    life.draw_fraction(panels[-1], bearing, prediction)
    figure.align_ylabels()
    save_figure(path, figure, f"{bearing.facts.full_name}: remaining life, each value predicted from the past alone")


def save_evaluation_plot(path: str | Path, evaluation: "Evaluation") -> None:
    """Each model's RMSE on each bearing, and below it the first seed's predictions of each life."""
    summary = evaluation.summary()
    lives: dict[str, list[Trial]] = {}
    for trial in evaluation.trials:
        if trial.seed == evaluation.trials[0].seed:
            lives.setdefault(trial.bearing.facts.full_name, []).append(trial)
    shown = list(lives)[:MOST_LIVES]
    columns = min(len(shown), 3 if len(shown) <= 9 else 4)
    rows = math.ceil(len(shown) / columns)
    top = 1 + 0.3 * len(summary)
    figure, panels = new_figure(
        WIDTH + 1, top + 0.6 + 1.9 * rows, 1 + rows, columns, height_ratios=[top, *[1.9] * rows]
    )
    for unused in (*panels[1:columns], *panels[columns + len(shown) :]):
        unused.remove()
    scores = panels[0]
    scores.set_subplotspec(scores.get_gridspec()[0, :])  # type: ignore[index]

    palette = cycle(SERIES)
    colours = {label: GREY if own["model"] in BASELINE_STYLES else next(palette) for label, own in summary.items()}
    for row, (label, own) in enumerate(summary.items()):
        errors = [bearing["rmse"] for bearing in own["bearings"].values()]
        scores.barh(row, own["rmse"], height=0.6, color=colours[label], alpha=0.45)
        scores.plot(errors, np.full(len(errors), row), "o", color=colours[label], markersize=3.5)
    scores.set_yticks(range(len(summary)), [plain(f"{label}, {own['rmse']:.3f}") for label, own in summary.items()])
    scores.yaxis.set_inverted(True)
    label_axes(scores, "RMSE of the life fraction (no unit): the mean, and a dot for each bearing", "")

    for axes, name in zip(panels[columns:], shown, strict=False):
        _draw_trials(axes, lives[name], colours)
        axes.set_title(plain(name), fontsize=TEXT_SIZE, color=INK)
    add_shared_legend(figure, panels[columns], "outside lower center")
    protocol = (
        "within-bearing, which says nothing of a new bearing" if evaluation.within_bearing else evaluation.protocol
    )
    more = f" (the first {MOST_LIVES} of {len(lives)} lives are drawn)" if len(lives) > MOST_LIVES else ""
    save_figure(path, figure, f"Evaluation: {protocol}{more}")


def _draw_level(axes: Axes, bearing: Bearing, onset: int | None) -> None:
    for feature in life.trend_features(bearing, 1):
        life.draw_trend(axes, bearing, feature, onset)
    add_legend(axes)
    axes.set_xlabel("")


def _draw_trials(axes: Axes, trials: list["Trial"], colours: dict[str, str]) -> None:
    ages = life.ages_at(trials[0].bearing, trials[0].prediction.snapshots)
    axes.plot(ages, 100 * trials[0].fraction, color=INK, linewidth=1, linestyle="--", label="true")
    for trial in trials:
        axes.plot(
            life.ages_at(trial.bearing, trial.prediction.snapshots),
            100 * trial.prediction.fraction,
            color=colours[trial.model],
            linestyle=BASELINE_STYLES.get(trial.variant.model, "-"),
            linewidth=1,
            label=plain(trial.model),
        )
    axes.set_ylim(0, 103)
    label_axes(axes, life.AGE, "Life left (%)")
