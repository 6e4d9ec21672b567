import json

import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main

ONSET = 21


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    for seed, (name, fault) in enumerate({"Worn": "outer_race", "Other": "outer_race", "Healthy": None}.items()):
        life = rulcore.simulate_bearing(name=name, snapshots=30, onset=ONSET, fault=fault, severity=20, seed=seed)
        features = ["statistics", "entropy", "envelope"]
        rulcore.extract_arrays(life.snapshots, life.facts, cache=folder, features=features, samples=1024)
    return folder


def health(cache, *arguments):
    return CliRunner().invoke(main, ["health", *map(str, arguments), "--cache", str(cache)], catch_exceptions=False)


@pytest.mark.parametrize(("method", "onset"), [("statistics", ONSET + 2), ("pca", ONSET)])
def test_json_has_the_onset_and_the_spectra_on_both_sides(cache, method, onset):
    result = json.loads(health(cache, "Worn", "--method", method, "--json").stdout)
    assert (result["onset"], len(result["index"])) == (onset, 30)
    checks = [(check["snapshot"], check["diagnosis"]["fault"]) for check in result["spectrum_checks"]]
    assert checks == [(ONSET - 1, None), (onset, "outer_race")]


def test_a_sound_bearing_has_no_onset(cache):
    result = json.loads(health(cache, "Healthy", "--json").stdout)
    assert (result["onset"], result["spectrum_checks"]) == (None, [])
    assert "no onset" in health(cache, "Healthy").stdout


def test_text_and_plot(cache, tmp_path):
    text = health(cache, "Worn", "--plot", tmp_path / "health.png").stdout
    assert f"onset at snapshot {ONSET + 2}" in text
    assert "Outer race" in text
    assert (tmp_path / "health.png").read_bytes().startswith(b"\x89PNG")


def test_the_state_and_its_episodes_are_shown(tmp_path):
    rows = [f"A,{snapshot},{2 if 20 < snapshot <= 30 else 0.1 if snapshot > 45 else 1}" for snapshot in range(1, 51)]
    (tmp_path / "table.csv").write_text("\n".join(["bearing,snapshot,x_rms", *rows]))
    rulcore.import_table(tmp_path / "table.csv", interval=60, cache=tmp_path / "cache")
    reason = "The vibration level (x) is 2.0 times its baseline."
    result = json.loads(health(tmp_path / "cache", "A", "--json").stdout)
    assert result["episodes"] == [{"state": "alarm", "start": 23, "end": 35, "reason": reason}]
    assert (result["state"], result["since"], result["states"][22], result["running"][-1]) == ("ok", 36, "alarm", False)
    text = health(tmp_path / "cache", "A").stdout
    assert all(words in text for words in (reason, "ok (stopped)", "ok since snapshot 36. Stopped or idling."))


def test_a_table_has_the_alarm_alone(tmp_path):
    rows = [f"A,{snapshot},{1 + 2 * (snapshot > 20) + snapshot / 1000}" for snapshot in range(1, 31)]
    (tmp_path / "table.csv").write_text("\n".join(["bearing,snapshot,x_rms", *rows]))
    rulcore.import_table(tmp_path / "table.csv", interval=60, cache=tmp_path / "cache")
    result = json.loads(health(tmp_path / "cache", "A", "--json").stdout)
    assert (result["onset"], result["spectrum_checks"]) == (23, [])
    refusal = health(tmp_path / "cache", "A", "--method", "pca")
    assert refusal.exit_code == 1
    assert "--features entropy" in refusal.stderr
