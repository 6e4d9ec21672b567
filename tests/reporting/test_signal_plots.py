import numpy as np
import pytest
from matplotlib.figure import Figure

import rulcore
from rulcore.reporting import plot_coherence, plot_kurtogram, plot_prewhitening
from rulcore.reporting.canvas import render
from tests.kernels.test_spectra import RATE, impacts

PLOTS = [
    lambda x, **options: plot_prewhitening(x, RATE, **options),
    lambda x, **options: plot_kurtogram(rulcore.kurtogram(x, RATE), **options),
    lambda x, **options: plot_coherence(rulcore.cyclic_spectral_coherence(x, RATE), **options),
]


def test_the_kurtogram_frames_its_band():
    kurtogram = rulcore.kurtogram(impacts(RATE), RATE)
    (frame,) = plot_kurtogram(kurtogram).axes[0].patches
    assert [frame.get_x(), frame.get_x() + frame.get_width()] == pytest.approx(kurtogram.band)


def test_the_coherence_map_loses_no_line():
    coherence = rulcore.cyclic_spectral_coherence(impacts(RATE), RATE)
    assert plot_coherence(coherence).axes[0].collections[0].get_array().max() == coherence.coherence.max()


@pytest.mark.parametrize("plot", PLOTS)
def test_a_plot_takes_the_users_axes_and_a_constant_but_no_batch(plot):
    ax = Figure().subplots()
    assert plot(np.ones(256), ax=ax) is ax.figure
    assert ax.has_data()
    assert render(ax.figure).startswith(b"\x89PNG")
    with pytest.raises(rulcore.RulcoreError, match="one channel"):
        plot(np.ones((2, 256)))
