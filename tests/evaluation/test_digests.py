import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rulcore
from rulcore.cache.group_files import GroupFiles
from rulcore.core.bearing import FeatureTable
from rulcore.core.operation import Operation
from rulcore.evaluation import digests
from rulcore.evaluation.digests import bearing_digest
from tests.lives import worn_bearing
from tests.processes import ROOT
from tests.spy import Spy, register_spy


def test_an_edit_to_any_callee_changes_the_digest(tmp_path, monkeypatch):
    called = set()
    bearings = [worn_bearing(name, 30) for name in "AB"]
    sys.setprofile(lambda frame, *_: called.add(Path(frame.f_code.co_filename)))
    try:
        rulcore.evaluate(bearings, models=["default", "exponential"])
    finally:
        sys.setprofile(None)
    callees = {file.relative_to(ROOT) for file in called if file.is_relative_to(ROOT / "rulcore")}
    assert any(len(file.parts) > 3 for file in callees)

    folders = {"rulcore": "rulcore", "rulcore.models": "models"}
    for folder in folders.values():
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    specs = {name: SimpleNamespace(origin=tmp_path / folder / "__init__.py") for name, folder in folders.items()}
    monkeypatch.setattr(digests, "util", SimpleNamespace(find_spec=specs.get))
    seen = {digests.code_digest.__wrapped__()}
    for file in [*callees, "models/training.py", "rulcore/kernels/simd/vectors.py"]:
        with (tmp_path / file).open("a") as source:
            source.write("EDITED = True\n")
        digest = digests.code_digest.__wrapped__()
        assert digest not in seen, file
        seen.add(digest)


def test_the_digest_of_a_bearing_covers_its_logged_speed():
    slow, fast = (replace(worn_bearing("A", 9), logged=Operation.of(9, speed_rpm=rpm)) for rpm in (900, 1500))
    assert bearing_digest(slow) != bearing_digest(fast)


def with_spectra(bearing, level):
    table = FeatureTable({"x_lines": np.full((len(bearing), 4), level)}, {}, frequencies={"x_lines": np.arange(4.0)})
    return replace(bearing, groups={**bearing.groups, "own": table})


def test_other_spectra_with_equal_scalars_are_other_data_to_a_model_that_reads_them(tmp_path, monkeypatch):
    monkeypatch.setattr(Spy, "is_built_in", True)  # Only such models' folds are kept.
    fits, records = register_spy(monkeypatch), []
    for level in (1.0, 1.0, 2.0):
        bearings = [worn_bearing("A", 30), with_spectra(worn_bearing("B", 40), level)]
        rulcore.evaluate(bearings, models="spy", test=bearings[1], cache=tmp_path).save(tmp_path / "run.json")
        records.append((len(fits), json.loads((tmp_path / "run.json").read_text())["data"]["test"]["rig/B"]))
    counts, (first, same, other) = zip(*records, strict=True)
    assert counts == (1, 1, 2) and first == same
    assert [key for key in first if first[key] != other[key]] == ["digest_with_spectra"]


@pytest.mark.parametrize("model", ["default", "similarity", "exponential", rulcore.Regressor(Ridge())])
def test_a_model_whose_digests_leave_out_spectra_reads_none(simulated_cache, tmp_path, monkeypatch, model):
    bearings = rulcore.Cache(simulated_cache).bearings()
    assert bearings[0].spectra().frequencies
    monkeypatch.setattr(GroupFiles, "copy_spectra", lambda *_: pytest.fail("A spectrum was read."))
    rulcore.evaluate(bearings, models=model, cache=tmp_path).save(tmp_path / "run.json")
