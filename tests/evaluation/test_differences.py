import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import coverage
from rulcore.evaluation.differences import paired_difference

SHAPES = {
    "normal": (stats.norm(), 0.95),
    "uniform": (stats.uniform(), 0.95),
    "exponential": (stats.expon(), 0.94),
    "log-normal": (stats.lognorm(1), 0.91),  # Its skewness is 6.
}


@pytest.mark.parametrize("count", [3, 6, 15])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_interval_covers(shape, count):
    distribution, least = SHAPES[shape]
    sign = (-1) ** count
    results = map(paired_difference, sign * distribution.rvs((2000, count), random_state=count))
    truth = sign * distribution.mean()
    assert np.mean([result["low"] <= truth <= result["high"] for result in results]) >= least


def test_the_interval_covers_when_folds_share_training_bearings():
    assert min(coverage(3, fleets=100).values()) >= 0.88


def test_a_clear_difference_is_still_found():
    results = map(paired_difference, np.random.default_rng(0).normal(-0.1, 0.07, (500, 15)))
    assert np.mean([result["high"] < 0 for result in results]) > 0.9


def test_few_or_equal_differences():
    assert paired_difference([-0.1]) == {"difference": -0.1, "low": None, "high": None, "better_on": 1}
    assert paired_difference([0.0] * 3) == {"difference": 0, "low": 0, "high": 0, "better_on": 0}
    pair = paired_difference([-0.1, -0.2])
    assert pair["low"] < 0 < pair["high"]
