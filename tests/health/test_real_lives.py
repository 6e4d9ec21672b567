"""What the states must do on real lives, with one setting for all."""

import numpy as np
import pytest

import rulcore
from benchmarks import plant
from benchmarks.accuracy_warnings import damage_start, score_warnings, summarise
from rulcore.health import alarm_onset
from tests.in_memory import compute_bearing
from tests.lives import xjtu_sy_table

ALARMS_OF_THE_FIRST_RELEASE = [80, 37, 91, None, 37, 455, 54, 317, 33, 149, 2393, 1917, 344, 1421, 9]


@pytest.fixture(scope="module")
def raw(real_data, tmp_path_factory):
    cache = tmp_path_factory.mktemp("raw")
    for name in ("Bearing1_1", "Bearing1_3"):
        rulcore.extract(real_data / "xjtu-sy" / "35Hz12kN" / name, features=["envelope"], cache=cache)
    return rulcore.Cache(cache)


@pytest.mark.parametrize(("name", "latest_watch", "latest_alarm"), [("Bearing1_1", 78, 82), ("Bearing1_3", 65, 93)])
def test_xjtu_sy_is_watched_early_and_to_the_end(raw, name, latest_watch, latest_alarm):
    health = rulcore.health_index(raw[name])
    assert health.states[latest_watch - 1] == "watch"
    assert set(health.states[latest_watch:]) == {"watch", "alarm"}
    assert health.onset <= latest_alarm


def test_xjtu_sy_is_hardly_watched_while_healthy(raw):
    assert score_warnings(raw["Bearing1_1"])["of them warned"] < 10
    assert score_warnings(raw["Bearing1_3"])["of them warned"] == 0


def test_xjtu_sy_alarms_no_later_than_before_and_never_while_healthy(real_data):
    bearings = xjtu_sy_table(real_data)
    for bearing, before in zip(bearings, ALARMS_OF_THE_FIRST_RELEASE, strict=True):
        assert before is None or damage_start(bearing) <= alarm_onset(bearing) <= before + 2, bearing.facts.name


def test_paderborn_alarms_at_the_rise_and_not_at_the_speed_step(real_data, tmp_path):
    bearings = rulcore.import_table(real_data / "paderborn-lives.csv", cache=tmp_path)
    delays = np.array([alarm_onset(bearing) - damage_start(bearing) for bearing in bearings])
    assert len(delays) == 6
    assert delays.min() >= 0
    assert (delays <= 60).sum() >= 5
    assert {rulcore.health_index(bearing).state for bearing in bearings} == {"alarm"}
    assert summarise([score_warnings(bearing) for bearing in bearings])["share of healthy snapshots warned"] < 0.1


def test_ims_warns_of_both_failures_and_spares_the_survivors(real_data, tmp_path):
    bearings = [rulcore.import_table(path, cache=tmp_path)[0] for path in sorted((real_data / "ims-test1").iterdir())]
    healths = [rulcore.health_index(bearing) for bearing in bearings]
    assert [bool(health.episodes) and health.episodes[0].start < 2100 for health in healths] == [0, 0, 1, 1]
    assert [health.state for health in healths[2:]] == ["alarm", "alarm"]


def test_every_machine_of_a_plant_ends_in_the_right_state(raw, tmp_path):
    source = plant.Source.of(raw, raw["Bearing1_3"])
    results = [plant.check(*machine) for machine in plant.machines(source, 0, tmp_path)]
    assert len(results) == 4 * len(plant.RIGHT_STATES)
    assert [result for result in results if result["false alarm"] or not result["right"]] == []


@pytest.mark.parametrize(("snapshots", "state"), [(range(1, 50, 4), "ok"), (range(115, 128), "watch")])
def test_damage_from_the_first_file_shows_in_short_snapshots(raw, snapshots, state):
    source = raw["Bearing1_3"]
    signals = np.array([raw.signal(source, snapshot)[:, :8192] for snapshot in snapshots])
    assert rulcore.health_index(compute_bearing(signals, source.facts, features=["envelope"])).state == state
