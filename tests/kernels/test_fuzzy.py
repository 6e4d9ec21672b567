import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import EntropyHub
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulcore import RulcoreError, fuzzy_entropy
from rulcore.kernels.entropy import fuzzy
from rulcore.kernels.entropy.fuzzy_boxes import log_boxed_sum
from rulcore.kernels.entropy.fuzzy_factors import EXPONENTIALS
from rulcore.kernels.entropy.fuzzy_octants import octant_sum
from rulcore.kernels.entropy.fuzzy_sweep import swept_sum
from tests.references import fuzzy as reference


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def shapes(size):
    t = np.arange(size)
    return {
        "noise": noise(size),
        "spike": noise(size) + 60 * (t == size // 3),
        "lone spike": 1.0 * (t == size // 3),
        "ringing": 1e-3 * noise(size) + np.exp(-t / 8) * np.cos(2.5 * t),
        "heavy tails": np.random.default_rng(0).standard_cauchy(size),
        "clipped": noise(size).clip(-0.5, 0.5),
        "quantised": noise(size).round(),
        "two levels": 1.0 * (noise(size) > 0),
        "nearly tied": noise(size).round() + 1e-13 * noise(size, 1),
        "periodic": np.resize([0, 0.1, 3, 0.2, -1], size),
        "square": np.sign(np.sin(t / 10 + 0.1)) + 1e-3 * noise(size),
        "sine": np.sin(t / 3),
        "slow sine": np.sin(t / 300),
        "walk": noise(size).cumsum(),
        "ramp": 1.0 * t,
    }


def log_memberships(x, length, count, n):
    return reference.log_memberships(np.lib.stride_tricks.sliding_window_view(x, length)[:count], n)


def log_swept_sum(x, length, count, n):
    return np.log(octant_sum(x, 1, count, n) if length == 4 else swept_sum(x, length, 1, count, n))


@pytest.mark.parametrize("shape", shapes(10))
@pytest.mark.parametrize(
    "settings",
    [{}, {"n": 1}, {"r": 0.02}, {"r": 0.5, "delay": 3}, {"m": 3}, {"m": 4, "delay": 2}, {"n": 1.5}, {"n": 10}],
    ids=str,
)
def test_equals_the_definition(shape, settings):
    x = shapes(1150)[shape]
    assert fuzzy_entropy(x, **settings) == pytest.approx(reference.fuzzy_entropy(x, **settings), abs=2e-6)


@pytest.mark.parametrize("count", [2, 3, 15, 16, 17, 32, 33, 64, 65, 127, 128, 129, 255, 256, 257, 1024, 1025])
@pytest.mark.parametrize("length", [2, 3, 4])
def test_ties_on_both_sides_of_each_size_of_the_trees(count, length):
    x = np.random.default_rng(count).integers(-3, 4, count + 3) / 2
    expected = pytest.approx(log_memberships(x, length, count, 2), abs=2e-6)
    assert log_swept_sum(x, length, count, 2.0) == expected
    assert log_boxed_sum(x, length, 1, count, 2.0, True) == expected
    assert log_boxed_sum(x, length, 1, count, 2.0, False) == expected


@given(
    shape=st.sampled_from(list(shapes(10))),
    count=st.integers(2, 400),
    length=st.integers(2, 12),
    r=st.sampled_from([1e-6, 1e-3, 0.03, 0.3]),
    n=st.sampled_from([0.5, 2.0, 2.5, 16.0]),
)
def test_boxes_leave_out_nothing_that_matters(shape, count, length, r, n):
    x = shapes(count + length)[shape] / r + noise(count + length, 2)
    expected = log_memberships(x, length, count, n)
    assert log_boxed_sum(x, length, 1, count, n, False) == pytest.approx(expected, abs=2e-6, rel=1e-6)


@given(
    x=st.lists(st.integers(-50, 50), min_size=14, max_size=200).filter(lambda x: min(x) < max(x)),
    m=st.integers(1, 4),
    r=st.sampled_from([1e-6, 0.009, 0.01, 0.1, 0.2, 3, 1e6]),
    n=st.sampled_from([0.5, 1, 2, 3, 16]),
    delay=st.integers(1, 3),
)
def test_any_settings(x, m, r, n, delay):
    expected = reference.fuzzy_entropy(x, m, r, n, delay)
    assert fuzzy_entropy(x, m=m, r=r, n=n, delay=delay) == pytest.approx(expected, abs=1e-5, rel=1e-5)


@pytest.mark.parametrize(("m", "n", "delay"), [(2, 2, 1), (1, 2, 1), (3, 2, 2), (2, 1, 1), (2, 3, 1)])
def test_equals_entropyhub(m, n, delay):
    x = noise(400)
    expected = EntropyHub.FuzzEn(x, m=m, tau=delay, r=((0.2 * x.std()) ** n, n))[0][-1]
    assert fuzzy_entropy(x, m=m, n=n, delay=delay) == pytest.approx(expected, abs=1e-6)


def test_real_snapshots_equal_entropyhub(real_snapshots):
    for x in real_snapshots[:, :2048]:
        expected = EntropyHub.FuzzEn(x, m=2, r=((0.2 * x.std()) ** 2, 2))[0][-1]
        assert fuzzy_entropy(x) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("m", [2, 3])
def test_whole_real_snapshots_equal_the_sum_in_float64(real_snapshots, m):
    for x in real_snapshots:
        scaled = x / (0.2 * x.std())
        shorter, longer = (log_boxed_sum(scaled, length, 1, len(x) - m, 2.0, False) for length in (m, m + 1))
        assert fuzzy_entropy(x, m=m) == pytest.approx(shorter - longer, abs=2e-6)


def test_the_exponentials_fit_the_gaussian():
    t = np.geomspace(1e-3, 400, 20_000)
    error = abs(sum(weight * np.exp(-rate * t) for rate, weight in EXPONENTIALS[2]).real - np.exp(-(t**2)))
    assert np.all(error < np.minimum(5e-8, -2e-6 * np.expm1(-(t**2))))


@pytest.mark.parametrize("shape", ["slow sine", "walk"])
def test_a_tiny_entropy_keeps_its_digits(shape):
    x = shapes(2000)[shape]
    assert fuzzy_entropy(x) == pytest.approx(reference.fuzzy_entropy(x), rel=1e-5, abs=0)


@pytest.mark.parametrize("length", [2, 3, 4])
@pytest.mark.parametrize("n", [1.0, 2.0])
def test_pairs_across_the_borders_of_slabs_count_once(length, n):
    x = np.resize([-1, 1], 3000) * np.linspace(0, 1000, 3000) + noise(3000)
    assert log_swept_sum(x, length, 2990, n) == pytest.approx(log_memberships(x, length, 2990, n), abs=2e-6)


@pytest.mark.parametrize("shape", shapes(10))
@pytest.mark.parametrize("m", [2, 3])
def test_a_whole_snapshot_of_any_shape_avoids_the_quadratic_sum(shape, m, monkeypatch):
    monkeypatch.delattr(fuzzy, "log_boxed_sum")
    assert -1e-6 < fuzzy_entropy(shapes(32_768)[shape], m=m) < 3


@pytest.mark.parametrize("m", [2, 3, 4])
def test_a_whole_snapshot_takes_little_memory(m):
    x = noise(32_768)
    fuzzy_entropy(x[:2000], m=m)
    tracemalloc.start()
    fuzzy_entropy(x, m=m)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_templates_that_all_lie_far_apart_give_a_finite_value():
    x = [0, 100, -100, 100]
    assert 700 < fuzzy_entropy(x, r=0.02) == pytest.approx(reference.fuzzy_entropy(x, r=0.02))


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e8), (-1, 0), (1e-300, 0), (1e300, 0)])
def test_units_do_not_matter(scale, offset):
    assert fuzzy_entropy(noise(800) * scale + offset) == pytest.approx(fuzzy_entropy(noise(800)), abs=1e-6)


@pytest.mark.parametrize("size", [5e-324, 1.7e308])
def test_the_ends_of_the_range_of_floats(size):
    x = np.sign(noise(300)) * (np.arange(300) > 250) - (np.arange(300) < 200)
    assert fuzzy_entropy(x * size) == pytest.approx(fuzzy_entropy(x), abs=1e-9)


def test_any_container_gives_the_same_value_and_is_left_alone(tmp_path):
    x = (noise(600) * 100).round()
    frozen = x.copy()
    frozen.setflags(write=False)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
        forms = [x, frozen, x.repeat(2)[::2], x.astype(np.float32), x.astype(np.int16), x.tolist(), file["x"]]
        assert len({fuzzy_entropy(form) for form in forms}) == 1
    assert x.flags.writeable
    assert np.array_equal(x, frozen)


def test_a_batch_and_threads_equal_single_calls():
    batch = noise((2, 5, 700))
    single = [fuzzy_entropy(row) for row in batch.reshape(10, -1)]
    assert np.array_equal(fuzzy_entropy(batch), np.reshape(single, (2, 5)))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fuzzy_entropy, batch.reshape(10, -1))) == single


@pytest.mark.parametrize("level", [0, 0.1, -1e300])
def test_a_constant_gives_zero(level):
    assert fuzzy_entropy(np.full(100, level)) == 0


@pytest.mark.parametrize(
    ("x", "settings", "cause"),
    [
        ([1, 2, 3], {}, "at least 4 samples"),
        (range(10), {"delay": 5}, "at least 12 samples"),
        ([1, 2, np.nan, 4], {}, "nan at index 2"),
        ([1, 2, np.inf, 4], {}, "inf at index 2"),
        (range(10), {"m": 0}, "m must"),
        (range(10), {"r": 0}, "r must"),
        (range(10), {"r": 1e-9}, "r must be from"),
        (range(10), {"n": 100}, "n must be from"),
    ],
)
def test_bad_input_is_named(x, settings, cause):
    with pytest.raises(RulcoreError, match=cause):
        fuzzy_entropy(x, **settings)
