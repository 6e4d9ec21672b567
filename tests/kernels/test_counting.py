"""ApEn, SampEn, PmEn, DisEn, SDEn and ReEn against their references, and on awkward input."""

import math
import tracemalloc
from functools import partial

import antropy
import EntropyHub
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rulcore
from rulcore.kernels.entropy.regularity import LONGEST, regularity_entropies
from rulcore.kernels.moments import mean_and_deviation
from rulcore.kernels.signals import as_rows
from rulcore.kernels.simd.bitsets import WIDTH
from tests.references import counting as references

NOISE = np.random.default_rng(0).standard_normal(3000)
NAMES = [f"{name}_entropy" for name in ("approximate", "sample", "permutation", "dispersion", "symbolic_dynamic")]
MEASURES = [getattr(rulcore, name) for name in NAMES]
each_name = pytest.mark.parametrize("name", NAMES)
each_measure = pytest.mark.parametrize("measure", MEASURES, ids=NAMES)
all_six = pytest.mark.parametrize(
    "measure", [*MEASURES, partial(rulcore.relative_entropy, reference=NOISE)], ids=[*NAMES, "relative_entropy"]
)
exactly = partial(pytest.approx, abs=1e-9, rel=0, nan_ok=True)

SHAPES = {
    "noise": lambda noise: noise,
    "walk": np.cumsum,
    "rounded": np.round,
    "two levels": np.sign,
    "clipped": lambda noise: noise.clip(-0.5, 0.5),
    "heavy tails": lambda noise: noise**5,
    "quiet between spikes": lambda noise: np.where(noise > 2, 1e4, noise),
    "tone": lambda noise: np.sin(np.arange(noise.size) * np.pi / 8),
    "ramp": lambda noise: np.arange(noise.size, dtype=float),
    "levels with a trace of noise": lambda noise: np.round(noise) + 1e-14 * noise[::-1],
}


@st.composite
def signals(draw):
    noise = np.random.default_rng(draw(st.integers(0, 1000))).standard_normal(draw(st.integers(40, 1200)))
    return SHAPES[draw(st.sampled_from(list(SHAPES)))](noise)


def assert_equals_reference(name, x, **settings):
    assert getattr(rulcore, name)(x, **settings) == exactly(getattr(references, name)(x, **settings))


@each_name
@pytest.mark.parametrize("shape", SHAPES)
def test_defaults_equal_the_reference(name, shape):
    assert_equals_reference(name, SHAPES[shape](NOISE))


@pytest.mark.parametrize("name", NAMES[:2])
@given(signals(), st.integers(1, 5), st.sampled_from([1e-6, 0.1, 0.2, 0.5, 3, 1e300]), st.integers(1, 7))
def test_template_settings_equal_the_reference(name, x, m, r, delay):
    assert_equals_reference(name, x, m=m, r=r, delay=delay)


@given(signals(), st.integers(2, 12), st.integers(1, 3))
def test_permutation_settings_equal_the_reference(x, m, delay):
    assert_equals_reference("permutation_entropy", x, m=m, delay=delay)


@given(signals(), st.integers(1, 7), st.sampled_from([2, 3, 6, 7, 256]), st.integers(1, 3), st.booleans())
def test_word_settings_equal_the_reference(x, m, alphabet, delay, weighted):
    assert_equals_reference("dispersion_entropy", x, m=m, classes=alphabet, delay=delay)
    assert_equals_reference("symbolic_dynamic_entropy", x, m=m, symbols=alphabet, delay=delay, weighted=weighted)


@given(signals(), signals(), st.sampled_from([2, 7, 64, 1000]))
def test_relative_entropy_equals_the_reference(x, reference, bins):
    x, reference = x + NOISE[: x.size], reference + NOISE[-reference.size :]
    assert_equals_reference("relative_entropy", x, reference=reference, bins=bins)


@each_name
@pytest.mark.parametrize("length", range(4, 20))
def test_the_shortest_signals_equal_the_reference(name, length):
    assert_equals_reference(name, np.round(NOISE[:length]))


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize("length", [128, 129, WIDTH - 1, WIDTH, WIDTH + 1, 2 * WIDTH + 1])
def test_distances_of_exactly_r_match(name, length):
    x = np.round(5 * NOISE[:length])
    distance = next(whole for whole in range(1, 9) if whole / x.std() * x.std() == whole)
    assert_equals_reference(name, x, r=distance / x.std())
    measure = partial(getattr(rulcore, name), x)
    assert (
        measure(r=distance / x.std()) == measure(r=(distance + 0.5) / x.std()) != measure(r=(distance - 0.5) / x.std())
    )


@given(signals(), st.integers(1, 40))
def test_moments_equal_numpy_to_the_bit(x, repeats):
    x = np.tile(x, repeats) + 0.1
    assert mean_and_deviation(as_rows(x, shortest=1)[0][0]) == (x.mean(), x.std())


def assert_equals_libraries(x):
    sample = antropy.sample_entropy(x)
    assert regularity_entropies(x) == exactly((antropy.app_entropy(x), sample))
    assert rulcore.sample_entropy(x) == exactly(sample)
    assert rulcore.permutation_entropy(x) == exactly(antropy.perm_entropy(x) * math.log(2))
    assert rulcore.dispersion_entropy(x) == exactly(EntropyHub.DispEn(x, c=6)[0])
    assert rulcore.symbolic_dynamic_entropy(x) == exactly(EntropyHub.SyDyEn(x, c=6, Norm=False)[0])


@pytest.mark.parametrize("shape", ["noise", "rounded", "tone"])
def test_defaults_equal_outside_libraries(shape):
    assert_equals_libraries(SHAPES[shape](NOISE))


@pytest.mark.parametrize("length", [2048, 32768])
def test_real_snapshots_equal_outside_libraries(real_snapshots, length):
    for x in real_snapshots[:, :length]:
        assert_equals_libraries(x)
        assert_equals_reference("relative_entropy", x, reference=real_snapshots[0])


def test_options_equal_outside_libraries():
    x = NOISE[:500]
    assert rulcore.approximate_entropy(x, delay=3) == exactly(EntropyHub.ApEn(x, tau=3)[0][2])
    assert rulcore.sample_entropy(x, delay=3) == exactly(EntropyHub.SampEn(x, tau=3)[0][2])
    options = {"m": 3, "delay": 2, "normalize": True}
    assert rulcore.permutation_entropy(x, **options) == exactly(antropy.perm_entropy(x, 3, 2, normalize=True))
    assert rulcore.dispersion_entropy(x, **options) == exactly(EntropyHub.DispEn(x, 3, 2, 6, Norm=True)[0])
    assert rulcore.symbolic_dynamic_entropy(x, **options) == exactly(EntropyHub.SyDyEn(x, 3, 2, 6, Norm=True)[0])


def test_weighted_symbolic_entropy_of_noise_nears_its_largest_value():
    assert 0.99 < rulcore.symbolic_dynamic_entropy(NOISE, weighted=True, normalize=True) < 1


def test_permutation_entropy_of_worked_examples():
    assert rulcore.permutation_entropy([4, 7, 9, 10, 6, 11, 3]) / math.log(2) == pytest.approx(1.522, abs=5e-4)
    assert rulcore.permutation_entropy([2, 2, 1, 3]) == exactly(math.log(2))
    assert rulcore.permutation_entropy([1, 1, 1, 2, 3, 3]) == 0  # Ties rank as a rise does.


def test_relative_entropy_of_a_worked_example():
    # The edges are 1, 2 and 3. A sample on one goes up, and the outer bins take what lies beyond the reference.
    expected = stats.entropy([1.5, 1.5, 0.5, 3.5], [1.5, 1.5, 1.5, 2.5])
    assert rulcore.relative_entropy([-9, 1, 3, 4, 99], [0, 1, 2, 3, 4], bins=4) == exactly(expected)
    assert rulcore.relative_entropy(NOISE, NOISE) == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6), (0.1, -1e4), (1e-200, 0), (1e200, 0)])
@pytest.mark.parametrize("x", [NOISE, np.round(NOISE * 4).clip(-8, 8)], ids=["noise", "quantised"])
def test_scale_and_offset_change_nothing(x, scale, offset):
    moved = x * scale + offset
    assert [measure(moved) for measure in MEASURES] == exactly([measure(x) for measure in MEASURES])
    assert rulcore.relative_entropy(moved[:999], moved) == exactly(rulcore.relative_entropy(x[:999], x))


@all_six
def test_every_kind_of_array_gives_one_value_and_is_left_alone(measure, tmp_path):
    x = np.round(NOISE * 3)
    read_only = np.frombuffer(x.tobytes())
    kinds = [x.copy(), read_only, np.repeat(x, 2)[::2], x.astype("f4"), x.astype("i2"), x.astype(">f8"), x.tolist()]
    with h5py.File(tmp_path / "signal.h5", "w") as file:
        file["x"] = x
        for kind in [*kinds, file["x"], file["x"][:]]:
            assert measure(kind) == measure(x)
            assert np.array_equal(kind, x)
    assert type(measure(x)) is float
    assert x.flags.writeable


@all_six
def test_a_batch_equals_its_rows(measure):
    batch = np.random.default_rng(1).standard_normal((3, 200, 1100))
    assert measure(batch).tolist() == [[measure(row) for row in rows] for rows in batch]
    assert measure(np.empty((0, 100))).shape == (0,)


@each_measure
@pytest.mark.parametrize("level", [0, 0.1, -7e300])
def test_a_constant_has_no_entropy(measure, level):
    assert measure(np.full(1500, level)) == 0


def test_sample_entropy_without_a_match_is_nan():
    assert math.isnan(rulcore.sample_entropy([0, 9, 1, 7, 3, 5]))  # None of two samples,
    assert math.isnan(rulcore.sample_entropy([0, 0, 9, 0, 0, 5]))  # and none of three.


@all_six
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([*NOISE[:50], np.nan], "finite, got nan at index 50"),
        ([NOISE[:50], [-np.inf] * 50], "finite, got -inf at index 1, 0"),
        ([], "at least"),
        (1.0, "at least"),
        (NOISE * 1j, "real numbers"),
        (["a"] * 50, "real numbers"),
        ([NOISE[:50], NOISE[:60]], "one length"),
    ],
)
def test_a_bad_signal_is_refused_with_its_cause(measure, x, cause):
    with pytest.raises(rulcore.RulcoreError, match=cause):
        measure(x)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(rulcore.approximate_entropy, [1, 2, 3]), "at least 4 samples"),
        (partial(rulcore.symbolic_dynamic_entropy, [1, 2, 3]), "at least 4 samples"),
        (partial(rulcore.permutation_entropy, NOISE, delay=1500), "at least 3001 samples"),
        (partial(rulcore.sample_entropy, NOISE, m=0), "m must be"),
        (partial(rulcore.sample_entropy, NOISE, m=2.5), "m must be"),
        (partial(rulcore.sample_entropy, NOISE, r=0), "r must be"),
        (partial(rulcore.sample_entropy, NOISE, r=np.nan), "r must be"),
        (partial(rulcore.sample_entropy, NOISE, delay=[1, 2]), "delay must be"),
        (partial(rulcore.sample_entropy, np.broadcast_to(1.0, LONGEST + 1)), "at most"),
        (partial(rulcore.dispersion_entropy, NOISE, classes=1), "classes must be"),
        (partial(rulcore.dispersion_entropy, NOISE, m=30), "too many"),
        (partial(rulcore.relative_entropy, NOISE, np.ones(50)), "constant"),
        (partial(rulcore.relative_entropy, NOISE, [NOISE, NOISE]), "one signal"),
        (partial(rulcore.relative_entropy, NOISE, [0, np.inf]), "finite"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(call, cause):
    with pytest.raises(rulcore.RulcoreError, match=cause):
        call()


@all_six
@pytest.mark.parametrize("length", [32_768, 327_680])
def test_memory_is_linear(measure, length):
    x = np.random.default_rng(2).standard_normal(length)
    measure(NOISE)
    tracemalloc.start()  # It sees Numba's arrays too.
    measure(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * length
