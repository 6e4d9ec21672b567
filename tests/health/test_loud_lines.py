import numpy as np
import pytest

import rulcore
from rulcore.health import HealthTracker
from tests.health.test_states import episodes, machine, stretches
from tests.in_memory import compute_bearing
from tests.lives import with_facts


def swinging(hertz_of, depth):
    """Noise whose amplitude swings at one rate. That has no harmonics, so no snapshot names a fault."""
    facts = rulcore.simulate_bearing(snapshots=2, samples=16_384, fault=None).facts
    hertz = hertz_of(rulcore.fault_frequencies(facts.geometry, facts.speed_rpm), facts.speed_rpm / 60)
    swing = 1 + depth * np.sin(2 * np.pi * hertz * np.arange(16_384) / facts.sample_rate)
    noise = np.random.default_rng(0).normal(size=(8, len(facts.channels), 16_384))
    return compute_bearing(noise * swing, facts, features=["envelope"])


def test_a_loud_line_that_stays_at_a_race_is_watched_from_the_start():
    bearing, tracker = swinging(lambda faults, shaft: faults.bpfo, 0.4), HealthTracker()
    health = rulcore.health_index(bearing)
    assert (health.state, health.since) == ("watch", 3)
    assert health.reason == "A loud envelope line stays at the frequency of the outer race."
    assert [tracker.update(bearing.part(slice(row, row + 1))).state for row in range(8)] == health.states.tolist()


@pytest.mark.parametrize(
    ("hertz_of", "depth"),
    [(lambda faults, shaft: faults.bpfo, 0.1), (lambda faults, shaft: round(faults.bpfo / shaft) * shaft, 0.4)],
    ids=["faint", "a blade's"],
)
def test_other_lines_are_not(hertz_of, depth):
    assert episodes(swinging(hertz_of, depth)) == []


@pytest.mark.parametrize(("hertz", "state"), [(25.5, "ok"), (90, "watch")])
def test_a_growing_line_at_the_shaft_speed_is_no_symptom(hertz, state):
    lines = {"x_envelope_line": stretches(1, 30, 3, 10), "x_envelope_line_frequency": stretches(60, 30, hertz, 10)}
    assert rulcore.health_index(with_facts(machine(np.ones(40), **lines), speed_rpm=1500)).state == state
