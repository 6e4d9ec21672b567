import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulcore.health.trailing import forward_fill, trailing_mean, trailing_median


@pytest.mark.parametrize(("trailing", "reference"), [(trailing_mean, np.mean), (trailing_median, np.median)])
@given(values=st.lists(st.floats(-100, 100), max_size=40), window=st.sampled_from([1, 3, 5, 7, 27]))
def test_equals_the_direct_window(trailing, reference, values, window):
    expected = [reference(values[max(0, end - window) : end]) for end in range(1, len(values) + 1)]
    np.testing.assert_allclose(trailing(np.array(values), window), expected, atol=1e-9)


def test_forward_fill_repeats_the_last_value():
    present = np.array([False, True, False, True, False])
    assert forward_fill(np.array([5.0, 7.0]), present, 0).tolist() == [0, 5, 5, 7, 7]
