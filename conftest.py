"""What the tests and the docstrings' examples share."""

import re
import shutil
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import rulcore

ROOT = Path(__file__).parent
INSTALLED_AS = {"rulcore": "rulcore", "models": "rulcore.models", "cli": "rulcore.cli"}
HAS_KERAS = find_spec("keras") is not None

collect_ignore = [] if HAS_KERAS else ["models", "tests/models"]


def pytest_ignore_collect(collection_path):
    """A file with neither tests nor examples is not imported."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return collection_path.name == "conftest.py" or b">>>" not in collection_path.read_bytes() or None
    return None


def pytest_collectstart(collector):
    """Examples run in the module that users import. Pytest would load models/x.py a second time, as `models.x`."""
    if isinstance(collector, pytest.Module) and collector.path.is_relative_to(ROOT):
        folder, *inside = collector.path.relative_to(ROOT).with_suffix("").parts
        if folder in INSTALLED_AS:
            name = ".".join([INSTALLED_AS[folder], *inside]).removesuffix(".__init__")
            collector._getobj = partial(import_module, name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where TensorFlow cannot be had, a test that stops for the want of it is skipped."""
    report = yield
    if report.failed and not HAS_KERAS and re.search("`models` extra|No module named 'keras'", report.longreprtext):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], "needs the models extra")
    return report


@pytest.fixture(scope="session")
def simulated_cache(tmp_path_factory):
    """The failed bearings simulated/Bearing1 to Bearing5, with all four groups. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("examples") / "data_cache"
    for number in range(1, 6):
        run = rulcore.simulate_bearing(name=f"Bearing{number}", snapshots=24 + 4 * number, samples=4096, seed=number)
        rulcore.extract_arrays(run.snapshots, run.facts, cache=folder, samples=512)
    return folder


@pytest.fixture
def example_folder(simulated_cache, tmp_path, monkeypatch):
    """A working folder of the example's own, holding `data_cache`."""
    shutil.copytree(simulated_cache, tmp_path / "data_cache")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _docstring_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(np=np, rulcore=rulcore)
        request.getfixturevalue("example_folder")
