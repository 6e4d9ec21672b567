import os
import resource
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest

import rulcore
from rulcore.extraction.job import Job
from tests.processes import ROOT, start
from tests.rigs import assert_same_caches, cache_contents, simulated, write_bearing


@pytest.fixture
def clean(rig, tmp_path):
    rulcore.extract(rig, cache=tmp_path / "clean")
    return tmp_path / "clean"


def test_fifty_kills_each_leave_a_cache_that_opens_and_resumes(tmp_path):
    command = [sys.executable, "-m", "tests.extraction.kills", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.stdout == "50 kills\n", result.stderr


@pytest.mark.parametrize("limit", [100, 9000, 30000])
def test_a_full_disk_is_named_and_a_rerun_finishes(rig, clean, tmp_path, limit):
    process = start(
        *("extract", rig, "--cache", tmp_path / "full"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # The limit would cut its bytecode short too.
    )
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "Cannot write" in errors
    assert "Traceback" not in errors
    assert not list((tmp_path / "full").rglob(".partial*"))
    rulcore.extract(rig, cache=tmp_path / "full")
    assert_same_caches(tmp_path / "full", clean)


def test_an_interrupt_keeps_what_has_arrived(rig, clean, tmp_path, monkeypatch):
    record = Job.record

    def interrupted(job, *arguments, **options):
        record(job, *arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "record", interrupted)
        rulcore.extract(rig, cache=tmp_path / "cache", workers=2)
    assert rulcore.extract(rig, cache=tmp_path / "cache").computed == 12
    assert_same_caches(tmp_path / "cache", clean)


def test_ctrl_c_ends_the_command_without_a_traceback(tmp_path):
    folder = write_bearing(tmp_path / "rig" / "B1", simulated(snapshots=24, samples=16384).snapshots)
    process = start("extract", folder, "--samples", "all", "--workers", 1, "--cache", tmp_path / "cache")
    while "%" not in process.stderr.read(1):  # The progress bar has appeared.
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert process.returncode == 130
    assert "Traceback" not in errors


def test_two_extractions_at_once_beside_an_open_file(rig, clean, tmp_path):
    cache = tmp_path / "cache"
    rulcore.extract(rig, cache=cache, samples=128)
    with h5py.File(cache / "rig" / "B1" / "entropy.h5") as held_open:
        before = held_open["features/vertical_fuzzy_entropy"][()]
        processes = [start("extract", rig, "--samples", "all", "--cache", cache) for _ in range(2)]
        while any(process.poll() is None for process in processes):
            assert len(rulcore.Cache(cache)["B2"]["vertical_envelope"]) == 8
        assert [process.returncode for process in processes] == [0, 0]
        np.testing.assert_array_equal(held_open["features/vertical_fuzzy_entropy"], before)
    assert_same_caches(cache, clean)


@pytest.mark.parametrize(("name", "computed"), [("entropy.h5", 8), ("statistics.h5", 8), ("bearing.h5", 0)])
def test_a_truncated_file_is_named_and_it_alone_is_rebuilt(rig, clean, caplog, name, computed):
    expected, path = cache_contents(clean), clean / "rig" / "B1" / name
    others = {other: other.stat().st_mtime_ns for other in clean.rglob("*.h5") if other != path}
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(rulcore.RulcoreError, match=f"B1.{name} is damaged"):
        rulcore.Cache(clean)["B1"]
    assert name in rulcore.Cache(clean).summary()[0]["error"]
    assert rulcore.extract(rig, cache=clean).computed == computed
    assert f"{path} is damaged" in caplog.text
    assert {other: other.stat().st_mtime_ns for other in others} == others
    np.testing.assert_equal(cache_contents(clean), expected)


@pytest.mark.parametrize("name", ["bearing.h5", "ceemdan.h5"])
def test_a_newer_format_is_refused_and_left_alone(rig, clean, name):
    path = clean / "rig" / "B1" / name
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1
    content = path.read_bytes()
    for use in (lambda: rulcore.Cache(clean)["B1"], lambda: rulcore.extract(rig, cache=clean)):
        with pytest.raises(rulcore.RulcoreError, match="Upgrade rulcore"):
            use()
    assert path.read_bytes() == content
