"""Users' own subclasses, written in the ways that people write them."""

import threading
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rulcore
from rulcore import Estimator, Prediction, RulcoreError
from rulcore.prognosis import ESTIMATORS, as_estimator
from rulcore.prognosis.estimators.similarity import SimilarityModel
from tests.lives import with_facts, with_group, worn_bearing

A, B, C = (worn_bearing(name, length) for name, length in zip("ABC", (40, 50, 60), strict=True))


class Level(Estimator):
    def __init__(self, level=0.5):
        self.answer = level / 2

    def fit(self, lives):
        pass

    def predict(self, bearing):
        return [self.answer] * len(bearing)


class Savable(Level):
    def fit(self, lives):
        self.answer += len(lives) / 10

    def state(self):
        return {"answer": self.answer}

    def restore(self, state):
        self.answer = float(state["answer"])


def estimator_with(**members):
    return type("Mine", (Level,), members)()


def predicted(estimator, subject=C, **options):
    return rulcore.train([A, B], model=estimator, **options).predict(subject).fraction


def test_parameters_of_a_constructor_or_a_dataclass_are_settings():
    @dataclass
    class Fields(Level):
        answer: float = 0.1

    assert predicted(Level())[0] == predicted(Level)[0] == 0.25
    assert predicted(Level(0.2), settings={"level": "0.8"})[0] == 0.4
    assert predicted(Fields(), settings={"answer": 0.3})[0] == 0.3
    assert repr(as_estimator(Level(0.2), settings={"level": 1})) == "Level(level=1)"
    with pytest.raises(RulcoreError, match="Did you mean level"):
        predicted(Level(), settings={"levl": 1})


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        (lambda self, lives, seed: vars(self).update(answer=seed), 7),
        (lambda self, lives, *, seed=None: vars(self).update(answer=seed), 7),
        (lambda self, lives, random_state=None: vars(self).update(answer=random_state), 7),
        (lambda self, lives, _: vars(self).update(answer=_), 7),
        (lambda self, lives, epochs=3: vars(self).update(answer=epochs), 3),
        (lambda self, lives: vars(self).update(answer=len(lives[0]) + lives[0].age_minutes[1]), 41),
        (lambda self, lives: vars(self).update(answer=np.random.rand()), np.random.RandomState(7).rand()),  # noqa: NPY002
    ],
)
def test_fit_may_take_the_seed_or_leave_it(fit, expected):
    assert predicted(estimator_with(fit=fit), seed=7)[0] == expected


def test_a_subclass_as_release_0_1_0_described_it(monkeypatch, tmp_path):
    @dataclass(frozen=True)
    class Settings:
        level: float = 0.5

    class Old(Savable):
        presets: ClassVar = {"compact": Settings(), "paper": Settings(0.8)}

        def __init__(self, settings):
            Estimator.__init__(self, settings)
            self.answer = settings.level

    Old.__qualname__, Old.__module__ = "Old", "tests.spy"
    monkeypatch.setattr("tests.spy.Old", Old, raising=False)
    monkeypatch.setitem(ESTIMATORS, "old", "tests.spy:Old")
    assert predicted("old", preset="paper")[0] == 1
    rulcore.train([A], model="old", settings={"level": "0.2"}).save(tmp_path / "old.h5")
    model = rulcore.load_model(tmp_path / "old.h5")
    assert (model.name, model.settings, model.predict(C).fraction[0]) == ("old", {"level": 0.2}, pytest.approx(0.3))


def test_a_built_in_class_is_its_name_spelt_out(tmp_path):
    assert (predicted(SimilarityModel(use_all=True)) == predicted("similarity", settings={"use_all": True})).all()
    rulcore.train([A, B], model=SimilarityModel(features=[], name="plain")).save(tmp_path / "model.h5")
    model = rulcore.load_model(tmp_path / "model.h5")
    assert (model.name, model.settings["features"], model.estimator.is_built_in) == ("plain", [], True)
    assert not type("Mine", (SimilarityModel,), {})().is_built_in
    with pytest.raises(RulcoreError, match="use_all must be true or false"):
        SimilarityModel(use_all="often")


def test_training_changes_neither_the_object_nor_a_later_training():
    mine = Savable()
    trained = rulcore.train([A, B], model=mine)
    assert (mine.answer, trained.estimator.answer, as_estimator(trained.estimator).answer) == (0.25, 0.45, 0.25)
    mine.parts = {"ridge": [Ridge().fit([[0], [1]], [0, 1])]}
    assert hasattr(mine.parts["ridge"][0], "coef_") and not hasattr(as_estimator(mine).parts["ridge"][0], "coef_")
    mine.lock = threading.Lock()
    with pytest.raises(RulcoreError, match="cannot be copied"):
        as_estimator(mine)


def test_a_model_is_shown_nothing_of_the_outcome():
    shown = []
    subject = replace(with_group(C, "own", {"RUL": C.minutes_left}), end_minutes=70.0, source="x", request={"data": 1})
    predicted(estimator_with(predict=lambda self, bearing: shown.append(bearing) or np.ones(len(bearing))), subject)
    (bearing,) = shown
    assert (bearing.facts.failed, bearing.end_minutes, bearing.source, bearing.request) == (False, None, "", {})
    assert "RUL" not in bearing and not np.shares_memory(bearing["x_rms"], C["x_rms"])
    with pytest.raises(RulcoreError, match="did not run to failure"):
        predicted(estimator_with(predict=lambda self, bearing: bearing.fraction))


@pytest.mark.parametrize(
    "members", [{"fit": lambda self, lives: lives[0]["x_rms"].fill(0)}, {"predict": lambda self, b: b["x_rms"].fill(0)}]
)
def test_a_model_cannot_change_the_bearings(members):
    with pytest.raises(ValueError, match="read-only"):
        predicted(estimator_with(**members))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "is no array of numbers"),
        (0.5, r"has the shape \(\)"),
        (np.ones(56), "one number for each of the 60 snapshots"),
        (np.where(C.snapshots == 7, np.nan, 1), "is nan at snapshot 7"),
        (Prediction(C.snapshots, np.ones(60), minutes_left=np.ones(3)), "minutes_left for rig/C has the shape"),
        (Prediction(np.arange(60), np.ones(60)), "own `snapshots`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_named(answer, message):
    with pytest.raises(RulcoreError, match=message):
        predicted(estimator_with(predict=lambda self, bearing: answer))


def test_the_groups_that_fit_reads_are_recorded_and_checked():
    def with_entropy(bearing, m):
        return with_group(
            with_group(bearing, "unread", {"other": bearing["x_rms"]}), "e", {"x_e": bearing["x_rms"]}, m=m
        )

    mine = estimator_with(fit=lambda self, lives: [life.bearing["x_e"] for life in lives])
    model = rulcore.train([with_entropy(A, 2)], model=mine)
    assert model.feature_settings == {"e": {"m": 2}}
    with pytest.raises(RulcoreError, match="made with m 3"):
        model.predict(with_entropy(C, 3))
    with pytest.raises(RulcoreError, match="made with m 3"):
        rulcore.train([with_entropy(A, 2), with_entropy(B, 3)], model=mine)


def test_windows_cut_in_fit_count_only_their_own_groups_as_read():
    mine = estimator_with(fit=lambda self, lives: rulcore.trailing_windows(lives, "x_rms", 3))
    model = rulcore.train([with_group(A, "unread", {"other": A["x_rms"]})], model=mine)
    assert list(model.feature_settings) == ["statistics"]


def test_a_file_of_a_users_class_loads_only_with_that_class_supplied(tmp_path):
    path = tmp_path / "model.h5"
    rulcore.train([A, B], model=Savable(0.2)).save(path)
    for wrong in (None, Level):
        with pytest.raises(RulcoreError, match="class Savable, whose code is not in the file"):
            rulcore.load_model(path, wrong)
    model = rulcore.load_model(path, Savable)
    assert (model.settings, model.predict(C).fraction[0]) == ({"level": 0.2}, pytest.approx(0.3))
    with pytest.raises(RulcoreError, match="Train it again on the others: rig/B"):
        model.predict(A)
    with pytest.raises(RulcoreError, match="cannot be saved"):
        rulcore.train([A], model=Level()).save(path)
    assert rulcore.load_model(path, Savable).bearings == ["rig/A", "rig/B"]


def test_a_prediction_as_a_frame_and_in_a_notebook():
    model = rulcore.train([A, with_facts(B, name="<b>")])
    prediction = model.predict(C)
    assert not any(column.startswith("true") for column in prediction.to_frame())
    frame = prediction.since(50).to_frame(labels=True)
    assert frame.iloc[0][["bearing", "snapshot", "age_minutes", "true_minutes_left"]].tolist() == ["rig/C", 51, 50, 9]
    assert model.predict(C.until(9)).to_frame(labels=True)["true_fraction"].isna().all()
    assert repr(prediction) == f"<Prediction of rig/C at snapshot 60: {prediction.describe()}>"
    assert "uncalibrated 90% interval" in prediction._repr_html_() and "rig/&lt;b&gt;" in model._repr_html_()
