"""A replacement cuts a record into lives, whether rulcore.toml or `mark` says so, before the fact or after."""

import shutil
from datetime import datetime, timedelta
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rulcore
from rulcore import RulcoreError
from rulcore.cache.manifest import Manifest
from rulcore.cli.main import main

START = datetime(2024, 3, 1, 20)


class Rig:
    """A logger that writes a file an hour."""

    def __init__(self, root, timed):
        self.folder, self.cache, self.timed = root / "rig/pump", rulcore.Cache(root / "cache"), timed
        self.folder.mkdir(parents=True)
        self.describe()

    def describe(self, text=""):
        (self.folder.parent / "rulcore.toml").write_text(f"sample_rate = 10000\ninterval = 3600\n{text}")

    def path(self, number):
        name = f"{START + timedelta(hours=number - 1):%Y-%m-%d_%H-%M-%S}" if self.timed else number
        return self.folder / f"{name}.npy"

    def write(self, numbers, seed=0):
        for number in numbers:
            np.save(self.path(number), np.random.default_rng([number, seed]).normal(size=256))

    def archive(self, numbers):
        for number in numbers:
            self.path(number).unlink()

    def extract(self, features=()):
        return rulcore.extract(self.folder.parent, cache=self.cache, features=features, progress=False, workers=1)

    @property
    def old(self):
        return "pump-before-2024-03-02" if self.timed else "pump-before-7"

    @property
    def at(self):
        return "2024-03-02T01:30:00" if self.timed else 7

    def lives(self):
        return lives(self.cache)


def lives(cache):
    return {b.facts.name: (b.facts.outcome, (b.age_minutes / 60).tolist()) for b in cache}


def hours(count, start=0):
    return list(range(start, start + count))


@pytest.fixture(params=[False, True], ids=["numbered", "timed"])
def rig(request, tmp_path):
    return Rig(tmp_path, request.param)


@pytest.mark.parametrize("extracted", [0, 4, 6, 9])
@pytest.mark.parametrize("archived", [False, True])
def test_toml_cuts_the_record_whenever_it_is_written(rig, extracted, archived):
    rig.describe("prior_hours = 100")
    if extracted:
        rig.write(range(1, extracted + 1))
        rig.extract()
        rig.archive(range(1, extracted + 1) if archived else ())
    rig.describe(f"prior_hours = 100\n[[bearings.pump.replacements]]\nat = {rig.at}\nfailed = true")
    rig.write(range(extracted + 1, 12))
    assert rig.extract().computed == 11 - extracted
    assert rig.lives() == {rig.old: ("failed", hours(6, 100)), "pump": ("running", hours(5))}
    levels = [np.random.default_rng([number, 0]).normal(size=256).std() for number in range(7, 12)]
    np.testing.assert_allclose(rig.cache["pump"]["channel1_std"], levels, rtol=0.01)
    assert rig.cache["pump"].snapshots.tolist() == hours(5, 7)
    assert rig.extract().computed == 0


def test_mark_cuts_at_once_and_later_files_follow(rig):
    rig.write(range(1, 10))
    rig.extract(["entropy"])
    before = rig.cache["pump"]["channel1_sample_entropy"]
    rig.archive(range(1, 10))
    assert rig.cache.mark("pump", replaced=True, at=7) == [f"rig/{rig.old}"]
    assert rig.lives() == {rig.old: ("replaced", hours(6)), "pump": ("running", hours(3))}
    rig.write([10, 11])
    assert rig.extract(None).computed == 2
    assert rig.lives()["pump"] == ("running", hours(5))
    np.testing.assert_array_equal(rig.cache["pump"]["channel1_sample_entropy"][:3], before[6:])


def test_new_life_is_its_own_reference(rig):
    rig.write(range(1, 10))
    rig.extract(["entropy"])
    rig.cache.mark("pump", replaced=True, at=7)
    rig.extract(None)
    assert rig.cache["pump"]["channel1_relative_entropy"][0] == 0
    np.testing.assert_array_equal(rig.cache.signal(rig.cache[rig.old], 2)[0], np.load(rig.path(2)))


def test_a_replacement_can_be_moved_and_taken_back(rig):
    rig.write(range(1, 10))
    rig.describe("[[replacements]]\nat = 4\n[[replacements]]\nat = 8\nprior_hours = 50")
    rig.extract()
    assert [ages for _, ages in rig.lives().values()] == [hours(2, 50), hours(3), hours(4)]
    rig.archive(range(1, 9))
    rig.describe("[[replacements]]\nat = 6")
    assert rig.extract().computed == 0
    assert rig.lives() == {"pump-before-6": ("replaced", hours(5)), "pump": ("running", hours(4))}
    with pytest.raises(RulcoreError, match=r"rulcore\.toml says"):
        rig.cache.mark("pump-before-6", replaced=False)
    rig.describe()
    rig.extract()
    assert rig.lives() == {"pump": ("running", hours(9))}
    (old,) = rig.cache.mark("pump", replaced=True, at=3, failed=True)
    assert rig.cache.mark(old, replaced=False) == ["rig/pump"]
    assert rig.lives() == {"pump": ("running", hours(9))}


def test_a_merger_that_would_lose_archived_features_is_refused(rig):
    rig.write(range(1, 10))
    rig.describe("[[replacements]]\nat = 7")
    rig.extract(["entropy"])
    rig.archive(range(1, 9))
    rig.describe()
    before = rig.lives()
    with pytest.raises(RulcoreError, match="files are gone"):
        rig.extract(None)
    assert rig.lives() == before


def test_outcome_stays_with_the_life_that_it_was_said_of(rig):
    rig.write(range(1, 7))
    rig.extract()
    rig.cache.mark("pump", failed=True)
    rig.describe(f"[[replacements]]\nat = {rig.at}")
    rig.write([7, 8])
    rig.extract()
    assert rig.lives() == {rig.old: ("failed", hours(6)), "pump": ("running", hours(2))}


def test_a_replacement_by_number_stays_put_when_the_old_life_is_gone(rig):
    rig.describe("[[replacements]]\nat = 4\nfailed = true")
    rig.write(range(1, 10))
    rig.extract()
    rig.archive(range(1, 4))
    rig.cache.remove("pump-before-4")
    rig.extract()
    assert rig.lives() == {"pump": ("running", hours(6))}


@pytest.mark.parametrize("is_late", [False, True])
def test_a_replacement_by_number_stays_put_in_a_table_that_drops_old_rows(tmp_path, is_late):
    rms = 1 + np.random.default_rng(0).random(12) / 20
    frame = pd.DataFrame({"bearing": "pump", "time": pd.date_range(START, periods=12, freq="h"), "rms": rms})
    for rows in (frame[:8], frame[2:10], frame[5:]):
        (tmp_path / "rulcore.toml").write_text("" if is_late and rows.index[0] == 0 else "[[replacements]]\nat = 5")
        rows.to_csv(tmp_path / "trend.csv", index=False)
        rulcore.import_table(tmp_path / "trend.csv", cache=tmp_path / "cache")
    assert lives(rulcore.Cache(tmp_path / "cache")) == {
        "pump": ("running", hours(8)),
        "pump-before-5": ("replaced", hours(4)),
    }


def test_a_planned_replacement_ends_nothing(rig):
    rig.write(range(1, 5))
    rig.describe(f"[[replacements]]\nat = {'2999-01-01' if rig.timed else 6}")
    rig.extract()
    assert rig.lives() == {"pump": ("running", hours(4))}


@pytest.mark.parametrize("starts_again", [False, True])
def test_replaced_now_lets_the_logger_go_on_or_start_again(tmp_path, starts_again):
    rig = Rig(tmp_path, timed=False)
    rig.describe("prior_hours = 100\nfailed = true\n[[replacements]]\nat = 3")
    rig.write(range(1, 7))
    rig.extract()
    assert rig.cache.mark("pump", replaced=True) == ["rig/pump.1"]
    if starts_again:
        rig.archive(range(1, 7))
    rig.write(range(1, 6) if starts_again else range(7, 12), seed=1)
    rig.extract()
    assert rig.lives() == {
        "pump-before-3": ("replaced", hours(2, 100)),
        "pump.1": ("failed", hours(4)),
        "pump": ("running", hours(5)),
    }


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_mark_that_is_killed_after_the_cut_is_not_lost(rig, monkeypatch, is_repeated):
    rig.write(range(1, 10))
    rig.extract()
    rig.archive(range(1, 8))
    with monkeypatch.context() as patch:
        patch.setattr("rulcore.cache.group_files.GroupFiles.compact", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            rig.cache.mark("pump", replaced=True, at=7, failed=True)
    if is_repeated:
        assert rig.cache.mark("pump", replaced=True, at=7, failed=True) == [f"rig/{rig.old}"]
    rig.extract()
    assert rig.lives() == {rig.old: ("failed", hours(6)), "pump": ("running", hours(3))}
    rig.cache.mark(rig.old, replaced=False)
    assert rig.lives() == {"pump": ("running", hours(9))}


def test_an_earlier_life_keeps_a_new_name(rig):
    rig.write(range(1, 10))
    rig.extract()
    rig.cache.rename(*rig.cache.mark("pump", replaced=True, at=7), "worn")
    assert rig.extract().computed == 0
    assert rig.lives() == {"worn": ("replaced", hours(6)), "pump": ("running", hours(3))}
    rig.cache.remove("worn", "pump")
    rig.extract()
    assert rig.lives() == {"pump": ("running", hours(9))}


@pytest.mark.parametrize("writes", [0, 1])
def test_an_interrupted_cut_is_finished_by_the_next_extraction(rig, monkeypatch, writes):
    rig.write(range(1, 10))
    rig.extract()
    rig.archive(range(1, 9))
    rig.describe(f"[[replacements]]\nat = {rig.at}")
    done, write = [], Manifest.write

    def interrupted(manifest, folder):
        write(manifest, folder)
        done.append(folder)
        if len(done) > writes:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Manifest, "write", interrupted)
        with pytest.raises(KeyboardInterrupt):
            rig.extract()
    assert rig.extract().computed == 0
    assert rig.lives() == {rig.old: ("replaced", hours(6)), "pump": ("running", hours(3))}


@pytest.mark.parametrize(
    ("at", "message"),
    [(1, "run from 1 to 4"), (9, "run from 1 to 4"), ("2024-03-01", "no clock"), ("1.3.24", "a date")],
)
def test_a_replacement_that_cannot_be_placed_is_refused(tmp_path, at, message):
    rig = Rig(tmp_path, timed=False)
    rig.write(range(1, 5))
    rig.extract()
    with pytest.raises(RulcoreError, match=message):
        rig.cache.mark("pump", replaced=True, at=at)
    assert rig.lives() == {"pump": ("running", hours(4))}


def trend(count, clock):
    frame = pd.DataFrame({"bearing": "pump", "rms": 1 + np.random.default_rng(0).random(20)[:count] / 10})
    keys = {"time": pd.date_range(START, periods=count, freq="h"), "snapshot": np.arange(1, count + 1)}
    return frame.assign(**{clock: keys.get(clock, 60.0 * np.arange(count))})


@pytest.mark.parametrize("clock", ["time", "snapshot", "age_minutes"])
@pytest.mark.parametrize(("rows", "at"), [(6, None), (9, 7)])
def test_later_rows_of_a_table_go_to_the_new_life(tmp_path, clock, rows, at):
    cache, options = rulcore.Cache(tmp_path / "cache"), {"interval": 3600, "dataset": "plant"}
    rulcore.import_table(trend(rows, clock), cache=cache, **options)
    (old,) = cache.mark("pump", replaced=True, at=at, failed=True)
    expected = {old.removeprefix("plant/"): ("failed", hours(6)), "pump": ("running", hours(5))}
    rulcore.import_table(trend(11, clock), cache=cache, **options)
    assert lives(cache) == expected
    if clock != "age_minutes":  # The table may drop its oldest rows.
        rulcore.import_table(trend(11, clock)[8:], cache=cache, **options)
        assert lives(cache) == expected
    rulcore.export_table(tmp_path / "out.csv", cache=cache)
    shutil.rmtree(cache)
    rulcore.import_table(tmp_path / "out.csv", cache=cache)
    assert lives(cache) == expected


def test_a_table_takes_replacements_from_toml_and_has_labels_per_life(tmp_path):
    frame = trend(12, "time").assign(failed=np.arange(12) == 5, left=[*range(5, -1, -1)] * 2)
    frame.to_csv(tmp_path / "plant.csv", index=False)
    (tmp_path / "rulcore.toml").write_text("[[bearings.pump.replacements]]\nat = 2024-03-02T01:30:00")
    old, new = rulcore.import_table(tmp_path / "plant.csv", cache=tmp_path / "cache")
    assert (old.facts.name, old.facts.outcome, new.facts.outcome) == ("pump-before-2024-03-02", "failed", "running")
    assert old.scalars == new.scalars == ["channel1_rms"]


def test_arrays_and_a_long_recording_go_on_after_a_replacement(tmp_path):
    samples, cache = np.random.default_rng(0).normal(size=(9, 256)), rulcore.Cache(tmp_path / "cache")
    facts = rulcore.Facts(dataset="lab", name="fan", channels=("x",), sample_rate=1e4, interval=3600)
    options = {"sample_rate": 1e4, "interval": 3600, "snapshot_samples": 256, "progress": False}
    for count in (6, 9):
        np.save(tmp_path / "long.npy", samples[:count].ravel())
        rulcore.extract(tmp_path / "long.npy", cache=cache, features=[], **options)
        latest = rulcore.extract_arrays(samples[:count], facts, cache=cache, features=[])
        for name in ("fan", "long") if count == 6 else ():
            cache.mark(name, replaced=True)
    assert latest.snapshots.tolist() == [7, 8, 9]
    assert sorted(lives(cache).values()) == [("replaced", hours(6))] * 2 + [("running", hours(3))] * 2


def test_the_command_says_what_it_kept(rig):
    rig.write(range(1, 10))
    rig.extract()
    words = ["mark", "pump", "--replaced", "--at", str(rig.at), "--failed", "--cache", str(rig.cache.folder)]
    said = CliRunner().invoke(main, words).output
    assert said == f"rig/{rig.old}: failed, with 6 snapshots. Later ones make a new life.\n"


def bearing_type(balls):
    return f"speed_rpm = 1500\n[geometry]\nballs = {balls}\nball_diameter_mm = 8\npitch_diameter_mm = 40\n"


@pytest.mark.parametrize("archived", [(), (2, 3)])
def test_an_earlier_life_keeps_its_geometry(rig, archived):
    rig.describe(bearing_type(9))
    rig.write(range(1, 7))
    rig.extract(["envelope"])
    rig.archive(archived)
    rig.write(range(7, 13))
    first = f"[[replacements]]\nat = {rig.at}\n"
    rig.describe(bearing_type(12) + first)
    assert rig.extract(["envelope"]).computed == 6
    assert {one.facts.name: one.facts.geometry.balls for one in rig.cache} == {rig.old: 9, "pump": 12}
    rig.write(range(13, 16))
    rig.describe(f"{bearing_type(7)}{first}[[replacements]]\nat = 13")
    assert rig.extract(["envelope"]).computed == 3
    assert {one.snapshots[0]: one.facts.geometry.balls for one in rig.cache} == {1: 9, 7: 12, 13: 7}
    rig.cache.remove(rig.old)
    rig.extract()
    assert rig.cache[rig.old].facts.geometry.balls == 7


def test_an_earlier_life_of_a_table_keeps_its_geometry(tmp_path):
    frame = pd.DataFrame({"snapshot": range(1, 9), "rms": 1 + np.random.default_rng(0).random(8)})
    for rows, toml in [(4, bearing_type(9)), (8, bearing_type(12) + "[[replacements]]\nat = 5")]:
        frame[:rows].to_csv(tmp_path / "pump.csv", index=False)
        (tmp_path / "rulcore.toml").write_text(toml)
        found = rulcore.import_table(tmp_path / "pump.csv", interval=60, cache=tmp_path / "cache")
    assert [one.facts.geometry.balls for one in found] == [9, 12]
