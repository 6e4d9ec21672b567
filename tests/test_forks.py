import multiprocessing
import subprocess
import sys

import numpy as np
import pytest

import rulcore

SCRIPT = """
import multiprocessing, os, sys
import polars
{parent}

def work(folder):
    import rulcore
    os.makedirs(folder)
    os.chdir(folder)
    rulcore.extract("../rig", features=["statistics"])
    rulcore.export_table("out.csv")
    rulcore.import_table("out.csv", interval=60, dataset="back")
    try:
        rulcore.import_table("missing.csv", interval=60)
    except rulcore.RulcoreError as error:
        return str(error)

polars.read_csv(b"a\\n1\\n")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [os.path.abspath(name) for name in "ab"]).get(120))
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("parent", ["", "import rulcore; rulcore.extract('rig', features=['statistics'])"])
def test_a_forked_child_reads_and_writes_csv_after_its_parent_has(rig, tmp_path, parent):
    command = [sys.executable, "-c", SCRIPT.format(parent=parent)]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.count("missing.csv") == 2, run.stderr
    rulcore.extract(rig, features=["statistics"], cache=tmp_path / "here")
    expected = rulcore.Cache(tmp_path / "here")["B2"]["vertical_rms"]
    for folder in "ab":
        np.testing.assert_array_equal(
            rulcore.Cache(tmp_path / folder / "data_cache")["back/B2"]["vertical_rms"], expected
        )


LOG_SCRIPT = """
import multiprocessing, polars
from rulcore.recordings import discover

def speeds(folder):
    return discover(folder)[0].operation().speed_rpm.tolist()

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(speeds, ["."]).get(120))
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_reads_an_operation_log(tmp_path):
    (tmp_path / "rulcore.toml").write_text('sample_rate = 1000\ninterval = 60\noperation = "log.csv"')
    (tmp_path / "log.csv").write_text("snapshot,speed_rpm\n1,1400\n2,1500\n")
    for number in (1, 2):
        np.save(tmp_path / f"{number}.npy", np.random.default_rng(number).normal(size=512))
    run = subprocess.run([sys.executable, "-c", LOG_SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "[1400.0, 1500.0]\n", run.stderr
