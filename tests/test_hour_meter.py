from itertools import pairwise

import numpy as np
import pytest

import rulcore
from rulcore.core.hour_meter import HourMeter
from rulcore.core.labels import label_columns

DAY = 1440


def meter(**facts):
    return HourMeter(rulcore.Facts(dataset="rig", name="pump", interval=600, channels=("x",), **facts))


def counted(steps, numbers=None, running=None):
    elapsed = np.cumsum([0.0, *steps])
    numbers = np.arange(1, len(elapsed) + 1) if numbers is None else np.array(numbers)
    ages, _ = meter().advanced(numbers, elapsed, np.ones(len(elapsed), bool) if running is None else np.array(running))
    return np.diff(ages).tolist()


def test_a_loggers_pause_counts_as_one_step():
    assert counted([10] * 6 + [3 * DAY] + [10] * 2 + [100] + [10] * 3) == [10] * 13
    assert counted(([60] * 7 + [17 * 60]) * 3) == [60] * 24


@pytest.mark.parametrize(
    "steps",
    [
        [30 * DAY, 25 * DAY, 41 * DAY, 28 * DAY, 33 * DAY, 150 * DAY, 2 * DAY, 7 * DAY, 7 * DAY, 60 * DAY],
        [DAY] * 10 + [16 * DAY] + [DAY] * 3,
        [4, 6, 5, 30 * DAY] * 5,
        ([5] * 7 + [7 * DAY]) * 4,
        ([1 / 4] * 9 + [DAY]) * 4,
    ],
    ids=["a route", "daily rounds and a holiday", "four measurements a visit", "half an hour a week", "a burst a day"],
)
def test_a_machine_runs_on_between_visits(steps):
    assert counted(steps) == steps


def test_missing_snapshots_are_no_pause():
    assert counted([10] * 6 + [500], numbers=[*range(1, 8), 57]) == [10] * 6 + [500]


def test_a_slower_pace_is_soon_learnt():
    assert counted([10] * 8 + [60] * 6)[-4:] == [60] * 4


def test_stopped_snapshots_do_not_age():
    assert counted([10] * 5, running=[True, True, False, False, True, True]) == [10, 0, 0, 10, 10]


@pytest.mark.parametrize("seed", range(10))
def test_pieces_give_exactly_the_ages_of_the_whole(seed):
    random = np.random.default_rng(seed)
    numbers, running = np.cumsum(random.choice([1, 1, 1, 2], 200)), random.random(200) < 0.8
    elapsed = np.cumsum(random.uniform(9, 11, 200) * random.choice([1, 50], 200, p=[0.9, 0.1]))
    state = meter(prior_hours=1.1, follows_replacement=bool(seed % 2))
    whole, _ = state.advanced(numbers, elapsed, running)
    assert whole[0] == pytest.approx(66 + (0 if seed % 2 else elapsed[0]))
    assert (np.diff(whole)[running[1:]] > 0).all()
    assert not np.diff(whole)[~running[1:]].any()
    for start, stop in pairwise([0, *np.sort(random.integers(0, 200, 90)), 200]):
        ages, state = state.advanced(numbers[start:stop], elapsed[start:stop], running[start:stop])
        np.testing.assert_array_equal(ages, whole[start:stop])


def test_labels_hold_with_stops_and_prior_hours(tmp_path):
    import pandas as pd

    speed = np.where((np.arange(48) % 24 < 10) | (np.arange(48) > 44), 1500, 0)
    frame = pd.DataFrame({"snapshot": np.arange(1, 49), "rms": 1 + np.random.default_rng(0).random(48) / 20})
    frame = frame.assign(speed_rpm=speed, prior_hours=78, a=np.arange(47, -1, -1), b=speed[::-1].cumsum()[::-1] - 1500)
    (pump,) = rulcore.import_table(frame, interval=3600, failed=True, cache=tmp_path)
    assert pump.scalars == ["channel1_rms"]  # Both count down to the end: by the clock, and by running time.
    assert (pump.age_minutes[[0, -1]] / 60).tolist() == [78, 100]
    np.testing.assert_allclose(pump.fraction, 1 - pump.age_minutes / 6000)
    assert not label_columns(pump)


def test_ims_test_1_ran_for_15_of_its_34_days(real_data, tmp_path):
    (bearing,) = rulcore.import_table(min((real_data / "ims-test1").glob("*.csv")), cache=tmp_path)
    assert bearing.operation.elapsed_minutes[-1] / DAY == pytest.approx(34.5, abs=0.1)
    assert bearing.age_minutes[-1] / DAY == pytest.approx(15, abs=0.7)
