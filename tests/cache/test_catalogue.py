from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import rulcore
from rulcore.cache import catalogue, layout
from tests.lives import bearing_of, with_group, worn_bearing, write_table
from tests.rigs import simulated

MARKUP = "<b>$x$ & y"


@pytest.fixture
def cache(tmp_path):
    """In rig, B2 and B10 failed and B1 is running. Those of rig2 have another channel."""
    lives = [worn_bearing("B10", 30), worn_bearing("B2", 40), worn_bearing("B1", 20, failed=False)]
    others = [worn_bearing("B1", 25, channel="y", condition=MARKUP)]
    for name, bearings in {"rig2": others, "rig": lives}.items():
        rulcore.import_table(write_table(tmp_path / f"{name}.csv", bearings), interval=60, cache=tmp_path / "cache")
    return rulcore.Cache(tmp_path / "cache")


def cells(html):
    return [[cell.text.strip() for cell in row] for row in ElementTree.fromstring(html).iter("tr")]


def test_a_cache_is_a_collection_in_natural_order(cache):
    assert [bearing.facts.full_name for bearing in cache] == ["rig/B1", "rig/B2", "rig/B10", "rig2/B1"]
    assert len(cache) == 4
    assert all(member in cache for member in ("B1", "rig/B10", cache["B2"]))
    assert not any(stranger in cache for stranger in ("B3", "rig2/B2", 0, worn_bearing("B3", 9)))


def test_a_bearing_is_found_without_listing_the_others(cache, monkeypatch):
    for module in (catalogue, layout):
        monkeypatch.setattr(module, "bearing_folders", None)
    assert (len(cache["B2"]), len(cache["rig2/B1"])) == (40, 25)
    assert cache.mark("rig/B1", failed=True) == cache.remove("rig/B1") == ["rig/B1"]


def test_any_name_can_be_asked_for(cache):
    (cache.folder / "rig" / "B2").rename(cache.folder / "rig" / "B2 by hand")
    assert len(cache["B2 by hand"]) == len(cache["rig/B2 by hand"]) == 40
    assert not any(name in cache for name in ("", "rig", "rig/", "../rig/B1", "rig/../rig2/B1", "B" * 300, "*"))


def test_a_cache_serves_as_bearings_and_as_a_folder(cache, tmp_path):
    cache.remove("rig2/B1")
    scores = [rulcore.evaluate(given, cache=cache).summary()["default"]["rmse"] for given in (cache, cache.bearings())]
    assert scores[0] == scores[1]
    fractions = [rulcore.train(given).predict(cache["B1"]).fraction for given in (cache, cache.bearings())]
    np.testing.assert_array_equal(*fractions)
    assert rulcore.export_table(tmp_path / "out.csv", cache=cache) == 90


def test_an_empty_folder_is_empty_but_a_missing_one_is_named(tmp_path):
    assert list(rulcore.Cache(tmp_path)) == []
    assert "Bearings: 0" in rulcore.Cache(tmp_path / "typo")._repr_html_()
    with pytest.raises(rulcore.RulcoreError, match="typo holds no bearings"):
        list(rulcore.Cache(tmp_path / "typo"))


def test_a_frame_has_labels_only_on_request(cache):
    names = ["dataset", "bearing", "snapshot", "age_minutes", "x_rms", "x_kurtosis"]
    assert list(cache.to_frame("rig")) == list(cache["B2"].to_frame()) == names
    frame = cache.to_frame(labels=True).set_index(["dataset", "bearing"]).sort_index()
    assert len(frame) == 115
    np.testing.assert_array_equal(frame.loc[("rig", "B2"), "x_rms"], cache["B2"]["x_rms"])
    np.testing.assert_array_equal(frame.loc[("rig", "B2"), "minutes_left"], np.arange(40)[::-1])
    np.testing.assert_allclose(frame.loc[("rig", "B2"), "fraction"], np.linspace(1, 0, 40))
    assert frame.loc[("rig", "B1"), ["minutes_left", "fraction", "y_rms"]].isna().all(axis=None)


def test_imported_labels_too_come_only_on_request(caplog):
    bearing = with_group(bearing_of({"x_rms": [1.0, 2, 4]}), "own", {"RUL": np.ones(3), "fraction": np.full(3, 7.0)})
    assert list(bearing.to_frame())[4:] == ["x_rms"]
    assert "RUL, fraction" in caplog.text
    first = bearing.to_frame(labels=True).iloc[0]
    assert (first["RUL"], first["imported_fraction"], first["fraction"]) == (1, 7, 1)


def test_a_notebook_shows_names_as_text_and_what_is_damaged(cache):
    for path in (cache.folder / "rig" / "B1").glob("*.h5"):
        path.write_bytes(b"cut")
    _, damaged, *_, last = cells(cache._repr_html_())
    assert "damaged" in damaged[4]
    assert last == ["rig2", "B1", MARKUP, "25", "failed", "statistics"]
    html = with_group(cache["rig2/B1"], "own", {MARKUP: np.ones(25)})._repr_html_()
    assert cells(html)[1:] == [["statistics", "2", "rms, kurtosis"], ["own", "1", MARKUP]]
    assert MARKUP in ElementTree.fromstring(html).find("p").text


def test_groups_are_removed_without_their_bearing(tmp_path):
    life = simulated(3, 256)
    for name in "AB":
        facts = replace(life.facts, name=name)
        rulcore.extract_arrays(life.snapshots, facts, cache=tmp_path, features=["entropy", "envelope"])
    cache = rulcore.Cache(tmp_path)
    assert "horizontal_envelope" not in cache.to_frame()
    cache.remove("A", groups="entropy")
    assert [set(b.groups) - {"statistics"} for b in cache] == [{"envelope"}, {"entropy", "envelope"}]
    with pytest.raises(rulcore.RulcoreError, match="entropy"):
        cache.remove("B", "A", groups=["entropy"])
    assert "entropy" in cache["B"].groups
    with pytest.raises(rulcore.RulcoreError, match="No feature group is named"):
        cache.remove("B", groups=[])
    assert "B" in cache


def test_spectra_are_read_after_a_change_of_working_folder(example_folder, monkeypatch):
    bearing = rulcore.Cache("data_cache")["Bearing1"]
    monkeypatch.chdir("data_cache")
    np.testing.assert_array_equal(bearing["vertical_envelope"], rulcore.Cache(".")["Bearing1"]["vertical_envelope"])
