import time
from contextlib import closing
from dataclasses import asdict, replace
from itertools import islice

import pytest

import rulcore
from rulcore.monitoring import dispatch, watched_folder, watching
from tests.in_memory import compute_bearing
from tests.monitoring.readings import RUNNING, SAMPLES
from tests.rigs import simulated


@pytest.fixture(scope="session")
def model():
    runs = [simulated(30 + 5 * seed, SAMPLES, seed, name=f"T{seed}") for seed in range(1, 4)]
    return rulcore.train(
        [compute_bearing(run.snapshots, replace(run.facts, dataset="rig"), features=[]) for run in runs]
    )


@pytest.fixture(scope="session")
def run():
    return simulated(40, SAMPLES, seed=9, onset=15)


@pytest.fixture(scope="session")
def expected(model, run):
    monitor = rulcore.Monitor(model, replace(run.facts, dataset="rig", name="B", condition=""))
    return [asdict(monitor.update(samples)) for samples in run.snapshots]


@pytest.fixture(autouse=True)
def when_idle(monkeypatch):
    """Functions to call in turn whenever a monitor waits, each until it returns True. No monitor waits for ever."""
    steps = []

    def notifications(root):
        deadline = time.monotonic() + 120
        with closing(watching.notifications(root)) as changes:
            for paths in changes:
                assert time.monotonic() < deadline, "the reading never came"
                yield paths
                if steps and steps[0]():
                    steps.pop(0)

    monkeypatch.setattr(dispatch, "notifications", notifications)
    monkeypatch.setattr(dispatch, "POLL_SECONDS", 0.05)
    return steps


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant").mkdir()
    (tmp_path / "plant" / "rulcore.toml").write_text(RUNNING)
    return tmp_path / "plant"


@pytest.fixture
def follow(plant, tmp_path):
    """Starts a monitor, and gives a function that takes its next readings."""
    started = []

    def follow(model=None, **options):
        started.append(readings := rulcore.follow(model, plant, cache=tmp_path / "cache", **options))
        return lambda count=None: [asdict(reading) for reading in islice(readings, count)]

    yield follow
    for readings in started:
        readings.close()


@pytest.fixture(params=["notified", "polled"])
def either_way(request, monkeypatch):
    if request.param == "polled":  # As on a network drive.
        rounds = range(12_000)
        monkeypatch.setattr(dispatch, "notifications", lambda root: (time.sleep(0.01) or set() for _ in rounds))


@pytest.fixture
def extractions(monkeypatch):
    """The folders that were read whole."""
    folders, read_all = [], watched_folder.WatchedFolder._read_all
    monkeypatch.setattr(
        watched_folder.WatchedFolder, "_read_all", lambda self, state: folders.append(self) or read_all(self, state)
    )
    return folders
