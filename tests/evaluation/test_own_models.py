import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.evaluation import store
from rulcore.prognosis import Prediction
from tests.lives import worn_bearing

BEARINGS = [worn_bearing(f"B{length}", length) for length in (40, 60, 200)]


def model_of(formula, name="mine"):
    class Mine(rulcore.Estimator):
        def fit(self, lives, seed):
            self.memory = {}

        def predict(self, bearing):
            return formula(bearing["x_rms"], bearing, self.memory)

    return Mine(name=name)


def remembers_the_largest(rms, bearing, memory):
    memory["peak"] = max(rms.max(), memory.get("peak", 0))
    return 1 - rms / memory["peak"]


def counts_calls(rms, bearing, memory):
    memory["calls"] = memory.get("calls", 0) + 1
    return np.full(len(rms), 1 / memory["calls"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda rms, *_: 1 - rms / rms.max(), "mine model looks ahead. With rig/B40 cut short after snapshot 20"),
        (lambda rms, bearing, _: 1 - np.arange(len(bearing)) / len(bearing), "looks ahead"),
        (lambda rms, *_: 0.4 / uniform_filter1d(rms, 5), "looks ahead"),
        (lambda rms, *_: 0.4 / np.append(rms[1:], rms[-1]), "looks ahead"),
        (lambda rms, b, _: Prediction(b.snapshots, 0.4 / rms, minutes_left=b.age_minutes[::-1]), "its minutes_left"),
        (remembers_the_largest, "keeps state"),
        (lambda rms, _, memory: 1 - rms / memory.setdefault("peak", rms.max()), "keeps state"),
        (counts_calls, "keeps state"),
        (lambda rms, *_: np.full(len(rms), rms[30] * 0), "fails on rig/B40 cut short"),
    ],
)
def test_a_model_that_looks_ahead_is_refused(formula, message):
    with pytest.raises(RulcoreError, match=message):
        rulcore.evaluate(BEARINGS, models=["default", model_of(formula)])


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    "formula",
    [
        lambda rms, *_: 0.4 / np.maximum.accumulate(rms),
        lambda rms, *_: rms[:10].mean() / rms,
        lambda rms, *_: (0.4 / rms + NOISE.normal(0, 1e-5, len(rms))).astype(np.float32),
        lambda rms, b, _: Prediction(b.snapshots, 0.4 / rms, minutes_left=1e4 / rms * NOISE.normal(1, 1e-6, len(rms))),
    ],
)
def test_an_honest_model_passes(formula):
    assert list(rulcore.evaluate(BEARINGS, models=model_of(formula)).summary()) == ["mine", "constant", "age"]


def test_a_wrapped_regressor_is_checked_too():
    peeking = make_pipeline(FunctionTransformer(lambda rows: rows / rows.max(axis=0)), LinearRegression())
    rulcore.evaluate(BEARINGS, models=rulcore.Regressor(LinearRegression(), ["x_rms"], window=3))
    with pytest.raises(RulcoreError, match="looks ahead"):
        rulcore.evaluate(BEARINGS, models=rulcore.Regressor(peeking, ["x_rms"]))


def test_a_models_own_error_is_not_blamed_on_the_cut():
    with pytest.raises(ZeroDivisionError):
        rulcore.evaluate(BEARINGS, models=model_of(lambda *_: 1 / 0))


def test_names_objects_and_modules_mix(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "third_model.py").write_text(
        "import rulcore\n"
        "class Third(rulcore.Estimator):\n"
        "    def fit(self, lives, seed): pass\n"
        "    def predict(self, bearing): return 0 * bearing.age_minutes + 1 / 3\n"
    )
    mine = model_of(lambda rms, *_: 0.4 / rms)
    summary = rulcore.evaluate(BEARINGS, models=["age", mine, "third_model:Third", mine, "age"]).summary()
    assert list(summary) == ["age", "mine", "Third", "constant"]
    assert not hasattr(mine, "memory")


@pytest.mark.parametrize("names", [("a", "a"), ("a", "age"), ("a", "default"), ("a", "a shuffled")])
def test_two_models_of_one_name_are_refused(names):
    models = [model_of(lambda rms, *_: 0.4 / rms, name) for name in names]
    with pytest.raises(RulcoreError, match=f"Two models are called '{names[1]}'"):
        rulcore.evaluate(BEARINGS, models=["default", *models], shuffled=True)


def test_an_outside_models_folds_are_not_kept(tmp_path):
    level = [0.5]
    model = model_of(lambda rms, *_: np.full(len(rms), level[0]))
    before = rulcore.evaluate(BEARINGS, models=model, cache=tmp_path).summary()["mine"]["rmse"]
    level[0] = 1.0
    assert rulcore.evaluate(BEARINGS, models=model, cache=tmp_path).summary()["mine"]["rmse"] > before + 0.2
    assert not (tmp_path / store.FOLDER).exists()
