import numpy as np
import polars as pl
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import read_feature_table

HEADER = "condition,bearing,snapshot,x_rms,x_peak_to_peak"
ROWS = ["slow,001,1,0.5,2.5", "slow,001,2,0.6,3.5", "slow,001,5,0.7,4.5", "fast,=cmd,1,1.5,8.5"]


def bearings_of(path, interval=30, **options):
    return [run.bearing for run in read_feature_table(path, interval=interval, **options)]


@pytest.fixture
def read(write):
    return lambda lines, **options: bearings_of(write(".", "rig.csv", lines) / "rig.csv", **options)


def test_the_real_table(real_data):
    bearings = bearings_of(real_data / "xjtu-sy-statistics.csv", interval=60)
    assert (len(bearings), sum(map(len, bearings))) == (15, 9216)
    assert bearings[0].facts.channels == ("horizontal", "vertical")
    assert bearings[0]["horizontal_rms"][0] == pytest.approx(0.56389, abs=1e-5)


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *ROWS],
        [HEADER, *ROWS[::-1]],
        ["\ufeff" + HEADER.upper(), *ROWS],
        ["Export of every bearing and snapshot", "", HEADER, ",,,,", *ROWS, ""],
        [line.replace(",", ";").replace(".", ",") for line in (HEADER, *ROWS)],
        [line.replace(",", "\t") + "\r" for line in (HEADER, *ROWS)],
        ['"' + line.replace(",", '","') + '"' for line in (HEADER, *ROWS)],
        [f",{HEADER},time,remark", *(f"{i},{row},{i * 30},fine" for i, row in enumerate(ROWS))],
    ],
)
def test_tables_as_people_save_them(read, lines):
    first, second = read(lines)
    assert (first.facts.full_name, second.facts.full_name) == ("rig/001", "rig/=cmd")
    assert (first.facts.condition, first.facts.channels, first.facts.failed) == ("slow", ("x",), False)
    assert (first.snapshots.tolist(), first.age_minutes.tolist()) == ([1, 2, 5], [0, 0.5, 2])
    columns = {name: values.tolist() for name, values in first.group("statistics").columns.items()}
    assert columns == {"x_rms": [0.5, 0.6, 0.7], "x_peak_to_peak": [2.5, 3.5, 4.5]}


@pytest.mark.parametrize(
    ("features", "channels", "columns"),
    [
        ("RMS,kurtosis,wear", ("channel1",), ["channel1_rms", "channel1_kurtosis", "channel1_wear"]),
        ("a,b,c", ("channel1",), ["channel1_a", "channel1_b", "channel1_c"]),
        ("DE_rms,fan_end_rms,oil", ("DE", "fan_end"), ["DE_rms", "fan_end_rms", "oil"]),
        ("x_rms,x_std,x_mode1_kurtosis", ("x",), ["x_rms", "x_std", "x_mode1_kurtosis"]),
    ],
)
def test_channels_come_from_the_headings(read, features, channels, columns):
    (bearing,) = read([f"bearing,snapshot,{features}", "a,0,1,2,3", "a,1,4,5,6"])
    assert (bearing.facts.channels, list(bearing.group("statistics").columns)) == (channels, columns)
    assert bearing.snapshots.tolist() == [1, 2]


def test_an_exported_table_comes_back(read, tmp_path):
    frame = pl.DataFrame(
        {
            "dataset": ["one", "one", "two"],
            "bearing": ["=a", "=a", "=a"],
            "snapshot": [1, 2, 1],
            "age_minutes": [0.0, 7.5, 0.0],
            "failed": [True, True, False],
            "@x_rms": [0.1 + 0.2, None, None],
            "y_rms": [None, None, 2.0],
        }
    )
    frame.write_parquet(tmp_path / "rig.parquet")
    escaped = frame.write_csv().replace("=a", "'=a").replace("@x", "'@x")
    for first, second in (read(escaped), bearings_of(tmp_path / "rig.parquet", interval=30)):
        assert (first.facts.full_name, first.facts.channels, first.facts.failed) == ("one/=a", ("@x",), True)
        assert (second.facts.full_name, second.facts.channels, second.facts.failed) == ("two/=a", ("y",), False)
        np.testing.assert_array_equal(first["@x_rms"], [0.1 + 0.2, np.nan])
        assert first.age_minutes.tolist() == [0, 7.5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("slow,001,2,0.6,3.5", "snapshot 2 of 001 is already on line 3"),
        ("fast,001,6,0.6,3.5", "condition is 'fast' for 001, but 'slow' above"),
        ("slow,001,6,oops,3.5", "'oops' in column 4"),
        ("slow,001,6,inf,3.5", "'inf' in column 4"),
        ("slow,001,6.5,0.6,3.5", "snapshot '6.5' is not a whole number"),
        ("slow,001,6,0.6", "it has fewer"),
        ("slow,001,6,0,6,3,5", "it has more"),
        ("slow,,6,0.6,3.5", "the bearing has no name"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, message):
    with pytest.raises(RulcoreError, match=rf"rig\.csv, line 6: {message}"):
        read([HEADER, *ROWS, row])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "is empty"),
        ([HEADER], "no rows"),
        (ROWS, "needs a header"),
        (["bearing,snapshot", "a,1"], "no column of features"),
        (["bearing,snapshot,rms,RMS", "a,1,1,1"], "two columns"),
        (["bearing,snapshot,rms,failed", "a,1,1,maybe"], "true or false"),
        (["bearing,snapshot,rms,age_minutes", "a,1,1,5", "a,2,1,4"], "does not rise"),
    ],
)
def test_a_bad_table_is_refused(read, lines, message):
    with pytest.raises(RulcoreError, match=message):
        read(lines)
