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
