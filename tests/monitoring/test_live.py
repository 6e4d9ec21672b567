import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest

import rulcore
from rulcore.health import GROUPS_READ
from tests.in_memory import compute_bearing
from tests.monitoring.readings import SAMPLES, assert_same_readings, batch_readings, shifts
from tests.rigs import simulated


def test_a_monitor_equals_the_batch_result(model, run, expected):
    facts = replace(run.facts, dataset="rig", name="B", condition="")
    assert_same_readings(expected, batch_readings(compute_bearing(run.snapshots, facts, features=GROUPS_READ), model))
    assert (expected[-1]["fault"], expected[-1]["state"]) == ("outer_race", "alarm")


def test_time_speed_and_load_are_given_with_each_snapshot(run, tmp_path):
    times, speeds, snapshots = zip(*shifts(), strict=True)
    facts, loads = replace(run.facts, interval=600, prior_hours=5, expected_life_hours=20), 2.0 * np.array(speeds)
    monitor = rulcore.Monitor(None, facts)
    seen = [
        asdict(monitor.update(samples, time=time, speed_rpm=speed, load_newtons=load))
        for samples, time, speed, load in zip(snapshots, times, speeds, loads, strict=True)
    ]
    operation = {"time": times, "speed_rpm": speeds, "load_newtons": loads}
    bearing = rulcore.extract_arrays(snapshots, facts, cache=tmp_path, features=GROUPS_READ, **operation)
    assert_same_readings(seen, batch_readings(bearing))
    assert seen[-1]["age_minutes"] == 300 + 10 * (53 - 5)  # Five steps were stops, and the pause counts as one step.


def test_no_fault_is_named_in_the_faint_signal_of_a_stopped_machine_or_a_loose_sensor(run):
    for factors in ([0.3, 0.3], [0.002, 0.002], [0.002, 1]):
        snapshots = np.concatenate([run.snapshots[:8], np.array(factors)[:, None] * run.snapshots[30:33] / 2])
        monitor = rulcore.Monitor(None, run.facts)
        seen = [asdict(monitor.update(samples)) for samples in snapshots]
        assert_same_readings(seen, batch_readings(compute_bearing(snapshots, run.facts, features=GROUPS_READ)))
        assert seen[-1]["running"] or seen[-1]["fault"] is None


def test_a_model_that_needs_the_history_is_given_it():
    lives = [simulated(20, 256, seed, name=f"T{seed}") for seed in (1, 2, 3)]
    model = rulcore.train([compute_bearing(one.snapshots, one.facts, features=[]) for one in lives], model="similarity")
    run = simulated(70, 256, seed=8)
    monitor = rulcore.Monitor(model, run.facts)
    seen = [monitor.update(samples).minutes_left for samples in run.snapshots]
    np.testing.assert_allclose(seen, model.predict(compute_bearing(run.snapshots, run.facts, features=[])).minutes_left)


def test_a_training_bearing_is_refused(model):
    run = simulated(35, SAMPLES, 1)
    monitor = rulcore.Monitor(model, run.facts)
    with pytest.raises(rulcore.RulcoreError, match="trained on"):
        list(map(monitor.update, run.snapshots))


def test_a_refused_snapshot_changes_nothing(model, run, expected):
    monitor = rulcore.Monitor(model, replace(run.facts, dataset="rig", name="B", condition=""))
    monitor.update(run.snapshots[0], time="2024-03-01T10:00+01:00")
    for samples, options in [
        (run.snapshots[1, :, :999], {}),
        (run.snapshots[1] * np.nan, {}),
        (run.snapshots[1, 0], {}),
        (run.snapshots[1], {"snapshot": 1}),
        (run.snapshots[1], {"time": "2024-03-01T08:59"}),
        (run.snapshots[1], {"time": 1709283600}),
        (run.snapshots[1], {"speed_rpm": "fast"}),
        (run.snapshots[1], {"load_newtons": np.inf}),
    ]:
        with pytest.raises(rulcore.RulcoreError):
            monitor.update(samples, **options)
    reading = monitor.update(run.snapshots[1], time=np.datetime64("2024-03-01T09:01"))
    assert asdict(reading) == expected[1] | {"time": "2024-03-01T09:01:00"}


def test_a_monitor_does_not_keep_the_history():
    run = simulated(200, 1024, fault=None)
    monitor = rulcore.Monitor(None, run.facts)
    list(map(monitor.update, run.snapshots[:100]))
    tracemalloc.start()
    try:
        list(map(monitor.update, run.snapshots[100:150]))
        before = tracemalloc.get_traced_memory()[0]
        list(map(monitor.update, run.snapshots[150:]))
        growth = tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()
    row = sum(values.nbytes for table in monitor.rows.latest.groups.values() for values in table.columns.values())
    assert growth < 50 * row / 2
