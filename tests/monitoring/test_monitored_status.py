"""The status of bearings that a monitor follows, beside or in place of an extraction."""

import os
import re
import shutil
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from rulcore.health import GROUPS_READ
from tests.monitoring.statuses import NOW, RUNNING
from tests.rigs import DESCRIPTION, simulated, write_bearing


class Rig:
    """The bearing rig/B, with a file per snapshot and no clock."""

    def __init__(self, root, cache):
        self.folder, self.cache, self.life = root / "rig" / "B", cache, simulated(24, 4096).snapshots

    def write(self, rows, first=1, description=RUNNING):
        write_bearing(self.folder, self.life[rows], first=first)
        (self.folder.parent / "rulcore.toml").write_text(description)

    def monitor(self):
        readings = rulcore.follow(None, self.folder, cache=self.cache, once=True, changes=True)
        return [(one.snapshot, one.previous_state, one.state) for one in readings]

    def extract(self, *features):
        rulcore.extract(self.folder, cache=self.cache, features=features or GROUPS_READ, progress=False)

    def statuses(self):
        return [one.status for one in rulcore.fleet_status(self.cache)]


@pytest.fixture
def rig(tmp_path, cache):
    return Rig(tmp_path, cache)


def test_a_dead_logger_is_hidden_by_no_restart_bad_file_or_extraction(rig):
    rig.write(slice(12))
    rig.monitor()
    for kept in rig.cache.rglob("*"):
        os.utime(kept, (0, (NOW - pd.Timedelta(days=3)).timestamp()))
    rig.monitor()
    assert rig.statuses() == ["no data"]
    rig.extract()
    assert rig.statuses() == ["no data"]
    for number in (13, 14):
        (rig.folder / f"{number}.npy").write_bytes(b"garbage")
    rig.monitor()
    assert rig.statuses() == ["no data"]


def test_a_bearing_that_runs_on_has_not_failed_unless_it_is_marked_so(rig):
    rig.write(slice(12), description=DESCRIPTION)
    rig.extract()
    rig.monitor()
    assert rig.statuses() == ["failed"]
    rig.write(slice(12, None), 13, DESCRIPTION)
    rig.monitor()
    assert rig.statuses() == ["alarm"]
    rulcore.Cache(rig.cache).mark("B", failed=True)
    rig.monitor()
    assert rig.statuses() == ["failed"]
    rulcore.Cache(rig.cache).mark("B", failed=False)
    assert rig.statuses() == ["alarm"]


def test_an_extraction_with_fewer_features_hides_no_monitored_fault(rig):
    rig.write(slice(-3, None))
    rig.monitor()
    rig.extract("statistics")
    assert rig.statuses() == ["watch"]


def test_a_geometry_that_is_added_later_changes_the_state_at_once(rig):
    rig.write(slice(-3, None), description=RUNNING.partition("[geometry]")[0])
    rig.extract()
    assert rig.monitor() == [(1, None, "learning")]
    (rig.folder.parent / "rulcore.toml").write_text(RUNNING)
    assert rig.monitor() == [(3, "learning", "watch")]
    assert rig.monitor() == []
    assert rig.statuses() == ["watch"]


def test_late_files_that_change_the_state_get_a_line(rig):
    rig.write(slice(12))
    rig.write(slice(-1, None), 24)
    assert rig.monitor()[-1][2] == "ok"
    rig.extract()
    rig.write(slice(12, -1), 13)
    assert rig.monitor() == [(24, "ok", "alarm")]
    assert rig.statuses() == ["alarm"]


def test_a_plant_that_has_moved_is_listed_once(rig, tmp_path):
    rig.write(slice(12))
    rig.monitor()
    (tmp_path / "server").mkdir()
    rig.folder = rig.folder.parent.rename(tmp_path / "server" / "rig") / "B"
    rig.write(slice(12, None), 13)
    rig.monitor()
    assert rig.statuses() == ["alarm"]


def test_a_renamed_life_is_listed_under_the_name_that_it_was_given(rig):
    rig.write(slice(12))
    rig.extract("statistics")
    rig.monitor()
    rulcore.Cache(rig.cache).rename("B", "old")
    assert [one.bearing for one in rulcore.fleet_status(rig.cache)] == ["rig/old"]


def test_a_monitor_s_damaged_state_is_mended_by_the_step_that_is_given(rig):
    rig.write(slice(12))
    rig.monitor()
    next(rig.cache.glob(".monitor/*/rig/B/statistics.h5")).write_bytes(b"garbage")
    assert rulcore.fleet_status(rig.cache)[0].next_step.startswith("Restart its monitor")
    rig.monitor()
    assert rig.statuses() == ["ok"]


def test_a_monitor_says_that_it_names_no_fault_without_a_speed(rig, caplog):
    rig.write(slice(3), description=re.sub("speed_rpm.*", "", RUNNING))
    with caplog.at_level("INFO", "rulcore"):
        rig.monitor()
    assert "without its speed" in caplog.text


@pytest.mark.parametrize("once", [True, False])
def test_one_file_from_a_clock_gone_wrong_silences_no_later_one(rig, once, when_idle, caplog):
    def write(row, time=None):
        np.save(rig.folder / f"{time or NOW + pd.Timedelta(minutes=row):%Y-%m-%d_%H-%M}.npy", rig.life[row].T)
        return True

    rig.write(slice(0))
    for row in range(12):
        write(row)
    follow = partial(rulcore.follow, None, rig.folder, cache=rig.cache, once=once)
    readings = follow()
    assert len(list(islice(readings, None if once else 12))) == 12
    write(0, NOW + pd.Timedelta(days=3000))
    if once:
        assert not list(follow())
        write(12)
        readings = follow()
    when_idle.append(lambda: "dated in the future" in caplog.text and write(12))
    with closing(readings):
        assert pd.Timestamp(next(readings).time) == NOW + pd.Timedelta(minutes=12)


def test_a_prediction_leaves_the_spectra_on_disk(rig, monkeypatch):
    rig.write(slice(None))
    rig.extract()
    monkeypatch.delattr("rulcore.cache.group_files.GroupFiles.copy_spectra")
    assert rulcore.prognosis.prior_model().predict(rulcore.Cache(rig.cache)["B"]).minutes_left[-1] > 0


def test_a_monitored_bearing_is_listed_once_and_as_far_as_it_is_known(cache, tmp_path):
    def monitor():
        assert CliRunner().invoke(main, ["monitor", str(folder), "--once", "--cache", str(cache)]).exit_code == 0

    def listed():
        return [(one.bearing, one.last_snapshot, one.status) for one in rulcore.fleet_status(cache)]

    life, folder = simulated(24, 1024), tmp_path / "rig" / "B"
    write_bearing(folder, life.snapshots[:12])
    (description := folder.parent / "rulcore.toml").write_text(description.read_text().replace("failed = true", ""))
    monitor()
    assert listed() == [("rig/B", 12, "ok")]
    for kept in cache.glob(".monitor/*/reported*"):
        os.utime(kept, (0, (NOW - pd.Timedelta(days=3)).timestamp()))
    assert listed() == [("rig/B", 12, "no data")]

    rulcore.extract(folder, cache=cache, features=["statistics"], progress=False)
    write_bearing(folder, life.snapshots[12:], first=13)
    monitor()
    assert listed() == [("rig/B", 24, "alarm")]
    rulcore.Cache(cache).mark("B", failed=True)
    assert listed() == [("rig/B", 24, "failed")]

    shutil.rmtree(folder)
    write_bearing(folder, simulated(12, 1024, 7, fault=None).snapshots)
    monitor()
    assert listed() == [("rig/B", 12, "ok"), ("rig/B.1", 24, "failed")]
