from dataclasses import astuple

import numpy as np
import pytest

import rulcore
from rulcore import FaultOrders, Geometry, RulcoreError, fault_frequencies
from rulcore.core.geometry import parse_geometry

UER204 = Geometry(8, 7.92, 34.55)


@pytest.mark.parametrize(
    ("speed", "published"),
    [
        (2100, (107.907, 172.093, 72.330, 13.488)),
        (2250, (115.615, 184.385, 77.496, 14.452)),
        (2400, (123.323, 196.677, 82.663, 15.415)),
    ],
)
def test_xjtu_sy(speed, published):
    rates = fault_frequencies(UER204, speed)
    assert (rates.bpfo, rates.bpfi, rates.bsf, rates.ftf) == pytest.approx(published, abs=5e-4)


def test_the_contact_angle_counts():
    assert fault_frequencies(Geometry(16, 8.407, 71.501, 15.17), 2000).bpfo == pytest.approx(236.4, abs=0.05)


@pytest.mark.parametrize(
    ("geometry", "speed", "cause"),
    [(UER204, 0, "speed_rpm"), (UER204, float("nan"), "speed_rpm"), (Geometry(8, 34.55, 7.92), 2100, "pitch")],
)
def test_impossible_facts_are_refused(geometry, speed, cause):
    with pytest.raises(RulcoreError, match=cause):
        fault_frequencies(geometry, speed)


@pytest.mark.parametrize("turns", [1, 2])
def test_published_orders_give_the_frequencies_of_their_geometry(turns):
    random = np.random.default_rng(0)
    for balls in random.integers(5, 40, 300):
        geometry = Geometry(int(balls), random.uniform(1.4, 3) / balls * 100, 100, random.uniform(0, 45))
        _, bpfo, bpfi, bsf, ftf = astuple(fault_frequencies(geometry, 60))
        orders = FaultOrders(bpfo=round(bpfo, 2), bpfi=round(bpfi, 2), bsf=round(turns * bsf, 2), ftf=round(ftf, 3))
        expected = astuple(fault_frequencies(geometry, 1480))
        assert astuple(fault_frequencies(orders, 1480)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9,7.94,39.04", Geometry(9, 7.94, 39.04)),
        ("8, .235, 1.245, 15", Geometry(8, 0.235, 1.245, 15)),
        ("BPFI=5.415, BPFO=3.585, BSF=4.714", FaultOrders(bpfo=3.585, bpfi=5.415, bsf=2.357)),
    ],
)
def test_a_command_line_gives_either(text, expected):
    assert parse_geometry(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3.585,5.415,2.357,0.398", "by name"),
        ("9,7.94", "BALLS"),
        ("9,7,94,39,04", "BALLS"),
        ("9,39.04,7.94", "less than pitch"),
        ("9,nan,39", "ball_diameter_mm must be"),
        ("bpfo=3.585,bpfi=5.415", "also needs bsf"),
        ("bpfo=3.585,bpfi=5.415,bsf=2.357,balls=9", "either"),
        ("bpfo=5.415,bpfi=3.585,bsf=2.357", "Swap"),
        ("bpfo=3.585,bpfi=5.145,bsf=2.357", "number of balls"),
        ("bpfo=107.55,bpfi=162.45,bsf=70.7", "in Hz"),
        ("bpfo=3.585,bpfi=5.415,bsf=0.398", "bsf is about 2.36"),
        ("bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.602", "ftf is 0.398"),
    ],
)
def test_what_no_bearing_has_is_refused(text, cause):
    with pytest.raises(RulcoreError, match=cause):
        parse_geometry(text)


def test_orders_diagnose_and_survive_the_cache_and_an_export(tmp_path):
    run = rulcore.simulate_bearing(snapshots=6, fault="outer_race", samples=16384)
    (folder := tmp_path / "rig/pump").mkdir(parents=True)
    for number, samples in enumerate(run.snapshots, 1):
        np.save(folder / f"{number}.npy", samples.T)
    (folder / "rulcore.toml").write_text(
        f"speed_rpm = {run.facts.speed_rpm}\n[geometry]\nBPFO = 3.083\nBPFI = 4.917\nBSF = 4.133"
    )
    cache = rulcore.Cache(tmp_path / "cache")
    rulcore.extract(folder, cache=cache, sample_rate=run.facts.sample_rate, interval=60, features=["envelope"])
    assert rulcore.diagnose(cache["pump"]).fault == "outer_race"
    rulcore.export_table(tmp_path / "out.csv", cache=cache)
    (back,) = rulcore.import_table(tmp_path / "out.csv", cache=tmp_path / "back")
    assert back.facts.geometry == cache["pump"].facts.geometry == FaultOrders(bpfo=3.083, bpfi=4.917, bsf=4.133 / 2)
