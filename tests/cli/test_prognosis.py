import json
import shlex

import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from tests.lives import copy_of, worn_bearing, write_table
from tests.spy import register_spy

BEARINGS = [worn_bearing(f"B{n}", n, condition="slow" if n < 80 else "fast") for n in (40, 50, 60, 70, 80)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    register_spy(monkeypatch)
    add("rig", BEARINGS, tmp_path)
    return rulcore.Cache("my cache")


def add(dataset, bearings, folder):
    rulcore.import_table(write_table(folder / f"{dataset}.csv", bearings), interval=60, cache="my cache")


def run(command, status=0):
    result = CliRunner().invoke(main, [*shlex.split(command), "--cache", "my cache"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(command):
    return json.loads(run(f"{command} --json").stdout)


def test_train_then_predict(tmp_path):
    assert run_json("train m.h5 --bearings B40,B50")["model"] == "default"
    result = run_json("predict m.h5 B60 --plot p.png")
    assert [row["snapshot"] for row in result["rows"]] == list(range(1, 61))
    assert all(row["minutes_low"] <= row["minutes_left"] <= row["minutes_high"] for row in result["rows"])
    assert (tmp_path / "p.png").stat().st_size
    assert "uncalibrated 90% interval" in run("predict m.h5 B60").stdout


def test_a_running_bearing_is_predicted_but_never_trained_on(cache):
    cache.mark("B60", failed=False)
    assert "not marked failed (see `rulcore mark`): rig/B60" in run("train m.h5 --model spy").stderr
    result = run_json("predict m.h5 B60")
    assert result["rmse"] is None
    assert list(result["rows"][0]) == ["snapshot", "age_minutes", "fraction", "raw_fraction"]
    assert "rulcore mark rig/B60 --failed" in run("train m.h5 --model similarity --bearings B40,B60", status=1).stderr


def test_the_command_in_the_refusal_works(tmp_path):
    run("train 'my model.h5' --model spy --preset paper --set start=3 --set attention=true --seed 2")
    add("copies", [copy_of(BEARINGS[1], "Other", rows=slice(30))], tmp_path)
    words = shlex.split(run("predict 'my model.h5' Other", status=1).stderr.splitlines()[-1])
    assert CliRunner().invoke(main, words[1:]).exit_code == 0
    old, new = rulcore.load_model("my model.h5"), rulcore.load_model(words[2])
    assert (new.settings, new.seed) == (old.settings, old.seed)
    assert new.bearings == ["rig/B40", "rig/B60", "rig/B70", "rig/B80"]
    run(f"predict '{words[2]}' Other")


def test_the_refusal_names_the_cache_that_holds_the_training_bearings(tmp_path):
    run("train m.h5 --model age")
    rulcore.import_table(write_table(tmp_path / "new.csv", BEARINGS[:1]), interval=60, cache="elsewhere")
    refusal = CliRunner().invoke(main, ["predict", "m.h5", "B40", "--cache", "elsewhere"]).stderr
    assert shlex.split(refusal.splitlines()[-1])[-2:] == ["--cache", str(tmp_path.resolve() / "my cache")]


def test_the_refusal_quotes_odd_names(tmp_path):
    add("odd", [worn_bearing(name, 30) for name in ("plain", '"left, $rear"')], tmp_path)
    run("train m.h5 --model age --dataset odd")
    words = shlex.split(run("predict m.h5 plain", status=1).stderr.splitlines()[-1])
    assert CliRunner().invoke(main, words[1:]).exit_code == 0
    assert rulcore.load_model(words[2]).bearings == ["odd/left, $rear"]


def test_several_data_sets(tmp_path):
    add("second", [worn_bearing("B40", 41), worn_bearing("B50", 51), copy_of(BEARINGS[4], rows=slice(30))], tmp_path)
    assert "--dataset" in run("train m.h5 --model age", status=1).stderr
    assert run_json("train m.h5 --model age --dataset second")["bearings"] == ["second/B40", "second/B50"]
    assert run_json("train m.h5 --model age --dataset rig --bearings B40")["bearings"] == ["rig/B40"]
    assert "cut-off copy of rig/B80" in run("train m.h5 --bearings Copy", status=1).stderr
    result = run("evaluate --model age")
    assert "each data set apart" in result.stderr
    assert result.stdout.count("leave one bearing out") == 2
    assert list(run_json("evaluate --model age --dataset second")["models"]["age"]["bearings"]) == [
        "second/B40",
        "second/B50",
    ]


def test_train_leaves_other_files_alone(tmp_path):
    before = (tmp_path / "rig.csv").read_bytes()
    assert "left alone" in run("train rig.csv", status=1).stderr
    assert (tmp_path / "rig.csv").read_bytes() == before


def test_plain_evaluate(tmp_path):
    models = run_json("evaluate --plot e.png")["models"]
    assert list(models) == ["default", "constant", "age"]
    assert all(0 < model["rmse"] < 0.5 and len(model["bearings"]) == 5 for model in models.values())
    assert (tmp_path / "e.png").stat().st_size
    text = run("evaluate").stdout
    assert f"{models['default']['rmse']:.3f}" in text
    assert "after onset" in text
    assert "uncalibrated" not in text


def test_evaluate_with_every_option():
    command = "evaluate --model spy --pool condition --seeds 2 --sweep size=1,2 --sweep mode=plain,fancy --shuffled"
    result = run(f"{command} --set offset=0.1")
    assert "Alone in their condition, so predicted from the other conditions: rig/B80" in result.stderr
    assert "[8] spy size=2 mode=fancy shuffled, before smoothing" in result.stdout
    within = run("evaluate --model spy --within-bearing --bearings B80 --train-from 40 --train-until 70").stdout
    assert within.startswith("rig, within-bearing")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train m.h5 --set epochs", 2, "KEY=VALUE"),
        ("train m.h5 --bearings ,", 1, "names no bearing"),
        ("predict missing.h5 B40", 1, "no model file missing.h5"),
        ("predict rig.csv B40", 1, "not a rulcore model"),
        ("evaluate --model oracle", 1, "Choose from: default"),
        ("evaluate --model spy --set groups=envelope", 1, "--features envelope"),
        ("measures x_colour", 1, "no feature 'x_colour'"),
    ],
)
def test_bad_input_is_named(command, status, message):
    assert message in run(command, status).stderr


def test_measures():
    assert {row["indicator"] for row in run_json("measures")["rows"]} == {"x_kurtosis", "x_rms"}
    (row,) = run_json("measures --index statistics")["rows"]
    assert (row["indicator"], row["bearings"]) == ("statistics index", 5)
    assert "prognosability" in run("measures x_rms").stdout


def test_a_prediction_from_a_dead_sensor_says_so(tmp_path):
    run("train m.h5")
    add("dead", [copy_of(BEARINGS[0], "D", change=lambda values: 0 * values)], tmp_path)
    assert "channel x is flat or silent in 40 of 40" in run("predict m.h5 D").stdout
    assert "flat or silent" in run_json("predict m.h5 D")["notes"][0]


def test_a_users_model_trains_by_module_and_name_and_its_file_imports_nothing(tmp_path):
    run("train m.h5 --model tests.prognosis.test_estimator:Savable --bearings B40 --set level=0.2")
    assert "--model MODULE:NAME" in run("predict m.h5 B50", 1).stderr
    assert "20% of the life left" in run("predict m.h5 B50 --model tests.prognosis.test_estimator:Savable").stdout
    assert "cannot be saved" in run("train other.h5 --model tests.prognosis.test_estimator:Level", 1).stderr
    assert not (tmp_path / "other.h5").exists()
