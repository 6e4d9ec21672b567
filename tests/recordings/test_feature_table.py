import numpy as np
import polars as pl
import pytest
import xlsxwriter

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
        ("Min,Max,T", ("channel1",), ["channel1_min", "channel1_max", "channel1_t"]),
        ("RMS (H),RMS (V),motor_speed", ("h", "v"), ["h_rms", "v_rms", "motor_speed"]),
        ("a,b,c", ("channel1",), ["channel1_a", "channel1_b", "channel1_c"]),
        ("DE_rms,fan_end_rms,oil", ("DE", "fan_end"), ["DE_rms", "fan_end_rms", "oil"]),
        ("RMS (X),rms_y,Peak-to-peak [x]", ("x", "y"), ["x_rms", "y_rms", "x_peak_to_peak"]),
        ("x_rms,temperature_mean,Speed RMS", ("x",), ["x_rms", "temperature_mean", "speed_rms"]),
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
        ("slow,001,6,1e308,3.5", "1e.308 under 'x_rms' is too large"),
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
        (["bearing,rms", "a,1"], "snapshot or time"),
        (["snapshot,rms,failed", "1,1,0", "2,1,1", "3,1,1"], "line 3: failed is true here"),
        (["snapshot,rms,failed", "1,1,1", "2,1,0"], "line 2: failed is true here"),
        (["unit,snapshot,rms", "1,1,1", "1,2,1", "2,3,1"], "rename that column to bearing"),
        (["snapshot,RUL", "1,5", "2,4"], "but for RUL"),
        (["snapshot,rms,rulcore", "1,1,{}"], "line 2: .* not as the export wrote it"),
        (["bearing,snapshot,rms,age_minutes", "a,1,1,5", "a,2,1,4"], "does not rise"),
    ],
)
def test_a_bad_table_is_refused(read, lines, message):
    with pytest.raises(RulcoreError, match=message):
        read(lines)


@pytest.mark.parametrize(
    ("header", "units"),
    [
        (["snapshot,RMS [g],Kurtosis [-]"], "g"),
        (["snapshot,rms (mm/s),kurtosis"], "mm/s"),
        (["snapshot,RMS in mm/s,kurtosis"], "mm/s"),
        (["snapshot,RMS [m/s^2],Kurtosis (-)"], "m/s²"),
        (["snapshot,rms_mm_s,kurtosis"], "mm/s"),
        (["snapshot,RMS,Kurtosis", "-,g,-"], "g"),
        (["snapshot,RMS [g],Kurtosis", ",g,"], "g"),
        (["snapshot,RMS,Kurtosis"], "a.u."),
    ],
)
def test_headings_give_the_units(read, header, units):
    (bearing,) = read([*header, "1,0.5,0.1"])
    assert (bearing.facts.full_name, bearing.facts.units) == ("rig/rig", units)
    assert list(bearing.group("statistics").columns) == ["channel1_rms", "channel1_kurtosis"]


def test_a_statistic_in_two_units_keeps_both(read):
    (bearing,) = read(["snapshot,RMS [g],RMS [mm/s]", "1,0.5,4"])
    assert bearing.group("statistics").units == {"channel1_rms": "g", "channel1_rms_mm_s": "mm/s"}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("bearing;snapshot;rms\nLüfter;1;0,5\n", encoding)
    assert bearings_of(tmp_path / "t.csv")[0].facts.name == "Lüfter"


@pytest.mark.parametrize(
    ("column", "failed", "known"),
    [
        ("0,0,1", True, True),
        (",,TRUE", True, True),
        ("yes,,", True, True),
        ("0,0,0", False, True),
        (",,", False, False),
    ],
)
def test_a_run_failed_only_if_the_table_says_so(write, column, failed, known):
    rows = [f"{number},1,{cell}" for number, cell in enumerate(column.split(","), 1)]
    (run,) = read_feature_table(write(".", "t.csv", ["snapshot,rms,failed", *rows[::-1]]) / "t.csv", interval=1)
    assert (run.bearing.facts.failed, run.outcome_known) == (failed, known)


def test_labels_are_left_out_of_every_bearing(read, caplog):
    rows = [f"a,{n},{1 + n % 3},{9 - n},{(9 - n) / 8}" for n in range(1, 10)]
    bearings = read(["bearing,snapshot,x_rms,RUL (h),y", *rows, "short,1,1,1,1"])
    assert [list(bearing.group("statistics").columns) for bearing in bearings] == [["x_rms"], ["x_rms"]]
    assert "give away the remaining life: RUL (h), y." in caplog.text


def test_a_workbook_with_a_sheet_for_each_bearing(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rig.xlsx") as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Made up", "for a test"])
        for name in ("left", "right"):
            sheet = book.add_worksheet(name)
            for row, cells in {0: ["Trend"], 2: ["Snapshot", "RMS"], 3: [1, 1.23456789012e-11], 5: [2, "n/a"]}.items():
                sheet.write_row(row, 1, cells)
    left, right = bearings_of(tmp_path / "rig.xlsx")
    assert (left.facts.full_name, right.facts.full_name) == ("rig/left", "rig/right")
    np.testing.assert_array_equal(left["channel1_rms"], [1.23456789012e-11, np.nan])


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("snapshot,rms\n1,1\n")
    with pytest.raises(RulcoreError, match=name):
        bearings_of(tmp_path / name)
