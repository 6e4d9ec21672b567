import os
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.rigs import write_rig

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """A folder with xjtu-sy/, pronostia/, ims-sample/ and xjtu-sy-statistics.csv."""
    if not os.environ.get("RULCORE_DATA"):
        pytest.skip("set RULCORE_DATA to the folder of real recordings")
    return Path(os.environ["RULCORE_DATA"])


@pytest.fixture(scope="session")
def real_snapshots(real_data):
    """Horizontal channel of XJTU-SY Bearing1_1: healthy, at the onset, and at the end. Shape (3, 32768)."""
    folder = real_data / "xjtu-sy" / "35Hz12kN" / "Bearing1_1"
    return np.array([np.loadtxt(folder / f"{n}.csv", delimiter=",", skiprows=1, usecols=0) for n in (1, 79, 123)])


@pytest.fixture
def with_helper(monkeypatch):
    """Has `on_all_cores` leave every call but the first to a helper process. Lists the calls that went there."""
    from rulcore.kernels import parallel, processes

    take, sent = processes._Pool._take, []

    def take_in_helper(pool, most):
        if not pool._helpers:
            return take(pool, most)
        if threading.current_thread() is threading.main_thread():
            return []
        sent.extend(taken := take(pool, most))
        return taken

    monkeypatch.setattr(processes._Pool, "_take", take_in_helper)
    monkeypatch.setattr(processes, "WARM_UP_SECONDS", -10)
    monkeypatch.setattr(parallel, "worker_count", lambda: 2)
    return sent


@pytest.fixture
def rig(tmp_path):
    """Two simulated bearings, B1 and B2, as eight CSV files each."""
    return write_rig(tmp_path / "rig")
