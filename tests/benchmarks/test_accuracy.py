import json

import pytest
from click.testing import CliRunner

import rulcore
from benchmarks import published
from benchmarks.accuracy import main
from benchmarks.study import Table
from rulcore.prognosis import ESTIMATORS
from tests.lives import worn_bearing, write_table
from tests.spy import Spy, register_spy


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def fits(monkeypatch):
    """A spy stands in for every network: they have tests of their own, and take a second each to compile."""
    for name in (*published.PAPER_1_MODELS, *published.PAPER_2_SCORES):
        monkeypatch.setitem(ESTIMATORS, name, "tests.spy:NetworkSpy")
    monkeypatch.setattr(Spy, "is_built_in", True)
    return register_spy(monkeypatch)


def tables_of(*arguments):
    (tables,) = json.loads(run(*arguments, "--seeds", 1, "--json"))["datasets"].values()
    return {table["title"]: table["rows"] or table["note"] for table in tables}


def test_a_table_runs_what_it_allows_beside_the_papers_figures_and_resumes(tmp_path, fits):
    lives = {"Bearing1_1": 123, "Bearing1_2": 99, "Bearing3_1": 2538}
    table = write_table(tmp_path / "t.csv", [worn_bearing(name, length) for name, length in lives.items()])
    tables = tables_of(table, "--cache", tmp_path / "cache", "--sweeps")
    assert [row["literature"] for row in tables["Onset of damage"]] == ["76 to 79", None, None]
    assert "`paper-1`: It needs the envelope features" in tables["Not run"]
    assert len(tables["Paper 2, leave one bearing out"]) == 5 + 2 + 2
    assert "0.0302" in tables["Paper 2, within-bearing"][0]["paper 2: MAE, MSE, RMSE, MAPE, R2"]
    sweeps = [rows for title, rows in tables.items() if "sweep" in title]
    assert list(map(len, sweeps)) == [8, 5, 16]
    assert (sweeps[0][2]["train_from"], sweeps[0][2]["paper 2: RMSE"]) == (2284, 0.0632)

    fits.clear()
    assert tables_of(table, "--cache", tmp_path / "cache", "--sweeps") == tables
    assert not fits


def test_cached_spectra_add_paper_1_and_the_ablation(tmp_path, fits):
    for seed in range(3):
        life = rulcore.simulate_bearing(name=f"B{seed}", snapshots=40 + seed, samples=4096, seed=seed)
        rulcore.extract_arrays(life.snapshots, life.facts, cache=tmp_path, features=["envelope"])
    tables = tables_of("--cache", tmp_path, "--parts", "onsets,paper-1,default")
    models = [row["model"] for row in tables["Paper 1: means over bearings"]]
    assert models == ["cae-bilstm", "cae-bilstm shuffled", "cae", "spectrum-bilstm", "constant", "age"]
    assert [row["model"] for row in tables["The default model, by feature group"]] == ["statistics", "envelope"]
    assert len(tables["Spectra at the onset by the default alarm"]) == 3
    assert "| default (uncalibrated) |" in run("--cache", tmp_path, "--parts", "default")


def test_the_papers_table_2_has_the_means_that_are_quoted():
    proposed = [scores[0] for scores in published.PAPER_1_SCORES.values()]
    means = [sum(column) / len(proposed) for column in zip(*proposed, strict=True)]
    assert (means[0], means[2]) == pytest.approx((0.253, 0.995), abs=5e-4)


def test_markdown_drops_empty_columns_and_keeps_names_as_text():
    table = Table("T", [{"bearing": "a|b", "RMSE": 0.12345, "paper": None}], "Note.")
    assert table.markdown() == "### T\n\n| bearing | RMSE |\n| --- | --- |\n| a\\|b | 0.123 |\n\nNote."
