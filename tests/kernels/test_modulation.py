import numpy as np
import pytest
import scipy.signal

from rulcore.kernels.spectral.modulation import ModulationGrid, lines_up_to, modulation_spectrum, noise_floor

RATE = 16_000


def spectrum_of(x, top_hz=600):
    grid = ModulationGrid.at_speed(RATE, len(x), lines_up_to(top_hz, RATE, len(x)), shaft_hz=20)
    return grid, modulation_spectrum(((x - x.mean()) / np.ptp(x)).astype(np.float32), grid)


def slow_depth(x, band, hertz):
    """The swing of the squared envelope of a band at one rate, over its mean."""
    frequencies = np.fft.rfftfreq(len(x), 1 / RATE)
    banded = np.fft.irfft(np.fft.rfft(x) * ((band[0] <= frequencies) & (frequencies <= band[1])), len(x))
    power = np.abs(scipy.signal.hilbert(banded)) ** 2
    return abs(np.mean(power * np.exp(-2j * np.pi * hertz * np.arange(len(x)) / RATE))) / power.mean()


@pytest.mark.parametrize("seconds", [1, 8])
@pytest.mark.parametrize("index", [0.3, 1.0])
def test_depth_is_that_of_the_squared_envelope_less_the_noise(index, seconds):
    times = np.arange(seconds * RATE) / RATE
    x = (1 + index * np.cos(2 * np.pi * 70 * times)) * np.random.default_rng(0).normal(size=len(times))
    grid, found = spectrum_of(x)
    line = found.depth.argmax()
    assert grid.frequencies[line] == 70
    assert slow_depth(x, (0, RATE / 2), 70) == pytest.approx(index / (1 + index**2 / 2), abs=0.02)
    assert max(slow_depth(x, band, 70) for band in grid.bands) - found.depth[line] == pytest.approx(0.04, abs=0.04)


def test_the_band_is_the_one_that_is_modulated_however_quiet():
    random, times = np.random.default_rng(0), np.arange(RATE) / RATE
    inside = abs(np.fft.rfftfreq(RATE, 1 / RATE) - 5500) < 500
    quiet, loud = (np.fft.irfft(np.fft.rfft(random.normal(size=RATE)) * part) for part in (inside, ~inside))
    grid, found = spectrum_of(quiet * (1 + np.cos(2 * np.pi * 40 * times)) + 5 * loud)
    low, high = grid.bands[found.band[40]]
    assert 4000 <= low < 5500 < high <= 7000
    assert found.depth[40] > 0.3


def test_what_is_left_beyond_a_filter_is_not_amplified():
    random, times = np.random.default_rng(0), np.arange(RATE) / RATE
    passed = np.fft.irfft(np.fft.rfft(random.normal(size=RATE)) * (np.fft.rfftfreq(RATE, 1 / RATE) < 3000))
    distortion = 1e-5 * random.normal(size=RATE) * (1 + np.cos(2 * np.pi * 40 * times))
    assert spectrum_of(passed + distortion)[1].depth.max() < 0.1


@pytest.mark.parametrize("length", [64, 1001, 20_011, 200_003])
def test_any_length_fits_its_grid(length):
    grid, found = spectrum_of(np.random.default_rng(0).normal(size=length))
    assert found.depth.shape == found.height.shape == found.band.shape == grid.frequencies.shape
    assert found.tone_height.shape == grid.tone_frequencies.shape
    assert len(grid.frequencies) <= 2048
    assert found.band.max() < len(grid.bands)


def test_the_floor_follows_a_slope_and_ignores_lines():
    slope = np.linspace(1, 2, 1000)
    lined = slope + 50 * (np.arange(1000) % 20 == 0)
    np.testing.assert_allclose(noise_floor(lined)[30:-50], slope[30:-50], rtol=0.01)
