import h5py
import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from rulcore import RulcoreError, cyclic_spectral_coherence, kurtogram, prewhiten
from tests.references import spectra as slow

RATE = 8192
MEASURES = {
    "prewhiten": prewhiten,
    "kurtogram": lambda x: kurtogram(x, RATE).kurtosis,
    "coherence": lambda x: cyclic_spectral_coherence(x, RATE, window=32).coherence,
}
every_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def impacts(n, centre=3000, rate=20):
    t = np.arange(n) / RATE
    return 8 * np.exp(-400 * (t % (1 / rate))) * np.sin(2 * np.pi * centre * t) + noise(n)


@given(n=st.integers(4, 700))
def test_whitening_equals_the_edited_cepstrum(n):
    x = np.cumsum(noise(n)) + 3
    np.testing.assert_allclose(prewhiten(x), slow.prewhitened(x), atol=1e-9)


@settings(max_examples=15)
@given(n=st.integers(64, 1100))
def test_the_kurtogram_equals_its_definition(n):
    x = impacts(n)
    found = kurtogram(x, RATE)
    expected = [slow.spectral_kurtosis(x, RATE, *band) for band in zip(found.low, found.high, strict=True)]
    np.testing.assert_allclose(found.kurtosis, expected, atol=1e-4)
    assert found.band.tolist() == [edges[np.argmax(expected)] for edges in (found.low, found.high)]


@pytest.mark.parametrize("centre", [700, 2000, 3500])
def test_the_kurtogram_finds_the_impacts_beside_a_louder_tone(centre):
    found = kurtogram(impacts(4 * RATE, centre) + 30 * np.sin(2 * np.pi * 1300 * np.arange(4 * RATE) / RATE), RATE)
    assert found.band[0] < centre < found.band[1]
    assert found.kurtosis[0] == pytest.approx(-1, abs=0.05)
    assert np.abs(kurtogram(noise(4 * RATE), RATE, band_counts=[1, 4]).kurtosis).max() < 0.15


@pytest.mark.parametrize(
    ("n", "window", "top_hz", "hop"), [(1000, 32, 100, 8), (1501, 64, 700, 5), (400, 16, 4096, 1), (900, 10, 1000, 2)]
)
def test_the_coherence_equals_the_papers_formula(n, window, top_hz, hop):
    x = impacts(n, rate=87) + 2
    found = cyclic_spectral_coherence(x, RATE, top_hz=top_hz, window=window)
    expected = slow.fast_coherence(x, found.cyclic_frequencies / RATE, window, hop)
    np.testing.assert_allclose(found.coherence, expected, atol=2e-3 if window < 32 else 1e-4)
    np.testing.assert_allclose(found.frequencies, np.fft.rfftfreq(window, 1 / RATE))
    assert top_hz - found.cyclic_frequencies[1] < found.cyclic_frequencies[-1] <= top_hz


@pytest.mark.parametrize("near", [20, 130, 480])
def test_the_coherence_agrees_with_the_averaged_cyclic_periodogram_and_with_theory(near):
    n = 2**16
    cyclic = cyclic_spectral_coherence(noise(n), RATE, top_hz=500).cyclic_frequencies
    line = np.searchsorted(cyclic, near)
    x = (1 + 0.8 * np.cos(2 * np.pi * cyclic[line] * np.arange(n) / RATE)) * noise(n)
    x = scipy.signal.lfilter([1], [1, -0.6], x)  # A filter changes no coherence.
    found = cyclic_spectral_coherence(x, RATE, top_hz=500)
    spectrum = found.envelope_spectrum((1000, 3800))
    assert spectrum.amplitudes.argmax() == line
    assert spectrum.amplitudes[line] == pytest.approx(0.8 / (1 + 0.8**2 / 2), abs=0.02)
    averaged = slow.averaged_cyclic_coherence(x, cyclic[line] / RATE, 128)
    assert np.abs(found.coherence[16:60, line] - averaged[16:60]).mean() < 0.05


def test_a_real_outer_race_line_shows_in_the_enhanced_envelope_spectrum(real_snapshots):
    spectrum = cyclic_spectral_coherence(real_snapshots[1], 25_600).envelope_spectrum()
    assert spectrum.frequencies[spectrum.amplitudes.argmax()] == pytest.approx(108.59, abs=0.8)


@every_measure
def test_any_kind_of_array_gives_the_same_and_stays_unchanged(measure, tmp_path):
    x = (100 * impacts(512)).astype(np.int16)
    expected, frozen = measure(x.astype(float)), x.astype(float)
    frozen.setflags(write=False)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
        for given_as in (x, frozen, np.repeat(x, 2)[::2], x.astype(np.float32), x.tolist(), file["x"], file["x"][:]):
            np.testing.assert_array_equal(measure(given_as), expected)
            np.testing.assert_array_equal(given_as, (100 * impacts(512)).astype(np.int16))


@every_measure
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1e-200, 0), (1e200, 0), (1, 1e7)])
def test_units_and_offset_do_not_matter(measure, scale, offset):
    np.testing.assert_allclose(measure(scale * impacts(1024) + offset), measure(impacts(1024)), atol=1e-4)


@every_measure
def test_a_batch_keeps_its_shape_and_its_rows_apart(measure):
    batch = noise((2, 5, 301))
    batch[1, 2] *= 1e12
    np.testing.assert_allclose(measure(batch), [[measure(row) for row in rows] for rows in batch], atol=1e-9)
    assert measure(batch[:0]).shape[:2] == (0, 5)


@every_measure
@pytest.mark.parametrize(
    "x", [[1.0, 2, 3], [*noise(99), np.nan], [*noise(99), np.inf], np.ma.masked_less(noise(99), 0)]
)
def test_a_short_or_broken_signal_is_refused(measure, x):
    with pytest.raises(RulcoreError, match=r"at least|finite"):
        measure(x)


@every_measure
@pytest.mark.parametrize(
    "x", [np.tile([1.0, -1], 128), np.eye(256)[9], np.arange(256), noise(256) + 60 * np.eye(256)[9]]
)
def test_odd_signals_give_no_infinity(measure, x):
    assert not np.isinf(measure(x)).any()
    assert np.isfinite(measure(x)).any()


def test_a_constant_gives_the_documented_values():
    flat = np.full(300, 0.1)
    assert not prewhiten(flat).any()
    assert not MEASURES["coherence"](flat).any()
    assert np.isnan(kurtogram(flat, RATE).kurtosis).all()
    assert kurtogram(flat, RATE).band[1] == RATE / 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: kurtogram(noise(256), RATE, band_counts=[8]), "up to 4"),
        (lambda: kurtogram(noise(256), RATE, band_counts=[1.5]), "whole number"),
        (lambda: kurtogram(noise(256), 0), "sample_rate"),
        (lambda: cyclic_spectral_coherence(noise(999), RATE, window=33), "even"),
        (lambda: cyclic_spectral_coherence(noise(999), RATE, top_hz=RATE), "half the rate"),
        (lambda: cyclic_spectral_coherence(noise(2**17), RATE, top_hz=RATE / 2, window=1024), "limit"),
        (lambda: cyclic_spectral_coherence(noise(999), RATE).envelope_spectrum((1, 2)), "Widen"),
    ],
)
def test_bad_settings_are_named(call, cause):
    with pytest.raises(RulcoreError, match=cause):
        call()
