from functools import partial

import numpy as np
import pytest

import rulcore
from rulcore.evaluation import monotonicity, r2, rmse
from rulcore.kernels.signals import unmasked

NOISE = np.random.default_rng(0).normal(size=64)
MASKED = np.ma.array(NOISE, mask=np.arange(64) == 5)
ON_SIGNALS = [
    *(getattr(rulcore, name) for name in rulcore.__all__ if name.endswith(("md", "emdan", "statistics"))),
    *(getattr(rulcore, name) for name in rulcore.__all__ if name.endswith("entropy") and name != "relative_entropy"),
    partial(rulcore.relative_entropy, reference=NOISE),
    partial(rulcore.relative_entropy, NOISE),
    *(partial(getattr(rulcore, name), sample_rate=100) for name in rulcore.__all__ if name.endswith("spectrum")),
    partial(rulcore.select_modes, imfs=[NOISE]),
    partial(rulcore.select_modes, NOISE),
]


@pytest.mark.parametrize("function", ON_SIGNALS)
@pytest.mark.parametrize("signal", [MASKED, (9 * MASKED).astype(np.int16), [NOISE, MASKED], ([MASKED],), list(MASKED)])
def test_a_masked_sample_is_refused(function, signal):
    with pytest.raises(rulcore.RulcoreError, match=r"nan at index [\d, ]*5\. .* masked"):
        function(signal)


@pytest.mark.parametrize(
    ("function", "field"),
    [
        (rulcore.vmd, "imfs"),
        (partial(rulcore.hilbert_spectrum, sample_rate=100), "amplitudes"),
        (partial(rulcore.marginal_spectrum, sample_rate=100), "amplitudes"),
    ],
)
def test_samples_that_would_overflow_a_transform_are_refused(function, field):
    usual, huge = (getattr(function(factor * NOISE), field) for factor in (1, 2.0**920))
    assert huge / 2.0**920 == pytest.approx(usual)
    with pytest.raises(rulcore.RulcoreError, match=r"below 1e\+280 in size.* Scale"):
        function(1e307 * NOISE)


def test_a_mask_that_hides_nothing_changes_nothing():
    assert rulcore.time_statistics(np.ma.array(NOISE, mask=False)) == rulcore.time_statistics(NOISE)
    assert unmasked(MASKED.astype(np.float32)).dtype == np.float32


def test_metrics_take_a_masked_value_for_nan():
    assert np.isnan([rmse(NOISE, MASKED), r2(MASKED, NOISE)]).all()
    assert monotonicity([np.ma.masked_equal([1, 2, -999, 3], -999)]) == 1
