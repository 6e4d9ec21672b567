import numpy as np
import pandas as pd
import pytest

import rulcore

LEVELS = np.random.default_rng(0).uniform(1, 2, (2, 30, 3)).round(5)


@pytest.fixture
def save(tmp_path):
    def save(rows, *, run=0, columns=("rms", "kurtosis"), timed=False, levels=LEVELS, **options):
        lines = [",".join(["bearing", "time" if timed else "snapshot", *columns])]
        for row in rows:
            when = f"2024-03-01 10:{2 * row:02}:00" if timed else row + 1
            lines.append(",".join(map(str, ["A", when, *levels[run, row, : len(columns)]])))
        (tmp_path / "t.csv").write_text("\n".join(lines))
        (bearing,) = rulcore.import_table(tmp_path / "t.csv", interval=120, cache=tmp_path / "cache", **options)
        return bearing

    return save


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("later", [range(20), range(6, 20), range(12, 20)], ids=["grown", "rolling", "next"])
def test_a_table_adds_to_the_cached_run(save, later, timed):
    save(range(12), timed=timed)
    bearing = save(later, timed=timed)
    assert bearing.snapshots.tolist() == list(range(1, 21))
    np.testing.assert_allclose(bearing.age_minutes, 2 * np.arange(20))
    np.testing.assert_array_equal(bearing["channel1_rms"], LEVELS[0, :20, 0])


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("rows", [range(5), range(12), range(20), range(12, 20), range(25, 30)])
def test_another_run_neither_replaces_a_failed_one_nor_inherits_its_outcome(save, tmp_path, rows, timed):
    save(range(12), timed=timed, failed=True)
    with pytest.raises(rulcore.RulcoreError, match="holds another t/A"):
        save(rows, run=1, timed=timed)
    np.testing.assert_array_equal(rulcore.Cache(tmp_path / "cache")["A"]["channel1_rms"], LEVELS[0, :12, 0])


def test_corrected_values_and_new_columns_are_the_same_run(save):
    save(range(12))
    levels = LEVELS.copy()
    levels[0, 4:7] += 1
    bearing = save(range(2, 12), columns=("rms", "kurtosis", "peak"), levels=levels)
    np.testing.assert_array_equal(bearing["channel1_rms"], levels[0, :12, 0])
    np.testing.assert_array_equal(bearing["channel1_peak"], [np.nan, np.nan, *levels[0, 2:12, 2]])
    assert save(range(12), run=1, same_run=True)["channel1_rms"][0] == LEVELS[1, 0, 0]


def test_a_table_counts_as_failed_only_on_the_users_word_which_is_kept(save, caplog):
    assert not save(range(12)).facts.failed
    assert "Nothing says whether t/A" in caplog.text
    assert save(range(12), failed=True).facts.failed
    assert save(range(12)).facts.failed


def test_a_damaged_table_is_rebuilt_from_the_same_run_only(save, tmp_path):
    save(range(12))
    (tmp_path / "cache" / "t" / "A" / "statistics.h5").write_text("garbled")
    with pytest.raises(rulcore.RulcoreError, match="holds another"):
        save(range(12), run=1)
    assert len(save(range(12))) == 12


def test_a_name_too_long_for_a_folder_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text(f"bearing,snapshot,rms\n{'x' * 300},1,1\n")
    with pytest.raises(rulcore.RulcoreError, match="too long"):
        rulcore.import_table(tmp_path / "t.csv", interval=60, cache=tmp_path / "cache")


def test_a_shared_load_does_not_make_two_runs_one(tmp_path):
    table = pd.DataFrame({"snapshot": range(1, 31), "speed_rpm": LEVELS[0, :, 1], "load": LEVELS[0, :, 2]})
    rulcore.import_table(table.assign(bearing="A", rms=LEVELS[0, :, 0]), interval=60, cache=tmp_path)
    with pytest.raises(rulcore.RulcoreError, match="holds another"):
        rulcore.import_table(table.assign(bearing="A", rms=LEVELS[1, :, 0]), interval=60, cache=tmp_path)


def test_rows_with_only_an_age_are_matched_by_it(tmp_path):
    table = pd.DataFrame({"bearing": "A", "operating_hours": np.arange(30.0), "rms": LEVELS[0, :, 0]})
    rulcore.import_table(table[:20], cache=tmp_path)
    (bearing,) = rulcore.import_table(table[10:], cache=tmp_path)
    np.testing.assert_array_equal(bearing["channel1_rms"], table["rms"])


def test_an_import_keeps_the_options_that_it_does_not_name(save, tmp_path):
    save(range(12), dataset="plant")
    (bearing,) = rulcore.import_table(tmp_path / "t.csv", cache=tmp_path / "cache")
    assert (bearing.facts.full_name, bearing.facts.interval) == ("plant/A", 120)
