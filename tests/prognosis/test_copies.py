from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.core.copies import Fingerprint, find_copies
from rulcore.core.errors import RulcoreError
from rulcore.core.selection import failed_runs
from rulcore.prognosis.copies import same_run
from tests.lives import bearing_of, copy_of, with_facts, worn_bearing

RUN = worn_bearing("A", 200)


@pytest.mark.parametrize("rows", [slice(None), slice(90), slice(4), slice(130, None), slice(40, 60)], ids=str)
@pytest.mark.parametrize(
    "change",
    [np.copy, np.float32, lambda values: values * (1 + 5e-7), lambda values: values.round(6)],
    ids=["exact", "float32", "off by 5e-7", "six decimals"],
)
def test_any_stretch_under_another_name_is_a_copy(rows, change):
    copy = copy_of(RUN, rows=rows, change=change, dataset="other")
    assert same_run(RUN, copy)
    assert same_run(copy, RUN)


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_a_rounded_table_is_a_copy_of_its_source(decimals):
    assert same_run(RUN, copy_of(RUN, change=lambda values: values.round(decimals)))


def test_copies_that_only_overlap():
    assert same_run(copy_of(RUN, "Early", rows=slice(115)), copy_of(RUN, "Late", rows=slice(100, None)))
    assert not same_run(copy_of(RUN, "Early", rows=slice(100)), copy_of(RUN, "Late", rows=slice(100, None)))


def test_a_copy_with_missing_snapshots_and_another_channel_name():
    assert same_run(RUN, bearing_of({"radial_rms": np.delete(RUN["x_rms"], [3, 50, 51, 120, 198])}, "B"))


@pytest.mark.parametrize("rows", [np.arange(200) % 7 != 3, np.arange(200) % 10 == 0], ids=["gaps", "every tenth"])
def test_a_copy_that_is_thinned_throughout(rows):
    thinned = bearing_of({"x_rms": RUN["x_rms"][rows]}, "B", snapshots=RUN.snapshots[rows])
    assert same_run(thinned, RUN)
    assert failed_runs([thinned, RUN]) == [RUN]
    assert same_run(thinned, copy_of(thinned, rows=slice(15)))  # Renumbered, so without the gaps.


@pytest.mark.parametrize("rows", [slice(None), slice(90), slice(130, None)], ids=str)
@pytest.mark.parametrize("decimals", [3, 12])
@pytest.mark.parametrize("gain", [9.80665, 1000])
def test_a_copy_in_other_units(gain, decimals, rows):
    copy = copy_of(RUN, rows=rows, change=lambda values: (gain * values).round(decimals))
    assert failed_runs([RUN, copy]) == [RUN]
    assert same_run(copy, copy_of(RUN, "Rounded", change=lambda values: values.round(4)))


@pytest.mark.parametrize("rows", [slice(None, None, 2), slice(4, None, 5), slice(9, 150, 10)], ids=str)
def test_a_copy_that_is_thinned_and_renumbered(rows):
    assert failed_runs([copy_of(RUN, rows=rows), RUN]) == [RUN]


def test_the_same_name_is_no_copy():
    assert not same_run(RUN, worn_bearing("A", 201, dataset="other"))
    assert not same_run(RUN, worn_bearing("A", 201))


@pytest.mark.parametrize(
    "coarsen",
    [lambda x: x.round(1), lambda x: x.round(2), lambda x: x.round(3), lambda x: (x * 70).round() / 70],
    ids=["1 decimal", "2 decimals", "3 decimals", "70ths"],
)
def test_coarse_tables_give_no_false_copies(coarsen):
    lengths = [*range(5, 30), *range(40, 3000, 100)]
    runs = [copy_of(worn_bearing("B", n), f"B{n}", change=coarsen) for n in lengths]
    assert not find_copies([Fingerprint.of(run) for run in runs])


@pytest.mark.parametrize("stretch", [np.zeros(300), np.full(300, 0.5123456789), np.linspace(0.5, 0.8, 301)])
def test_a_shared_plateau_or_ramp_is_no_copy(stretch):
    a, b = (bearing_of({"x_rms": np.append(stretch, worn_bearing(name, 50)["x_rms"])}, name) for name in "AB")
    assert not same_run(a, b)


@pytest.mark.parametrize("power", [1, 2])
def test_smooth_curves_that_are_multiples_of_each_other_are_no_copies(power):
    a, b = (bearing_of({"x_rms": np.linspace(1, 0, length) ** power}, f"B{length}") for length in (50, 80))
    assert not same_run(a, b)


def test_a_trend_without_detail_is_still_itself():
    ramp = bearing_of({"x_rms": np.linspace(1, 2, 11)})
    assert same_run(ramp, copy_of(ramp))
    assert same_run(ramp, ramp.until(1))
    assert not same_run(bearing_of({"x_rms": np.ones(9)}, "A"), bearing_of({"x_rms": np.ones(9)}, "B"))


@pytest.mark.parametrize("column", ["x_kurtosis", "x_temperature"])
def test_a_table_without_rms_uses_another_column(column):
    a, b = (bearing_of({column: worn_bearing(name, 60)["x_kurtosis"]}, name) for name in "AB")
    assert same_run(a, copy_of(a, rows=slice(30)))
    assert not same_run(a, b)


def test_flat_snapshots_do_not_hide_a_copy():
    holed = bearing_of({"x_rms": np.where(np.arange(200) % 40 == 0, np.nan, RUN["x_rms"])}, "B")
    assert same_run(holed, RUN)


def test_one_copy_among_many_long_lives():
    runs = [worn_bearing(f"B{index}", 3000) for index in range(100)]
    runs.append(copy_of(runs[17], rows=slice(1000, 2000)))
    assert find_copies([Fingerprint.of(run) for run in runs]) == {(100, 17): 1000, (17, 100): -1000}


def test_the_real_table_matches_only_its_own_raw_files(real_data, tmp_path):
    table = rulcore.import_table(real_data / "xjtu-sy-statistics.csv", interval=60, cache=tmp_path)
    files = [real_data / "xjtu-sy" / "35Hz12kN" / "Bearing1_2" / f"{number}.csv" for number in range(1, 6)]
    signals = np.array([np.loadtxt(file, delimiter=",", skiprows=1, usecols=0, dtype=np.float32) for file in files])
    raw = bearing_of({"h_rms": rulcore.time_statistics(signals)["rms"]})
    assert set(find_copies([Fingerprint.of(run) for run in (*table, raw)])) == {(1, 15), (15, 1)}
    for decimals in (1, 2, 3):
        rounded = [replace(run, trends=run.trends.round(decimals)) for run in map(Fingerprint.of, table)]
        assert not find_copies(rounded)


def test_only_the_longest_copy_is_kept():
    other, late = worn_bearing("B", 80), copy_of(RUN, "Late", rows=slice(50, None))
    assert failed_runs([copy_of(RUN, rows=slice(90)), late, RUN, other, copy_of(RUN)]) == [RUN, other]


def test_a_longer_copy_that_is_cut_off_gives_way_to_one_that_saw_the_failure():
    early, late = copy_of(RUN, "Early", rows=slice(180)), copy_of(RUN, "Late", rows=slice(150, None))
    assert failed_runs([early, late]) == [late]


def test_a_cut_off_copy_is_no_failure_even_if_the_longer_one_cannot_train():
    cut, other = copy_of(RUN, rows=slice(90)), worn_bearing("B", 80)
    assert failed_runs([cut, other, with_facts(RUN, failed=False)]) == [other]
    with pytest.raises(RulcoreError, match="cut-off copy of rig/A"):
        failed_runs([cut, other], known=[RUN], required=[cut])


def test_running_bearings_are_left_out_or_refused():
    running = worn_bearing("B 2", 80, failed=False)
    assert failed_runs([RUN, running]) == [RUN]
    for bearings, required in [([RUN, running], [running]), ([running], [])]:
        with pytest.raises(RulcoreError, match="rulcore mark 'rig/B 2' --failed"):
            failed_runs(bearings, required=required)
