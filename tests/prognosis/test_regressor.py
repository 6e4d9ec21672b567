import json

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rulcore
from rulcore import Regressor, RulcoreError
from rulcore.prognosis import LabelledLife, as_estimator
from tests.lives import with_group, worn_bearing

A, B, C = (worn_bearing(name, length) for name, length in zip("ABC", (40, 50, 60), strict=True))


def forest(**options):
    return Regressor(make_pipeline(StandardScaler(), RandomForestRegressor(3, **options)), window=3)


def with_wear(bearing, missing=slice(0), **settings):
    wear = bearing["x_rms"].copy()
    wear[missing] = np.nan
    return with_group(bearing, "own", {"x_wear": wear}, **settings)


def test_it_equals_the_regressor_fitted_by_hand():
    columns = ["x_rms", "age_minutes"]
    training, test = (rulcore.trailing_windows(some, columns, 4, dtype=float) for some in ([A, B], C))
    by_hand = Ridge().fit(training.inputs.reshape(90, -1), training.fraction, training.weights)
    prediction = rulcore.train([A, B], model=Regressor(Ridge(), columns, 4)).predict(C)
    np.testing.assert_allclose(prediction.fraction, by_hand.predict(test.inputs.reshape(60, -1)).clip(0, 1))


def test_a_cut_life_is_predicted_as_before_even_if_shorter_than_the_window():
    model = rulcore.train([with_wear(A), with_wear(B, slice(4))], model=forest())
    subject = with_wear(C, [0, 1, 20, 21])
    for snapshot in (1, 2, 21, 40):
        assert (model.predict(subject.until(snapshot)).fraction == model.predict(subject).fraction[:snapshot]).all()


def test_a_column_without_any_value_is_named(caplog):
    rulcore.train([with_wear(A)], model=forest()).predict(with_wear(C, slice(None)))
    assert "rig/C has no value of x_wear up to snapshot 60" in caplog.text
    with pytest.raises(RulcoreError, match="No training bearing has any value of x_wear"):
        rulcore.train([with_wear(A, slice(None))], model=Regressor(Ridge(), "x_wear"))


def test_the_seed_reaches_a_random_state_left_unset():
    def predicted(seed, **options):
        return rulcore.train([A, B], model=forest(**options), seed=seed).predict(C).fraction.tolist()

    assert predicted(1) == predicted(1) == predicted(2, random_state=1) != predicted(2)


def test_the_users_regressor_is_neither_changed_nor_remembered():
    used = RandomForestRegressor(3, warm_start=True).fit([[0, 0], [1, 1]], [5, 5])
    model = rulcore.train([A, B], model=Regressor(used), settings={"n_estimators": "4"})
    assert (used.n_estimators, used.random_state, used.predict([[0, 0]])) == (3, None, 5)
    assert model.predict(C).fraction[-1] < 0.2


def test_settings_reach_the_wrapper_and_the_regressor():
    estimator = as_estimator(forest(), settings={"window": "7", "randomforestregressor__max_features": "sqrt"})
    values = json.loads(json.dumps(estimator.setting_values()))
    assert (values["window"], values["randomforestregressor__max_features"]) == (7, "sqrt")
    assert as_estimator(estimator, settings=values).setting_values() == values
    assert estimator.name == "RandomForestRegressor" and not estimator.is_built_in
    with pytest.raises(RulcoreError, match="Did you mean alpha"):
        as_estimator(Regressor(Ridge()), settings={"alfa": 1})
    with pytest.raises(RulcoreError, match=r"cannot be fitted.*alpha"):
        rulcore.train([A], model=Regressor(Ridge()), settings={"alpha": -1})


@pytest.mark.parametrize(
    ("regressor", "expected"),
    [
        (DummyRegressor(), 0.5),
        (make_pipeline(StandardScaler(), DummyRegressor()), 0.5),
        (TransformedTargetRegressor(make_pipeline(DummyRegressor())), 0.5),
        (VotingRegressor([("dummy", DummyRegressor())]), 0.5),
        (GridSearchCV(DummyRegressor(), {"strategy": ["mean"]}, cv=2), 0.5),
        (KNeighborsRegressor(100), 0.26),
        (VotingRegressor([("neighbours", KNeighborsRegressor(100))]), 0.26),
    ],
    ids=repr,
)
def test_a_long_life_counts_no_more_than_a_short_one_where_weights_are_possible(regressor, expected):
    lives = [LabelledLife(worn_bearing("A", n), np.full(n, label), np.ones(n)) for n, label in ((90, 0.2), (10, 0.8))]
    estimator = Regressor(regressor)
    estimator.fit(lives, 0)
    assert estimator.predict(C) == pytest.approx(expected)


def test_the_groups_behind_its_columns_are_recorded_and_checked():
    model = rulcore.train([with_wear(A, m=2), with_wear(B, m=2)], model=Regressor(Ridge(), ["x_wear"]))
    assert model.feature_settings == {"own": {"m": 2}}
    for bearing, message in [(with_wear(C, m=3), "made with m 3"), (C, "has no own features")]:
        with pytest.raises(RulcoreError, match=message):
            model.predict(bearing)


def test_a_users_group_that_stops_short_is_refused_not_held():
    model = rulcore.train([with_wear(A, code="1f")], model=Regressor(Ridge(), ["x_wear"]))
    assert len(model.predict(with_wear(C, slice(10, 20), code="1f")).fraction) == 60
    with pytest.raises(RulcoreError, match=r"no values for its last snapshots.*with the function"):
        model.predict(with_wear(C, slice(55, None), code="1f"))


@pytest.mark.parametrize("column", ["fraction", "RUL", "hint"])
def test_a_label_is_refused_as_a_column(column):
    bearings = [with_group(b, "own", {"hint": b.minutes_left, "RUL": b.minutes_left}) for b in (A, B)]
    with pytest.raises(RulcoreError, match=r"gives? away the end of a life"):
        rulcore.train(bearings, model=Regressor(Ridge(), [column]))


def test_saving_is_refused_before_the_file_is_touched(tmp_path):
    with pytest.raises(RulcoreError, match=r"cannot be saved.*no pickled code"):
        rulcore.train([A], model=Regressor(Ridge())).save(tmp_path / "model.h5")
    assert not list(tmp_path.iterdir())


def test_a_bare_regressor_or_its_class_is_answered_with_the_remedy():
    with pytest.raises(RulcoreError, match=r"rulcore\.Regressor"):
        rulcore.train([A], model=Ridge())
    with pytest.raises(RulcoreError, match=r"such as Ridge\(\)"):
        Regressor(Ridge)
