import numpy as np

import rulcore
from tests.rigs import contents


def values_in(cache):
    bearings = rulcore.Cache(cache).bearings()
    return {f"{b.facts.name}:{name}": values for b in bearings for name, values in contents(b).items()}


def test_a_released_cache_opens_whole(released):
    np.testing.assert_equal(values_in(released / "cache"), dict(np.load(released / "cached.npz")))
    assert [bearing.facts.failed for bearing in rulcore.Cache(released / "cache").bearings()] == [True] * 3
