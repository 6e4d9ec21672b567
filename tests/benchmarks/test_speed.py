import json
import sys
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import release, speed
from benchmarks.case import Case


def run(*arguments):
    threads = dict.fromkeys(["NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"])  # Restored afterwards.
    return CliRunner().invoke(speed.main, list(map(str, arguments)), env=threads)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A bearing's file names, and a suite of one right and two wrong kernels."""
    bearing = tmp_path / "35Hz12kN" / "Bearing1_1"
    bearing.mkdir(parents=True)
    for number in range(1, 11):
        (bearing / f"{number}.csv").touch()
    errors = {"Right": 1e-12, "Off": 1e-3, "Undefined": float("nan")}
    cases = [
        Case(name, "short", list, "peer", list, partial(float, error), 1e-9, floor=2) for name, error in errors.items()
    ]
    monkeypatch.setattr(speed, "_cases", lambda *_: cases)
    return tmp_path


def test_a_wrong_result_fails_the_suite_and_is_still_reported(data):
    result = run(data, "--off-path", "--json", data / "speed.json")
    assert result.exit_code == 1
    assert "Off (short), Undefined (short)" in result.output
    assert [row["correct"] for row in json.loads((data / "speed.json").read_text())["rows"]] == [True, False, False]


def test_only_picks_kernels(data):
    assert run(data, "--off-path", "--only", "right").exit_code == 0
    assert "Choose from Off, Right, Undefined" in run(data, "--only", "other").output


def test_a_release_is_checked_and_timed_in_its_own_process():
    cases = release.cases(sys.executable, {"short": np.random.default_rng(0).normal(size=200)})
    result = speed.run_case(next(case for case in cases if case.kernel == "PmEn"), budget=0)
    cases.close()
    assert (result.peer, result.error) == ("release", 0)
    assert min(result.ours_ms, result.peer_ms) > 0


def test_a_folder_without_recordings_is_named(tmp_path):
    result = run(tmp_path)
    assert result.exit_code == 2
    assert str(tmp_path) in result.output
