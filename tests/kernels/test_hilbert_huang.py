import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import hilbert

import rulcore
from rulcore.kernels.parallel import serial
from tests.references.hilbert_huang import amplitude_and_frequency, marginal_amplitudes

RATE = 1000
SECONDS = np.arange(2000) / RATE
MIDDLE = slice(200, -200)


def noise(*shape):
    return np.random.default_rng(shape[-1]).normal(size=shape)


@pytest.mark.parametrize("length", [4, 5, 64, 243, 509, 2 * 211])
def test_equals_the_reference(length):
    modes = noise(3, length) + np.array([[0], [0.5], [-3]])
    spectrum = rulcore.hilbert_spectrum(modes, RATE)
    amplitudes, frequencies = zip(*(amplitude_and_frequency(mode, RATE) for mode in modes), strict=True)
    assert_allclose(spectrum.amplitudes, amplitudes, atol=1e-10)
    assert_allclose(spectrum.frequencies, frequencies, atol=1e-7)
    assert_allclose(spectrum.marginal(lines=40).amplitudes, marginal_amplitudes(modes, RATE, 40), atol=1e-10)


@pytest.mark.parametrize("decompose", [rulcore.emd, rulcore.ceemdan])
def test_equals_scipy_on_the_modes_of_a_batch(decompose):
    parts = decompose(noise(2, 3, 700))
    spectrum, analytic = rulcore.hilbert_spectrum(parts, RATE), hilbert(parts.imfs)
    assert_allclose(spectrum.amplitudes, np.abs(analytic), atol=1e-12)
    phases = np.unwrap(np.angle(analytic + 0))  # Adding zero clears the sign of the zeros that pad a batch.
    assert_allclose(spectrum.frequencies, np.gradient(phases, axis=-1) * RATE / (2 * np.pi), atol=1e-7)
    assert_array_equal(rulcore.marginal_spectrum(parts, RATE).amplitudes, spectrum.marginal().amplitudes)


def test_agrees_with_pysdkit():
    """Its frequency is a forward difference that holds far below the sample rate, and it adds up squares."""
    from pysdkit import HHT

    x = 2 * np.sin(2 * np.pi * 30 * SECONDS) + np.sin(2 * np.pi * 5 * SECONDS)
    peer = HHT(max_imfs=3)
    imfs, amplitudes, frequencies = peer.fit_transform(x, fs=RATE, return_all=True)
    spectrum = rulcore.hilbert_spectrum(imfs, RATE)
    assert_allclose(spectrum.amplitudes, amplitudes, atol=1e-10)
    central = (frequencies + np.roll(frequencies, 1, axis=1)) / 2
    assert_allclose(spectrum.frequencies[:2, MIDDLE], central[:2, MIDDLE], rtol=0.005)
    energy, _, axis = peer.hilbert_spectrum(spectrum.amplitudes, spectrum.frequencies)
    ours = spectrum.marginal(lines=200, squared=True)
    assert_allclose(ours.frequencies, axis)
    assert_allclose(ours.amplitudes[1:], energy.sum(axis=0)[1:] / len(x), atol=1e-10)
    from_signal = rulcore.marginal_spectrum(x, RATE, lines=200, squared=True).amplitudes
    assert_allclose(from_signal, peer.hilbert_spectrum()[0].sum(axis=0) / len(x), atol=0.15)


@pytest.mark.parametrize("hertz", [0, 1, 125, 330, 499, 500])
def test_a_tone(hertz):
    spectrum = rulcore.hilbert_spectrum(3 * np.cos(2 * np.pi * hertz * SECONDS), RATE)
    assert_allclose(spectrum.amplitudes, 3)
    assert_allclose(spectrum.frequencies, hertz, atol=1e-7)
    assert_allclose(spectrum.marginal(lines=500).amplitudes, 3 * (np.arange(501) == hertz))


@pytest.mark.parametrize(("through_emd", "error"), [(False, 0.003), (True, 0.03)])
def test_a_modulated_chirp(through_emd, error):
    envelope = 1 + 0.5 * np.cos(2 * np.pi * 3 * SECONDS)
    chirp = envelope * np.cos(2 * np.pi * (30 * SECONDS + 10 * SECONDS**2))
    spectrum = rulcore.hilbert_spectrum(rulcore.emd(chirp + SECONDS) if through_emd else [chirp], RATE)
    assert_allclose(spectrum.amplitudes[0, MIDDLE], envelope[MIDDLE], atol=error)
    assert_allclose(spectrum.frequencies[0, MIDDLE], 30 + 20 * SECONDS[MIDDLE], rtol=2 * error)


def test_two_tones_on_a_ramp():
    x = 2 * np.sin(2 * np.pi * 60 * SECONDS) + np.sin(2 * np.pi * 10 * SECONDS) + 5 * SECONDS
    spectrum = rulcore.marginal_spectrum(x, RATE, lines=50)
    assert_allclose(spectrum.amplitudes, 2 * (spectrum.frequencies == 60) + (spectrum.frequencies == 10), atol=0.1)


@pytest.mark.parametrize("factor", [1e-200, 1e-6, 1e6, 1e200])
def test_the_unit_does_not_matter(factor):
    usual, scaled = (rulcore.hilbert_spectrum(noise(300) * size, RATE) for size in (1, factor))
    assert_allclose(scaled.amplitudes / factor, usual.amplitudes)
    assert_allclose(scaled.frequencies, usual.frequencies, atol=1e-7)


def test_a_batch_equals_its_signals_on_any_number_of_cores():
    batch = noise(2, 20, 600)
    amplitudes = rulcore.marginal_spectrum(batch, RATE).amplitudes
    with serial():
        assert_array_equal(amplitudes, [[rulcore.marginal_spectrum(x, RATE).amplitudes for x in xs] for xs in batch])
    assert rulcore.marginal_spectrum(batch[:0], RATE).amplitudes.shape == (0, 20, 513)


def test_any_type_of_array():
    whole = (100 * noise(400)).astype(np.int16)
    expected = rulcore.hilbert_spectrum(whole[::2].astype(float), RATE).frequencies
    for x in (whole[::2], whole[::2].tolist(), whole.astype(np.float32)[::2]):
        assert_array_equal(rulcore.hilbert_spectrum(x, RATE).frequencies, expected)


def test_what_has_no_modes_gives_zeros():
    assert_array_equal(rulcore.marginal_spectrum([np.ones(50), np.arange(50)], RATE).amplitudes, np.zeros((2, 513)))
    assert_array_equal(rulcore.hilbert_spectrum(np.zeros(50), RATE).frequencies, 0)


@pytest.mark.parametrize("function", [rulcore.hilbert_spectrum, rulcore.marginal_spectrum])
@pytest.mark.parametrize(
    ("x", "rate", "message"), [([1, 2, 3], 1, "4 samples"), ([1, 2, 3, np.nan], 1, "finite"), ([1] * 9, 0, "rate")]
)
def test_bad_input_is_named(function, x, rate, message):
    with pytest.raises(rulcore.RulcoreError, match=message):
        function(x, rate)
