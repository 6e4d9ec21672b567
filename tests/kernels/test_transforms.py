import numpy as np
import pytest

from rulcore.kernels.spectral.transforms import band_envelopes, real_signals, real_spectra


@pytest.mark.parametrize("shape", [(4096,), (4100,), (4098,), (3, 5004), (2, 1, 8192), (5, 4096), (100,)], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_real_transforms_are_those_of_numpy(shape, dtype, tolerance):
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    spectra, expected = real_spectra(x), np.fft.rfft(x.astype(float))
    assert spectra.dtype == np.result_type(dtype, np.complex64)
    np.testing.assert_allclose(spectra, expected, rtol=0, atol=tolerance * abs(expected).max())
    np.testing.assert_allclose(real_signals(expected.astype(spectra.dtype), shape[-1]), x, rtol=0, atol=4 * tolerance)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7])
def test_a_band_s_envelope_is_the_sum_of_its_lines(count):
    lines = np.random.default_rng(0).normal(size=80).astype(np.float32).view(np.complex64)
    waves = np.exp(2j * np.pi * np.outer(range(9), range(12)) / 12)
    expected = [lines[4 * band : 4 * band + 9] @ waves for band in range(count)]
    np.testing.assert_allclose(band_envelopes(lines, 9, count, 12)[:count], expected, atol=1e-5)
