import numpy as np
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import discover

XJTU_HEADER = "Horizontal_vibration_signals,Vertical_vibration_signals"
ACC = ["acc_00001.csv", "acc_00002.csv"]


@pytest.fixture
def clocked(rows):
    return [f"9,39,39,{65664 + 39 * i},{row}" for i, row in enumerate(rows)]


def outcomes(data, **options):
    return {recording.facts.full_name: recording.facts.failed for recording in discover(data, **options)}


def test_the_real_files_read_exactly(real_data):
    folders = (real_data / name for name in ("xjtu-sy", "pronostia", "ims-sample"))
    recordings = {recording.facts.full_name: recording for folder in folders for recording in discover(folder)}
    for name, count, options in [
        ("xjtu-sy/Bearing1_1", 123, {"delimiter": ",", "skiprows": 1}),
        ("pronostia/Bearing1_1", 2803, {"delimiter": ",", "usecols": (4, 5)}),
        ("ims-2/Bearing3", 3, {"usecols": 2}),
    ]:
        recording = recordings[name]
        last = recording.snapshots[-1]
        assert (last.number, last.age_seconds) == (count, (count - 1) * recording.facts.interval)
        expected = np.loadtxt(recording.folder / last.file, ndmin=2, **options).T
        np.testing.assert_array_equal(recording.read(last), expected)


def test_xjtu_sy_from_every_level(write, rows, signal, tmp_path):
    folder = write("XJTU/37.5Hz11kN/Bearing2_4", ["2.csv", "10.csv"], [XJTU_HEADER, *rows])
    write(folder, "1.csv", "")
    write("XJTU", "Introduction.pdf", "")
    (tmp_path / "link").symlink_to(folder)
    for data in (folder, folder.parent, folder.parent.parent, tmp_path / "link"):
        (recording,) = discover(data)
        assert (recording.facts.full_name, recording.facts.speed_rpm) == ("xjtu-sy/Bearing2_4", 2250)
    assert [(snapshot.number, snapshot.age_seconds) for snapshot in recording.snapshots] == [(1, 0), (2, 60), (10, 540)]
    np.testing.assert_array_equal(recording.read(recording.snapshots[1]), signal)


@pytest.mark.parametrize(
    ("folder", "first", "last", "bearing"),
    [
        ("37.5Hz11kN/Bearing2_4", "41.csv", "42.csv", "xjtu-sy/Bearing2_4"),
        ("Full_Test_Set/Bearing2_7", "acc_00229.csv", "acc_00230.csv", "pronostia/Bearing2_7"),
        ("2nd_test", "2004.02.19.05.52.39", "2004.02.19.06.02.39", "ims-2/Bearing1"),
    ],
)
def test_a_run_fails_only_with_its_published_end_which_may_be_archived(write, clocked, folder, first, last, bearing):
    folder = write(folder, first, clocked)
    partial = discover(folder)[0]
    assert (partial.facts.full_name, partial.facts.failed, partial.known_running) == (bearing, False, False)
    assert "before the published end" in partial.notes[0] and "--failed" in partial.notes[0]
    assert outcomes(folder, failed=True)[bearing]
    relisted = partial.relist([last])
    with pytest.raises(RulcoreError, match="not of one series"):
        partial.relist(["other_7.csv"])
    whole = discover(write(folder, last, clocked))[0]
    assert (relisted, relisted.notes, whole.facts.failed) == (whole, (), True)


def test_a_description_marks_a_public_bearing_as_running(write, rows, caplog):
    folder = write("35Hz12kN/Bearing1_1", "1.csv", [XJTU_HEADER, *rows])
    write("35Hz12kN", "rulcore.toml", "[bearings.Bearing1_1]\nfailed = false")
    assert outcomes(folder, dataset="mine") == {"mine/Bearing1_1": False}
    assert not caplog.text


def test_a_copied_bearing_is_recognised_with_a_note(write, rows, clocked, caplog):
    assert outcomes(write("x/Bearing1_1", "1.csv", [XJTU_HEADER, *rows])) == {"xjtu-sy/Bearing1_1": False}
    assert outcomes(write("p/Bearing1_1", ACC, clocked)) == {"pronostia/Bearing1_1": False}
    assert outcomes(write("cut/Bearing2_7", "acc_00172.csv", clocked)) == {"pronostia/Bearing2_7-cut": False}
    assert outcomes(write("full/Bearing2_7", "acc_00230.csv", clocked)) == {"pronostia/Bearing2_7": True}
    assert caplog.text.count("rename the folder") == 4


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        ("Bearing1_1", ["1.csv", "2.csv"]),
        ("Test_set/Bearing1_3", ACC),
        ("test", ["2024.02.12.10.32.39", "2024.02.12.10.42.39"]),
    ],
)
def test_similar_names_get_no_public_facts(write, folder, names):
    with pytest.raises(RulcoreError, match="--sample-rate"):
        discover(write(folder, names))


def test_the_full_pronostia_download(write, clocked, signal, tmp_path):
    write("Learning_set/Bearing1_1", [ACC[0], "acc_02803.csv"], ["0,0,0,0," + row.split(",", 4)[4] for row in clocked])
    write("Learning_set/Bearing1_1", ["temp_00001.csv", "temp_00002.csv"], "9,39,39,1,70.1\n")
    write("Test_set/Bearing1_4", ACC, clocked)
    write("Full_Test_Set/Bearing1_4", ACC[0], clocked)
    write("Full_Test_Set/Bearing1_4", "acc_01428.csv", [row.replace(",", ";") for row in clocked])
    assert outcomes(tmp_path) == {
        "pronostia/Bearing1_1": True,
        "pronostia/Bearing1_4": True,
        "pronostia/Bearing1_4-cut": False,
    }
    assert outcomes(tmp_path, failed=True) == outcomes(tmp_path)
    for recording in discover(tmp_path):
        np.testing.assert_array_equal([recording.read(snapshot) for snapshot in recording.snapshots], [signal] * 2)


def test_ims_bearings_fail_only_as_documented_and_at_the_end(write, tmp_path):
    table = np.random.default_rng(0).normal(size=(50, 8)).round(3)
    eight, four = (["\t".join(map(str, row[:width])) for row in table] for width in (8, 4))
    write("1st_test", ["2003.10.22.12.06.24", "2003.11.25.23.39.56"], eight)
    write("2nd_test", ["2004.02.12.10.32.39", "2004.02.19.06.22.39"], four)
    write("3rd_test/4th_test/txt", ["2004.03.04.09.27.46", "2004.04.04.19.01.57"], four)
    found = outcomes(tmp_path)
    assert len(found) == 12
    assert [name for name in found if found[name]] == ["ims-1/Bearing3", "ims-1/Bearing4", "ims-2/Bearing1"]
    second = discover(tmp_path / "1st_test")[1]
    np.testing.assert_array_equal(second.read(second.snapshots[0]), table.T[2:4])
    assert (second.snapshots[1].number, second.snapshots[1].age_seconds) == (2, 34 * 86_400 + 41_612)
