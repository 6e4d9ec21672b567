import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
import soundfile
from scipy.io import savemat, wavfile

from rulcore.core.errors import RulcoreError
from rulcore.recordings import MAX_SAMPLES, discover
from rulcore.recordings.reader import SnapshotReader


def save_hdf5(path, signal):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["acc"], file["fs"] = signal, [[1000.0]]


def with_time(signal):
    return np.vstack([np.arange(signal.shape[1]) / 1000, signal])


SAVERS = {
    "rows.npy": lambda path, signal: np.save(path, signal),
    "columns.npy": lambda path, signal: np.save(path, signal.T.astype(">f8")),
    "timed.npy": lambda path, signal: np.save(path, with_time(signal).T),
    "fields.npy": lambda path, signal: np.save(path, np.rec.fromarrays(with_time(signal), names="t,x,y")),
    "matrix.mat": lambda path, signal: savemat(path, {"acc": signal.T, "fs": 1000, "note": "text"}),
    "vectors.mat": lambda path, signal: savemat(path, {"y": signal[1], "x": signal[0], "t": with_time(signal)[0]}),
    "struct.mat": lambda path, signal: savemat(path, {"bearing": {"gs": signal, "sr": 1000}}),
    "hdf5.mat": save_hdf5,
    "float.wav": lambda path, signal: wavfile.write(path, 1000, signal.T),
}


@pytest.mark.parametrize("name", SAVERS)
def test_formats_whole_and_in_pieces(tmp_path, signal, name):
    path = tmp_path / f"1_{name}"
    SAVERS[name](path, signal)
    (whole,) = discover(tmp_path, sample_rate=1000, interval=1)
    values = whole.read(whole.snapshots[0])
    np.testing.assert_array_equal(values, signal)
    assert values.dtype == np.float64 and values.flags.c_contiguous

    (cut,) = pickle.loads(pickle.dumps(discover(path, sample_rate=1000, snapshot_samples=60)))
    assert cut.facts.name == path.stem
    assert [snapshot.age_seconds for snapshot in cut.snapshots] == pytest.approx([0, 0.06, 0.12])
    np.testing.assert_array_equal(np.hstack([cut.read(snapshot) for snapshot in cut.snapshots]), signal[:, :180])


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24"])
def test_wav_gives_its_sample_rate_and_scales_to_units(tmp_path, write, signal, subtype):
    write(".", "rulcore.toml", "interval = 60\nscale = 8")
    for number, rate in enumerate([8000, 8000, 4000], 1):
        soundfile.write(tmp_path / f"{number}.WAV", signal.T / 8, rate, subtype, format="WAV")
    (recording,) = discover(tmp_path)
    assert recording.facts.sample_rate == 8000
    np.testing.assert_allclose(recording.read(recording.snapshots[0]), signal, atol=0.07)
    with pytest.raises(RulcoreError, match=r"3\.WAV is sampled at 4000 Hz"):
        recording.read(recording.snapshots[2])


@pytest.mark.parametrize("name", ["rows.npy", "hdf5.mat", "float.wav", "plain.csv"])
def test_a_piece_of_a_long_recording_needs_little_memory(tmp_path, name):
    signal = np.random.default_rng(0).integers(-99, 99, (2, 100_000)).astype(float)
    SAVERS.get(name, lambda path, signal: np.savetxt(path, signal.T, "%d"))(tmp_path / name, signal)
    (recording,) = discover(tmp_path, sample_rate=1000, snapshot_samples=1000)
    tracemalloc.start()
    values = recording.read(recording.snapshots[-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(values, signal[:, -1000:])
    assert peak < signal.nbytes / 10


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([0.5, -1, np.nan, 2]), "sample 3 of channel 1 is nan"),
        (np.ones((3, 2, 50)), "extract_arrays"),
        (np.ones(50, complex), "real numbers"),
        (np.ones(0), "empty"),
        (np.array([{}, {}]), "NumPy file"),
        (np.zeros(MAX_SAMPLES + 1, np.int8), "too long"),
    ],
)
def test_bad_arrays_are_named(tmp_path, array, message):
    np.save(tmp_path / "1.npy", array)
    with pytest.raises(RulcoreError, match=rf"1\.npy.*{message}"):
        SnapshotReader(1)(tmp_path / "1.npy")


@pytest.mark.parametrize("size", [0, 20, 150])
@pytest.mark.parametrize("name", ["rows.npy", "matrix.mat", "hdf5.mat"])
def test_cut_files_are_named(tmp_path, signal, name, size):
    path = tmp_path / name
    SAVERS[name](path, signal)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(RulcoreError, match=name):
        SnapshotReader(2)(path)
