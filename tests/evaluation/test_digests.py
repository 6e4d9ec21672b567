import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import rulcore
from rulcore.core.operation import Operation
from rulcore.evaluation import digests
from rulcore.evaluation.digests import bearing_digest
from tests.lives import worn_bearing
from tests.processes import ROOT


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
