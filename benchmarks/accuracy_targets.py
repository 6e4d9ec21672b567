"""The part of the accuracy suite that asks whether intervals and last predictions can be acted on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import rulcore
from benchmarks.study import Study, Table
from rulcore import Bearing
from rulcore.evaluation.score_tables import DECISIONS

STRETCHES = {"a fifth": 0.2, "halved": 0.5, "doubled": 2.0}
NEAR_THE_END = 0.05
NOTE = (
    '"Halved" and its like are the coverage when the held-out life is stretched in time. "Last" counts the lives whose '
    f"last prediction is within {NEAR_THE_END:.0%} of the life."
)


def stretched(bearing: Bearing, factor: float) -> Bearing:
    facts = replace(bearing.facts, interval=factor * bearing.facts.interval)
    end = bearing.end_minutes and factor * bearing.end_minutes
    return replace(bearing, facts=facts, age_minutes=factor * bearing.age_minutes, end_minutes=end)


def score_targets(bearings: Sequence[Bearing], **options: Any) -> dict[str, dict[str, Any]]:
    """By model with an interval, leaving one bearing out. The `options` are those of `evaluate`."""
    evaluation, failed = rulcore.evaluate(bearings, **options), [one for one in bearings if one.facts.failed]
    others = {
        name: rulcore.evaluate(bearings, test=[stretched(one, factor) for one in failed], **options).summary()
        for name, factor in STRETCHES.items()
    }
    rows = {}
    for model, summary in evaluation.summary().items():
        if "coverage" in summary:
            trials = [trial for trial in evaluation.trials if trial.model == model]
            last = [
                abs(t.prediction.minutes_left[-1] - t.bearing.minutes_left[-1]) / t.bearing.age_minutes[-1]
                for t in trials
            ]
            rows[model] = {
                "RMSE": summary["rmse"],
                "interval score": summary["interval_score"],
                "coverage": summary["coverage"],
                "least": min(own["coverage"] for own in summary["bearings"].values()),
                **{name: own[model]["coverage"] for name, own in others.items()},
                "last": int(np.less_equal(last, NEAR_THE_END).sum()),
                "of": len(trials),
            }
    return rows


def targets(study: Study) -> Iterator[Table]:
    """Of the study's bearings, with those of their data set that did not fail as censored lives."""
    survivors = [one for one in study.cache.bearings(study.bearings[0].facts.dataset) if not one.facts.failed]
    bearings, models = [*study.bearings, *survivors], ["default", "similarity"]
    rows = [{"model": model} | row for model, row in score_targets(bearings, models=models).items()]
    yield Table("Intervals and last predictions, leave one bearing out", rows, NOTE)
    rows = [
        {"model": model} | {column: scores[key] for column, key in DECISIONS.items()}
        for model, summary in rulcore.evaluate(bearings, models=models).summary().items()
        for scores in summary.get("decisions", ())
    ]
    yield Table("Replacing when minutes_low falls under a lead time", rows)
