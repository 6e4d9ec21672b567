"""Scoring models on bearings that they have not seen, and the measures of the field."""

from rulcore.core.rated_life import rated_life_hours
from rulcore.evaluation.experiments import evaluate
from rulcore.evaluation.held_out import held_out_prediction
from rulcore.evaluation.indicators import monotonicity, prognosability, rate_indicators, trendability
from rulcore.evaluation.metrics import (
    alpha_lambda,
    coverage,
    interval_score,
    mae,
    mape,
    mean_accuracy,
    mse,
    phm_score,
    r2,
    residual_score,
    rmse,
)
from rulcore.evaluation.onsets import score_onsets
from rulcore.evaluation.results import Evaluation, Trial

__all__ = [
    "Evaluation",
    "Trial",
    "alpha_lambda",
    "coverage",
    "evaluate",
    "held_out_prediction",
    "interval_score",
    "mae",
    "mape",
    "mean_accuracy",
    "monotonicity",
    "mse",
    "phm_score",
    "prognosability",
    "r2",
    "rate_indicators",
    "rated_life_hours",
    "residual_score",
    "rmse",
    "score_onsets",
    "trendability",
]
