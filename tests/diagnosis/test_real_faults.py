"""Verdicts on real recordings."""

import numpy as np
import pytest

import rulcore
from benchmarks.accuracy_diagnosis import read_labelled, tally
from rulcore.diagnosis import faults_by_snapshot
from tests.in_memory import compute_bearing


@pytest.fixture(scope="module")
def labelled(real_data):
    return read_labelled(real_data / "faults")


@pytest.mark.parametrize("trial", ["whole", "first 5 s", "first 2 s", "first 1 s", "speed given as 70 to 130%"])
def test_labelled_faults_get_no_wrong_name_and_most_the_right_one(labelled, trial):
    counts = tally(labelled, trial)
    assert (len(labelled), counts["wrong"]) == (36, 0)
    assert counts["right"] >= 28


def test_a_wrong_speed_names_no_wrong_fault(labelled):
    for one in labelled:
        second = one.samples[:, : int(one.sample_rate)]
        for factor in (0.5, 0.66, 0.76, 0.87, 0.95, 1.05, 1.15, 1.31, 1.41, 1.5):  # Most put one rate on another.
            assert one.diagnose(second, speed_rpm=factor * one.speed_rpm).faults in ([], [one.label])


def test_real_faults_warped_to_a_run_up_need_the_pulses(labelled):
    damaged = [one for one in labelled if one.rig == "hit" and one.label != "healthy"][::3]
    assert tally(damaged, "warped to a run-up, with pulses")["right"] == len(damaged) == 2
    assert tally(damaged, "warped to a run-up, mean speed")["missed"] == 2


def test_xjtu_sy_lives_name_the_outer_race_alone(real_data, tmp_path):
    rulcore.extract(real_data / "xjtu-sy", cache=tmp_path, features=["envelope"], progress=False)
    for bearing in rulcore.Cache(tmp_path):
        faults = faults_by_snapshot(bearing)
        assert faults.tolist() == [rulcore.diagnose(bearing, snapshot=one).fault or "" for one in bearing.snapshots]
        assert set(faults) == {"", "outer_race"}
        assert not faults[:30].any()
        assert rulcore.diagnose(bearing).faults == ["outer_race"]
        plain = bearing.without([name for name in bearing.group("envelope").columns if "modulation" in name])
        assert rulcore.diagnose(plain).faults == ["outer_race"]
    assert rulcore.diagnose(rulcore.Cache(tmp_path)["Bearing1_1"], snapshot=79).fault == "outer_race"


def test_the_healthy_start_of_ims(real_data, tmp_path):
    rulcore.extract(real_data / "ims-sample", cache=tmp_path, features=["envelope"], progress=False)
    assert [rulcore.diagnose(bearing).fault for bearing in rulcore.Cache(tmp_path)] == [None] * 4


def test_of_two_sensors_on_one_real_fault_the_far_one_hears_the_near_one(labelled):
    """CWRU's faults are in the drive-end bearing."""
    for one in [one for one in labelled if one.rig == "cwru" and one.label == "inner_race"]:
        facts = {"dataset": "cwru", "interval": 1, "channels": ("x",), "machine": "motor", "geometry": one.geometry}
        ends = [
            compute_bearing(
                np.array([[samples[:24_000]]]),
                rulcore.Facts(name=name, sample_rate=one.sample_rate, speed_rpm=one.speed_rpm, **facts),
                features=["envelope"],
            )
            for name, samples in zip(("drive", "fan"), one.samples, strict=True)
        ]
        assert [rulcore.diagnose(end, others=ends).fault for end in ends] == ["inner_race", None]
