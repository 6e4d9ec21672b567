import json

import numpy as np
import pytest
import scipy.io
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main


@pytest.fixture(scope="module")
def diagnose(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    for name, features in (("Worn", ["envelope"]), ("Bare", ["statistics"])):
        life = rulcore.simulate_bearing(name=name, snapshots=6, fault="inner_race", seed=len(features[0]))
        rulcore.extract_arrays(life.snapshots, life.facts, cache=cache, features=features)
    return lambda *words: CliRunner().invoke(main, ["diagnose", *map(str, words), "--cache", str(cache)])


def test_the_verdict_comes_with_its_evidence(diagnose):
    text = diagnose("Worn").stdout
    assert "Inner race fault" in text
    assert all(word in text for word in ("107.9", "172.1", "144.7", "13.5", "depth"))


def test_json_and_a_plot(diagnose, tmp_path):
    result = json.loads(diagnose("Worn", "--json", "--plot", tmp_path / "plot.png").stdout)
    evidence = result["evidence"][0]
    assert result["fault"] == evidence["fault"] == "inner_race"
    assert evidence["strength"] > evidence["margin"]
    assert [harmonic["order"] for harmonic in evidence["harmonics"]][:3] == [1, 2, 3]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_named_snapshot(diagnose):
    result = json.loads(diagnose("Worn", "--snapshot", 1, "--json").stdout)
    assert (result["fault"], result["snapshots"]) == (None, [1])


def test_missing_spectra_name_the_command(diagnose):
    result = diagnose("Bare")
    assert result.exit_code == 1
    assert "--features envelope" in result.stderr


GEOMETRY = "8,7.92,34.55"


@pytest.fixture(scope="module")
def samples():
    return rulcore.simulate_bearing(snapshots=1, samples=25_600, fault="inner_race").snapshots[0].T


@pytest.mark.parametrize(
    "options",
    [
        ("--rpm", 2100, "--geometry", GEOMETRY),
        ("--rpm", "1500-2500", "--geometry", "bpfo=3.083,bpfi=4.917,bsf=2.067"),
        ("--rpm", 2100, "--geometry", GEOMETRY, "--columns", 2),
    ],
)
def test_a_file_needs_no_cache(diagnose, samples, options, tmp_path):
    np.savetxt(tmp_path / "pump.csv", samples, delimiter=",", header="x,y", comments="")
    words = (tmp_path / "pump.csv", "--sample-rate", 25_600, *options, "--json", "--plot", tmp_path / "plot.svg")
    result = json.loads(diagnose(*words).stdout)
    assert (result["fault"], result["suspected"], result["speed_confirmed"]) == ("inner_race", None, True)
    assert result["speed_rpm"] == pytest.approx(2100, rel=0.005)
    assert "band used" in (tmp_path / "plot.svg").read_text()


def test_a_file_s_own_speed_or_tachometer_is_used(diagnose, samples, tmp_path):
    scipy.io.savemat(tmp_path / "105.mat", {"X105_DE_time": samples[:, :1], "X105RPM": 2100})
    pulses = 5.0 * (np.arange(25_600) * 35 / 25_600 % 1 < 0.1)
    np.savetxt(tmp_path / "run.csv", np.c_[samples, pulses], delimiter=",", header="x,y,tacho", comments="")
    for name in ("105.mat", "run.csv"):
        assert "Inner race fault" in diagnose(tmp_path / name, "--sample-rate", 25_600, "--geometry", GEOMETRY).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("a.npy", "--sample-rate", 25_600, "--rpm", 2100), "needs --geometry"),
        (("a.npy", "--sample-rate", 25_600, "--geometry", GEOMETRY), "Give --rpm"),
        (("a.npy", "--rpm", 2100, "--geometry", GEOMETRY), "--sample-rate"),
        (("a.npy", "--sample-rate", 25_600, "--rpm", "fast", "--geometry", GEOMETRY), "--rpm"),
        (("a.npy", "--sample-rate", 25_600, "--rpm", "100-900", "--geometry", GEOMETRY), "factor of 2"),
        (("a.npy", "--sample-rate", 25_600, "--rpm", 2100, "--geometry", "8,7.92"), "BALLS,BALL_MM"),
        (("b.npy", "--rpm", 2100, "--geometry", GEOMETRY), "no file b.npy"),
    ],
)
def test_what_a_file_lacks_is_asked_for(diagnose, samples, words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", samples)
    result = diagnose(*words)
    assert isinstance(result.exception, SystemExit)
    assert cause in result.stderr


@pytest.mark.parametrize("race", ["Inner", "Outer"])
def test_the_mfpt_files_state_their_rate_and_speed(diagnose, race, real_data):
    file = real_data / "faults" / "mfpt" / f"{race}RaceFault_vload_1.mat"
    assert f"{race} race fault" in diagnose(file, "--geometry", "8,5.969,31.623").stdout


def test_a_dead_tachometer_that_nobody_named_gives_way_to_the_stated_speed(diagnose, samples, tmp_path):
    np.savetxt(tmp_path / "a.csv", np.c_[samples, 0 * samples[:, 0]], delimiter=",", header="x,y,tacho", comments="")
    words = (tmp_path / "a.csv", "--sample-rate", 25_600, "--rpm", 2100, "--geometry", GEOMETRY)
    assert "Inner race fault" in diagnose(*words).stdout
    assert diagnose(*words, "--tachometer", "tacho").exit_code == 1
