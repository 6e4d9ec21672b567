"""The plot of an evaluation: the scores, and the predictions behind them."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulcore.evaluation import Evaluation, Trial
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import (
    GREY,
    INK,
    SERIES,
    GivenAxes,
    add_legend,
    add_shared_legend,
    given_panels,
    label_axes,
    new_figure,
    plain,
    titled,
)

WIDTH = 10.0
BASELINE_STYLES = {"age": "-", "constant": ":"}
MOST_LIVES = 24


def plot_evaluation(evaluation: Evaluation, *, ax: GivenAxes | None = None) -> Figure:
    """Each model's error on each bearing, and the first seed's predictions of up to 24 lives.

    Parameters
    ----------
    evaluation : Evaluation
    ax : Axes or sequence of Axes, optional
        The first gets the errors, and each further one a life.

    Examples
    --------
    >>> figure = plot_evaluation(rulcore.evaluate(rulcore.Cache("data_cache"), models="age"))
    >>> figure.axes[1].get_title()
    'simulated/Bearing1'
    """
    summary = evaluation.summary()
    lives: dict[str, list[Trial]] = {}
    for trial in evaluation.trials:
        if trial.seed == evaluation.trials[0].seed:
            lives.setdefault(trial.bearing.facts.full_name, []).append(trial)
    scores, *panels = _new_panels(len(summary), min(len(lives), MOST_LIVES)) if ax is None else given_panels(ax)
    palette = cycle(SERIES)
    colours = {label: GREY if own["model"] in BASELINE_STYLES else next(palette) for label, own in summary.items()}
    _draw_scores(scores, summary, colours)
    for axes, (name, trials) in zip(panels, lives.items(), strict=False):
        _draw_trials(axes, trials, colours)
        axes.set_title(plain(name), fontsize="small", color=axes.xaxis.label.get_color())

    title = "within-bearing, which says nothing of a new bearing" if evaluation.within_bearing else evaluation.protocol
    if 0 < len(panels) < len(lives):
        title += f" (the first {len(panels)} of {len(lives)} lives are drawn)"
    figure = titled(scores, f"Evaluation: {title}")
    if ax is None:
        add_shared_legend(figure, panels[0], "outside lower center")
    elif panels:
        add_legend(panels[0])
    return figure


def _new_panels(models: int, lives: int) -> list[Axes]:
    """One across the top, and a grid below it."""
    columns = min(lives, 3 if lives <= 9 else 4)
    rows, top = math.ceil(lives / columns), 1 + 0.3 * models
    _, panels = new_figure(WIDTH, top + 0.6 + 1.9 * rows, 1 + rows, columns, height_ratios=[top, *[1.9] * rows])
    for unused in (*panels[1:columns], *panels[columns + lives :]):
        unused.remove()
    panels[0].set_subplotspec(panels[0].get_gridspec()[0, :])  # type: ignore[index]
    return [panels[0], *panels[columns : columns + lives]]


def _draw_scores(axes: Axes, summary: Mapping[str, Any], colours: Mapping[str, str]) -> None:
    for row, (label, own) in enumerate(summary.items()):
        errors = [bearing["rmse"] for bearing in own["bearings"].values()]
        axes.barh(row, own["rmse"], height=0.6, color=colours[label], alpha=0.45)
        axes.plot(errors, np.full(len(errors), row), "o", color=colours[label], markersize=3.5)
    axes.set_yticks(range(len(summary)), [plain(f"{label}, {own['rmse']:.3f}") for label, own in summary.items()])
    axes.yaxis.set_inverted(True)
    label_axes(axes, "RMSE of the life fraction (no unit): the mean, and a dot for each bearing", "")


def _draw_trials(axes: Axes, trials: Sequence[Trial], colours: Mapping[str, str]) -> None:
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
