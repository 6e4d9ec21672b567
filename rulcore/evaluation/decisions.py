"""Scoring the decision to replace a bearing, beside replacement at a fixed age."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from rulcore.evaluation.results import Trial

USUAL_LEADS = (0.01, 0.02, 0.05, 0.1)
"""As shares of the median life."""


def score_decisions(
    trials: Sequence["Trial"], lives: Mapping[str, float], lead_minutes: Sequence[float]
) -> list[dict[str, float]]:
    """For each lead time, what comes of replacing a bearing once its `minutes_low` falls under that.

    `lives` are the training bearings' in minutes, by name. A fold's fixed age is that which the same share of its
    training bearings outlived as the model saved, so the two are compared by the life that they use.
    """
    ends = np.array([trial.bearing.age_minutes[0] + trial.bearing.minutes_left[0] for trial in trials])
    training = [[lives[name] for name in trial.trained_on] for trial in trials]
    rows = []
    for lead in lead_minutes or [float(f"{share * np.median(ends):.2g}") for share in USUAL_LEADS]:
        ages = np.minimum([_replacement_age(trial, lead) for trial in trials], ends)
        prevented = np.mean(ages < ends)
        fixed = np.minimum([np.quantile(own, 1 - prevented, method="weibull") for own in training], ends)
        scores = {"lead_minutes": lead, "prevented": prevented, "in_time": np.mean(ends - ages >= lead)}
        scores |= {"life_used": np.mean(ages / ends)}
        scores |= {"fixed_age_prevented": np.mean(fixed < ends), "fixed_age_life_used": np.mean(fixed / ends)}
        rows.append({key: float(value) for key, value in scores.items()})
    return rows


def _replacement_age(trial: "Trial", lead: float) -> float:
    assert trial.prediction.minutes_low is not None
    return float(trial.bearing.age_minutes[trial.prediction.minutes_low < lead].min(initial=np.inf))
