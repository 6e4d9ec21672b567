"""Multiscale entropy against its reference and EntropyHub, and on awkward input."""

import math
from functools import partial

import EntropyHub
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulcore
from rulcore import RulcoreError, multiscale_entropy
from rulcore.kernels.entropy.direct_matches import LONGEST_SERIES
from tests.kernels.test_counting import NOISE, SHAPES
from tests.references import multiscale as reference

MEASURES = ["sample", "fuzzy", "permutation", "dispersion"]
METHODS = ["coarse", "composite", "refined_composite"]
each_measure = pytest.mark.parametrize("measure", MEASURES)
each_method = pytest.mark.parametrize("method", METHODS)
OPTIONS = {
    "sample": {"m": st.integers(1, 4), "r": st.sampled_from([1e-6, 0.15, 0.5, 1e300])},
    "fuzzy": {"m": st.integers(1, 4), "r": st.sampled_from([0.03, 0.15, 2]), "n": st.sampled_from([1, 2, 2.5])},
    "permutation": {"m": st.integers(2, 5)},
    "dispersion": {"m": st.integers(1, 5), "classes": st.sampled_from([2, 3, 6, 50]), "fixed_classes": st.booleans()},
}


def close(expected, measure):
    return pytest.approx(expected, abs=1e-5 if measure == "fuzzy" else 1e-9, rel=0, nan_ok=True)


def assert_equals_reference(x, measure, **settings):
    expected = reference.multiscale_entropy(x, measure, **settings)
    assert multiscale_entropy(x, measure=measure, **settings) == close(expected, measure)


@each_measure
@each_method
@pytest.mark.parametrize("shape", ["noise", "rounded"])
def test_defaults_equal_the_reference(measure, method, shape):
    assert_equals_reference(0.1 * SHAPES[shape](NOISE[:1501]), measure, scales=10, method=method)


@each_measure
@given(st.data(), st.sampled_from(list(SHAPES)), st.integers(160, 400), st.sampled_from(METHODS), st.integers(1, 6))
def test_any_settings_equal_the_reference(measure, data, shape, length, method, delay):
    options = data.draw(st.fixed_dictionaries(OPTIONS[measure]))
    assert_equals_reference(SHAPES[shape](NOISE[:length]), measure, scales=4, method=method, delay=delay, **options)


def test_means_of_long_windows_tie_as_numpys_do():
    assert_equals_reference(0.1 * np.round(np.tile(NOISE, 2)), "permutation", scales=140)


def test_means_of_whole_numbers_tie_exactly():
    x = np.round(2 * NOISE)
    sums = [x[: len(x) // scale * scale].reshape(-1, scale).sum(axis=1) for scale in range(1, 21)]
    expected = [rulcore.permutation_entropy(series) for series in sums]
    for whole in x, 7 * x + 1000:
        assert multiscale_entropy(whole, measure="permutation") == close(expected, "permutation")


@pytest.mark.parametrize("length", [62, 63, 64, 65, 126, 127, LONGEST_SERIES, LONGEST_SERIES + 1])
def test_distances_of_exactly_r_match_on_both_sides_of_each_size(length):
    x = np.round(5 * NOISE[: 2 * length])
    distance = next(whole for whole in range(1, 9) if whole / x.std() * x.std() == whole)
    assert_equals_reference(x, "sample", scales=2, r=distance / x.std())
    at, below = (multiscale_entropy(x, scales=2, r=tolerance / x.std())[1] for tolerance in (distance, distance - 0.1))
    assert at != below


@pytest.mark.parametrize("power", [0, 6, 10, 12])
@pytest.mark.parametrize("gap", [1 - 1e-9, 1 + 1e-9])
def test_distances_within_float32s_rounding_of_r_are_counted_exactly(power, gap):
    """The two levels lie either side of a power of two, so that float32 rounds them differently."""
    for low in 2**power - np.linspace(0.1, 0.9, 7):
        x = np.append(0, low + gap * (NOISE[:100] > 0)).repeat(2)
        assert_equals_reference(x, "sample", scales=2, r=1 / x.std())


@each_method
@pytest.mark.parametrize(
    ("measure", "options"),
    [
        ("sample", {"m": np.int8(3), "r": np.float32(0.5), "delay": 2}),
        ("fuzzy", {"m": 3, "r": 1, "n": 1}),
        ("permutation", {"m": 4, "normalize": True}),
        ("dispersion", {"m": 3, "classes": np.int8(7), "normalize": True}),
    ],
)
def test_scale_one_is_the_single_scale_function(measure, method, options):
    single = getattr(rulcore, f"{measure}_entropy")(NOISE, **options)
    for scales in 1, 3:
        assert multiscale_entropy(NOISE, measure=measure, method=method, scales=scales, **options)[0] == single


@pytest.mark.parametrize(("measure", "patterns"), [("permutation", 6), ("dispersion", 36)])
@each_method
def test_normalize_divides_every_scale(measure, patterns, method):
    curve = partial(multiscale_entropy, NOISE, measure=measure, method=method)
    assert curve(normalize=True) == close(curve() / math.log(patterns), measure)


def entropyhub_object(measure, x):
    name, options = {
        "sample": ("SampEn", {"r": 0.2 * x.std()}),
        "fuzzy": ("FuzzEn", {"r": ((0.2 * x.std()) ** 2, 2)}),
        "permutation": ("PermEn", {"m": 3, "Logx": 0}),
        "dispersion": ("DispEn", {"c": 6}),
    }[measure]
    return EntropyHub.MSobject(name, **options)


@each_measure
def test_equals_entropyhub(measure):
    x = NOISE[:503]
    curve, base = partial(multiscale_entropy, x, measure=measure, scales=4), entropyhub_object(measure, x)
    assert curve() == close(EntropyHub.MSEn(x, base, Scales=4)[0], measure)
    assert curve(method="composite") == close(EntropyHub.cMSEn(x, base, Scales=4)[0], measure)
    if measure == "sample":
        assert curve(method="refined") == close(EntropyHub.cMSEn(x, base, Scales=4, Refined=True)[0], measure)


def test_refined_fuzzy_entropy_pools_entropyhubs_sums_of_means():
    """EntropyHub's own takes each window's standard deviation for its mean, and so is 0 at scale 1."""
    x = NOISE[:302]
    base = entropyhub_object("fuzzy", x)
    assert EntropyHub.cMSEn(x, base, Scales=2, Refined=True)[0][0] == 0
    means = np.convolve(x, np.ones(3) / 3, "valid")
    results = [EntropyHub.FuzzEn(means[offset::3], **base.Kwargs) for offset in range(3)]
    expected = np.log(sum(shorter[1] for _, shorter, _ in results) / sum(longer[1] for *_, longer in results))
    assert multiscale_entropy(x, measure="fuzzy", method="refined", scales=3)[2] == close(expected, "fuzzy")


@each_measure
def test_real_snapshots_equal_entropyhub_and_the_reference(real_snapshots, measure):
    for x in real_snapshots[:, :2048]:
        assert_equals_reference(x, measure, method="refined_composite")
        if measure != "permutation":  # EntropyHub leaves the rank of tied means to the sort at hand.
            expected = EntropyHub.MSEn(x, entropyhub_object(measure, x), Scales=20)[0]
            assert multiscale_entropy(x, measure=measure) == close(expected, measure)


def test_white_noise_follows_the_known_curves():
    x, scales = np.random.default_rng(1).standard_normal(30_000), np.arange(1, 11)
    expected = [-math.log(math.erf(0.15 * math.sqrt(scale) / 2)) for scale in scales]
    assert multiscale_entropy(x, scales=10, r=0.15, method="refined") == pytest.approx(expected, abs=0.04)
    dispersion = partial(multiscale_entropy, x, measure="dispersion", scales=10, normalize=True)
    assert dispersion().min() > 0.99
    assert np.all(np.diff(dispersion(fixed_classes=True)) < 0)


def test_pooling_defines_scales_where_a_series_has_no_match():
    composite, refined = (multiscale_entropy(NOISE[:300], scales=8, r=0.1, method=method) for method in METHODS[1:])
    assert np.isnan(composite[-1])
    assert np.isfinite(refined[-1])


@pytest.mark.parametrize("spelling", ["refined", "refined composite", "refined-composite"])
def test_spellings_of_the_refined_method(spelling):
    assert np.array_equal(multiscale_entropy(NOISE, method=spelling), multiscale_entropy(NOISE, method=METHODS[2]))


@each_measure
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e-300, 0), (4e307, 0)])
def test_units_do_not_matter(measure, scale, offset):
    curve = partial(multiscale_entropy, measure=measure, method="composite", scales=9)
    assert curve(NOISE[:900] * scale + offset) == close(curve(NOISE[:900]), measure)


@each_measure
@each_method
@pytest.mark.parametrize("level", [0, 0.1, -7e307])
def test_a_constant_has_no_entropy(measure, method, level):
    assert not multiscale_entropy(np.full(1500, level), measure=measure, method=method).any()


@each_measure
def test_every_kind_of_array_gives_one_curve_and_is_left_alone(measure, tmp_path):
    x = np.round(NOISE * 3000)
    with h5py.File(tmp_path / "signal.h5", "w") as file:
        file["x"] = x
        for kind in np.frombuffer(x.tobytes()), x.repeat(2)[::2], x.astype("f4"), x.astype("i2"), x.tolist(), file["x"]:
            assert np.array_equal(multiscale_entropy(kind, measure=measure), multiscale_entropy(x, measure=measure))
            assert np.array_equal(kind, x)
    assert x.flags.writeable


@each_measure
@each_method
def test_a_batch_equals_its_rows(measure, method):
    curve = partial(multiscale_entropy, measure=measure, method=method, scales=3)
    batch = np.random.default_rng(1).standard_normal((2, 30, 1200))
    assert curve(batch).tolist() == [[curve(row).tolist() for row in rows] for rows in batch]
    assert curve(np.empty((0, 100))).shape == (0, 3)


@pytest.mark.parametrize(("measure", "means"), [("sample", 4), ("fuzzy", 4), ("permutation", 3), ("dispersion", 2)])
@each_method
def test_the_shortest_signal_is_measured_and_a_shorter_refused(measure, means, method):
    length = 5 * means + 4 * (method != "coarse")
    assert_equals_reference(NOISE[:length], measure, scales=5, method=method)
    with pytest.raises(RulcoreError, match=f"scales to 4 or less, or use at least {length} samples"):
        multiscale_entropy(NOISE[: length - 1], measure=measure, scales=5, method=method)


@pytest.mark.parametrize(
    ("x", "settings", "cause"),
    [
        ([*NOISE[:99], np.nan], {}, "nan at index 99"),
        ([1, 2, 3], {}, "at least 4 samples"),
        (NOISE, {"measure": "approximate"}, "one of sample, fuzzy, permutation, dispersion"),
        (NOISE, {"method": "rolling"}, "coarse, composite or refined_composite"),
        (NOISE, {"method": np.array(METHODS)}, "coarse, composite or refined_composite"),
        (NOISE, {"scales": 0}, "scales must"),
        (NOISE, {"scales": range(1, 5)}, "scales must"),
        (NOISE, {"classes": 3}, "sample entropy has no setting 'classes'. It has: m, r, delay"),
        (NOISE, {"r": -1}, "r must"),
        (NOISE, {"measure": "dispersion", "m": 30}, "too many"),
    ],
)
def test_bad_input_is_named(x, settings, cause):
    with pytest.raises(RulcoreError, match=cause):
        multiscale_entropy(x, **settings)
