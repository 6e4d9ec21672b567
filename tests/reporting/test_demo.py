import re
import shlex

import pytest
from click.testing import CliRunner

import rulcore
from rulcore import demo
from rulcore.cli.main import main
from rulcore.demo import Run


def rulcore_command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    runs = {"Demo1": Run("outer_race", 13, 8), "Demo2": Run("ball", 12, 7), "Demo3": Run("cage", 14, 2, recorded=9)}
    monkeypatch.setattr(demo, "RUNS", runs)
    monkeypatch.setattr(demo, "FEATURE_SAMPLES", 256)


def test_the_demo_runs_the_chain_and_so_do_the_commands_that_it_prints(tmp_path):
    folder = tmp_path / "my demo"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    result = rulcore_command("demo", folder, "--no-keras")
    assert result.exit_code == 0, result.output
    assert "Demo2: ball (simulated: ball)" in result.stdout
    assert (folder / "prediction.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "report.html").read_text().count("<figure") == 24
    assert (folder / "notes.txt").read_text() == "mine"
    bearings = rulcore.Cache(folder / "data_cache").bearings("simulated")
    assert [(len(bearing), bearing.facts.failed) for bearing in bearings] == [(13, True), (12, True), (9, False)]

    commands = [shlex.split(line) for line in re.findall(r"\$ rulcore (.*)", result.stdout)]
    assert [words[0] for words in commands] == ["extract", "health", "diagnose", "train", "predict", "status", "report"]
    assert [rulcore_command(*words).exit_code for words in commands[:-1]] == [0] * 5 + [
        rulcore.fleet_status(folder / "data_cache")[0].exit_status
    ]


def test_a_second_run_reuses_the_files_and_a_cache_can_be_named(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "write_report", lambda *arguments, **options: None)
    monkeypatch.chdir(tmp_path)
    times = []
    for _ in range(2):
        assert rulcore_command("demo", "--no-keras", "--cache", "elsewhere").exit_code == 0
        times.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("rulcore-demo/data/*/*")})
    assert len(times[0]) == 34
    assert times[0] == times[1]
    assert len(rulcore.Cache("elsewhere").names()) == 3
    assert not (tmp_path / "rulcore-demo" / "data_cache").exists()


def test_a_users_files_are_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    result = rulcore_command("demo", tmp_path)
    assert result.exit_code == 1
    assert "report.html" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "mine")]
