import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import discover
from rulcore.recordings.recording import Options

TIMED = [f"2024-03-01_10-{minute:02}-00.csv" for minute in (0, 10, 20, 50)]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (TIMED, {}),
        (["0.csv", "1.csv", "2.csv", "5.csv"], {"interval": 60}),
        (["day1_1.csv", "day1_2.csv", "day2_1.csv", "day2_2.csv"], {"interval": 60}),
    ],
)
def test_archived_files_keep_their_places(write, caplog, names, options):
    folder = write("a", names)
    (whole,) = discover(folder, sample_rate=1000, **options)
    for name in names[:3]:
        (folder / name).unlink()
    (rest,) = discover(folder, sample_rate=1000, earlier=lambda _: Options(fallback={"interval": 600}), **options)
    relisted = rest.relist([snapshot.file for snapshot in whole.snapshots[:-1]])
    assert (relisted, relisted.notes, caplog.text) == (whole, (), "")


@pytest.mark.parametrize("archived", ["1.csv", "acc_2024-03-01_09-00-00.csv", "2024-03-01_10-00-00.npy"])
def test_files_of_another_series_cannot_be_relisted(write, archived):
    (recording,) = discover(write("a", TIMED), sample_rate=1000)
    with pytest.raises(RulcoreError):
        recording.relist([archived])
