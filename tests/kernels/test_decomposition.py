import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import h5py
import numba
import numpy as np
import pyemd_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PyEMD import EMD

import rulcore
from rulcore.kernels.decomposition import emd as decomposition
from rulcore.kernels.decomposition import noise
from rulcore.kernels.decomposition.sifting_workspace import CHUNK, allocate
from rulcore.kernels.decomposition.white_noise import white_noise
from rulcore.kernels.parallel import serial
from tests.references import decomposition as references

TIME = np.arange(2048.0)
METHODS = {
    "emd": rulcore.emd,
    "eemd": partial(rulcore.eemd, trials=20),
    "torres": partial(rulcore.ceemdan, trials=20),
    "colominas": partial(rulcore.ceemdan, trials=20, variant="colominas"),
}
every_method = pytest.mark.parametrize("decompose", METHODS.values(), ids=METHODS)


def white(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_complete(result, x):
    assert_allclose(result.imfs.sum(axis=-2) + result.residue, x, rtol=0, atol=1e-14 * np.abs(x).max())


def inner_correlations(ours, theirs):
    inner = slice(ours.shape[1] // 8, -ours.shape[1] // 8)
    return np.array([np.corrcoef(a[inner], b[inner])[0, 1] for a, b in zip(ours, theirs, strict=True)])


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 4)), min_size=1, max_size=70))
def test_one_sift_of_steps_and_plateaus_equals_the_reference(runs):
    x = np.repeat(*zip(*runs, strict=True)).astype(float)
    assert_allclose(rulcore.emd([x], sifts=1, max_imfs=1).imfs[0, 0], references.first_mode(x, 1), atol=1e-4)


def test_one_sift_equals_the_reference_at_every_short_length():
    for length in range(5, 200):
        for x in white(length, seed=length), white(length, seed=length).cumsum():
            ours = rulcore.emd([x], sifts=1, max_imfs=1).imfs[0, 0]
            assert_allclose(ours, references.first_mode(x, 1), atol=1e-5 * np.ptp(x), err_msg=f"{length} samples")


def test_envelopes_are_right_where_the_spacing_of_the_extrema_jumps():
    rng = np.random.default_rng(1)
    knots = np.cumsum(rng.choice([1, 1, 2, 5, 40, 300], 200))
    x = np.interp(np.arange(knots[-1]), knots, (-1) ** np.arange(200) * rng.uniform(0.5, 1, 200))
    expected = references.first_mode(x, 1)
    assert_allclose(rulcore.emd(x, sifts=1).imfs[0], expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("spacings", [[1], [1, 2, 3], [3, 4, 5], [1, 2, 5, 40]])
def test_envelopes_are_right_across_the_chunks_of_knots(spacings):
    rng = np.random.default_rng(2)
    for count in *range(CHUNK - 12, CHUNK + 4), 3 * CHUNK:
        knots = np.cumsum(rng.choice(spacings, count))
        x = np.interp(np.arange(knots[-1]), knots, (-1) ** np.arange(count) * rng.uniform(0.5, 1, count))
        expected = references.first_mode(x, 1)
        assert_allclose(rulcore.emd(x, sifts=1, max_imfs=1).imfs[0], expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("rule", [{}, {"sifts": 3}, {"s_number": 4}, {"s_number": 2, "max_sifts": 5}])
def test_emd_equals_the_reference(rule):
    x = white(701)
    assert_allclose(rulcore.emd(x, max_imfs=6, **rule).imfs, references.emd(x, 6, **rule), atol=1e-4)


def test_the_s_number_alone_sifts_until_each_mode_is_an_imf():
    for mode in rulcore.emd(white(2048), s_number=4).imfs:
        assert abs(len(references.extrema(mode)) - references.crossings(mode)) <= 1


@pytest.mark.parametrize("variant", ["torres", "colominas"])
@pytest.mark.parametrize("rule", [{}, {"s_number": 3, "max_sifts": 30}])
def test_ceemdan_equals_the_reference_fed_the_same_noise(variant, rule):
    x, options = white(300) + np.sin(TIME[:300] / 9), {"trials": 3, "noise": 0.3, "seed": 5, "variant": variant} | rule
    assert_allclose(rulcore.ceemdan(x, max_imfs=5, **options).imfs, references.ceemdan(x, 5, **options), atol=1e-4)


def test_ceemdan_equals_the_reference_when_the_noise_runs_out_of_modes():
    x = white(16)
    ours = rulcore.ceemdan([x], trials=8, max_imfs=4, variant="colominas").imfs[0]
    assert_allclose(ours, references.ceemdan(x, 4, 8, variant="colominas"), atol=1e-4)


def test_eemd_equals_the_reference_fed_the_same_noise():
    x = 3 + 2 * white(300)
    assert_allclose(rulcore.eemd(x, trials=3, max_imfs=5, seed=2).imfs, references.eemd(x, 5, 3, seed=2), atol=1e-4)


def test_emd_agrees_with_pyemd():
    x = white(1024)
    assert inner_correlations(rulcore.emd(x, max_imfs=6).imfs, EMD(FIXE=10).emd(x, max_imf=6)[:6]).min() > 0.9999


@pytest.mark.parametrize("length", [2048, 32768])
def test_emd_of_real_snapshots_agrees_with_pyemd_rs(real_snapshots, length):
    for x in real_snapshots[:, :length]:
        theirs, _ = pyemd_rs.emd(x.copy(), 6, max_iteration=11, svar_thresh=0, energy_ratio_thresh=0, std_thresh=0)
        assert inner_correlations(rulcore.emd(x, max_imfs=6).imfs, theirs).min() > 0.999


def test_ceemdan_of_a_real_snapshot_agrees_with_the_reference(real_snapshots):
    x = real_snapshots[1, :2048]
    ours = rulcore.ceemdan(x, trials=3, max_imfs=6).imfs
    assert inner_correlations(ours, references.ceemdan(x, 6, 3)).min() > 0.999


@every_method
def test_every_kind_of_array_gives_the_same_modes_and_is_left_alone(decompose, tmp_path):
    whole = np.round(100 * white(300))
    expected = decompose(whole).imfs
    frozen = whole.copy()
    frozen.flags.writeable = False
    with h5py.File(tmp_path / "signal.h5", "w") as file:
        file["x"] = whole
        for x in frozen, whole.repeat(2)[::2], whole.astype("f4"), whole.astype("i2"), whole.tolist(), file["x"]:
            assert_array_equal(decompose(x).imfs, expected)
            assert_array_equal(x, np.round(100 * white(300)))


@every_method
@pytest.mark.parametrize("x", [np.full(100, 0.1), np.zeros(64), [1.0], [1.0, 3.0, 2.0], TIME, np.abs(TIME - 700)])
def test_a_signal_with_under_three_extrema_is_all_residue(decompose, x):
    result = decompose(x)
    assert result.imfs.shape == (0, len(x))
    assert_complete(result, x)


@every_method
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_sample_that_is_not_finite_is_named(decompose, bad):
    with pytest.raises(rulcore.RulcoreError, match=f"{bad} at index 2"):
        decompose([0, 1, bad, 1, 0])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("trials", 0),
        ("trials", 10**9),
        ("noise", 0),
        ("noise", 11),
        ("max_imfs", 0),
        ("sifts", 2.5),
        ("s_number", 0),
        ("seed", -1),
        ("variant", "wu"),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(rulcore.RulcoreError, match=f"{option}.*{value}"):
        rulcore.ceemdan(white(50), **{option: value})


def test_a_fixed_count_beside_the_s_number_is_refused():
    with pytest.raises(rulcore.RulcoreError, match="max_sifts"):
        rulcore.emd(white(50), sifts=50, s_number=4)


def test_a_signal_past_the_limit_is_refused():
    with pytest.raises(rulcore.RulcoreError, match="8,388,608"):
        rulcore.emd(np.zeros(2**23 + 1))


@every_method
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1e-200, 0), (1e200, 0), (1, 1e6)])
def test_scale_and_offset_change_nothing_else(decompose, scale, offset):
    x = white(1000)
    plain, changed = decompose(x), decompose(x * scale + offset)
    assert changed.counts == plain.counts
    assert_allclose(changed.imfs / scale, plain.imfs, atol=1e-2)
    assert_complete(changed, x * scale + offset)


@every_method
def test_an_offset_that_rounds_no_sample_changes_no_bit_of_the_modes(decompose):
    x = np.round(1000 * white(3001)) / 1024
    assert_array_equal(decompose(x + 1e9).imfs, decompose(x).imfs)


@every_method
@pytest.mark.parametrize(
    "x",
    [np.sign(np.sin(TIME / 10 + 0.1)), np.sin(TIME / 10).clip(-0.6, 0.6), (-1) ** TIME, TIME % 300 == 7, white(2048)],
    ids=["square", "clipped", "alternating", "spikes", "noise"],
)
def test_awkward_shapes_end_and_sum_to_the_input(decompose, x):
    result = decompose(x)
    assert 1 <= len(result.imfs) <= 13
    assert_complete(result, x)


@every_method
def test_the_ramp_under_a_tone_is_the_residue(decompose):
    error = decompose(np.sin(TIME / 5) + TIME / 500).residue - TIME / 500
    assert np.sqrt(np.mean(error**2)) < 0.1


def test_emd_of_a_tone_on_a_ramp_has_one_mode():
    (mode,) = rulcore.emd(np.sin(TIME / 5) + TIME / 500).imfs
    assert_allclose(mode[100:-100], np.sin(TIME / 5)[100:-100], atol=0.02)


def test_rounding_makes_no_extrema_in_very_slow_tones():
    time = np.arange(327_680)
    fast = 0.5 * np.sin(time / 2000)
    result = rulcore.emd(fast + np.sin(time / 15_000))
    assert result.counts <= 4
    assert inner_correlations(result.imfs[:1], [fast]) > 0.999


@pytest.mark.parametrize(("method", "length"), [("torres", 2048), ("colominas", 2048), ("emd", 327_680)])
def test_white_noise_has_about_log2_n_modes_of_falling_frequency(method, length):
    imfs = METHODS[method](white(length)).imfs
    assert abs(len(imfs) - np.log2(length)) <= 2.5
    assert (np.diff([references.crossings(mode) for mode in imfs]) < 0).all()


@every_method
def test_max_imfs_leaves_the_residue_apart(decompose):
    x = white(500)
    result = decompose(x, max_imfs=3)
    assert (result.imfs.shape, result.residue.shape) == ((3, 500), (500,))
    assert_array_equal(result.imfs, decompose(x).imfs[:3])
    assert_complete(result, x)


@every_method
def test_a_batch_equals_its_rows_and_is_filled_with_zeros(decompose):
    batch = white(3, 40, 150)
    batch[0, 1], batch[2, 5] = 4.0, TIME[:150]
    result = decompose(batch)
    assert result.imfs.shape == (3, 40, result.counts.max(), 150)
    assert decompose(batch[:, :2], max_imfs=12).imfs.shape == (3, 2, 12, 150)
    assert decompose(batch[:0]).residue.shape == (0, 40, 150)
    for index in (0, 0), (0, 1), (2, 5), (2, 39):
        alone = decompose(batch[index])
        assert_array_equal(result.imfs[index][: result.counts[index]], alone.imfs)
        assert not result.imfs[index][result.counts[index] :].any()
        assert_array_equal(result.residue[index], alone.residue)


@every_method
def test_values_depend_neither_on_earlier_calls_nor_on_workers(decompose, monkeypatch):
    a = white(20_000)
    with serial():
        expected = decompose(a, max_imfs=4).imfs
    decompose(white(20_000, seed=1), max_imfs=4)
    for workers in 2, 7:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", workers)
        assert_array_equal(decompose(a, max_imfs=4).imfs, expected)
        noise.STORE.clear()


def test_sifting_stays_in_its_memory_and_ignores_what_it_held(monkeypatch):
    signals = [x for n in [*range(1, 150), 511, 512, 513, 1024] for x in (white(n), (-1) ** TIME[:n] * (9 + white(n)))]
    for x, expected in [(x, rulcore.emd(x).imfs) for x in signals]:
        rows, marks = (np.full(part.nbytes + 2048, 255, np.uint8) for part in allocate(len(x)))
        memory = rows[1024:-1024].view(np.float32), marks[1024:-1024].view(np.int64)  # All bits set is a NaN.
        monkeypatch.setattr(decomposition, "allocate", lambda _, memory=memory: memory)
        assert_array_equal(rulcore.emd(x).imfs, expected)
        assert all((np.roll(part, 1024)[:2048] == 255).all() for part in (rows, marks))


@pytest.mark.parametrize(("seed", "length"), [(0, 1), (0, 33), (5, 2048), (2**64 - 1, 500_000)])
def test_the_noise_is_numpys(seed, length):
    assert_array_equal(
        [white_noise(seed, trial, length) for trial in range(3)], references.white_noise(length, 3, seed)
    )


def test_the_seed_changes_the_noise():
    assert not np.allclose(*(rulcore.ceemdan(white(200), trials=5, max_imfs=2, seed=seed).imfs for seed in (0, 1)))


def test_threads_that_ask_at_once_decompose_the_noise_once(monkeypatch):
    calls, remove_first_mode = [], noise.remove_first_mode
    monkeypatch.setattr(noise, "remove_first_mode", lambda *arguments: calls.append(remove_first_mode(*arguments)))
    noise.STORE.clear()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(partial(rulcore.ceemdan, max_imfs=4), [white(2048)] * 8))
    assert len(calls) == 3
    assert all(np.array_equal(result.imfs, results[0].imfs) for result in results)


@pytest.mark.parametrize("limit", [0, 4 * 2**20])
def test_a_full_store_keeps_its_limit_and_the_values(monkeypatch, limit):
    x = white(30_000)
    expected = rulcore.ceemdan(x, trials=12, max_imfs=5).imfs
    monkeypatch.setattr(noise, "STORE_BYTES", limit)
    noise.STORE.clear()
    assert_array_equal(rulcore.ceemdan(x, trials=12, max_imfs=5).imfs, expected)
    assert noise.STORE.size <= limit


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_while_the_store_is_locked_still_works():
    decompose, x = partial(rulcore.ceemdan, trials=40, max_imfs=3), white(8000)
    expected = decompose(x).imfs
    with noise.STORE._lock, multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(decompose, [x]).get(timeout=60).imfs, expected)
