import runpy

import pytest

from tests.processes import ROOT
from tests.rigs import simulated, write_bearing


def test_the_bench_sets_every_model_against_the_baselines(tmp_path, capsys):
    pytest.importorskip("keras")
    for seed, snapshots in enumerate((14, 18)):
        write_bearing(tmp_path / "rig" / f"B{seed}", simulated(snapshots, seed=seed).snapshots)
    runpy.run_path(str(ROOT / "examples" / "bench.py"))["main"](tmp_path / "rig", tmp_path / "cache")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in capsys.readouterr().out.splitlines()]
    header, means = (next(row for row in rows if row[:1] == [name]) for name in ("bearing", "mean"))
    scores = dict(zip(header[1:], map(float, means[1:]), strict=True))
    assert {"forest+crossings", "forest+sampen-m1", "forest+sampen-m3", "gru", "age"} <= scores.keys()
    assert scores["forest"] < scores["constant"]
