"""Most snapshots are spared a verdict. That must never change one."""

from dataclasses import replace

import pytest

import rulcore
from rulcore.diagnosis import faults_by_snapshot, history
from tests.in_memory import compute_bearing
from tests.lives import with_facts


def life(fault, samples):
    run = rulcore.simulate_bearing(snapshots=14, samples=samples, fault=fault, onset=4, severity=2)
    return compute_bearing(run.snapshots, run.facts, features=["envelope"])


@pytest.fixture
def verdicts(monkeypatch):
    made, judge = [], history.judge
    monkeypatch.setattr(history, "judge", lambda *arguments: made.append(1) or judge(*arguments))
    return made


@pytest.mark.parametrize(
    ("fault", "samples"), [("outer_race", 2560), ("inner_race", 8192), ("ball", 16_384), ("cage", 32_768)]
)
@pytest.mark.parametrize("speed_error", [0.975, 1])
def test_each_fault_is_that_of_the_snapshot_diagnosed_alone(fault, samples, speed_error, monkeypatch):
    monkeypatch.setattr(history, "_BLOCK_ROWS", 4)
    bearing = with_facts(life(fault, samples), speed_rpm=2100 * speed_error)
    alone = [rulcore.diagnose(bearing, snapshot=snapshot).fault or "" for snapshot in bearing.snapshots]
    assert faults_by_snapshot(bearing).tolist() == alone
    assert history.FaultHistory(bearing).first_row(fault, len(bearing)) == alone.index(fault)


def test_healthy_snapshots_cost_no_verdict_however_short(verdicts):
    assert rulcore.health_index(life(None, 2560)).state == "ok"
    assert not verdicts


def test_a_monitor_judges_a_snapshot_once(verdicts):
    run = rulcore.simulate_bearing(snapshots=4, samples=8192, onset=1)
    monitor = rulcore.Monitor(None, run.facts)
    assert [monitor.update(samples).fault for samples in run.snapshots] == ["outer_race"] * 4
    assert len(verdicts) == 4


def test_the_source_of_a_line_is_found_without_judging_the_damaged_history(verdicts):
    loud = with_facts(life("outer_race", 8192), machine="pump")
    run = rulcore.simulate_bearing(snapshots=14, samples=8192, onset=4, severity=2)
    quiet = compute_bearing(run.snapshots / 3, replace(loud.facts, name="quiet"), features=["envelope"])
    assert rulcore.diagnose(loud, others=[quiet]).fault == "outer_race"
    assert not verdicts
    assert rulcore.diagnose(quiet, others=[loud]).heard_from == "Bearing1"
    assert len(verdicts) <= 2
