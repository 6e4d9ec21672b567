from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rulcore
from rulcore.recordings import read_feature_table
from tests.lives import fleet, with_facts, write_table
from tests.rigs import write_rig


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    cache = tmp_path_factory.mktemp("extracted")
    for number in range(4):
        run = rulcore.simulate_bearing(name=f"'=B{number}", snapshots=24 + 4 * number, samples=1024, seed=number)
        facts = replace(run.facts, channels=("Horizontal", "DE side"), condition=f"load {number % 2}", units="m/s²")
        rulcore.extract_arrays(run.snapshots, facts, cache=cache, samples=128)
    return cache


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    lives = [with_facts(life, condition=f"c{n % 2}", failed=n > 0) for n, life in enumerate(fleet(5, typical=40))]
    rulcore.import_table(write_table(folder / "rig.csv", lives), interval=7, cache=folder / "cache")
    return folder / "cache"


def assert_same(after, before):
    assert (after.facts, after.end_minutes) == (before.facts, before.end_minutes)
    np.testing.assert_equal([after.snapshots, after.age_minutes], [before.snapshots, before.age_minutes])
    assert after.groups.keys() == before.groups.keys()
    for group, table in before.groups.items():
        assert (after.group(group).settings, after.group(group).scalars) == (table.settings, table.scalars)
        for name in table.scalars:
            np.testing.assert_array_equal(after[name], before[name])
            assert after.group(group).units[name] == table.units[name]


def results(bearings):
    failed = [bearing for bearing in bearings if bearing.facts.failed]
    summary = rulcore.evaluate(failed, models=["default", "exponential"]).summary()
    scores = {model: {name: own["rmse"] for name, own in row["bearings"].items()} for model, row in summary.items()}
    return scores, [vars(rulcore.health_index(bearing)) for bearing in bearings]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("origin", ["extracted", "imported"])
def test_export_then_import_changes_nothing(request, tmp_path, origin, name):
    cache = request.getfixturevalue(origin)
    rulcore.export_table(tmp_path / name, cache=cache)
    back = rulcore.import_table(tmp_path / name, cache=tmp_path / "back")
    before = rulcore.Cache(cache).bearings()
    for pair in zip(back, before, strict=True):
        assert_same(*pair)
    np.testing.assert_equal(results(back), results(before))


def test_an_export_holds_no_spectra(extracted, tmp_path):
    rulcore.export_table(tmp_path / "out.csv", cache=extracted)
    bearing, *_ = rulcore.import_table(tmp_path / "out.csv", cache=tmp_path)
    with pytest.raises(rulcore.RulcoreError, match="has no spectra"):
        rulcore.diagnose(bearing)
    rulcore.write_report(tmp_path / "report.html", tmp_path)
    assert "come from raw recordings" in (tmp_path / "report.html").read_text()


def test_a_life_whose_last_snapshot_is_missing_keeps_its_end(tmp_path):
    rig = write_rig(tmp_path / "rig")
    max((rig / "B1").glob("*.csv")).write_text("")
    rulcore.extract(rig, features=["statistics"], skip_bad=True, cache=tmp_path / "cache")
    rulcore.export_table(tmp_path / "out.csv", cache=tmp_path / "cache")
    before = rulcore.Cache(tmp_path / "cache")["B1"]
    assert before.end_minutes > before.age_minutes[-1]
    assert_same(rulcore.import_table(tmp_path / "out.csv", interval=1, cache=tmp_path / "back")[0], before)


def test_an_unfinished_bearing_does_not_come_back_as_a_finished_one(tmp_path, caplog):
    rig = write_rig(tmp_path / "rig")
    sorted((rig / "B2").glob("*.csv"))[-2].write_text("")
    with pytest.raises(rulcore.RulcoreError):
        rulcore.extract(rig, features=["statistics"], cache=tmp_path / "cache")
    rulcore.export_table(tmp_path / "out.csv", cache=tmp_path / "cache")
    assert [run.bearing.facts.name for run in read_feature_table(tmp_path / "out.csv")] == ["B1"]
    assert "Leaving out B2" in caplog.text


def test_a_column_added_to_an_export_joins_the_statistics(imported, tmp_path):
    rulcore.export_table(tmp_path / "out.csv", cache=imported)
    pl.read_csv(tmp_path / "out.csv").with_columns(x_wear=pl.col("x_rms") * 2).write_csv(tmp_path / "out.csv")
    bearing = read_feature_table(tmp_path / "out.csv")[0].bearing
    assert (bearing.facts.channels, bearing.group("statistics").scalars) == (("x",), ["x_rms", "x_kurtosis", "x_wear"])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_headings_that_look_like_patterns(tmp_path, name):
    (tmp_path / "t.csv").write_text("bearing,snapshot,x_rms,^a$,*\nA,1,1,3,\nA,2,2,4,5\n")
    (before,) = rulcore.import_table(tmp_path / "t.csv", interval=60, cache=tmp_path / "cache")
    rulcore.export_table(tmp_path / name, cache=tmp_path / "cache")
    assert_same(read_feature_table(tmp_path / name)[0].bearing, before)
    assert before.group("statistics").scalars == ["x_rms", "^a$", "*"]
