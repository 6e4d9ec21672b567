import json
from dataclasses import replace
from types import SimpleNamespace

import h5py
import numpy as np
import polars as pl
import pytest

import rulcore
from rulcore.cache import group_files
from rulcore.extraction import job
from tests.rigs import assert_same_caches, files_in, simulated


@pytest.fixture
def cache(rig, tmp_path):
    rulcore.extract(rig, cache=tmp_path / "cache", features=["envelope"])
    return tmp_path / "cache"


def test_plain_h5py_reads_the_documented_layout(cache, rig):
    assert set(files_in(cache / "rig" / "B1")) == {"bearing.h5", "bearing.spare", "statistics.h5", "envelope.h5"}
    bearing = rulcore.Cache(cache)["B1"]
    with h5py.File(cache / "rig" / "B1" / "envelope.h5") as file:
        assert (file.attrs["format_version"], file.attrs["source"]) == (2, str(rig / "B1"))
        assert "version" in json.loads(file.attrs["settings"])
        assert file["features/vertical_envelope"].attrs["units"] == "g"
        assert file["frequencies/vertical_envelope"].attrs["units"] == "Hz"
        np.testing.assert_array_equal(file["features/vertical_envelope"], bearing["vertical_envelope"])
        np.testing.assert_array_equal(file["snapshot"], bearing.snapshots)


def test_many_shards_compact_to_the_same_values(cache, rig, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(group_files, "_BLOCK_ROWS", 3)
    rulcore.extract(rig, cache=tmp_path / "sharded", features=["envelope"], workers=2)
    assert_same_caches(tmp_path / "sharded", cache)
    assert files_in(tmp_path / "sharded").keys() == files_in(cache).keys()


def test_a_bearing_s_wait_for_its_turn_brings_no_checkpoint_forward(rig, tmp_path, monkeypatch):
    written, finish = [], job.Job.finish

    def finish_slowly(self):
        assert not list(self.folder.glob("*.shard-*"))
        finish(self)
        written.append(self.folder.name)

    monkeypatch.setattr(job, "time", SimpleNamespace(monotonic=lambda: 1 + 60 * len(written)))
    monkeypatch.setattr(job.Job, "finish", finish_slowly)
    rulcore.extract(rig, cache=tmp_path / "cache", features=[], workers=2)
    assert written == ["B1", "B2"]


def test_a_loaded_bearing_never_mixes_in_newer_spectra(cache, rig):
    bearing = rulcore.Cache(cache)["B1"]
    (rig / "B1" / "8.csv").write_text((rig / "B2" / "8.csv").read_text())
    rulcore.extract(rig, cache=cache, features=["envelope"])
    with pytest.raises(rulcore.RulcoreError, match="Load the bearing again"):
        bearing["vertical_envelope"]


def test_wrong_names_list_the_right_ones(cache, tmp_path):
    with pytest.raises(rulcore.RulcoreError, match="It holds: rig/B1, rig/B2"):
        rulcore.Cache(cache)["B3"]
    with pytest.raises(rulcore.RulcoreError, match="It holds: rig"):
        rulcore.Cache(cache).bearings("other")
    with pytest.raises(rulcore.RulcoreError, match="rulcore extract"):
        rulcore.Cache(tmp_path / "empty").bearings()


def test_users_names_stay_text_in_files_and_tables(tmp_path):
    run = simulated()
    facts = replace(run.facts, dataset="..", name="=1+1/../x", channels=("@a/b", "é %2F"))
    rulcore.extract_arrays(run.snapshots, facts, cache=tmp_path / "cache", features=["envelope"])
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
    bearing = rulcore.Cache(tmp_path / "cache")["=1+1/../x"]
    assert bearing.facts == facts
    assert bearing["@a/b_envelope"].shape == bearing["é %2F_envelope"].shape
    rulcore.export_table(tmp_path / "out.csv", cache=tmp_path / "cache")
    table = pl.read_csv(tmp_path / "out.csv")
    assert table["bearing"][0] == "'=1+1/../x"
    assert table.columns[4] == "'@a/b_rms"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_comes_back_as_it_went(cache, tmp_path, name):
    rulcore.Cache(cache).mark("B2", failed=False)
    assert rulcore.export_table(tmp_path / name, cache=cache) == 16
    for _ in range(2):
        rulcore.import_table(tmp_path / name, interval=60, dataset="back", cache=cache)
    for bearing in rulcore.Cache(cache).bearings("back"):
        original = rulcore.Cache(cache)[f"rig/{bearing.facts.name}"]
        assert bearing.facts.failed == original.facts.failed
        np.testing.assert_array_equal(bearing.age_minutes, original.age_minutes)
        np.testing.assert_array_equal(bearing["vertical_kurtosis"], original["vertical_kurtosis"])


def test_a_table_replaces_its_own_rows_but_no_recordings(cache, tmp_path):
    table = tmp_path / "table.csv"
    for last in (3, 4):
        table.write_text(f"bearing,snapshot,x_rms\nB1,1,1.5\nB1,2,{last}\n")
        rulcore.import_table(table, interval=60, cache=cache)
        assert rulcore.Cache(cache)["table/B1"]["x_rms"].tolist() == [1.5, last]
    with pytest.raises(rulcore.RulcoreError, match="holds another rig/B1"):
        rulcore.import_table(table, interval=60, dataset="rig", cache=cache)
    with pytest.raises(rulcore.RulcoreError, match="Choose another place"):
        rulcore.export_table(table, cache=cache)


@pytest.mark.parametrize("column", ["vertical_envelope", "vertical_band_low"])
def test_a_garbled_value_is_never_served(cache, column):
    path = cache / "rig" / "B1" / "envelope.h5"
    with h5py.File(path) as file:
        offset = file["features"][column].id.get_offset()
    content = bytearray(path.read_bytes())
    content[offset + 9] ^= 1
    path.write_bytes(content)
    with pytest.raises(rulcore.RulcoreError, match=r"envelope\.h5 is damaged"):
        rulcore.Cache(cache)["B1"][column]
