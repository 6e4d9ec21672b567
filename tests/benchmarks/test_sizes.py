import inspect
import json
from pathlib import Path

from click.testing import CliRunner

import rulcore
from benchmarks import sizes
from benchmarks.sizes_case import Case
from rulcore.cli.main import main


def test_every_command_and_public_function_has_a_case():
    functions = {name for name in rulcore.__all__ if inspect.isfunction(getattr(rulcore, name))}
    methods = {f"Cache.{name}" for name in vars(rulcore.Cache) if not name.startswith("_")}
    commands = {f"rulcore {name}" for name in main.commands}
    assert (functions | methods | commands) - {name for case in sizes.all_cases() for name in case.covers} == set()


def test_cases_are_picked_by_name_and_listed_worst_first(monkeypatch, tmp_path):
    now = [0.0]

    def taking(seconds):
        def prepare(size):
            Path("made-anew").mkdir()
            return lambda: now.append(now[-1] + seconds(size))

        return prepare

    costs = {"quick sum": lambda n: n, "slow sum": lambda n: 50 * n, "square sum": lambda n: n * n, "other": abs}
    monkeypatch.setattr(sizes, "all_cases", lambda: [Case(name, 2, "rows", taking(s)) for name, s in costs.items()])
    monkeypatch.setattr(sizes, "_processor_time", lambda: now[-1])
    monkeypatch.setattr(sizes, "_REPEAT_SECONDS", 0)
    result = CliRunner().invoke(sizes.main, ["sum", "--cpu", "--json", str(tmp_path / "sizes.json")])
    rows = json.loads((tmp_path / "sizes.json").read_text())
    assert [(row["case"], row["ratio"]) for row in rows] == [("square sum", 100), ("slow sum", 10), ("quick sum", 10)]
    assert result.stdout.count("too steep") == 1
    assert "quick sum; slow sum" in CliRunner().invoke(sizes.main, ["product"]).output
