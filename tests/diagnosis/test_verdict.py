"""Verdicts on vibration that rulcore's simulator did not make, on some that it did, and on real lives."""

from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore import Facts, Geometry, RulcoreError, diagnose
from rulcore.extraction import compute_bearing
from tests.references.vibration import RIGS, defect, knocks, shaft_harmonics

FAULTS = ("outer_race", "inner_race", "ball", "cage")
FINE_RIGS = ("xjtu-sy", "ims", "6205")
SPEEDS = (0.97, 0.98, 1.0, 1.02, 1.03)
XJTU, IMS, PRONOSTIA = RIGS["xjtu-sy"], RIGS["ims"], RIGS["pronostia"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def bearing_of(rig, signals, **changes):
    """`signals` has a row per snapshot, or the shape (snapshots, channels, n)."""
    signals = np.reshape(signals, (len(signals), -1, rig.samples))
    channels = ("a", "b")[: signals.shape[1]]
    facts = Facts(dataset="rig", name="B", interval=60, channels=channels, sample_rate=rig.sample_rate)
    facts = replace(facts, **{"speed_rpm": rig.speed_rpm, "geometry": Geometry(*rig.geometry)} | changes)
    return compute_bearing(signals, facts, features=["envelope"])


def noisy(rig, random, *signals):
    return [signal + random.normal(size=rig.samples) for signal in signals]


def verdicts(rig, random, *signals):
    """Every fault with conclusive evidence in each signal, in noise, as a bearing of its own."""
    diagnoses = [diagnose(bearing_of(rig, [signal])) for signal in noisy(rig, random, *signals)]
    return [[one.family.fault for one in diagnosis.evidence if one.is_conclusive] for diagnosis in diagnoses]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rig", FINE_RIGS)
def test_each_fault_is_named_despite_slip_and_speed_error(rig, fault, random):
    rig = RIGS[rig]
    signals = [
        12 * defect(rig, random, fault, speed=speed, slip=0.005) + 0.3 * shaft_harmonics(rig, random, speed=speed)
        for speed in SPEEDS
    ]
    assert verdicts(rig, random, *signals) == [[fault]] * len(SPEEDS)


@pytest.mark.parametrize("rig", FINE_RIGS)
@pytest.mark.parametrize(
    "source",
    [
        lambda rig, random, speed: 0,
        lambda rig, random, speed: shaft_harmonics(rig, random, speed=speed),
        lambda rig, random, speed: 1e5 * shaft_harmonics(rig, random, speed=speed),
        lambda rig, random, speed: random.normal(size=rig.samples) * (8 + shaft_harmonics(rig, random, speed=speed)),
        lambda rig, random, speed: 15 * knocks(rig, random, speed * rig.speed_rpm / 60, jitter=0),
        lambda rig, random, speed: 40 * knocks(rig, random, 20, jitter=0.5),
    ],
    ids=[
        "noise",
        "shaft harmonics",
        "clean shaft harmonics",
        "noise that swells with the shaft",
        "rub",
        "stray knocks",
    ],
)
def test_other_sources_are_no_fault(rig, source, random):
    rig = RIGS[rig]
    assert verdicts(rig, random, *(source(rig, random, speed) for speed in SPEEDS)) == [[]] * len(SPEEDS)


@pytest.mark.parametrize("order", [3, 4, 5])
def test_knocks_at_a_shaft_order_near_a_fault_frequency_are_no_fault(order, random):
    assert verdicts(XJTU, random, 15 * knocks(XJTU, random, order * XJTU.speed_rpm / 60, jitter=0)) == [[]]


def test_a_line_two_and_a_half_percent_low_is_still_the_outer_race(random):
    for rig in (XJTU, IMS):
        signal = 8 * defect(rig, random, "outer_race", slip=0.025, jitter=0.001)
        assert verdicts(rig, random, signal) == [["outer_race"]]


def test_shaft_sidebands_of_the_outer_race_are_not_a_ball_fault(random):
    signal = 25 * defect(XJTU, random, "outer_race", carrier=XJTU.speed_rpm / 60, load_zone=0.8)
    assert verdicts(XJTU, random, signal) == [["outer_race"]]


def test_a_fault_is_found_beside_a_louder_rub(random):
    signal = 10 * defect(XJTU, random, "outer_race") + 20 * knocks(XJTU, random, XJTU.speed_rpm / 60, jitter=0)
    assert verdicts(XJTU, random, signal) == [["outer_race"]]


def test_a_second_fault_is_named_only_if_it_lasts(random):
    outer = 20 * defect(XJTU, random, "outer_race")
    both = outer + 15 * defect(XJTU, random, "inner_race")
    bearing = bearing_of(XJTU, noisy(XJTU, random, outer, both, both, both))
    assert diagnose(bearing).faults == ["outer_race", "inner_race"]
    assert diagnose(bearing.until(3)).faults == diagnose(bearing, snapshot=4).faults == ["outer_race"]


def test_one_line_is_no_verdict(random):
    swell = 1 + 0.8 * np.sin(2 * np.pi * 115.6 * XJTU.times)
    diagnosis = diagnose(bearing_of(XJTU, [swell * random.normal(size=XJTU.samples)]))
    assert diagnosis.fault is None
    assert diagnosis.evidence[0].family.harmonics[0].height > 20


def test_a_faint_cage_rhythm_is_a_fault_only_once_the_vibration_has_grown(random):
    swell = 1 + 0.06 * np.sin(2 * np.pi * 14.45 * np.outer([1, 2, 3], XJTU.times)).sum(axis=0)
    new, later = noisy(XJTU, random, 0, 0)
    assert diagnose(bearing_of(XJTU, [new, new, swell * later])).fault is None
    assert diagnose(bearing_of(XJTU, [new, new, 3 * swell * later])).fault == "cage"


def test_the_kurtosis_band_shows_what_a_loud_rumble_hides(random):
    spectrum = np.fft.rfft(random.normal(size=XJTU.samples))
    rumble = 100 * np.fft.irfft(spectrum * (np.arange(len(spectrum)) < 1000))
    diagnosis = diagnose(bearing_of(XJTU, noisy(XJTU, random, rumble + 8 * defect(XJTU, random, "outer_race"))))
    assert diagnosis.fault == "outer_race"
    assert diagnosis.evidence[0].band is not None


def test_short_snapshots_are_averaged_and_say_what_they_cannot_resolve(random):
    bearing = bearing_of(
        PRONOSTIA, noisy(PRONOSTIA, random, *(2.2 * defect(PRONOSTIA, random, "outer_race") for _ in range(12)))
    )
    assert diagnose(bearing, snapshot=12).fault is None
    diagnosis = diagnose(bearing)
    assert (diagnosis.fault, diagnosis.unresolved) == ("outer_race", ("cage",))


def test_a_silent_ending_and_a_dead_channel_are_passed_over(random):
    life = noisy(IMS, random, 0, 0, 10 * defect(IMS, random, "outer_race"))
    life += [0.01 * signal for signal in noisy(IMS, random, 0, 0, 0, 0)]
    bearing = bearing_of(IMS, [[np.zeros(IMS.samples), signal] for signal in life])
    diagnosis = diagnose(bearing)
    assert (diagnosis.fault, diagnosis.snapshots, diagnosis.evidence[0].channel) == ("outer_race", (1, 2, 3), "b")
    silent = diagnose(bearing, snapshot=7)
    assert silent.fault is None
    assert "no signal" in silent.summary


@pytest.mark.parametrize("fault", [*FAULTS, None])
def test_simulated_lives_and_that_later_snapshots_change_nothing(fault):
    life = rulcore.simulate_bearing(snapshots=8, onset=4, fault=fault, severity=20)
    bearing = compute_bearing(life.snapshots, life.facts, features=["envelope"])
    diagnoses = [diagnose(bearing, snapshot=snapshot) for snapshot in range(1, 9)]
    assert [diagnosis.fault for diagnosis in diagnoses] == [None] * 3 + [fault] * 5
    assert diagnoses == [diagnose(bearing.until(snapshot), snapshot=snapshot) for snapshot in range(1, 9)]
    assert diagnose(bearing).fault == fault


def test_the_shortest_snapshots_resolve_nothing(random):
    rig = replace(XJTU, samples=64)
    diagnosis = diagnose(bearing_of(rig, noisy(rig, random, 0, 0)))
    assert (diagnosis.fault, diagnosis.unresolved) == (None, FAULTS)


@pytest.mark.parametrize("fact", ["speed_rpm", "geometry"])
def test_a_missing_fact_is_asked_for(fact, random):
    with pytest.raises(RulcoreError, match=rf"needs its {fact}.*rulcore\.toml"):
        diagnose(bearing_of(PRONOSTIA, noisy(PRONOSTIA, random, 0), **{fact: None}))


def test_an_unknown_snapshot_is_refused(random):
    with pytest.raises(RulcoreError, match=r"no snapshot 3\. It has 1 to 2"):
        diagnose(bearing_of(PRONOSTIA, noisy(PRONOSTIA, random, 0, 0)), snapshot=3)


def test_real_xjtu_sy_lives(real_data, tmp_path):
    rulcore.extract(real_data / "xjtu-sy", cache=tmp_path, features=["envelope"], progress=False)
    bearings = [rulcore.Cache(tmp_path)[f"Bearing1_{number}"] for number in (1, 2, 3)]
    diagnoses = [[diagnose(bearing, snapshot=snapshot) for snapshot in bearing.snapshots] for bearing in bearings]
    assert {fault for life in diagnoses for diagnosis in life for fault in diagnosis.faults} == {"outer_race"}
    lives = [[diagnosis.fault for diagnosis in life] for life in diagnoses]
    assert [set(life) for life in lives] == [{None, "outer_race"}] * 3
    assert [lives[0][78], *(life[-1] for life in lives)] == ["outer_race"] * 4
    assert [diagnose(bearing).fault for bearing in bearings] == ["outer_race"] * 3
    assert lives[1][:10] == lives[2][:10] == [None] * 10


def test_the_healthy_start_of_ims(real_data, tmp_path):
    rulcore.extract(real_data / "ims-sample", cache=tmp_path, features=["envelope"], progress=False)
    assert [diagnose(bearing).fault for bearing in rulcore.Cache(tmp_path).bearings()] == [None] * 4
