import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulcore import RulcoreError, envelope_spectrum
from rulcore.kernels.spectral.envelope import envelope_spectra
from tests.references.envelope import envelope_amplitudes

LENGTHS = [4, 5, 256, 500, 1009, 2018, 2048, 2187, 2560, 15_872, 20_480]


def noise(shape):
    return np.random.default_rng(0).normal(size=shape)


def assert_matches(x, band=None, tolerance=1e-12):
    spectrum, expected = envelope_spectrum(x, 1024, band=band), envelope_amplitudes(x, 1024, band)
    np.testing.assert_allclose(spectrum.amplitudes, expected, rtol=0, atol=tolerance * max(expected.max(), 0.01))
    np.testing.assert_allclose(spectrum.frequencies, np.fft.rfftfreq(x.shape[-1], 1 / 1024))


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("band", [None, (0, 300), (128, 256), (200, 512)], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_equals_scipy(n, band, dtype, tolerance):
    x = (noise((2, n)) + 3).astype(dtype)
    assert_matches(x, band, tolerance)
    assert envelope_spectrum(x, 1024, band=band).amplitudes.dtype == dtype


@given(n=st.integers(64, 1200), low=st.integers(0, 450), width=st.integers(40, 512))
def test_any_length_and_band(n, low, width):
    assert_matches(noise(n), (low, min(low + width, 512)))


@pytest.mark.parametrize("n", [1009, 1024])
def test_bands_taken_together_equal_each_alone(n):
    x, bands = noise((5, n)), [None, (128, 256), (200, 512)]
    expected = [envelope_amplitudes(x, 1024, band) for band in bands]
    np.testing.assert_allclose(envelope_spectra(x, 1024, bands).amplitudes, expected, atol=1e-13)


def test_real_snapshots_show_the_outer_race_line(real_snapshots):
    assert_matches(real_snapshots)
    spectrum = envelope_spectrum(real_snapshots[1], 25_600)
    assert spectrum.frequencies[spectrum.amplitudes.argmax()] == pytest.approx(108.59, abs=0.01)
    assert spectrum.amplitudes.max() == pytest.approx(1.14, abs=0.01)


@pytest.mark.parametrize("n", [1000, 1024])
def test_a_band_picks_one_of_two_modulated_tones(n):
    t = 2 * np.pi * np.arange(n) / n
    x = (1 + 0.5 * np.cos(7 * t)) * np.sin(100 * t) + (2 + 0.25 * np.cos(11 * t)) * np.sin(400 * t)
    expected = np.zeros(n // 2 + 1)
    expected[11] = 0.25
    np.testing.assert_allclose(envelope_spectrum(x, n, band=(389, 411)).amplitudes, expected, atol=1e-12)


@pytest.mark.parametrize("n", [1000, 1009, 1024])
def test_a_batch_keeps_its_shape_and_its_rows_apart(n):
    batch = noise((3, 101, n))
    batch[1, 50] *= 1e12
    single = [[envelope_spectrum(row, 1).amplitudes for row in rows] for rows in batch]
    np.testing.assert_allclose(envelope_spectrum(batch, 1).amplitudes, single, rtol=1e-9)
    assert envelope_spectrum(batch[:0], 1).amplitudes.shape == (0, 101, n // 2 + 1)


@pytest.mark.parametrize("n", [1000, 1024])
@pytest.mark.parametrize("scale", [np.float32(1e-30), np.float32(1e30), np.float64(1e-300), np.float64(1e300)])
def test_amplitudes_scale_with_the_signal(n, scale):
    x = noise(n).astype(scale.dtype)
    scaled = envelope_spectrum(x * scale, 1).amplitudes / scale
    np.testing.assert_allclose(scaled, envelope_spectrum(x, 1).amplitudes, atol=1e-6)


@pytest.mark.parametrize("n", [1000, 1024])
def test_a_large_offset_costs_float32_little(n):
    assert_matches((noise(n) + 1e4).astype(np.float32), tolerance=1e-5)


@pytest.mark.parametrize("n", [1000, 1009, 1024])
@pytest.mark.parametrize("level", [0, 0.1, np.float32(0.1)])
def test_a_constant_gives_zeros(n, level):
    assert not envelope_spectrum(np.full(n, level), 1).amplitudes.any()


def test_other_containers_give_the_same_spectrum_and_are_left_alone():
    whole = (noise(1024) * 100).astype(np.int16)
    expected = envelope_spectrum(whole, 1).amplitudes
    read_only = np.frombuffer(whole.astype(float).tobytes())
    for form in whole.astype(float), whole.repeat(2)[::2], whole.tolist(), read_only:
        assert np.array_equal(envelope_spectrum(form, 1).amplitudes, expected)
        assert np.array_equal(form, whole)


def test_a_float32_dataset_stays_float32(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        dataset = file.create_dataset("x", data=noise(1024), dtype=np.float32)
        assert envelope_spectrum(dataset, 1).amplitudes.dtype == np.float32


@pytest.mark.parametrize(
    ("x", "sample_rate", "band", "cause"),
    [
        ([1, 2, 3], 100, None, "at least 4 samples"),
        ([1, 2, np.nan, 4], 100, None, "nan at index 2"),
        ([[1, 2, 3, 4], [1]], 100, None, "one length"),
        (range(10), 0, None, "sample_rate"),
        (range(10), 100, 20, "two frequencies"),
        (range(10), 100, (30, 20), "low < high"),
        (range(10), 100, (20, 60), "<= 50 Hz"),
        (range(10), 100, (np.nan, 20), "low < high"),
        (range(10), 100, (21, 29), "10 Hz apart"),
    ],
)
def test_bad_input_is_named(x, sample_rate, band, cause):
    with pytest.raises(RulcoreError, match=cause):
        envelope_spectrum(x, sample_rate, band=band)
