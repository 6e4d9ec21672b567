"""Verdicts on simulated vibration, most of which rulcore's own simulator did not make."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import rulcore
from rulcore import Facts, Geometry, RulcoreError, diagnose
from rulcore.core.operation import Operation
from rulcore.diagnosis import faults_by_snapshot
from rulcore.diagnosis.lines import FALSE_ALARM_RATE
from tests.in_memory import compute_bearing
from tests.references.vibration import RIGS, Rig, defect, knocks, shaft_harmonics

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
    """The faults that each signal gets, in noise."""
    return [judged(rig, signal).faults for signal in noisy(rig, random, *signals)]


def judged(rig, signal, speed=1.0):
    speed_rpm = np.multiply(speed, rig.speed_rpm)
    return rulcore.diagnose_signal(signal, rig.sample_rate, speed_rpm=speed_rpm, geometry=Geometry(*rig.geometry))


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
    for rig in (RIGS["6205"], IMS):
        signal = 8 * defect(rig, random, "outer_race", slip=0.025, jitter=0.001) + 0.3 * shaft_harmonics(rig, random)
        assert verdicts(rig, random, signal) == [["outer_race"]]


def test_shaft_sidebands_of_the_outer_race_are_not_a_ball_fault(random):
    signal = 25 * defect(XJTU, random, "outer_race", carrier=XJTU.speed_rpm / 60, load_zone=0.8)
    assert verdicts(XJTU, random, signal) == [["outer_race"]]


def test_a_fault_is_found_beside_a_louder_rub(random):
    signal = 10 * defect(XJTU, random, "outer_race") + 20 * knocks(XJTU, random, XJTU.speed_rpm / 60, jitter=0)
    assert verdicts(XJTU, random, signal) == [["outer_race"]]


@pytest.mark.parametrize("load_zone", [0.05, 0.15, 0.5])
@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
@pytest.mark.parametrize("rig", FINE_RIGS)
def test_sidebands_never_name_another_fault(rig, fault, load_zone, random):
    rig = RIGS[rig]
    signal = 40 * defect(rig, random, fault, carrier=rig.speed_rpm / 60, load_zone=load_zone, jitter=0.001)
    assert verdicts(rig, random, signal)[0] in ([fault], [] if load_zone < 0.1 else [fault])


def test_two_faults_are_both_named(random):
    both = 12 * defect(XJTU, random, "outer_race") + 25 * defect(XJTU, random, "inner_race")
    assert sorted(verdicts(XJTU, random, both)[0]) == ["inner_race", "outer_race"]


def test_severity_grows_through_none_suspected_and_named(random):
    impacts, noise = defect(XJTU, random, "outer_race"), random.normal(size=XJTU.samples)
    found = [judged(XJTU, size * impacts + noise) for size in np.geomspace(0.3, 30, 40)]
    outcomes = [(one.fault, one.suspected) for one in found]
    assert list(dict.fromkeys(outcomes)) == [(None, None), (None, "outer_race"), ("outer_race", None)]
    assert "Missing: a modulation depth of 0.25" in next(one.summary for one in reversed(found) if one.suspected)
    severities = [one.severity for one in found if one.severity]
    assert (np.diff(severities) > -0.01).all()
    assert 0.7 < severities[-1] <= 1


def test_faint_lines_are_no_fault_however_long_the_recording(random):
    rig = replace(RIGS["6205"], samples=600_000)
    swell = 1 + 0.04 * np.cos(2 * np.pi * 105.87 * np.outer([1, 2, 3], rig.times)).sum(axis=0)
    diagnosis = judged(rig, swell * random.normal(size=rig.samples))
    assert len(diagnosis.evidence[0].family.harmonics) >= 3
    assert (diagnosis.fault, diagnosis.suspected, diagnosis.severity) == (None, None, None)


@pytest.mark.parametrize("fault", FAULTS[:3])
@pytest.mark.parametrize("rig", FINE_RIGS)
def test_a_wrong_speed_names_no_other_fault_and_a_range_finds_the_right_one(rig, fault, random):
    rig = RIGS[rig]
    (signal,) = noisy(rig, random, 12 * defect(rig, random, fault) + 0.3 * shaft_harmonics(rig, random))
    wrong = [judged(rig, signal, speed) for speed in np.r_[0.5:0.95:0.025, 1.05:1.51:0.025]]
    assert {name for one in wrong for name in one.faults} <= {fault}
    searched = judged(rig, signal, (0.75, 1.4))
    assert (searched.fault, searched.speed_rpm) == (fault, pytest.approx(rig.speed_rpm, rel=0.005))


def test_a_wrong_speed_is_told_with_the_fault_that_the_right_one_would_name(random):
    diagnosis = judged(XJTU, noisy(XJTU, random, 12 * defect(XJTU, random, "inner_race"))[0], 1.5)
    assert (diagnosis.fault, diagnosis.suspected) == (None, "inner_race")
    assert diagnosis.speed_rpm == pytest.approx(XJTU.speed_rpm, rel=0.005)
    assert "not confirmed" in diagnosis.summary


def test_knocks_at_twice_the_mains_frequency_are_only_suspected(random):
    rig = replace(XJTU, speed_rpm=2330)
    diagnosis = judged(rig, noisy(rig, random, 12 * knocks(rig, random, 120, jitter=0))[0])
    assert (diagnosis.fault, diagnosis.suspected) == (None, "outer_race")


def test_each_snapshot_is_judged_at_its_own_speed(random):
    speeds = np.array([1, 0.6, 0.8, 0])
    signals = noisy(XJTU, random, *(12 * defect(XJTU, random, "inner_race", speed=speed) for speed in speeds[:3]), 0)
    bearing = replace(bearing_of(XJTU, signals), logged=Operation.of(4, speed_rpm=speeds * XJTU.speed_rpm))
    assert [diagnose(bearing, snapshot=number).fault for number in (1, 2, 3, 4)] == ["inner_race"] * 3 + [None]
    assert faults_by_snapshot(bearing).tolist() == ["inner_race"] * 3 + [""]
    assert diagnose(bearing).snapshots == (1, 2, 3)


def test_a_run_up_is_diagnosed_with_a_tachometer_or_a_speed_trace(random):
    """The housing rings at one frequency throughout, while the speed rises by half."""
    rate, seconds = 25_600, np.arange(76_800) / 25_600
    turns, speeds = 25 * seconds + 2.1 * seconds**2, 60 * (25 + 4.2 * seconds)
    blows = np.diff(np.floor(3.083 * turns), prepend=0)
    ring = np.exp(-np.arange(200) / 28) * np.sin(np.arange(200))
    x = 10 * np.convolve(blows, ring)[: len(seconds)] + random.normal(size=len(seconds))
    judge = partial(rulcore.diagnose_signal, x, rate, geometry=Geometry(*XJTU.geometry))
    assert judge(speed_rpm=speeds.mean()).fault is None
    assert judge(speed_rpm=speeds).fault == judge(tachometer=1.0 * (turns % 1 < 0.1)).fault == "outer_race"
    encoder = 1.0 * (4 * turns % 1 < 0.5)
    assert judge(tachometer=encoder, pulses_per_turn=4).fault == "outer_race"
    with pytest.raises(RulcoreError, match="pulses per turn"):
        judge(tachometer=encoder, speed_rpm=1900)


def test_a_signal_and_its_cached_snapshot_get_one_verdict(random):
    signals = noisy(XJTU, random, 0, 10 * defect(XJTU, random, "ball"))
    cached = diagnose(bearing_of(XJTU, [signals]))
    rates = rulcore.fault_frequencies(Geometry(*XJTU.geometry), 60)
    orders = rulcore.FaultOrders(bpfo=rates.bpfo, bpfi=rates.bpfi, bsf=rates.bsf)
    for gain, offset in ((1, 0), (1e-9, 0), (1e9, 1e12)):
        x = gain * np.array(signals) + offset
        direct = rulcore.diagnose_signal(x, XJTU.sample_rate, speed_rpm=2250, geometry=orders, channels="ab")
        assert (direct.fault, direct.summary) == ("ball", cached.summary)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": np.zeros((4096, 2))}, r"\(channels, n\)"),
        ({"x": np.full(4096, np.nan)}, "NaN|finite"),
        ({"x": [1, 2, 3]}, "64"),
        ({"speed_rpm": None}, "speed_rpm"),
        ({"speed_rpm": -3}, "speed_rpm"),
        ({"speed_rpm": "fast"}, "speed_rpm"),
        ({"speed_rpm": (2000, 1000)}, "range"),
        ({"speed_rpm": (100, 3000)}, "factor of 2"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"geometry": (9, 8, 39)}, "Geometry"),
        ({"channels": ["a", "b"]}, "channels"),
    ],
)
def test_bad_input_names_the_cause(changes, cause, random):
    given = {"x": random.normal(size=4096), "sample_rate": 1e4, "speed_rpm": 1800, "geometry": Geometry(9, 8, 39)}
    with pytest.raises(RulcoreError, match=cause):
        rulcore.diagnose_signal(**given | changes)


@pytest.mark.parametrize("signal", [np.ones(9999), np.eye(1, 9999, 50)[0], np.sin(np.arange(9999)), np.arange(9999)])
def test_odd_signals_get_no_fault(signal):
    assert judged(XJTU, signal).fault is None


def test_one_line_is_no_verdict(random):
    swell = 1 + 0.8 * np.sin(2 * np.pi * 115.6 * XJTU.times)
    diagnosis = diagnose(bearing_of(XJTU, [swell * random.normal(size=XJTU.samples)]))
    assert diagnosis.fault is None
    assert diagnosis.evidence[0].family.harmonics[0].height > 20


def test_a_narrow_band_shows_what_a_loud_rumble_hides(random):
    spectrum = np.fft.rfft(random.normal(size=XJTU.samples))
    rumble = 100 * np.fft.irfft(spectrum * (np.arange(len(spectrum)) < 1000))
    diagnosis = diagnose(bearing_of(XJTU, noisy(XJTU, random, rumble + 8 * defect(XJTU, random, "outer_race"))))
    assert diagnosis.fault == "outer_race"
    assert diagnosis.evidence[0].band is not None


def test_short_snapshots_say_what_they_cannot_resolve(random):
    signals = noisy(PRONOSTIA, random, *(8 * defect(PRONOSTIA, random, "outer_race") for _ in range(20)))
    diagnosis = diagnose(bearing_of(PRONOSTIA, signals))
    assert (diagnosis.fault, len(diagnosis.snapshots)) == ("outer_race", 16)
    assert "cage" in diagnosis.unresolved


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


def test_plain_envelope_spectra_still_give_a_verdict_and_say_so(random):
    bearing = bearing_of(XJTU, noisy(XJTU, random, 0, 10 * defect(XJTU, random, "inner_race")))
    plain = bearing.without([name for name in bearing.group("envelope").columns if "modulation" in name])
    assert faults_by_snapshot(plain).tolist() == ["", "inner_race"]
    assert "plain envelope spectra" in diagnose(plain).summary
    assert "plain" not in diagnose(bearing).summary


def machine_of(random, **sizes):
    """Bearings that hear one outer race, each at its own size in each snapshot."""
    impacts = defect(XJTU, random, "outer_race")
    return [
        bearing_of(XJTU, noisy(XJTU, random, *np.outer(own, impacts)), name=name, machine="pump")
        for name, own in sizes.items()
    ]


def test_a_line_is_put_down_to_the_bearing_where_it_is_strongest(random):
    machine = machine_of(random, near=[0, 4, 10], source=[0, 10, 25], far=[0, 2, 5], deaf=[0, 0, 0])
    found = [diagnose(bearing, others=machine) for bearing in machine]
    assert [one.fault for one in found] == [None, "outer_race", None, None]
    assert [one.heard_from for one in found] == ["source", None, "source", None]
    assert "come from source" in found[0].summary
    elsewhere = replace(machine[1], facts=replace(machine[1].facts, machine="fan"))
    assert diagnose(machine[0], others=[elsewhere]).fault == "outer_race"


def test_a_bearing_that_showed_the_line_first_keeps_its_fault(random):
    machine = machine_of(random, first=[8, 8, 8], later=[0, 0, 25])
    assert [diagnose(bearing, snapshot=3, others=machine).fault for bearing in machine] == ["outer_race"] * 2


def test_a_cached_bearing_finds_its_neighbours(random, tmp_path):
    impacts = defect(XJTU, random, "outer_race")
    for name, size in (("source", 25), ("near", 10)):
        facts = bearing_of(XJTU, [impacts], name=name, machine="pump").facts
        rulcore.extract_arrays(
            np.array([noisy(XJTU, random, size * impacts)]), facts, cache=tmp_path, features=["envelope"]
        )
    assert [diagnose(bearing).heard_from for bearing in rulcore.Cache(tmp_path)] == ["source", None]


@pytest.mark.parametrize("samples", [12_000, 60_000])
def test_noise_makes_lines_no_more_often_than_the_margin_allows(samples, random):
    """Three harmonics by chance, in any of the thousand families tried, should have the stated rate."""
    rig = replace(RIGS["6205"], samples=samples)
    spectra = [judged(rig, random.normal(size=(2, samples))).spectrum for _ in range(20)]
    share = np.mean([one.largest("height") >= one.margin for one in spectra])
    assert FALSE_ALARM_RATE / 100 < 1000 * share**3 < FALSE_ALARM_RATE


def test_looseness_does_not_hide_a_fault_whose_cage_sidebands_fall_on_its_harmonics(random):
    rig = RIGS["6205"]
    loose = 15 * knocks(rig, random, rig.speed_rpm / 60, jitter=0)
    assert verdicts(rig, random, 10 * defect(rig, random, "outer_race") + loose) == [["outer_race"]]


def test_one_stray_knock_hides_nothing(random):
    signal = 8 * defect(XJTU, random, "outer_race")
    signal[9000:9400] += 300 * random.normal(size=400)
    assert verdicts(XJTU, random, signal) == [["outer_race"]]


def test_blades_are_no_fault_where_nothing_confirms_the_speed(random):
    signals = [12 * knocks(IMS, random, 7 * speed * IMS.speed_rpm / 60, jitter=0) for speed in (0.995, 1.003, 1.006)]
    assert verdicts(IMS, random, *signals) == [[]] * 3


def test_a_ball_that_strikes_one_race_harder_is_a_ball_fault(random):
    rig = RIGS["6205"]
    rates = rulcore.fault_frequencies(Geometry(*rig.geometry), rig.speed_rpm)
    signal = 15 * defect(rig, random, "ball", jitter=0) * np.where(rig.times * rates.bsf % 1 < 0.5, 1, 0.6)
    assert verdicts(rig, random, signal + 0.3 * shaft_harmonics(rig, random)) == [["ball"]]


@pytest.mark.parametrize("fault", ["outer_race", "cage"])
def test_a_bearing_with_many_rollers_in_a_long_recording(fault, random):
    rig = Rig(12_000, 120_000, 900, (28, 22, 260, 10))
    assert verdicts(rig, random, 25 * defect(rig, random, fault, jitter=0.001)) == [[fault]]


def test_a_neighbour_that_was_fitted_later_can_still_be_the_source(random):
    hearer, source = machine_of(random, hearer=[8, 0, 8], source=[25])
    source = replace(source, snapshots=np.array([3]))
    assert diagnose(hearer, snapshot=3, others=[source]).heard_from == "source"


def test_a_long_recording_is_judged_on_nearly_all_of_its_samples():
    run = rulcore.simulate_bearing(snapshots=1, samples=600_011, fault="inner_race", severity=2)
    found = rulcore.diagnose_signal(run.snapshots[0, 0], 25_600, speed_rpm=2100, geometry=run.facts.geometry)
    assert found.fault == "inner_race"
    assert found.spectrum.segments * 25_600 / found.spectrum.frequencies[1] == pytest.approx(600_011, rel=0.02)
