from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.core.bearing import FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.evaluation import held_out_prediction, rmse, store
from rulcore.evaluation.folds import split_life
from rulcore.prognosis.registry import as_estimator
from tests.lives import copy_of, with_facts, worn_bearing
from tests.spy import Spy, register_spy

LIVES = {"A": (40, "1"), "B": (50, "1"), "C": (200, "1"), "D": (60, "2"), "E": (90, "2"), "F": (70, "3")}
BEARINGS = [worn_bearing(name, length, condition=condition) for name, (length, condition) in LIVES.items()]
A, B, C, D, E, F = BEARINGS


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    monkeypatch.setattr(Spy, "is_built_in", True)  # Only such models' folds are kept.
    return register_spy(monkeypatch)


def spy_on(bearings=BEARINGS, **options):
    return rulcore.evaluate(bearings, **{"models": "spy"} | options)


def names(fits):
    return ["".join(life.bearing.facts.name for life in lives) for lives in fits]


@pytest.mark.parametrize(
    ("pool", "training"),
    [
        (None, ["BCDEF", "ACDEF", "ABDEF", "ABCEF", "ABCDF", "ABCDE"]),
        ("condition", ["BC", "AC", "AB", "E", "D", "ABCDE"]),
        ("other-conditions", ["DEF", "ABCF", "ABCDE"]),  # Folds with the same training share a fit.
    ],
)
def test_pools(fits, pool, training):
    assert list(spy_on(pool=pool).summary()) == ["spy", "constant", "age"]
    assert names(fits) == training


def test_networks_train_within_the_condition_unless_told():
    assert [as_estimator(model).default_pool for model in ("gru", "cae", "default")] == [
        "condition",
        "condition",
        "dataset",
    ]


def test_means_are_over_bearings_and_the_spread_is_over_seeds():
    summary = spy_on(seeds=3, seed=1).summary()
    errors = np.array(
        [[rmse(b.fraction, (0.4 / b["x_rms"] + s / 100).clip(0, 1)) for b in BEARINGS] for s in (1, 2, 3)]
    )
    spy, age = summary["spy"], summary["age"]
    assert (spy["seeds"], age["seeds"], age["rmse_sd"]) == (3, 1, None)
    assert (spy["rmse"], spy["rmse_sd"]) == pytest.approx((errors.mean(), errors.mean(axis=1).std(ddof=1)))
    assert spy["bearings"]["rig/C"]["rmse"] == pytest.approx(errors[:, 2].mean())
    assert spy["versus_age"]["difference"] == pytest.approx(errors.mean() - age["rmse"])
    assert spy["versus_age"]["low"] < spy["versus_age"]["difference"] < spy["versus_age"]["high"]


def test_scores_after_onset_start_at_the_alarm():
    (trial,) = (trial for trial in spy_on(test=[C]).trials if trial.model == "age")
    late = slice(rulcore.health_index(C).onset - 1, None)
    errors = np.abs(trial.prediction.minutes_left - C.minutes_left)
    assert trial.scores["minutes_error"] == pytest.approx(errors.mean())
    assert trial.scores["minutes_error_after_onset"] == pytest.approx(errors[late].mean())


def test_intervals_from_under_four_bearings_are_uncalibrated():
    assert [spy_on(BEARINGS[:count]).summary()["age"]["calibrated"] for count in (4, 5)] == [False, True]


def test_copies_and_running_bearings_are_neither_trained_on_nor_scored(fits):
    extras = [copy_of(A, "X"), copy_of(C, "Y", rows=slice(150)), with_facts(D, failed=False)]
    assert list(spy_on([A, B, C, *extras]).summary()["spy"]["bearings"]) == ["rig/A", "rig/B", "rig/C"]
    assert names(fits) == ["BC", "AC", "AB"]


def test_a_named_copy_is_scored_without_its_twin(fits):
    twin = copy_of(A, "X")
    spy_on([A, B, twin], test=[twin])
    assert names(fits) == ["B"]


def test_data_sets_are_evaluated_apart(fits):
    others = [copy_of(A, "X", dataset="table"), worn_bearing("Y", 30, dataset="table")]
    result = spy_on([worn_bearing("Z", 30, dataset="lone"), A, B, *others]).to_dict()
    assert names(fits) == ["B", "A", "Y", "X"]
    assert list(result["datasets"]) == ["rig", "table"]
    assert result["datasets"]["rig"]["models"]["age"]["rmse"] == spy_on([A, B]).summary()["age"]["rmse"]


@pytest.mark.parametrize(
    ("bearings", "options", "message"),
    [
        ([], {}, "no bearings"),
        ([A], {}, "No other bearing of rig"),
        ([A, copy_of(A)], {}, "No other bearing of rig"),
        ([A, B], {"pool": "other-conditions"}, "share one condition"),
        ([A, B], {"pool": "all"}, "no pool 'all'"),
        ([A, B, C], {"test": [with_facts(A, failed=False)]}, "rulcore mark rig/A --failed"),
        ([A, B], {"sweep": {"groups": ["statistics", "envelope"]}}, "rulcore extract DATA --features envelope"),
        ([A, B], {"sweep": {"size": [1, "big"]}}, "size must be a whole number"),
        ([A, B], {"sweep": {"size": range(100), "start": range(100)}}, "limit is 1000"),
        ([A, B], {"settings": {"sise": 1}}, "'sise' is no setting"),
        ([A, B, *(with_facts(b, dataset="other") for b in (C, D))], {"settings": {"groups": "ceemdan"}}, "--dataset"),
        ([A, B], {"preset": "huge"}, "no preset 'huge'"),
        ([A, B], {"seeds": 0}, "seeds must be"),
        ([A, B], {"train_from": 5}, "only with --within-bearing"),
        ([A, B], {"within_bearing": True, "train_until": 40}, "Cannot train on snapshots"),
    ],
)
def test_bad_requests_are_refused_before_any_training(fits, bearings, options, message):
    with pytest.raises(RulcoreError, match=message):
        spy_on(bearings, **options)
    assert not fits


def test_the_within_bearing_split_has_the_papers_proportions():
    fold = split_life(worn_bearing("Bearing3_1", 2538), None, None)
    (training,), test = fold.training, fold.test
    assert training.bearing.snapshots[[training.first_row, -1]].tolist() == [2284, 2484]
    assert (training.fraction[training.first_row], test.bearing.snapshots[test.first_row]) == (1, 2485)
    assert test.fraction[test.first_row] == pytest.approx(53 / 254)


def test_within_bearing_is_labelled_and_shows_that_age_gives_the_answer_away(fits):
    result = spy_on([C], within_bearing=True, train_from=100, train_until=180).to_dict()
    assert result["protocol"].startswith("within-bearing")
    assert len(fits[0][0].bearing) == 180
    assert result["models"]["spy"]["bearings"]["rig/C"]["scored_snapshots"] == [181, 200]
    assert result["models"]["age"]["rmse"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("model", ["default", "exponential"])
def test_within_bearing_fractions_agree_with_the_minutes_left(model):
    trial = spy_on([C], models=model, within_bearing=True, train_from=100, train_until=180).trials[0]
    minutes, elapsed = trial.prediction.minutes_left, trial.prediction.snapshots - 100
    np.testing.assert_allclose(trial.prediction.fraction, minutes / (minutes + elapsed))


def test_a_grid_applies_to_the_models_that_have_its_settings():
    summary = spy_on(models=["spy", "age"], preset="paper", sweep={"size": ["1", "2"], "attention": [True]}).summary()
    assert list(summary) == ["spy size=1 attention=true", "spy size=2 attention=true", "age", "constant"]
    assert [model["weights"] for model in summary.values()] == [10, 20, None, None]


def test_listed_combinations_can_move_the_split_and_its_baselines():
    combinations = [{"train_from": 100, "size": 2}, {"train_from": 150, "size": 3}]
    summary = spy_on([C], within_bearing=True, sweep=combinations).summary()
    for start, size, first_tested in [(100, 2, 180), (150, 3, 190)]:
        for label in (f"spy train_from={start} size={size}", f"age train_from={start}"):
            assert summary[label]["bearings"]["rig/C"]["scored_snapshots"] == [first_tested, 200]


def test_the_control_shuffles_features_but_not_ages_or_labels(fits):
    summary = spy_on([B, C], test=[B], shuffled=True).summary()
    (life,) = fits[1]
    assert not np.array_equal(life.bearing["x_rms"], C["x_rms"])
    np.testing.assert_array_equal(np.sort(life.bearing["x_rms"]), np.sort(C["x_rms"]))
    np.testing.assert_array_equal([life.fraction, life.bearing.age_minutes], [C.fraction, C.age_minutes])
    assert summary["spy shuffled"]["rmse"] > summary["spy"]["rmse"] + 0.1


def test_a_held_out_prediction_sees_no_copy_of_its_bearing(fits):
    running = copy_of(C, "Running", rows=slice(90), failed=False)
    prediction = held_out_prediction(running, [A, B, C, running, worn_bearing("Z", 30, dataset="other")], "spy")
    assert (names(fits), len(prediction.fraction)) == (["AB"], 90)


def test_a_model_is_not_offered_a_group_that_the_test_bearing_lacks(fits):
    rich = [replace(bearing, groups={**bearing.groups, "entropy": FeatureTable({})}) for bearing in (B, C)]
    spy_on([A, *rich])
    assert ["entropy" in lives[-1].bearing.groups for lives in fits] == [False, True, True]


def test_finished_folds_survive_an_interruption(fits, tmp_path, monkeypatch):
    predict = Spy.predict

    def interrupted(self, bearing):
        if bearing.facts.name == "D":
            raise KeyboardInterrupt
        return predict(self, bearing)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Spy, "predict", interrupted)
        spy_on(cache=tmp_path)
    fits.clear()
    resumed = spy_on(cache=tmp_path)
    assert len(fits) == 3
    assert [trial.scores for trial in resumed.trials] == [trial.scores for trial in spy_on().trials]


@pytest.mark.parametrize("change", ["nothing", "seed", "setting", "training data", "test data", "code", "damage"])
def test_a_stale_fold_is_never_served(fits, tmp_path, monkeypatch, change):
    def run(test=A, training=B, **options):
        return spy_on([test, training], test=[test], cache=tmp_path, **options)

    run()
    if change == "code":
        monkeypatch.setattr(store, "code_digest", lambda: "edited")
    if change == "damage":
        next((tmp_path / store.FOLDER).iterdir()).write_bytes(b"\x89HDF")
    options = {
        "seed": {"seed": 1},
        "setting": {"settings": {"size": 2}},
        "training data": {"training": copy_of(B, "B", change=np.abs)},
        "test data": {"test": copy_of(A, "A", change=np.abs)},
    }
    run(**options.get(change, {}))
    assert len(fits) == (1 if change == "nothing" else 2)


def test_the_store_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 50_000)
    spy_on(cache=tmp_path, seeds=3)
    assert 25_000 < sum(file.stat().st_size for file in (tmp_path / store.FOLDER).iterdir()) <= 50_000


def test_an_unwritable_cache_still_evaluates(tmp_path):
    (tmp_path / store.FOLDER).touch()  # Permissions would not stop root.
    assert spy_on(cache=tmp_path).summary()["spy"]["rmse"] == spy_on().summary()["spy"]["rmse"]
