import json
import socket
import subprocess
import sys

import pytest

import rulcore
from rulcore.core.group_names import DEFAULT_GROUPS
from rulcore.extraction import cluster
from rulcore.extraction.job import Job
from tests.processes import wait_until
from tests.rigs import assert_same_caches, write_rig


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two worker processes on loopback."""
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *common], stderr=subprocess.DEVNULL)
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with cluster.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_equals_a_local_run(dask_cluster, tmp_path, monkeypatch):
    address, (_, victim, survivor) = dask_cluster
    rig = write_rig(tmp_path / "rig", bearings=3, snapshots=80)
    rulcore.extract(rig, cache=tmp_path / "local")
    rulcore.extract(rig / "B3", cache=tmp_path / "shared", features=["entropy"])
    record = Job.record

    def record_and_kill(job, *arguments, **options):
        record(job, *arguments, **options)
        if job.computed > 16:
            victim.kill()

    monkeypatch.setattr(Job, "record", record_and_kill)
    assert rulcore.extract(rig, cache=tmp_path / "shared", features=DEFAULT_GROUPS, scheduler=address).computed == 240
    assert victim.wait(10) < 0
    assert_same_caches(tmp_path / "shared", tmp_path / "local")
    assert rulcore.extract(rig, cache=tmp_path / "shared", scheduler=address).computed == 0
    (tmp_path / "only_here.py").write_text(
        "import os\ndef helper(): return os.getpid()\ndef place(x): return helper()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    rulcore.extract(rig / "B1", cache=tmp_path / "shared", features=["only_here:place"], scheduler=address)
    assert set(rulcore.Cache(tmp_path / "shared")["B1"]["vertical_place"]) == {survivor.pid}
    notebook = {"__name__": "__main__"}
    exec("import os\ndef typed(x): return os.getpid()", notebook)
    rulcore.extract(rig / "B1", cache=tmp_path / "shared", features=[notebook["typed"]], scheduler=address)
    assert set(rulcore.Cache(tmp_path / "shared")["B1"]["vertical_typed"]) == {survivor.pid}
    with pytest.raises(rulcore.RulcoreError, match="does not see"), cluster.connect(address, tmp_path / "unmounted"):
        pass


def test_a_scheduler_that_is_gone_is_named(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(rulcore.RulcoreError, match="No Dask scheduler answers"):
            rulcore.extract(rig, cache=tmp_path, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
