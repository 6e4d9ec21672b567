import json

import pytest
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
