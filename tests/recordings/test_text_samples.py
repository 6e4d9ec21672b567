import numpy as np
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import MAX_CHANNELS, MAX_SAMPLES, discover
from rulcore.recordings.formats import text_pieces
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Snapshot

RIG = {"sample_rate": 1000, "interval": 60}


def replaced(lines, *pairs):
    for old, new in pairs:
        lines = [line.replace(old, new) for line in lines]
    return lines


def led_by(rows, cell):
    return [f"{cell(i)},{row}" for i, row in enumerate(rows)]


SAVED_AS = {
    "no header": lambda rows: rows,
    "byte-order mark": lambda rows: ["\ufeffx,y", *rows],
    "byte-order mark, no header": lambda rows: ["\ufeff" + rows[0], *rows[1:]],
    "windows": lambda rows: "\r\n".join(["x,y", *rows]),
    "old mac": lambda rows: "\r".join(["x,y", *rows]),
    "doubled line ends": lambda rows: "\r\r\n".join(["x,y", *rows]),
    "tabs": lambda rows: replaced(["x,y", *rows], (",", "\t")),
    "aligned": lambda rows: replaced(["  x,y", *("  " + row for row in rows)], (",", "    ")),
    "decimal commas": lambda rows: replaced(["x,y", *rows], (",", ";"), (".", ",")),
    "quoted decimal commas": lambda rows: [f'"{row}"' for row in replaced(rows, (",", '"|"'), (".", ","), ("|", ","))],
    "trailing separator": lambda rows: [row + "," for row in ["x,y", *rows]],
    "blank rows": lambda rows: ["", "x,y", "", *rows[:50], ",", "  ", *rows[50:], "", ",,"],
    "title": lambda rows: ["Pump 3, drive end", "", "x,y", *rows],
    "preamble": lambda rows: ["Logger,V2", "Rate,1000", "Gain,1.5", "Start,2024-03-01 10:00:00", "x,y", "g,g", *rows],
    "preamble, no header": lambda rows: ["Rate: 1000", "Channels,2", *rows],
    "comments": lambda rows: ["# made by a logger", "# x,y", *rows],
    "pandas": lambda rows: [",0,1", *led_by(rows, str)],
    "pandas without index": lambda rows: ["0,1", *rows],
    "time": lambda rows: ["Time (s),x,y", *led_by(rows, lambda i: i / 1000)],
    "time, no header": lambda rows: led_by(rows, lambda i: i / 1000),
    "rounded time": lambda rows: led_by(rows, lambda i: round(i / 1000, 1)),
    "jittery time": lambda rows: led_by(rows, lambda i: 1000 * i + 1250 * (i % 5 == 0)),
    "whole seconds": lambda rows: ["t [s],x,y", *led_by(rows, lambda i: 0)],
    "coarse time": lambda rows: ["t,x,y", *led_by(rows, lambda i: 0.1)],
    "counter that wraps": lambda rows: ["seq,x,y", *led_by(rows, lambda i: i % 16)],
    "time last": lambda rows: [f"{row},{i / 1000}" for i, row in enumerate(rows)],
    "index and time": lambda rows: led_by(rows, lambda i: f"{i + 1},{i / 1000}"),
    "unix seconds": lambda rows: led_by(rows, lambda i: 1_700_000_000),
    "dates": lambda rows: ["stamp,x,y", *led_by(rows, lambda i: f"2024-03-01T10:00:00.{i:03}Z")],
    "clock that wraps": lambda rows: led_by(rows, lambda i: f"9,{i // 100},{(59 + i // 100) % 60},{(i + 900) % 1000}"),
    "spaced signs": lambda rows: [
        ",".join(f"{float(x):+.4f}" for x in row.split(",")).replace("+", "+ ").replace("-", "- ") for row in rows
    ],
    "spaced signs, aligned": lambda rows: replaced(rows, ("-", "-  "), (",", "   ")),
    "units": lambda rows: ["Time,x,y", "s,in/s,in/s", *led_by(rows, lambda i: i / 1000)],
    "units between spaces": lambda rows: replaced(["Time (s),x,y", *led_by(rows, lambda i: i / 1000)], (",", " ")),
    "settings as a row": lambda rows: ["1000,200", *rows],
    "settings below a title": lambda rows: ["Rig 2", "1000.000,2.000", *rows],
    "settings above the header": lambda rows: ["1000,1797.5", "x,y", *rows],
    "settings, a line each": lambda rows: ["1000", "200", *rows],
    "empty time column": lambda rows: ["X_Value,x,y,Comment", *led_by(rows, lambda i: "")],
    "footer": lambda rows: ["x,y", *rows, "", "-----", "End of data", "200 samples", "# CRC=0x1f"],
    "summary": lambda rows: ["x,y", *rows, "Mean,0.01,0.02", "Max,3.1"],
    "totals below a clock": lambda rows: [*led_by(rows, lambda i: "10:00:00"), "Total,1,2"],
    "temperature": lambda rows: [f"{row},41.5" for row in rows],
    "slow last column": lambda rows: ["x,y,Temp", *(row + ",41.5" * (i % 50 == 0) for i, row in enumerate(rows))],
    "slow first column": lambda rows: ["rpm,x,y", *led_by(rows, lambda i: "NaN" if i % 50 else 1800)],
    "remarks": lambda rows: ["x,y,Comment", *(row + ",greased" * (i % 50 == 0) for i, row in enumerate(rows))],
    "status": lambda rows: ["x,y,status", *(row + ",OK" for row in rows)],
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_files_as_people_save_them(write, rows, signal, style):
    content = SAVED_AS[style](rows)
    write("rig/alone", "1.CSV", content)
    write("rig/among_clean", ["1.csv", "2.csv"], *[content] * (style == "temperature"))
    write("rig/among_clean", "3.csv", content)
    long = write("long", "run.csv", content)

    alone, among_clean = discover(long.parent / "rig", **RIG)
    assert alone.facts.channels in (("x", "y"), ("channel1", "channel2"))
    np.testing.assert_array_equal(alone.read(alone.snapshots[0]), signal)
    np.testing.assert_array_equal(among_clean.read(among_clean.snapshots[2]), signal)
    (cut,) = discover(long, snapshot_samples=200, **RIG)
    np.testing.assert_array_equal(cut.read(cut.snapshots[0]), signal)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_whole_and_in_pieces(tmp_path, rows, signal, monkeypatch, encoding):
    monkeypatch.setattr(text_pieces, "_BLOCK_BYTES", 333)
    lines = ["\ufeff" * (encoding == "utf-16-be") + "Prüfstand", "außen [µm],innen [µm]", *rows, "Grüße"]
    for name in ("1.csv", "2.csv"):
        (tmp_path / name).write_bytes("\r\n".join(lines).encode(encoding))
    (whole,) = discover(tmp_path, **RIG)
    (cut,) = discover(tmp_path / "1.csv", snapshot_samples=67, **RIG)
    assert whole.facts.channels == cut.facts.channels == ("außen [µm]", "innen [µm]")
    np.testing.assert_array_equal(whole.read(whole.snapshots[1]), signal)
    np.testing.assert_array_equal(np.hstack([cut.read(snapshot) for snapshot in cut.snapshots]), signal[:, :134])


COUNTS = np.random.default_rng(2).integers(400, 1600, (2, 300))


@pytest.mark.parametrize("title", [[], ["# raw counts"], ["ADXL335"], ["Rig 2, drive end, run 4"], ["x,y"]])
@pytest.mark.parametrize("pattern", ["{},{}", "{:04},{:04}"])
def test_pairs_of_integers_are_two_channels(write, title, pattern):
    path = write("a", "1.csv", title + [pattern.format(*row) for row in COUNTS.T]) / "1.csv"
    np.testing.assert_array_equal(SnapshotReader(2)(path), COUNTS)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (lambda x, y: f"{x:,}", "thousands"),
        (lambda x, y: f"{x + 2000:,}", "thousands"),
        (lambda x, y: f"{x + 2000.25:,}", "thousands"),
        (lambda x, y: f"{x:,}\t{y:,}", "thousands"),
        (lambda x, y: f'"{x + 2000:,}","{y + 2000:,}"', "thousands"),
        (lambda x, y: f"{x:,};{y:,}".replace(",", "."), "thousands"),
        (lambda x, y: f"{x:,};{y:,}".replace(",", "'"), "thousands"),
        (lambda x, y: f"{x + 2000.5:,};{y + 2000.5:,}", "thousands"),
        (lambda x, y: f"{x + 2000:,}".replace(",", " "), "thousands"),
        (lambda x, y: f"{x % 10},{y % 10}", "decimal comma, or two channels"),
    ],
)
def test_numbers_that_read_in_two_ways_are_refused(write, row, message):
    with pytest.raises(RulcoreError, match=message):
        discover(write("a", ["1.csv", "2.csv"], [row(*pair) for pair in COUNTS.T.tolist()]), **RIG)[0].read(
            Snapshot(1, 0, "1.csv")
        )


@pytest.mark.parametrize("levels", [(50, 50), (50, 500), (500, 50)])
def test_pairs_of_small_integers_are_two_channels(write, levels):
    counts = COUNTS % 40 + np.array(levels)[:, None]
    np.testing.assert_array_equal(
        SnapshotReader(2)(write("a", "1.csv", [f"{x},{y}" for x, y in counts.T]) / "1.csv"), counts
    )


def test_settings_among_integers_are_known_by_their_count_or_refused(write):
    rows = [f"{x},{y}" for x, y in COUNTS.T]
    np.testing.assert_array_equal(SnapshotReader(2)(write("a", "1.csv", ["25600,300", *rows]) / "1.csv"), COUNTS)
    with pytest.raises(RulcoreError, match=r"line 1: 25600 .* start it with #"):
        SnapshotReader(2)(write("a", "1.csv", ["25600,16", *rows]) / "1.csv")


def test_a_shock_in_the_first_row_is_a_sample(write, rows):
    assert SnapshotReader(2)(write("a", "1.csv", ["61.25,0.5", *rows]) / "1.csv")[0, 0] == 61.25


def test_values_are_exact(write):
    values = np.random.default_rng(1).normal(size=500) * 10.0 ** np.arange(-25, 25).repeat(10)
    lines = list(map(repr, values.tolist()))
    for content in (lines, [*lines, "", ""]):
        np.testing.assert_array_equal(SnapshotReader(1)(write("a", "1.csv", content) / "1.csv")[0], values)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["0,512", "-0,25", "1,05"], [[0.512, -0.25, 1.05]]),
        (["acc", "3,5", "1,25", "2,75"], [[3.5, 1.25, 2.75]]),
        (["512,498", "507,503", "511,490"], [[512, 507, 511], [498, 503, 490]]),
        (["12,-4", "-7,3", "1,-9"], [[12, -7, 1], [-4, 3, -9]]),
    ],
)
def test_a_comma_is_a_decimal_mark_or_a_separator(write, lines, expected):
    assert SnapshotReader(len(expected))(write("a", "1.csv", lines) / "1.csv").tolist() == expected


def test_flat_channels_and_slow_waves_are_not_times(write):
    wave = np.sin(np.arange(2000) / 200)
    folder = write("a", "1.csv", [f"0,{value}" for value in wave])
    np.testing.assert_array_equal(SnapshotReader(2)(folder / "1.csv"), [np.zeros(2000), wave])


def test_swapped_columns_follow_their_headings(write, rows, signal):
    write("a", ["1.csv", "2.csv"])
    (recording,) = discover(write("a", "3.csv", ["Y,X", *rows]), **RIG)
    np.testing.assert_array_equal(recording.read(recording.snapshots[2]), signal[::-1])


def test_a_channel_is_not_taken_for_its_neighbour(write, rows):
    write("a", ["1.csv", "2.csv"], ["R,T", *rows])
    (recording,) = discover(write("a", "3.csv", ["T,A", *rows]), **RIG)
    assert recording.facts.channels == ("R", "T")
    with pytest.raises(RulcoreError, match=r"3\.csv has the channels t, a, the others r, t"):
        recording.read(recording.snapshots[2])


def test_a_known_channel_that_only_drifts_is_still_a_channel(write, signal):
    write("a", ["1.csv", "2.csv"])
    drifting = ["x,y", *(f"{x},{i // 50}" for i, x in enumerate(signal[0]))]
    (recording,) = discover(write("a", "3.csv", drifting), **RIG)
    np.testing.assert_array_equal(recording.read(recording.snapshots[2]), [signal[0], np.arange(200) // 50])


@pytest.mark.parametrize("line", [2, 3, 120, 201])
@pytest.mark.parametrize("row", ["0.5", "0.5,", "abc,0.5", "0.5,NaN", "inf,0.5", "0.5,1e999", "0.5,0.5,0.5", '0.5,"0'])
def test_a_bad_row_is_named_by_its_line(write, rows, row, line):
    lines = ["x,y", *rows]
    lines[line - 1] = row
    write("a", ["2.csv", "3.csv"])
    (recording,) = discover(write("a", "1.csv", lines), **RIG)
    with pytest.raises(RulcoreError, match=rf"1\.csv, line {line}:"):
        recording.read(recording.snapshots[0])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: "", "is empty"),
        (lambda rows: ["x,y", rows[0]], "too short.*line 2"),
        (lambda rows: "25600,0.5", "too short"),
        (lambda rows: ["x,y"], "no rows of numbers"),
        (lambda rows: "\n".join(rows)[:-2], "line 200: the file is cut off"),
        (lambda rows: ["#DIV/0!,0.5", *rows], "line 1: '#DIV/0!'"),
        (lambda rows: ["", "x,y", "", *rows[:5], "oops", *rows[5:]], "line 9: 'oops'"),
        (lambda rows: [row.split(",")[0] for row in rows], "should have 2 columns of vibration but has 1"),
        (lambda rows: led_by([row.split(",")[0] for row in rows], str), "not counting 1 that only tell the time"),
        (lambda rows: [*led_by(rows, lambda i: "10:00:00"), "oops,1,2"], "line 201: the row has no time"),
        (lambda rows: replaced(rows, (",", ";"), (".", ",")) + ["1.234;0,5"], "line 201: .* thousands"),  # noqa: RUF005
        (lambda rows: [*rows[:197], "ERR", "ERR", "ERR"], "line 198: 'ERR'"),
        (lambda rows: "\0".join("\n".join(rows)), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(write, rows, damage, message):
    write("a", ["2.csv", "3.csv"])
    (recording,) = discover(write("a", "1.csv", damage(rows)), **RIG)
    assert recording.facts.channels == ("x", "y")
    with pytest.raises(RulcoreError, match=rf"1\.csv.*{message}"):
        recording.read(recording.snapshots[0])


def test_a_vanished_file_is_named(tmp_path):
    with pytest.raises(RulcoreError, match=r"Cannot read .*gone\.csv"):
        SnapshotReader(1)(tmp_path / "gone.csv")


def test_a_huge_file_is_refused_unread(write):
    path = write("a", "1.csv", ["0.5", "-0.5"] * 20_000) / "1.csv"
    with path.open("ab") as file:
        file.truncate(100 * MAX_SAMPLES)
    with pytest.raises(RulcoreError, match="--snapshot-samples"):
        SnapshotReader(1)(path)


@pytest.mark.parametrize("columns", [MAX_CHANNELS + 1, 50_000])
def test_too_many_channels_are_refused(write, columns):
    folder = write("a", "1.csv", [",".join([value] * columns) for value in ("0.5", "0.1", "0.7")])
    with pytest.raises(RulcoreError, match=f"limit is {MAX_CHANNELS}"):
        discover(folder, **RIG)


def test_a_bad_line_in_a_long_file_spoils_only_its_snapshot(write, rows, signal, monkeypatch):
    monkeypatch.setattr(text_pieces, "_BLOCK_BYTES", 333)
    lines = ["x,y", *rows[:10], "", *rows[10:70], "0.5,oops", *rows[71:]]
    (recording,) = discover(write("a", "run.csv", lines), snapshot_samples=60, sample_rate=100)
    first, second, third = recording.snapshots
    np.testing.assert_array_equal(recording.read(first), signal[:, :60])
    np.testing.assert_array_equal(recording.read(third), signal[:, 120:180])
    with pytest.raises(RulcoreError, match="line 73: 'oops'"):
        recording.read(second)
