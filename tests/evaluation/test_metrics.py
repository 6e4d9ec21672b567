import math

import numpy as np
import pytest

from rulcore import evaluation
from rulcore.core.errors import RulcoreError
from tests.lives import bearing_of

ACTUAL, PREDICTED = [1.0, 0.5, 0.25, 0.0], [0.8, 0.6, 0.25, 0.2]


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        (evaluation.mse, 0.0225),
        (evaluation.rmse, 0.15),
        (evaluation.mae, 0.125),
        (evaluation.mape, 0.4 / 3),
        (evaluation.mean_accuracy, 2.6 / 3),
        (evaluation.r2, 1 - 0.09 / 0.546875),
    ],
)
def test_worked_example(metric, value):
    assert metric(ACTUAL, PREDICTED) == pytest.approx(value)


def test_the_score_on_percent_residuals():
    expected = 0.35 * (0.6**0.5 + 0.6) / 2 + 0.65 * (1 + 0.36) / 2
    assert evaluation.residual_score(ACTUAL, PREDICTED, percent=True) == pytest.approx(expected)


def test_the_published_score_flatters_a_prediction_of_zero():
    actual = np.linspace(1, 0, 1000)
    assert round(evaluation.residual_score(actual, np.zeros(1000)), 4) == 0.9946
    assert evaluation.residual_score(actual, np.zeros(1000), percent=True) < 0.7


@pytest.mark.parametrize(("predicted", "score"), [(100, 1), (110, 0.25), (80, 0.5)])
def test_phm_score(predicted, score):
    assert evaluation.phm_score(100, predicted) == pytest.approx(score)
    assert evaluation.phm_score([100, 0], [predicted, 5]) == pytest.approx(score)


def test_alpha_lambda():
    actual, predicted = [100, 75, 50, 25, 0], [130, 90, 45, 10, 0]
    assert evaluation.alpha_lambda(actual, predicted) == 0.5
    assert evaluation.alpha_lambda(actual, predicted, alpha=0.3) == 0.75
    assert [evaluation.alpha_lambda(actual, predicted, at=at) for at in (0, 0.25, 0.5, 0.75)] == [0, 1, 1, 0]


def test_intervals():
    actual, low, high = [5, 2, 1, 9], [4, 2, 2, 4], [6, 3, 4, 7]
    assert evaluation.coverage(actual, low, high) == 0.5
    assert evaluation.interval_score(actual, low, high) == pytest.approx((2 + 1 + 22 + 43) / 4)


def test_undefined_scores_are_nan_and_bad_shapes_are_refused():
    assert math.isnan(evaluation.mape([0], [1]))
    assert math.isnan(evaluation.r2([1, 1], [1, 2]))
    for actual, predicted in [([1, 2], [1]), ([], []), ([1, 2], [[1], [2]])]:
        with pytest.raises(RulcoreError, match="shapes"):
            evaluation.rmse(actual, predicted)


def test_monotonicity():
    assert evaluation.monotonicity([[1, 2, 3, 2, 5], [9, 7, np.nan, 4]]) == pytest.approx((0.5 + 1) / 2)


def test_trendability_is_the_worst_pair_after_stretching():
    assert evaluation.trendability([[0, 2], [5, 4, 3], np.arange(9)]) == pytest.approx(1)
    assert evaluation.trendability([[0, 2], [0, 1, 2], [0, 0, 1]]) == pytest.approx(math.sqrt(3) / 2)
    assert evaluation.trendability([[0, 2], [1, 1]]) == 0


def test_prognosability():
    assert evaluation.prognosability([[1, 5, 3], [1, 5], [1, 2, 7]]) == pytest.approx(math.exp(-2 / 4))
    assert math.isnan(evaluation.prognosability([[1, 2]]))
    with pytest.raises(RulcoreError, match="one series per bearing"):
        evaluation.prognosability([1, 2, 3])


def test_features_are_rated_best_first_on_failed_bearings():
    bearings = [
        bearing_of({"x_mean": [0, 1, 0, 1, 0.5], "x_rms": [1, 2, 3, 4, 5.0]}, "A"),
        bearing_of({"x_mean": [0.5, 0, 2.0], "x_rms": [1, 3, 5.0]}, "B"),
        bearing_of({"x_mean": [1, 0, 2.0], "x_rms": [3, 9, 1.0]}, "C", failed=False),
    ]
    best, worst = evaluation.rate_indicators(bearings)
    assert (best.indicator, best.bearings, worst.indicator, worst.monotonicity) == ("x_rms", 2, "x_mean", 0)
    assert (best.monotonicity, best.trendability, best.prognosability) == pytest.approx((1, 1, 1))


def test_a_feature_is_rated_over_the_bearings_that_have_it():
    bearings = [bearing_of({f"{name[0]}_rms": np.arange(1.0, 8 + n)}, name) for n, name in enumerate(["x1", "x2", "y"])]
    ratings = evaluation.rate_indicators(bearings)
    assert [(rating.indicator, rating.bearings) for rating in ratings] == [("x_rms", 2), ("y_rms", 1)]


def test_onset_delay_and_false_alarms():
    scores = evaluation.score_onsets([80, 49, 10, None, 7, None], [76, 50, 50, 30, None, None], tolerance=2)
    assert scores.delays == [4, -1, None, None, None, None]
    assert (scores.mean_delay, scores.false_alarms, scores.missed) == (1.5, 2, 1)


@pytest.mark.parametrize(
    ("speed", "load", "hours"),
    [(2100, 12e3, [5.600, 9.677]), (2250, 11e3, [6.786, 11.726]), (2400, 10e3, [8.468, 14.632])],
)
def test_rated_life_of_the_xjtu_sy_conditions(speed, load, hours):
    ours = [evaluation.rated_life_hours(12820, load, speed, load_factor=factor) for factor in (1.2, 1.0)]
    assert ours == pytest.approx(hours, abs=1e-3)


def test_rated_life_of_rollers_and_of_a_missing_fact():
    assert evaluation.rated_life_hours(8000, 1000, 1000, rollers=True) == pytest.approx(1024e6 / 60_000)
    with pytest.raises(RulcoreError, match="load_newtons"):
        evaluation.rated_life_hours(8000, None, 1000)
