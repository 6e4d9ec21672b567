from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import braycurtis

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.health.entropy_codes import ENTROPIES, bray_curtis_index, jump_row, training_bearings
from tests.lives import noisy, wearing_out, with_group


def with_entropies(seed, samples=2048, **options):
    """Five entropies fall by a third at snapshot 41 of 60. The sixth drifts a little early on, as real PmEn does."""
    level = np.where(np.arange(60) < 40, 1.5, 1.0)
    columns = {f"x_{name}_entropy": level * noisy(60, [seed, k], 0.01) for k, name in enumerate(ENTROPIES)}
    columns["x_permutation_entropy"] = 1.78 + 0.001 * np.arange(60).clip(0, 10) * (seed == 0) + noisy(60, seed) / 100
    return with_group(wearing_out(60, seed, **options), "entropy", columns, samples=samples)


def renamed(bearing, **facts):
    return replace(bearing, facts=replace(bearing.facts, **facts))


def test_distance_is_bray_curtis_from_the_first_five_codes():
    codes = np.random.default_rng(0).random((2, 12, 3))
    expected = [[braycurtis(member[row], member[: min(row + 1, 5)].mean(0)) for row in range(12)] for member in codes]
    np.testing.assert_allclose(bray_curtis_index(codes), np.mean(expected, axis=0), atol=1e-12)


def test_the_jump_rule():
    assert jump_row(np.array([1.0] * 20 + [3.9])) is None
    assert jump_row(np.array([1.0] * 20 + [4.0, 50.0])) == 20
    assert jump_row(np.array([1.0, 1.0, 9.0] + [1.0] * 20)) is None  # Within the warm-up.
    assert jump_row(np.zeros(30)) is None
    assert jump_row(np.linspace(1, 30, 300)) is None


@pytest.mark.parametrize("method", ["pca", "dae"])
def test_finds_the_jump_and_is_causal(method):
    bearing, *others = map(with_entropies, range(3))
    whole = rulcore.health_index(bearing, method=method, others=others)
    assert (whole.onset, whole.threshold) == (41, whole.index[39])
    assert whole.index.min() >= 0 and whole.index.max() <= 1
    for snapshot in [1, 3, 40, 41] if method == "pca" else [3, 40]:
        cut = rulcore.health_index(bearing.until(snapshot), method=method, others=others)
        np.testing.assert_allclose(cut.index, whole.index[:snapshot], atol=1e-6)
        assert cut.onset == (41 if snapshot >= 41 else None)


def test_rows_without_entropies_hold_the_index():
    bearing, *others = map(with_entropies, range(3))
    bearing["x_fuzzy_entropy"][[0, 20]] = others[0]["x_fuzzy_entropy"][5] = np.nan
    health = rulcore.health_index(bearing, method="pca", others=others)
    assert (health.index[0], health.index[20], health.onset) == (0, health.index[19], 41)


def test_it_learns_only_from_other_runs_of_the_condition():
    bearing, peer = with_entropies(0), with_entropies(1)
    unfit = [
        bearing,
        renamed(bearing.until(30), name="Copy"),
        with_entropies(2, condition="faster"),
        renamed(with_entropies(3), dataset="another"),
    ]
    assert training_bearings(bearing, [*unfit, peer], "pca") == [peer]
    with pytest.raises(RulcoreError, match="statistics method"):
        rulcore.health_index(bearing, method="pca", others=unfit)


def test_missing_or_unlike_entropies_are_refused():
    with pytest.raises(RulcoreError, match="--features entropy"):
        rulcore.health_index(wearing_out(60, 0), method="pca", others=[with_entropies(1)])
    with pytest.raises(RulcoreError, match="same --samples"):
        rulcore.health_index(with_entropies(0), method="pca", others=[with_entropies(1, samples=512)])


def test_the_papers_jump_on_bearing1_1(real_data, tmp_path):
    rulcore.extract(real_data / "xjtu-sy", cache=tmp_path, features=["entropy"], samples=2048)
    cache = rulcore.Cache(tmp_path)
    for method in ("pca", "dae"):
        assert 76 <= rulcore.health_index(cache["Bearing1_1"], method=method, others=cache.bearings()).onset <= 80
