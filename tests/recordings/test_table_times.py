from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import read_feature_table

AGES = [0, 30, 60, 90, 1500]
START = datetime(2024, 3, 12, 23, tzinfo=UTC)
TIMES = [START + timedelta(minutes=age) for age in AGES]
LEVELS = [0.5, 0.7, 0.6, 0.9, 0.8]
SHUFFLED = [3, 0, 4, 2, 1]


@pytest.fixture
def read(write):
    def read(heading, cells, order=range(5), **options):
        lines = [f"{heading},rms", *(f"{cells[row]},{LEVELS[row]}" for row in order)]
        (run,) = read_feature_table(write(".", "pump.csv", lines) / "pump.csv", **options)
        return run

    return read


def check(run, ages=AGES):
    assert run.bearing["channel1_rms"].tolist() == LEVELS
    assert list(run.bearing.group("statistics").columns) == ["channel1_rms"]
    np.testing.assert_allclose(run.bearing.age_minutes, ages)
    assert run.bearing.facts.interval == 1800


@pytest.mark.parametrize(
    ("heading", "spelling"),
    [
        ("", "%Y-%m-%d %H:%M:%S"),
        ("Unnamed: 0", "%Y.%m.%d.%H.%M.%S"),
        ("Timestamp", "%Y-%m-%dT%H:%M:%SZ"),
        ("Date/Time", "%d.%m.%Y %H:%M"),
        ("time (UTC)", "%m/%d/%Y %I:%M %p"),
        ("datetime", "%d-%b-%Y %H:%M:%S"),
        ("file", "%Y.%m.%d.%H.%M.%S"),
        ("logged", "%Y-%m-%d %H:%M"),
        ("time", "%Y%m%d%H%M%S"),
        ("Date,Time", "%d/%m/%Y,%H:%M:%S"),
        ("Uhrzeit,Datum", "%H:%M,%d.%m.%y"),
        ("year,month,day,hour,minute", "%Y,%m,%d,%H,%M"),
    ],
)
def test_dates_give_the_order_and_the_ages(read, heading, spelling):
    run = read(heading, [time.strftime(spelling) for time in TIMES], SHUFFLED)
    check(run)
    assert (run.times[0], run.numbered, run.aged) == (START.timestamp(), False, False)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("time", [int(time.timestamp()) for time in TIMES]),
        ("timestamp", [time.timestamp() + 0.5 for time in TIMES]),
        ("timestamp_ms", [int(1000 * time.timestamp()) for time in TIMES]),
        ("time", [f"2024-03-{at}:00" for at in ("31 01:00+01", "31 01:30+01", "31 03:00+02", "31 01:30+00")]
         + ["2024-04-01 03:00+02:00"]),
        ("Time [s]", [7 + 60 * age for age in AGES]),
        ("date,index,time_s", [f"2024-03-12,{row},{60 * age}" for row, age in enumerate(AGES)]),
        ("hours", [age / 60 for age in AGES]),
        ("elapsed_min", AGES),
        ("age_minutes", AGES),
        ("Operating time (h)", [age / 60 for age in AGES]),
        ("elapsed", ["0:00:00", "0:30:00", "1:00:00", "1:30:00", "1 days 01:00:00"]),
    ],
)  # fmt: skip
def test_other_clocks(read, heading, cells):
    check(read(heading, cells, SHUFFLED))


def test_a_time_without_a_unit_steps_by_the_interval(read):
    check(read("time", AGES, SHUFFLED, interval=1800))
    with pytest.raises(RulcoreError, match="unit of time"):
        read("time", AGES)


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
@pytest.mark.parametrize(
    "columns",
    [
        {"time": [time.replace(tzinfo=None) for time in TIMES]},
        {"date": [time.date() for time in TIMES], "time": [time.time() for time in TIMES]},
        {"elapsed": [time - START for time in TIMES]},
    ],
)
def test_typed_times(tmp_path, suffix, columns):
    frame, path = pl.DataFrame(columns | {"rms": LEVELS})[SHUFFLED], tmp_path / f"pump{suffix}"
    if suffix == ".parquet":
        frame.write_parquet(path)
    else:
        frame.write_excel(path, dtype_formats={pl.Duration: "[h]:mm:ss"})
    check(*read_feature_table(path))


def test_numbered_rows_keep_their_numbers_and_take_their_ages_from_the_clock(read, caplog):
    cells = [f"{number},{time}" for number, time in enumerate(TIMES, 3)]
    check(read("snapshot,time", cells, SHUFFLED, interval=60), np.add(AGES, 60))
    assert "1800 s apart, not 60 s" in caplog.text


def test_rows_of_one_date_follow_each_other_at_the_interval(read):
    cells = [f"{number},2024-03-0{day}" for number, day in enumerate([1, 1, 1, 1, 2], 1)]
    check(read("snapshot,date", cells, interval=1800), [0, 30, 60, 90, 1440])


def test_day_and_month_that_could_be_swapped_need_the_format(read):
    cells = ["01/02/2024 10:00", "01/02/2024 10:30", "01/02/2024 11:00", "01/02/2024 11:30", "02/02/2024 11:00"]
    with pytest.raises(RulcoreError, match="format"):
        read("time", cells)
    check(read("time", cells, time_format="%d/%m/%Y %H:%M"))


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("time", [*TIMES[:4], TIMES[1]], "line 6: this time of pump is already on line 3"),
        ("time", [*TIMES[:4], ""], "line 6: time is empty"),
        ("time", [*TIMES[:4], "2024-13-45"], "2024-13-45"),
        ("time", ["23:00", "23:30", "00:00", "00:30", "01:00"], "line 4: .* date and time in full"),
        (
            "snapshot,time",
            [f"{n},{TIMES[row]}" for n, row in enumerate(SHUFFLED)],
            "line 3: time of pump does not rise",
        ),
        ("snapshot", range(5), "--interval"),
        ("age_minutes", [0, 1, 2, 3, 1e308], "line 6: age_minutes is too large"),
    ],
)
def test_bad_times_are_named(read, heading, cells, message):
    with pytest.raises(RulcoreError, match=message):
        read(heading, cells)


def test_the_real_tables(real_data):
    (run,) = read_feature_table(real_data / "ims-test1" / "Time_feature_matrix_Bearing_3_Test_1.csv")
    assert (run.bearing.facts.interval, round(run.bearing.age_minutes[-1] / 1440, 1)) == (600, 34.5)
    runs = read_feature_table(real_data / "paderborn-lives.csv")
    assert [run.bearing.facts.failed and 11 < run.bearing.facts.interval < 24 for run in runs] == [True] * 6


def test_rows_that_share_a_minute_by_chance_keep_their_order(write):
    minutes = [*range(0, 300, 10), 301, 301]
    lines = [f"{START + timedelta(minutes=minute)},{row + 1}" for row, minute in enumerate(minutes)]
    (run,) = read_feature_table(write(".", "t.csv", ["time,rms", *lines]) / "t.csv")
    assert run.bearing["channel1_rms"].tolist() == list(range(1, 33))
    assert run.bearing.age_minutes[-2:].tolist() == [301, 301.5]


@pytest.mark.parametrize("interval", [None, 1800])
def test_two_rows_for_each_time_are_not_one_bearing(read, interval):
    with pytest.raises(RulcoreError, match="tell the bearings apart"):
        read("time", [TIMES[row // 2] for row in range(5)], interval=interval)


def test_the_ages_within_one_day_need_no_format(read):
    check(read("time", [f"01/02/2024 {at}" for at in ("1:00", "1:30", "2:00", "2:30", "3:00")]), range(0, 150, 30))
