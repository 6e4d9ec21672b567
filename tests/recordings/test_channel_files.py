import itertools
import pickle

import numpy as np
import pytest
from scipy.io import wavfile

from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.recordings import discover

RIG = {"sample_rate": 1000, "interval": 60}
SAMPLES = np.random.default_rng(0).normal(size=(3, 3, 200))


@pytest.fixture
def save(tmp_path):
    def save(frame, labels, snapshots=3):
        for row, channel in np.ndindex(snapshots, len(labels)):
            path = tmp_path / "a" / f"{frame.format(n=row + 1, c=labels[channel])}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, SAMPLES[row, channel])
        return tmp_path / "a"

    return save


@pytest.mark.parametrize(
    "frame", ["REC{n:04}_{c}", "{c}_{n}", "b7 {c} 2024-03-01_10-0{n}-00", "2024-03-01/10-0{n}_{c}", "{n}.{c}"]
)
@pytest.mark.parametrize(
    "labels",
    [
        ("ch1", "ch2", "ch10"),
        ("Channel 0", "Channel 1"),
        ("x", "y", "z"),
        ("accX", "accY"),
        ("DE", "NDE"),
        ("H", "V", "A"),
        ("horizontal", "vertical"),
        ("sensor1", "sensor2"),
        ("DE_x", "DE_y", "NDE_x"),
    ],
)
def test_a_file_per_channel_is_one_snapshot(save, frame, labels):
    (recording,) = discover(save(frame, labels), **RIG)
    assert recording.facts.channels == labels
    assert [(one.number, one.age_seconds) for one in recording.snapshots] == [(1, 0), (2, 60), (3, 120)]
    last = recording.snapshots[-1]
    assert [last.file, *last.other_files] == [f"{frame.format(n=3, c=label)}.npy" for label in labels]
    reader = pickle.loads(pickle.dumps(recording.reader))
    assert repr(reader) == repr(recording.reader)
    np.testing.assert_array_equal(reader(recording.folder / last.file, 0), SAMPLES[2, : len(labels)])


@pytest.mark.parametrize("missing", ["2_x.npy", "2_y.npy"])
def test_a_snapshot_that_lacks_a_file_is_bad_and_says_which(save, missing):
    folder = save("{n}_{c}", "xy")
    (folder / missing).unlink()
    (recording,) = discover(folder, **RIG)
    with pytest.raises(RulcoreError, match=f"lacks a channel: there is no {missing}") as error:
        recording.read(recording.snapshots[1])
    assert not isinstance(error.value, UnavailableError)
    (folder / recording.snapshots[1].file).unlink()
    with pytest.raises(UnavailableError):
        recording.read(recording.snapshots[1])


def test_lengths_may_differ_a_little(save):
    folder = save("{n}_{c}", "xy")
    np.save(folder / "2_y.npy", SAMPLES[1, 1, :199])
    np.save(folder / "3_y.npy", SAMPLES[2, 1, :100])
    (recording,) = discover(folder, **RIG)
    np.testing.assert_array_equal(recording.read(recording.snapshots[1]), SAMPLES[1, :2, :199])
    with pytest.raises(RulcoreError, match=r"3_y\.npy has 100 samples"):
        recording.read(recording.snapshots[2])


def test_columns_pick_files_and_other_quantities_are_passed_over(save, write, caplog):
    folder = save("{n}_{c}", "xyz")
    save("{n}_{c}", ["temp"])
    (recording,) = discover(write("a", "rulcore.toml", 'columns = ["z", 1]\nscale = 2'), **RIG)
    assert recording.facts.channels == ("z", "x") and str(folder / "1_temp.npy") in caplog.text
    np.testing.assert_array_equal(recording.read(recording.snapshots[0]), 2 * SAMPLES[0, [2, 0]])


def test_channels_must_share_a_sample_rate(tmp_path):
    for number, (label, rate) in itertools.product((1, 2), {"x": 8000, "y": 16_000}.items()):
        wavfile.write(tmp_path / f"{number}_{label}.wav", rate, SAMPLES[0, 0].astype(np.float32))
    with pytest.raises(RulcoreError, match="x at 8000 Hz, y at 16000 Hz"):
        discover(tmp_path, interval=60)


def test_archived_snapshots_go_by_their_first_file(save):
    folder = save("{n}_{c}", "xy")
    (whole,) = discover(folder, **RIG)
    for path in folder.glob("[12]_*"):
        path.unlink()
    assert discover(folder, **RIG)[0].relist(["1_x.npy", "2_x.npy"]) == whole


def test_a_long_recording_may_have_a_file_per_channel(save):
    (recording,) = discover(save("{c}", ["ch1", "ch2"], snapshots=1), sample_rate=1000, snapshot_samples=100)
    np.testing.assert_array_equal(recording.read(recording.snapshots[1]), SAMPLES[0, :2, 100:])
