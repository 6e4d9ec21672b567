from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulcore
from rulcore.core.operation import Operation
from rulcore.health import Episode, HealthTracker, alarm_onset
from tests.in_memory import compute_bearing
from tests.lives import bearing_of, noisy, with_facts, with_group


def stretches(*parts):
    """From level, length, level, length..."""
    return np.repeat(parts[::2], parts[1::2]).astype(float)


def machine(levels, *, speed=None, load=None, interval=3600, **columns):
    bearing = bearing_of({"x_rms": levels * noisy(len(levels))} | columns, interval=interval)
    return replace(bearing, logged=Operation.of(len(levels), speed_rpm=speed, load_newtons=load))


def episodes(bearing):
    return [(one.state, one.start, one.end) for one in rulcore.health_index(bearing).episodes]


def test_a_bearing_is_learnt_first_and_then_ok():
    health = rulcore.health_index(machine(stretches(1, 20)))
    assert health.states.tolist() == ["learning"] * 5 + ["ok"] * 15
    assert (health.state, health.since, health.episodes) == ("ok", 6, ())


def test_an_alarm_clears_and_comes_again_and_the_onset_stays_the_first():
    health = rulcore.health_index(machine(stretches(1, 40, 2, 10, 1, 30, 2, 10)))
    reason = "The vibration level (x) is 1.9 times its baseline."
    assert health.episodes[0] == Episode("alarm", 43, 55, reason)
    assert (health.onset, health.state, health.since, health.episodes[1].end) == (43, "alarm", 83, None)


def test_an_alarm_clears_when_a_quieter_bearing_is_put_in():
    levels = np.r_[stretches(1, 40), np.geomspace(1, 5, 30), stretches(0.7, 20)]
    assert rulcore.health_index(machine(levels)).state == "ok"


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize("rest", [0.01, 0.2, 0.4])
@pytest.mark.parametrize("first_hour", [0, 10, 20])
def test_nights_are_recognised_and_raise_nothing(first_hour, rest, logged):
    day = (np.arange(200) + first_hour) % 24 < 10
    bearing = machine(np.where(day, 1, rest), speed=np.where(day, 1500, 300 * (rest > 0.2)) if logged else None)
    bearing = with_facts(bearing, speed_rpm=1500)
    health, known = rulcore.health_index(bearing), 0 if logged else day.argmax()
    assert (health.state, health.episodes) == ("ok", ())
    assert health.reason.startswith("Stopped or idling") == (not day[-1])
    np.testing.assert_array_equal(bearing.running[known:], day[known:])


@pytest.mark.parametrize(("rest", "rows"), [(0.2, 60), (0.02, 500)])
def test_a_long_first_standstill_is_no_baseline(rest, rows):
    assert episodes(machine(stretches(rest, rows, 1, 30, 2, 5))) == [("alarm", rows + 33, None)]


def test_a_long_first_idle_is_understood_after_two_days():
    health = rulcore.health_index(machine(stretches(0.35, 30, *[1, 10, 0.35, 14] * 4)))
    assert (health.state, len(health.episodes), health.running[-1]) == ("ok", 2, False)


@pytest.mark.parametrize(
    "bearing",
    [
        machine(stretches(1, 10, 6, 10)),
        machine(stretches(0.1, 10, 0.6, 10), x_kurtosis=stretches(0, 10, 2.5, 10)),
        machine(stretches(0.1, 10, 0.6, 10), speed=1500),
        machine(np.r_[stretches(0.1, 10), np.geomspace(0.3, 9, 10)]),
    ],
    ids=["too loud for rest", "impacts", "it was turning", "growing"],
)
def test_sudden_early_damage_is_not_taken_for_a_start(bearing):
    assert alarm_onset(bearing) == 13


@pytest.mark.parametrize("is_idle", [False, True])
def test_a_stop_does_not_clear_an_alarm(is_idle):
    hours = np.arange(24 * 9)
    wear, day = np.interp(hours, [72, 170], [1, 4]), hours % 24 < 10
    health = rulcore.health_index(machine(np.where(day, wear, 0.35 * wear if is_idle else 0.2)))
    assert set(health.states[health.onset :]) == {"alarm"}


def test_a_dead_sensor_is_told_from_a_stop():
    for bearing in (machine(stretches(1, 20, 0, 5)), machine(stretches(1, 20, 0.001, 5), speed=1500)):
        health = rulcore.health_index(bearing)
        assert (health.running[-1], health.judged[-1]) == (True, False)
        assert "no signal" in health.reason


def test_a_gap_of_seconds_is_no_stop():
    assert machine(stretches(1, 30, 0.1, 2, 1, 30), interval=10).running.all()


def test_a_run_in_with_a_sudden_drop_is_no_stop():
    assert machine(np.r_[stretches(1, 30), np.geomspace(0.6, 0.3, 300)]).running.all()


def test_a_lasting_lighter_duty_is_followed_again():
    bearing = machine(np.r_[stretches(1, 30, 0.4, 120), np.geomspace(0.4, 0.8, 30)])
    assert not bearing.running[60]
    assert bearing.running[110:].all()
    assert alarm_onset(bearing) > 150


@pytest.mark.parametrize("changed", ["speed", "load"])
def test_a_new_operating_point_is_learnt_and_then_judged(changed):
    health = rulcore.health_index(machine(stretches(1, 30, 3, 30, 6, 5), **{changed: stretches(900, 30, 1800, 35)}))
    assert health.states[30:36].tolist() == ["learning"] * 5 + ["ok"]
    assert health.onset == 63


def test_a_change_of_speed_does_not_clear_an_alarm():
    health = rulcore.health_index(machine(stretches(1, 30, 3, 10, 1, 40), speed=stretches(1800, 40, 900, 40)))
    assert (health.state, health.since) == ("alarm", 33)
    assert "no healthy baseline" in health.reason


@pytest.mark.parametrize("seed", range(5))
def test_at_random_speeds_a_rise_smaller_than_their_effect_is_seen(seed):
    speed = np.random.default_rng(seed).uniform(1000, 3000, 500)
    levels = (speed / 1000) ** 2.5 * stretches(1, 400, 2, 100)
    assert 400 < alarm_onset(machine(levels, speed=speed)) < 415


@pytest.mark.parametrize(
    ("column", "factor", "words"),
    [
        ("x_envelope_line", 2, "envelope line (x)"),
        ("x_band3_level", 2, "band3 level"),
        ("x_mode1_energy", 4, "mode1 energy"),
        ("x_sample_entropy", 0.7, "% under"),
        ("x_velocity_rms", 2, "velocity RMS"),
    ],
)
def test_an_early_symptom_raises_a_watch_and_no_alarm(column, factor, words):
    trend = stretches(1, 40, factor, 10) * noisy(50, 1, 0.02)
    health = rulcore.health_index(with_group(machine(stretches(1, 50)), "imported", {column: trend}))
    assert (health.state, health.since, health.onset) == ("watch", 43, None)
    assert words in health.reason


def test_a_column_that_is_no_symptom_is_not_read():
    assert episodes(machine(stretches(1, 50), x_oil_level=stretches(1, 40, 9, 10))) == []


@pytest.mark.parametrize(
    ("machine_class", "velocity", "zone", "state"),
    [
        ("medium-rigid", 1.3, "A", "learning"),
        ("medium-rigid", 2.9, "C", "watch"),
        ("medium-rigid", 4.6, "D", "alarm"),
        ("medium-flexible", 4.4, "B", "learning"),
        ("large-rigid", 7.0, "C", "watch"),
        ("large-flexible", 7.0, "B", "learning"),
        ("large-flexible", 11.1, "D", "alarm"),
        ("", 50, None, "learning"),
    ],
)
def test_the_zone_counts_from_the_first_file(machine_class, velocity, zone, state):
    bearing = machine(np.ones(1), x_velocity_rms=[0.5], y_velocity_rms=[velocity])
    health = rulcore.health_index(with_facts(bearing, machine_class=machine_class))
    assert (health.zone, health.state, f"zone {zone}" in health.reason) == (zone, state, bool(zone))


def test_a_velocity_on_a_boundary_does_not_flicker():
    bearing = machine(np.ones(200), x_velocity_rms=2.8 * noisy(200))
    assert len(episodes(with_facts(bearing, machine_class="medium-rigid"))) == 1


def test_unbalance_is_watched_and_named():
    run = rulcore.simulate_bearing(snapshots=20, samples=4096, fault=None)
    tone = np.sin(2 * np.pi * np.arange(4096) * 35 / 25_600) * stretches(0, 12, 2, 8)[:, None, None]
    health = rulcore.health_index(compute_bearing(run.snapshots + tone, run.facts, features=["envelope"]))
    assert (health.state, health.onset) == ("watch", None)
    assert "unbalance" in health.reason


def test_a_named_fault_is_watched_from_the_first_file_until_it_has_gone():
    damaged, healthy = (rulcore.simulate_bearing(snapshots=16, onset=1, fault=fault) for fault in ("outer_race", None))
    snapshots = np.concatenate([damaged.snapshots[[1] * 5], healthy.snapshots])
    bearing = compute_bearing(snapshots, damaged.facts, features=["envelope"])
    health, tracker = rulcore.health_index(bearing), HealthTracker()
    assert health.episodes == (Episode("watch", 1, 14, "The envelope spectrum shows a fault of the outer race."),)
    assert [tracker.update(bearing.part(slice(row, row + 1))).state for row in range(21)] == health.states.tolist()


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), cuts=st.sets(st.integers(1, 149), max_size=60))
def test_the_answers_do_not_depend_on_how_the_rows_are_fed(seed, cuts):
    random = np.random.default_rng(seed)
    levels = np.repeat(random.choice([0, 0.05, 0.3, 1, 1, 1, 2, 4], 15), 10)
    speed = np.repeat(random.choice([np.nan, 0, 900, 1500], 15), 10) if seed % 2 else None
    columns = {"x_mean": np.full(150, 0.1), "x_kurtosis": noisy(150), "x_clipped": random.random(150) < 0.1}
    bearing = machine(levels, speed=speed, x_velocity_rms=2 * levels, **columns)
    bearing = with_facts(bearing, machine_class="medium-rigid")
    whole, tracker = rulcore.health_index(bearing), HealthTracker()
    parts = [tracker.update(bearing.part(slice(*ends))) for ends in pairwise([0, *sorted(cuts), 150])]
    for name, value in vars(whole).items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(np.concatenate([getattr(part, name) for part in parts]), value, name)
        else:
            assert getattr(parts[-1], name) == value
    assert alarm_onset(bearing) == whole.onset


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("first_hour", [0, 12])
def test_restless_neighbours_do_not_hide_the_nights(seed, first_hour):
    day = (np.arange(240) + first_hour) % 24 < 6
    bearing = machine(np.where(day, 1, 0.1 * noisy(240, seed + 1, scatter=0.4)))
    assert rulcore.health_index(bearing).state == "ok"
    np.testing.assert_array_equal(bearing.running[72:], day[72:])


def test_repeated_bursts_do_not_become_the_working_level():
    bearing = machine(stretches(*[0.3, 100, 0.9, 10] * 4), interval=10)
    assert bearing.running.all()
    assert len(episodes(bearing)) == 4


def test_a_lasting_low_speed_is_followed_again():
    running = machine(stretches(1, 30, 0.2, 100), speed=stretches(3000, 30, 600, 100)).running
    assert running.tolist() == [True] * 30 + [False] * 72 + [True] * 28


def test_a_watch_that_outlasts_its_alarm_asks_about_a_replacement():
    entropy = stretches(1, 40, 0.9, 50) * noisy(90, 1, 0.005)
    health = rulcore.health_index(machine(stretches(1, 40, 4, 20, 1, 30), x_fuzzy_entropy=entropy))
    assert (health.state, "replaced" in health.reason) == ("watch", True)


def test_a_speed_stuck_at_zero_hides_no_damage():
    bearing = machine(np.r_[stretches(1, 40), np.geomspace(1, 3, 30)], speed=stretches(1500, 30, 0, 40))
    health = rulcore.health_index(bearing)
    assert (health.state, "check the log" in health.reason) == ("alarm", True)
    assert (bearing.running[35], bearing.running[-1]) == (False, True)


@pytest.mark.parametrize(("units", "per_g"), [("mg", 1000), ("m/sec^2", 9.81), ("in/s2", 386.1), ("G", 1)])
def test_a_start_is_told_from_damage_in_any_unit_of_acceleration(units, per_g):
    start, damage = (with_facts(machine(per_g * stretches(rest, 10, 6 * rest, 10)), units=units) for rest in (0.1, 1))
    assert (alarm_onset(start), alarm_onset(damage)) == (None, 13)
