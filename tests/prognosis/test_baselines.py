import numpy as np
import pytest

import rulcore
from tests.lives import worn_bearing


def test_age_is_the_mean_label_of_the_bearings_still_alive():
    model = rulcore.train([worn_bearing("A", 3), worn_bearing("B", 5)], model="age")
    assert model.predict(worn_bearing("C", 7)).fraction == pytest.approx([1, 0.625, 0.25, 0.25, 0, 0, 0])


def test_age_uses_the_own_condition_if_it_has_two_bearings():
    lives = {"A": (3, "slow"), "B": (5, "slow"), "C": (11, "fast")}
    model = rulcore.train([worn_bearing(name, n, condition=c) for name, (n, c) in lives.items()], model="age")
    assert model.predict(worn_bearing("D", 7, condition="slow")).fraction[1] == pytest.approx((0.5 + 0.75) / 2)
    for facts in ({"condition": "fast"}, {"condition": "slow", "dataset": "other"}):
        assert model.predict(worn_bearing("D", 7, **facts)).fraction[1] == pytest.approx((0.5 + 0.75 + 0.9) / 3)


@pytest.mark.parametrize(("count", "calibrated"), [(1, False), (3, False), (4, True)])
def test_age_intervals_stay_ordered_far_beyond_every_training_life(count, calibrated):
    model = rulcore.train([worn_bearing(f"B{index}", 20) for index in range(count)], model="age")
    prediction = model.predict(worn_bearing("Old", 20_000))
    bounds = np.array([prediction.minutes_low, prediction.minutes_left, prediction.minutes_high])
    assert np.isfinite(bounds).all()
    assert (np.diff(bounds, axis=0, prepend=0) > 0).all()
    assert (prediction.at(0).calibrated, prediction.calibrated) == (calibrated, False)


def test_age_intervals_cover_nine_in_ten_of_log_normal_lives():
    lengths = np.exp(np.random.default_rng(0).normal(5.5, 0.6, 40)).astype(int)
    bearings = [worn_bearing(f"B{index}", length) for index, length in enumerate(lengths)]
    assert rulcore.evaluate(bearings, models="age").summary()["age"]["coverage"] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("pool", [None, "condition", "dataset"])
def test_age_on_the_lives_of_the_pronostia_learning_set(pool):
    lengths = [2803, 871, 911, 797, 515, 1637]
    bearings = [worn_bearing(f"B{index}", n, condition=str(index // 2)) for index, n in enumerate(lengths)]
    summary = rulcore.evaluate(bearings, models="constant", pool=pool).summary()
    assert (round(summary["age"]["rmse"], 3), round(summary["constant"]["rmse"], 3)) == (0.234, 0.289)


@pytest.mark.parametrize("pool", [None, "condition", "dataset"])
def test_age_on_the_xjtu_sy_table(real_data, tmp_path, pool):
    bearings = rulcore.import_table(real_data / "xjtu-sy-statistics.csv", interval=60, failed=True, cache=tmp_path)
    age = rulcore.evaluate(bearings, models="constant", pool=pool).summary()["age"]
    assert round(age["rmse"], 3) == 0.236
    assert 0.85 < age["coverage"] < 0.95
