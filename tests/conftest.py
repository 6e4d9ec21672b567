import os
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.rigs import write_rig

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

HAS_KERAS = find_spec("keras") is not None
collect_ignore = [] if HAS_KERAS else ["models"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where TensorFlow cannot be had, a test that stops for the want of it is skipped."""
    report = yield
    if report.failed and not HAS_KERAS and re.search("`models` extra|No module named 'keras'", report.longreprtext):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], "needs the models extra")
    return report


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
def rig(tmp_path):
    """Two simulated bearings, B1 and B2, as eight CSV files each."""
    return write_rig(tmp_path / "rig")
