import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from tests.lives import bearing_of, noisy, worn_bearing
from tests.spy import register_spy

BEARINGS = [worn_bearing(f"B{length}", length) for length in (50, 60, 80, 120)]


def expected_label(bearing):
    onset = rulcore.health_index(bearing).onset
    return np.interp(bearing.snapshots, [onset, len(bearing)], [1, 0])


def trials_of(evaluation, model):
    return [trial for trial in evaluation.trials if trial.model == model]


def test_training_and_scoring_use_it(monkeypatch):
    fits = register_spy(monkeypatch)
    evaluation = rulcore.evaluate(BEARINGS, models="spy", label="onset")
    for life, bearing in zip(fits[0], BEARINGS[1:], strict=True):
        assert life.fraction == pytest.approx(expected_label(bearing))
        assert life.minutes_left == pytest.approx(bearing.minutes_left)
    for trial in evaluation.trials:
        assert trial.fraction == pytest.approx(expected_label(trial.bearing))
        assert trial.prediction.to_frame(labels=True)["true_fraction"].tolist() == trial.fraction.tolist()


def test_the_baselines_follow_it_and_see_no_vibration():
    subject, *others = BEARINGS
    evaluation = rulcore.evaluate(others, test=subject, label="onset")
    labels = list(map(expected_label, others))
    (constant,), (age,) = trials_of(evaluation, "constant"), trials_of(evaluation, "age")
    assert constant.prediction.fraction == pytest.approx(np.mean([label.mean() for label in labels]))
    assert age.prediction.fraction == pytest.approx(np.mean([label[: len(subject)] for label in labels], axis=0))


def test_predicted_minutes_are_restated_without_the_test_bearings_onset():
    subject, *others = BEARINGS
    linear, onset = (rulcore.evaluate(others, test=subject, label=label) for label in ("linear", "onset"))
    shares = linear.trials[0].prediction.fraction
    labels = [np.interp(shares, other.fraction[::-1], expected_label(other)[::-1]) for other in others]
    assert onset.trials[0].prediction.fraction == pytest.approx(np.mean(labels, axis=0))
    assert onset.notes[0].startswith("default predicts minutes")


def test_a_failure_without_an_alarm_stays_at_one():
    sudden = bearing_of({"x_rms": noisy(40), "x_kurtosis": noisy(40, 1) - 1}, "Sudden")
    evaluation = rulcore.evaluate(BEARINGS, test=sudden, label="onset")
    assert evaluation.trials[0].fraction.tolist() == [1] * 39 + [0]
    assert "rig/Sudden" in evaluation.notes[0]


def test_it_is_named_everywhere():
    evaluation = rulcore.evaluate(BEARINGS, label="onset")
    assert evaluation.to_text().count("onset label (1 until the alarm)") == 1 + 4
    for text in (evaluation.to_markdown(), evaluation.to_latex(), evaluation._repr_html_()):
        assert text.count("onset label (1 until the alarm)") == 4
    assert "onset label" in evaluation.protocol and "onset label" in repr(evaluation)
    assert evaluation.to_csv().splitlines()[1].startswith("rig,leave one bearing out,onset,")
    assert {*evaluation.to_frame()["label"], *evaluation.to_frame(predictions=True)["label"]} == {"onset"}
    assert evaluation.to_dict()["label"] == evaluation.summary()["age"]["label"] == "onset"


def test_kept_folds_are_not_shared_between_labels(tmp_path):
    fresh = rulcore.evaluate(BEARINGS, label="onset").summary()["default"]["rmse"]
    rulcore.evaluate(BEARINGS, cache=tmp_path)
    assert rulcore.evaluate(BEARINGS, label="onset", cache=tmp_path).summary()["default"]["rmse"] == fresh


@pytest.mark.parametrize(
    ("bearings", "options", "message"),
    [
        (BEARINGS, {"label": "knee"}, "label must be linear or onset"),
        (BEARINGS, {"label": "onset", "within_bearing": True}, "has its own label"),
        (
            [bearing_of({"x_heat": noisy(30, n)}, f"B{n}") for n in (1, 2)],
            {"label": "onset"},
            "needs the default alarm",
        ),
    ],
)
def test_refusals(bearings, options, message):
    with pytest.raises(RulcoreError, match=message):
        rulcore.evaluate(bearings, models="age", **options)
