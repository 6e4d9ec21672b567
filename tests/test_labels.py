import numpy as np
import pytest

import rulcore
from rulcore.core.labels import label_columns
from tests.lives import bearing_of, noisy

N = 137
AGE = np.arange(N, dtype=float)
LEFT = AGE[::-1]


def labels_among(name, values, **options):
    return label_columns(bearing_of({"x_rms": noisy(len(values)), name: values}, channels=("x",), **options))


@pytest.mark.parametrize(
    "name",
    [
        "RUL",
        "x_rul",
        "rul_(min)",
        "RULnorm",
        "R.U.L.",
        "true_rul",
        "Remaining Useful Life [h]",
        "remainingusefullife",
        "RemainingLife",
        "TTF",
        "time-to-failure",
        "timetofailure",
        "cycles_to_failure",
        "x_life_fraction",
        "% life",
        "percent_life",
        "lifetime",
        "total_life",
        "Label",
        "x_target",
        "y_true",
        "minutes_left",
        "hours remaining",
        "x_fraction",
        "max_cycle",
        "failure_time",
        "health_stage",
        "rul125",
        "RUL at rated load",
        "rul_mean",
        "life_factor",
    ],
)
def test_a_label_is_known_by_name(name):
    assert labels_among(name, noisy(N, 1)) == [name]


@pytest.mark.parametrize(
    "name",
    [
        "target_speed_rpm",
        "target_rms",
        "life_test_rms",
        "left_level",
        "rule_hits",
        "x_ftf",
        "energy_fraction",
        "y",
        "y_max",
        "x_min",
        "ruler",
        "operating_hours",
        "health_index",
        "x_band1_level",
        "class_a_noise",
    ],
)
def test_a_feature_is_not_taken_for_one_by_name(name):
    assert labels_among(name, noisy(N, 1)) == []


LABELS = {
    "countdown": LEFT,
    "squared share that stops a step short": ((LEFT + 1) / (LEFT[0] + 1)) ** 2,
    "countdown to one": LEFT + 1,
    "any unit": LEFT * 0.0371,
    "rounded hours": (LEFT / 60).round(1),
    "whole hours": (LEFT / 60).round(),
    "float32": (LEFT / N).astype(np.float32),
    "clipped": np.minimum(LEFT, 50),
    "clipped fraction": np.minimum((LEFT + 1) / 40, 1).round(3),
    "cut off": LEFT + 300,
    "cut-off fraction": 1 - AGE / 400,
    "negative": -LEFT,
    "logarithm": np.log1p(LEFT),
    "fraction used": AGE / AGE[-1],
    "fraction short of one": (AGE / N).round(2),
    "percent": (100 * (AGE + 1) / N).round(),
    "count-up in any unit": AGE * 7.3 / N,
    "clipped count-up": np.maximum(50 - LEFT, 0),
    "curved": (AGE / AGE[-1]) ** 3,
    "blank while healthy": np.where(LEFT > 40, np.nan, LEFT),
    "failing soon": (LEFT < 20) * 1.0,
    "life in snapshots": np.full(N, N),
    "life in hours": np.full(N, 2.27),
}
FEATURES = {
    "age": AGE,
    "counter": AGE + 1,
    "age in hours": (AGE / 60).round(2),
    "hour meter": 5000 + AGE / 60,
    "made-up ramp": 40 + 0.1 * AGE,
    "cumulative": np.cumsum(noisy(N, 2) * np.exp(AGE / 40)),
    "constant": np.full(N, 12.0),
    "zeros": np.zeros(N),
    "run-in": (AGE > 10) * 1.0,
    "noisy fall": LEFT + np.random.default_rng(0).normal(0, 3, N),
    "empty": np.full(N, np.nan),
}


@pytest.mark.parametrize("kind", [*LABELS, *FEATURES])
def test_a_label_is_known_by_value(kind):
    assert labels_among("x_f7", (LABELS | FEATURES)[kind]) == (["x_f7"] if kind in LABELS else [])


def test_a_countdown_is_known_across_missing_snapshots():
    snapshots = np.delete(np.arange(1, N + 1), np.s_[30:70])
    assert labels_among("f", N + 1.0 - snapshots, snapshots=snapshots) == ["f"]


@pytest.mark.parametrize("values", [AGE, AGE / AGE[-1], LEFT + 1, np.maximum(AGE - 80, 0), np.full(N, N)])
def test_a_made_up_ramp_of_vibration_is_no_label(values):
    assert labels_among("y_rms", values) == labels_among("speed_rpm", values) == []


def test_a_countdown_cannot_pass_as_a_statistic():
    assert labels_among("x_peak", LEFT) == ["x_peak"]


def test_real_statistics_are_no_labels(real_data, tmp_path):
    for bearing in rulcore.import_table(real_data / "xjtu-sy-statistics.csv", interval=60, cache=tmp_path):
        assert len(bearing.group("statistics").columns) == 11
        assert label_columns(bearing) == []
