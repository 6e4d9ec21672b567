import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from tests.lives import copy_of, with_facts, worn_bearing

A, B, C, D = (worn_bearing(name, 30 + 10 * n, condition="12"[n % 2]) for n, name in enumerate("ABCD"))
X, Y = (worn_bearing(name, 35 + 10 * n, dataset="other") for n, name in enumerate("XY"))


@pytest.mark.parametrize(
    ("bearings", "test", "training", "protocol"),
    [
        ([A, B], [C, D], ["AB", "AB"], "holdout"),
        ([A], [C], ["A"], "holdout"),
        ([A, B], [X, Y], ["AB", "AB"], "cross-dataset holdout"),
        ([A, B, X], [Y], ["ABX"], "holdout"),
        ([A, B, C, X, Y], [A, X], ["BC", "Y"], "leave one bearing out"),
        ([A, B], [A, C], ["B", "AB"], "partly leave one bearing out, partly holdout"),
        ([A, B, C], [copy_of(A, "Z", dataset="other")], ["BC"], "leave one bearing out"),
        ([A, B, copy_of(D, "Z", rows=slice(40))], [D], ["AB"], "holdout"),
        ([A, with_facts(B, failed=False)], [C], ["A"], "holdout"),
    ],
)
def test_only_the_given_bearings_train_the_model_and_the_baselines(bearings, test, training, protocol):
    evaluation = rulcore.evaluate(bearings, test=test)
    for summary in evaluation.summary().values():
        assert ["".join(name[-1] for name in row["trained_on"]) for row in summary["bearings"].values()] == training
    assert evaluation.protocol.partition(":")[0] == protocol


@pytest.mark.parametrize("model", ["default", "age"])
def test_a_holdout_predicts_as_a_trained_model_does(model):
    trained = rulcore.train([A, B, C], model=model)
    for trial in rulcore.evaluate([A, B, C], test=[D, X]).trials:
        if trial.model == model:
            assert trial.prediction.fraction == pytest.approx(trained.predict(trial.bearing).fraction)


def test_a_pool_is_drawn_from_the_training_bearings():
    summary = rulcore.evaluate([A, B], test=[C, D], pool="condition").summary()["default"]
    assert [row["trained_on"] for row in summary["bearings"].values()] == [["rig/A"], ["rig/B"]]


@pytest.mark.parametrize(("bearings", "message"), [([], "no bearings"), ([copy_of(C)], "none to train on")])
def test_test_bearings_never_stand_in_for_missing_training_bearings(bearings, message):
    with pytest.raises(RulcoreError, match=message):
        rulcore.evaluate(bearings, test=[C, D])


@pytest.mark.parametrize(
    ("protocol", "bearings", "test", "training", "name"),
    [
        ("leave-one-out", [A, B, C], None, ["BC", "AC", "AB"], "leave one bearing out"),
        ("holdout", [A, B, C, D, X], [A, B], ["CD", "CD"], "holdout"),
        ("holdout", [A, B, copy_of(C, "Z")], [C, D], ["AB", "AB"], "holdout"),
        ("cross-dataset", [A, B, X], None, ["X", "X", "AB"], "cross-dataset holdout"),
        ("cross-dataset", [A, B, X], [Y], ["AB"], "cross-dataset holdout"),
        ("cross-dataset", [A, B, copy_of(B, "Z", dataset="table"), X], [A], ["X"], "cross-dataset holdout"),
        ("within-bearing", [A, B], None, ["A", "B"], "within-bearing"),
    ],
)
def test_protocols_by_name(protocol, bearings, test, training, name):
    evaluation = rulcore.evaluate(bearings, models="age", protocol=protocol, test=test)
    rows = evaluation.summary()["age"]["bearings"].values()
    assert ["".join(name[-1] for name in row["trained_on"]) for row in rows] == training
    assert evaluation.protocol_name == name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "k-fold"}, "Choose from: leave-one-out"),
        ({"protocol": "holdout"}, "needs the test bearings"),
        ({"protocol": "holdout", "test": [A, B]}, "No bearing is left to train on"),
        ({"protocol": "leave-one-out", "test": [C]}, "these are not: rig/C"),
        ({"protocol": "cross-dataset"}, "another rig"),
        ({"protocol": "holdout", "within_bearing": True}, "Choose one protocol"),
    ],
)
def test_a_protocol_that_the_bearings_do_not_allow_is_refused(options, message):
    with pytest.raises(RulcoreError, match=message):
        rulcore.evaluate([A, B], **options)
