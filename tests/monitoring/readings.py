"""What a monitor's readings are compared with."""

from dataclasses import asdict

import numpy as np
import pytest

import rulcore
from rulcore.prognosis import prior_model
from tests.rigs import DESCRIPTION, simulated

SAMPLES = 4096
RUNNING = DESCRIPTION.replace("failed = true", "failed = false")


def assert_same_readings(actual, expected, but=None):
    """Of `actual`, only the keys that `expected` has are compared."""
    assert [one["snapshot"] for one in actual] == [one["snapshot"] for one in expected]
    for ours, theirs in zip(actual, expected, strict=True):
        wanted = {name: pytest.approx(value) if isinstance(value, float) else value for name, value in theirs.items()}
        wanted.pop(but, None)
        assert {name: ours[name] for name in wanted} == wanted


def batch_readings(bearing, model=None):
    """What `health`, `diagnose --snapshot` and `predict` say of each snapshot."""
    prediction, readings = (model or prior_model()).predict(bearing), []
    for row, snapshot in enumerate(bearing.snapshots.tolist()):
        health, time = rulcore.health_index(bearing.until(snapshot)), bearing.operation.time[row]
        is_diagnosed = bearing.facts.geometry and bearing.operation.speed_rpm[row] > 0
        readings.append(
            asdict(prediction.at(row))
            | {name: getattr(health, name) for name in ("state", "since", "reason", "onset")}
            | {
                "bearing": bearing.facts.full_name,
                "snapshot": snapshot,
                "age_minutes": float(bearing.age_minutes[row]),
                "time": None if np.isnat(time) else time.item().isoformat(),
                "running": bearing.running[row],
                "index": float(health.index[-1]),
                "alarm": health.state == "alarm",
                "fault": rulcore.diagnose(bearing, snapshot=snapshot).fault if is_diagnosed else None,
            }
        )
    return readings


def shifts():
    """Each snapshot's time, speed and samples, in a simulated life at two speeds with stops and a pause."""
    slow, fast = (simulated(54, SAMPLES, seed=7, onset=32, speed_rpm=speed).snapshots for speed in (1500, 2100))
    record, stopped = [], {0, 1, 20, 21, 22, 44}
    for row in range(54):
        speed = 0 if row in stopped else (1500, 2100)[row // 3 % 2]
        samples = {0: 0.03 * slow[row % 20], 1500: 0.6 * slow[row], 2100: fast[row]}[speed]
        minutes = 10 * row + 600 * (row >= 28)
        record.append(((np.datetime64("2024-03-01T20:00:00") + np.timedelta64(minutes, "m")).item(), speed, samples))
    return record
