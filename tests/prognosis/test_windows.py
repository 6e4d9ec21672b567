from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore import RulcoreError
from rulcore.cache.group_files import GroupFiles
from rulcore.core.bearing import FeatureTable
from rulcore.core.operation import Operation
from rulcore.prognosis import LabelledLife
from tests.lives import bearing_of, with_facts, with_group, worn_bearing

A, B = worn_bearing("A", 3), worn_bearing("B", 30)


def test_windows_equal_a_plain_loop():
    windows = rulcore.trailing_windows([A, B], ["x_rms", "age_minutes"], 5, dtype=float)
    expected = [
        [[b["x_rms"][max(row - back, 0)], b.age_minutes[max(row - back, 0)]] for back in (4, 3, 2, 1, 0)]
        for b in (A, B)
        for row in range(len(b))
    ]
    np.testing.assert_array_equal(windows.inputs, expected)
    np.testing.assert_array_equal(windows.fraction, [*A.fraction, *B.fraction])
    np.testing.assert_array_equal(windows.minutes_left, [*A.minutes_left, *B.minutes_left])
    assert list(zip(windows.bearing, windows.snapshot, strict=True))[2:4] == [("rig/A", 3), ("rig/B", 1)]
    assert windows.weights[:3].sum() == pytest.approx(windows.weights[3:].sum())


def test_the_arrays_suit_pytorch():
    windows = rulcore.trailing_windows(B, "x_rms", 4)
    for values in (windows.inputs, windows.fraction, windows.weights):
        assert values.dtype == np.float32 and values.flags.c_contiguous and values.flags.writeable


def test_a_gap_holds_the_past_and_the_start_is_not_filled_from_the_future():
    gappy = with_group(worn_bearing("A", 5), "own", {"wear": np.array([np.nan, 2, np.nan, np.inf, 1])})
    assert rulcore.trailing_windows(gappy, ["wear"], fill=-1).inputs.ravel().tolist() == [-1, 2, 2, 2, 1]


def test_a_running_bearing_has_no_labels_and_a_life_keeps_its_own():
    assert np.isnan(rulcore.trailing_windows(with_facts(B, failed=False)).fraction).all()
    windows = rulcore.trailing_windows([LabelledLife(B, np.ones(30), B.minutes_left, 10)], "x_rms", 2)
    assert (windows.fraction.tolist(), windows.snapshot[0]) == ([1] * 20, 11)
    np.testing.assert_allclose(windows.inputs[0, :, 0], B["x_rms"][9:11], rtol=1e-6)


def test_the_default_is_every_shared_feature_but_labels():
    first = with_group(B, "own", {"wear": B["x_rms"], "hint": B.minutes_left, "empty": np.full(30, np.nan)})
    second = with_group(first, "extra", {"only_here": B["x_rms"]})
    assert rulcore.trailing_windows([second, first]).columns == ["x_rms", "x_kurtosis", "wear"]
    assert rulcore.trailing_windows(second, ["extra", "snapshot"]).columns == ["only_here", "snapshot"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["fraction"]}, "gives away"),
        ({"columns": ["minutes_left"]}, "gives away"),
        ({"columns": ["hint"]}, "gives away"),
        ({"columns": ["rms"]}, "It has x_rms, among others"),
        ({"columns": ["x_envelope"]}, "is a spectrum"),
        ({"columns": []}, "no column to read"),
        ({"window": 0}, "window must be a whole number from 1"),
    ],
)
def test_bad_choices_are_named(options, message):
    table = FeatureTable({"hint": B.fraction, "x_envelope": np.ones((30, 2))}, frequencies={"x_envelope": np.arange(2)})
    with pytest.raises(RulcoreError, match=message):
        rulcore.trailing_windows(replace(B, groups={**B.groups, "own": table}), **options)


def test_features_made_in_different_ways_are_not_mixed():
    bearings = [with_group(b, "entropy", {"x_entropy": b["x_rms"]}, m=m) for b, m in ((A, 2), (B, 3))]
    with pytest.raises(RulcoreError, match="made with m 3"):
        rulcore.trailing_windows(bearings, ["x_entropy"])


def test_speed_and_load_can_be_read_where_they_are_known():
    bearing = bearing_of({"x_rms": np.ones(4)}, load_newtons=500)
    with pytest.raises(rulcore.RulcoreError, match="no column 'speed_rpm'"):
        rulcore.trailing_windows(bearing, ["speed_rpm"])
    logged = replace(bearing, logged=Operation.of(4, speed_rpm=[900, np.nan, 1200, 0]))
    inputs = rulcore.trailing_windows(logged, ["speed_rpm", "load_newtons"]).inputs
    assert inputs[:, 0].tolist() == [[900, 500], [900, 500], [1200, 500], [0, 500]]


def test_withholding_a_scalar_leaves_the_spectra_of_other_groups_on_disk(simulated_cache, monkeypatch):
    bearing = rulcore.Cache(simulated_cache).bearings()[0]
    monkeypatch.setattr(GroupFiles, "copy_spectra", lambda *_: pytest.fail("A spectrum was read."))
    shown = bearing.without(["horizontal_peak"])
    assert list(shown.groups) == list(bearing.groups)
    assert set(bearing.scalars) - set(shown.scalars) == {"horizontal_peak"}
