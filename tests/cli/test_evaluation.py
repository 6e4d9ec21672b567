import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from tests.lives import with_facts, worn_bearing, write_table


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rigs = {"rig": [worn_bearing(name, 30 + n) for n, name in enumerate("ABCD")]}
    rigs["other"] = [worn_bearing("X", 41), worn_bearing("Y", 42), with_facts(worn_bearing("Z", 43), failed=False)]
    for dataset, bearings in rigs.items():
        rulcore.import_table(write_table(tmp_path / f"{dataset}.csv", bearings), interval=60)


def run(options, status=0):
    result = CliRunner().invoke(main, ["evaluate", "--model", "age", *shlex.split(options)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("options", "training", "protocol"),
    [
        ("--bearings A,B", {"A": "BCD", "B": "ACD"}, "leave one bearing out"),
        ("--test A,B", {"A": "CD", "B": "CD"}, "holdout"),
        ("--train B,X --test A", {"A": "BX"}, "holdout"),
        ("--train rig,other --test A", {"A": "BCDXY"}, "holdout"),
        ("--train rig --test other", {"X": "ABCD", "Y": "ABCD"}, "cross-dataset holdout"),
        ("--protocol cross-dataset --test A", {"A": "XY"}, "cross-dataset holdout"),
    ],
)
def test_splits(options, training, protocol):
    result = json.loads(run(f"{options} --json").stdout)
    rows = result["models"]["age"]["bearings"]
    assert {name[-1]: "".join(own[-1] for own in row["trained_on"]) for name, row in rows.items()} == training
    assert result["protocol"].partition(":")[0] == protocol


def test_formats_and_files():
    printed = run("--label onset --format csv --save a.json --save a.csv --save a.tex --save a.md").stdout
    assert printed == Path("a.csv").read_text()
    assert [line.split(",")[0] for line in printed.splitlines()] == ["dataset", "other", "other", "rig", "rig"]
    assert json.loads(Path("a.json").read_text())["label"] == "onset"
    assert run("--label onset --format markdown --table means").stdout.count("onset label") == 2
    assert Path("a.tex").read_text().startswith(r"\begin{table}")


def test_the_challenge_on_simulated_bearings(tmp_path):
    bearings = [worn_bearing("Bearing3_1", 515), worn_bearing("Bearing2_7", 230).until(172)]
    rulcore.import_table(write_table(tmp_path / "phm.csv", bearings), interval=10)
    text = run("--protocol phm2012").stdout
    assert text.startswith("phm, phm2012 (incomplete)")
    assert "1 of the 11 test bearings" in text
    assert json.loads(run("--protocol phm2012 --json").stdout)["models"]["age"]["challenge_score"] is None


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--train A", 2, "goes with --test"),
        ("--test A --bearings B", 2, "either --test"),
        ("--json --format csv", 2, "--json"),
        ("--test ,", 1, "names no bearing"),
        ("--test rig", 1, "cross-dataset"),
        ("--train A --test A", 1, "never train"),
        ("--test Z", 1, "rulcore mark"),
        ("--table challenge", 1, "no table 'challenge'"),
        ("--save rig.csv", 1, "came from"),
        ("--save a.txt", 1, "must end in"),
        ("--dataset third", 1, "no data set 'third'"),
    ],
)
def test_bad_requests(options, status, message):
    assert message in run(options, status).stderr
