"""The plot of an evaluation: the scores, and the predictions behind them."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulcore.core.pronostia_runs import CUT_SUFFIX
from rulcore.evaluation import Evaluation, Trial
from rulcore.evaluation.score_tables import LABELS
from rulcore.evaluation.summaries import grouped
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
from rulcore.reporting.time_axis import TimeAxis

WIDTH = 10.0
BASELINE_STYLES = {"age": "-", "constant": ":"}
MOST_LIVES = 24


def plot_evaluation(evaluation: Evaluation, *, ax: GivenAxes | None = None) -> Figure:
    """Each model's error on each bearing, and the first seed's predictions of up to 24 lives.

    Under the phm2012 protocol it shows instead the challenge's score, and the time left at each cut-off.

    Parameters
    ----------
    evaluation : Evaluation
    ax : Axes or sequence of Axes, optional
        The first gets the scores, and each further one a life. Under phm2012 the second gets the cut-offs.

    Examples
    --------
    >>> figure = plot_evaluation(rulcore.evaluate(rulcore.Cache("data_cache")))
    >>> figure.get_suptitle()
    'Evaluation: leave one bearing out, linear label'
    """
    summary = evaluation.summary()
    first_seed = [trial for trial in evaluation.trials if trial.seed == evaluation.trials[0].seed]
    lives = grouped(first_seed, lambda trial: trial.bearing.facts.full_name)
    count = 1 if evaluation.is_challenge else min(len(lives), MOST_LIVES)
    scores, *panels = _new_panels(len(summary), count) if ax is None else given_panels(ax)
    palette = cycle(SERIES)
    colours = {name: GREY if own["model"] in BASELINE_STYLES else next(palette) for name, own in summary.items()}
    title = f"Evaluation: {evaluation.protocol_name}, {LABELS[evaluation.label]}"
    title += ". It says nothing of a new bearing" if evaluation.within_bearing else ""

    if evaluation.is_challenge:
        is_whole = all("partial_score" not in own for own in summary.values())
        measure = "Challenge score" if is_whole else "Partial score, not the challenge's"
        _draw_scores(scores, summary, colours, "challenge_score", f"{measure} (1 is best)")
        if panels:
            _draw_cut_offs(panels[0], summary, colours)
    else:
        _draw_scores(scores, summary, colours, "rmse", "RMSE of the life fraction (0 is best)")
        for axes, (name, trials) in zip(panels, lives.items(), strict=False):
            _draw_trials(axes, trials, colours, "Onset label (%)" if evaluation.label == "onset" else "Life left (%)")
            axes.set_title(plain(name), fontsize="small", color=axes.xaxis.label.get_color())
        title += f". Lives drawn: {len(panels)} of {len(lives)}" if 0 < len(panels) < len(lives) else ""

    figure = titled(scores, title)
    if ax is None:
        add_shared_legend(figure, panels[0])
    elif panels:
        add_legend(panels[0])
    return figure


def _new_panels(models: int, lives: int) -> list[Axes]:
    """One across the top, and a grid below it."""
    columns = min(lives, 3 if lives <= 9 else 4)
    heights = [1 + 0.3 * models, *[1.9 if lives > 1 else 3] * math.ceil(lives / columns)]
    _, panels = new_figure(WIDTH, sum(heights) + 0.8, len(heights), columns, height_ratios=heights)
    for unused in (*panels[1:columns], *panels[columns + lives :]):
        unused.remove()
    panels[0].set_subplotspec(panels[0].get_gridspec()[0, :])  # type: ignore[index]
    return [panels[0], *panels[columns : columns + lives]]


def _draw_scores(axes: Axes, summary: Mapping[str, Any], colours: Mapping[str, str], key: str, measure: str) -> None:
    names = []
    for row, (name, own) in enumerate(summary.items()):
        mean, scores = own.get("partial_score", own[key]), [bearing[key] for bearing in own["bearings"].values()]
        axes.barh(row, mean, height=0.6, color=colours[name], alpha=0.45)
        axes.plot(scores, np.full(len(scores), row), "o", color=colours[name], markersize=3.5, clip_on=False)
        names.append(plain(f"{name}, {mean:.3f}"))
    axes.set_yticks(range(len(summary)), names)
    axes.yaxis.set_inverted(True)
    label_axes(axes, f"{measure}\nthe mean, and a dot for each bearing", "")


def _draw_cut_offs(axes: Axes, summary: Mapping[str, Any], colours: Mapping[str, str]) -> None:
    """Predictions run from zero to days, so the scale is logarithmic above 100 s."""
    bearings = next(iter(summary.values()))["bearings"]
    places = np.arange(len(bearings))
    truth = [bearing["true_seconds"] for bearing in bearings.values()]
    axes.hlines(truth, places - 0.4, places + 0.4, color=INK, linewidth=1.4, label="true")
    for shift, (name, own) in zip(np.linspace(-0.4, 0.4, len(summary) + 2)[1:], summary.items(), strict=False):
        seconds = [own["bearings"][bearing]["predicted_seconds"] for bearing in bearings]
        marker = "x" if own["model"] == "constant" else "o"
        label = plain(name) + (f" (infinite for {np.isinf(seconds).sum()})" if np.isinf(seconds).any() else "")
        axes.plot(places + shift, seconds, marker, color=colours[name], markersize=4, clip_on=False, label=label)
    axes.set_yscale("symlog", linthresh=100, linscale=0.4)
    axes.set_ylim(0, 1.5 * axes.dataLim.ymax)
    axes.set_xticks(places, [plain(name.rpartition("Bearing")[2].removesuffix(CUT_SUFFIX)) for name in bearings])
    label_axes(axes, "Test bearing (condition_number)", "Time left at the cut-off (s)")


def _draw_trials(axes: Axes, trials: Sequence[Trial], colours: Mapping[str, str], quantity: str) -> None:
    time = TimeAxis.of(trials[0].bearing, axes, dates=False)
    ages = time.at(trials[0].prediction.snapshots)
    axes.plot(ages, 100 * trials[0].fraction, color=INK, linewidth=1, linestyle="--", label="true")
    for trial in trials:
        axes.plot(
            time.at(trial.prediction.snapshots),
            100 * trial.prediction.fraction,
            color=colours[trial.model],
            linestyle=BASELINE_STYLES.get(trial.variant.model, "-"),
            linewidth=1,
            label=plain(trial.model),
        )
    axes.set_ylim(0, 103)
    time.label(axes, quantity)
