import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from vmdpy import VMD

import rulcore
from rulcore.kernels.parallel import serial
from tests.references.vmd import variational_modes

CENTRES = np.array([0.02, 0.13, 0.31])


def tones(length):
    return np.array([[1], [0.6], [0.8]]) * np.cos(2 * np.pi * np.outer(CENTRES, np.arange(length) + 0.5))


def noisy(length, seed=0):
    return tones(length).sum(axis=0) + np.random.default_rng(seed).normal(0.05, 0.2, length)


def with_vmdpy(x, modes=5, tau=0):
    """Its modes and centres, slowest first, and its number of iterations."""
    imfs, _, centres = VMD(x, 2000, tau, modes, False, 1, 1e-7)
    order = np.argsort(centres[-1])
    return imfs[order], centres[-1, order], len(centres)


@pytest.mark.parametrize(
    ("length", "options"),
    [
        (512, {}),
        (2, {"modes": 1}),
        (17, {"modes": 2, "alpha": 50}),
        (1031, {"modes": 3, "tol": 1e-3}),
        (2500, {"modes": 3, "alpha": 500}),
        (300, {"modes": 10}),
        (255, {"modes": 3, "tau": 0.1}),
        (1100, {"modes": 4, "tau": 1.5, "alpha": 100}),
    ],
)
def test_equals_the_reference(length, options):
    result = rulcore.vmd(noisy(length), **options)
    imfs, centres, iterations = variational_modes(noisy(length), **options)
    assert result.iterations == iterations
    assert_allclose(result.imfs, imfs, atol=1e-9)
    assert_allclose(result.frequencies, centres, atol=1e-11)


@pytest.mark.parametrize(("modes", "tau", "error"), [(3, 0, 1e-4), (5, 0, 1e-3), (3, 0.1, 1e-9)])
def test_agrees_with_vmdpy(modes, tau, error):
    """With tau, neither converges, and both stop at the same iterate."""
    result, (imfs, centres, iterations) = (
        rulcore.vmd(noisy(400), modes=modes, tau=tau),
        with_vmdpy(noisy(400), modes, tau),
    )
    assert result.iterations >= min(iterations, 498)
    assert_allclose(result.imfs, imfs, atol=error)
    assert_allclose(result.frequencies, centres, atol=error / 10)


@pytest.mark.parametrize("snapshot", [1, 100])
def test_agrees_with_vmdpy_on_a_recording(real_data, snapshot):
    file = real_data / f"xjtu-sy/35Hz12kN/Bearing1_1/{snapshot}.csv"
    x = np.loadtxt(file, delimiter=",", skiprows=1, usecols=1, max_rows=2048)
    result, (imfs, centres, iterations) = rulcore.vmd(x), with_vmdpy(x)
    assert result.iterations >= iterations
    assert_allclose(result.imfs, imfs, atol=2e-4 * x.std())
    assert_allclose(result.frequencies, centres, atol=1e-5)


def test_finds_tones_and_tau_leaves_nothing_over():
    x = tones(1001).sum(axis=0)
    slack, strict = (rulcore.vmd(x, modes=3, tau=tau) for tau in (0, 1))
    assert_allclose(slack.frequencies, CENTRES, atol=2e-4)
    assert_allclose(slack.imfs[:, 100:-100], tones(1001)[:, 100:-100], atol=0.01)
    assert strict.residue.std() < slack.residue.std() / 10


def test_serves_the_functions_on_modes():
    result = rulcore.vmd(noisy(1000))
    kept = rulcore.select_modes(noisy(1000), result.imfs)
    assert_allclose(result.frequencies[kept], CENTRES, atol=1e-3)
    assert_allclose(rulcore.hilbert_spectrum(result, 1).frequencies[kept].mean(axis=1), CENTRES, atol=1e-3)


@pytest.mark.parametrize("factor", [1e-200, 1e-6, 1e6, 1e200])
def test_the_unit_does_not_matter(factor):
    usual, scaled = rulcore.vmd(noisy(500)), rulcore.vmd(factor * noisy(500))
    assert scaled.iterations == usual.iterations
    assert_allclose(scaled.imfs / factor, usual.imfs, atol=1e-10)
    assert_allclose(scaled.frequencies, usual.frequencies, atol=1e-12)


@pytest.mark.parametrize("level", [0, 0.3, -1e9])
def test_a_constant_is_the_first_mode(level):
    result = rulcore.vmd(np.full(101, level))
    assert result.iterations <= 2
    assert_allclose(result.imfs, np.outer([level, 0, 0, 0, 0], np.ones(101)), atol=1e-12 * abs(level))
    assert np.isfinite(result.frequencies).all()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-1000, 1000), min_size=2, max_size=70),
    st.integers(1, 12),
    st.sampled_from([1e-3, 2000, 1e12]),
    st.sampled_from([0, 0.5, 3.9]),
)
def test_modes_and_residue_give_the_signal(x, modes, alpha, tau):
    result = rulcore.vmd(x, modes=modes, alpha=alpha, tau=tau)
    assert result.imfs.shape == (modes, len(x))
    assert_allclose(result.imfs.sum(axis=0) + result.residue, x, atol=1e-8)
    assert (np.diff([0, *result.frequencies, 0.5]) >= 0).all()


def test_a_batch_equals_its_signals_on_any_number_of_cores():
    batch = np.reshape([noisy(1500, seed) * 10.0**seed for seed in range(14)], (2, 7, -1))
    result = rulcore.vmd(batch, modes=3)
    for index in np.ndindex(2, 7):
        with serial():
            for name, value in vars(rulcore.vmd(batch[index], modes=3)).items():
                assert_array_equal(getattr(result, name)[index], value)
    assert rulcore.vmd(batch[:0]).imfs.shape == (0, 7, 5, 1500)


def test_any_type_of_array_is_left_as_it_was():
    whole = (100 * noisy(400)).astype(np.int16)
    plain = whole[::2].astype(float)
    for x in (plain, whole[::2], whole[::2].tolist(), whole.astype(np.float32)[::2]):
        assert_array_equal(rulcore.vmd(x).imfs, rulcore.vmd(whole[::2]).imfs)
    assert_array_equal(plain, whole[::2])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1.0], {}, "at least 2 samples"),
        ([1, np.inf, 2], {}, "finite"),
        ([1, 2], {"modes": 0}, "modes must be a whole number from 1 to 100"),
        ([1, 2], {"modes": 2.5}, "modes must be"),
        ([1, 2], {"alpha": 0}, "alpha must be a number above 0"),
        ([1, 2], {"tau": 4}, "diverges"),
        ([1, 2], {"tol": np.nan}, "tol must be"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(rulcore.RulcoreError, match=message):
        rulcore.vmd(x, **options)
