import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

import rulcore
from rulcore.cli.main import main
from rulcore.evaluation import held_out_prediction, rmse
from rulcore.features import Entropy, Envelope
from rulcore.reporting import plot_diagnosis, plot_features
from rulcore.reporting.snapshot_panels import SpectrumView
from tests.lives import bearing_of, worn_bearing, write_table
from tests.rigs import simulated, write_bearing

HOSTILE = '<script>alert("$\\x{$")<\\script>&amp;'
PARTS = ["Health index and states", "Level", "Remaining life", "Envelope spectrum", "Modes"]


def read(path):
    """The page's body as a tree. It must be well-formed."""
    body = path.read_text()[path.read_text().index("<body>") : -len("</html>\n")]
    return ElementTree.fromstring(body)


def text(element):
    return "".join(element.itertext())


def fleet_rows(page, table="ranking"):
    header, *rows = ([text(cell).strip() for cell in row] for row in page.find(f".//table[@id='{table}']").iter("tr"))
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def parts(page, name):
    """By title: whether the part has its picture, and its text."""
    (section,) = (section for section in page.iter("section") if text(section.find("h2")).startswith(f"{name} "))
    found = (part for part in section.iter("div") if part.get("class") == "part")
    return {part.find("h3").text: (part.find("figure") is not None, text(part)) for part in found}


def shown(page, name):
    return [title for title, (has_picture, _) in parts(page, name).items() if has_picture]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """B1 and B2 failed, and the files of B2 are gone. B3 is running."""
    folder = tmp_path_factory.mktemp("report")
    for seed in (1, 2, 3):
        write_bearing(folder / "rig" / f"B{seed}", simulated(18 + seed, 4096, seed).snapshots)
    rulcore.extract(folder / "rig", cache=folder / "cache", features=["envelope"], progress=False)
    shutil.rmtree(folder / "rig" / "B2")
    store = rulcore.Cache(folder / "cache")
    store.mark("B3", failed=False)
    return store


@pytest.fixture(scope="module")
def page(cache):
    path = cache.folder.parent / "report.html"
    result = CliRunner().invoke(main, ["report", str(path), "--cache", str(cache.folder)])
    assert result.exit_code == 0, result.output
    return read(path)


def test_the_ranking_of_status_comes_first(page, cache):
    assert [element.tag for element in page] == ["header", "section", "section", "section", "footer"]
    first, *ended = rulcore.fleet_status(cache)
    assert (list(fleet_rows(page)), list(fleet_rows(page, "ended"))) == (["rig/B3"], [one.bearing for one in ended])
    row = fleet_rows(page)["rig/B3"]
    assert (row["Reason"], row["Next step"]) == (f"Outer race. {first.reason}", first.next_step)
    assert row["Status"].startswith("alarm")
    assert row["Time left"].endswith("uncalibrated)")


def test_scores_and_modes_are_folded_away(page, cache):
    folded = [fold for fold in page.iter("details") if fold.get("open") is None]
    assert any(fold.find("table[@id='scores']") is not None for fold in folded)
    assert sum(text(title) == "Modes" for fold in folded for title in fold.iter("h3")) == 3
    row, bearing = fleet_rows(page, "scores")["rig/B1"], cache["B1"]
    assert row["RMSE"] == f"{rmse(bearing.fraction, held_out_prediction(bearing, cache.bearings()).fraction):.3f}"
    assert row["Onset (snapshot)"] == str(rulcore.health_index(bearing).onset)


def test_the_page_needs_no_other_file(page):
    assert page.find(".//*[@src]") is None and page.find(".//figure/svg") is not None
    ids = [one.get("id") for one in page.findall(".//*[@id]")]
    assert len(set(ids)) == len(ids) and "hatch" in ids
    titles = {f"#{section.get('id')}": section.find("h2").text.strip() for section in page.iter("section")}
    assert all(titles[link.get("href")] == link.text for link in page.find("header").iter("a"))


def test_a_lost_source_costs_only_the_modes(page):
    assert shown(page, "rig/B1") == shown(page, "rig/B3") == PARTS
    assert shown(page, "rig/B2") == PARTS[:-1]
    assert "Not shown" in parts(page, "rig/B2")["Modes"][1]


def test_a_model_never_predicts_its_own_training_bearing(page, cache, tmp_path):
    rulcore.train([cache["B1"]], model="age").save(tmp_path / "model.h5")
    rulcore.write_report(tmp_path / "report.html", cache, model=tmp_path / "model.h5")
    rows = fleet_rows(read(tmp_path / "report.html"), "scores")
    assert "training" in rows["rig/B1"]["Model"]
    assert rows["rig/B1"]["RMSE"] == fleet_rows(page, "scores")["rig/B1"]["RMSE"] != "0.000"
    assert rows["rig/B2"]["Model"] == "age"


def test_several_processes_draw_the_same_page(page, cache, tmp_path, with_helper):
    rulcore.write_report(tmp_path / "report.html", cache)
    assert with_helper
    assert ElementTree.tostring(read(tmp_path / "report.html")) == ElementTree.tostring(page)


def test_a_model_of_the_users_own_class(cache, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "reported_model.py").write_text(
        "from rulcore.prognosis.estimators.baselines import AgeOnly\nclass Mine(AgeOnly): pass\n"
    )
    rulcore.train([cache["B1"]], model="reported_model:Mine").save(file := tmp_path / "model.h5")
    options = ["--model", str(file), "--cache", str(cache.folder)]
    assert "--class MODULE:NAME" in CliRunner().invoke(main, ["status", *options]).stderr
    options += ["--class", "reported_model:Mine"]
    assert "by the Mine model" in CliRunner().invoke(main, ["status", *options]).stdout
    CliRunner().invoke(main, ["report", str(tmp_path / "report.html"), *options])
    models = {name: row["Model"] for name, row in fleet_rows(read(tmp_path / "report.html"), "scores").items()}
    assert models == {"rig/B1": "held out, in the given model's training", "rig/B2": "Mine", "rig/B3": "Mine"}


def test_missing_facts_and_hostile_names(tmp_path):
    life = simulated(3, 256)
    names = {"dataset": HOSTILE, "name": HOSTILE, "condition": HOSTILE, "units": HOSTILE, "channels": (HOSTILE, "振动")}
    facts = replace(life.facts, geometry=None, **names)
    rulcore.extract_arrays(life.snapshots, facts, cache=tmp_path, features=["envelope"])
    flat = replace(life.facts, name="flat")
    rulcore.extract_arrays(np.zeros((1, 2, 256)), flat, cache=tmp_path, features=["envelope"])
    (tmp_path / "table.csv").write_text("bearing,snapshot,oil_temperature\nT,1,40\nT,2,41\n")
    rulcore.import_table(tmp_path / "table.csv", interval=60, cache=tmp_path)
    rulcore.write_report(tmp_path / "report.html", tmp_path)

    page = read(tmp_path / "report.html")
    assert page.find(".//script") is None
    pictures = list(page.iter("figure"))
    assert {"振动", f"RMS ({HOSTILE})"[:10]} <= {line[:10] for picture in pictures for line in picture.itertext()}
    assert {PARTS[0], PARTS[1], PARTS[3]} <= set(shown(page, facts.full_name))
    assert "No fault lines or verdict" in text(page)
    assert shown(page, "table/T") == ["Level"]
    assert "no signal" in parts(page, "simulated/flat")[PARTS[3]][1]
    assert "simulated, not measured" in text(page.find("header"))


def test_only_a_web_page_is_replaced(cache, tmp_path):
    (tmp_path / "model.h5").write_text("mine")
    with pytest.raises(rulcore.RulcoreError, match=r"end with \.html"):
        rulcore.write_report(tmp_path / "model.h5", cache)
    assert (tmp_path / "model.h5").read_text() == "mine"


def test_a_dead_sensor_is_not_called_healthy_and_notes_come_once(tmp_path):
    dead = bearing_of({"x_rms": np.append(np.ones(20), np.zeros(5))}, "Dead")
    worn = [bearing_of({"x_rms": worn_bearing("B", n)["x_rms"]}, f"B{n}") for n in (30, 40)]
    table = write_table(tmp_path / "rig.csv", [bearing_of({"x_rms": [1.0]}, "Short"), dead, *worn])
    rulcore.import_table(table, interval=60, cache=tmp_path)
    rulcore.Cache(tmp_path).mark("Dead", failed=False)
    result = CliRunner().invoke(main, ["report", str(tmp_path / "r.html"), "--cache", str(tmp_path)])
    assert fleet_rows(read(tmp_path / "r.html"))["rig/Dead"]["Status"] == "no signal"
    assert result.stderr.count("Left out rig/Short") == 1


@pytest.mark.filterwarnings("error")
def test_extreme_values_are_drawn(tmp_path):
    extremes = [1e30, 1e-320, -1e30, 0, 1e20]
    lives = [bearing_of({"x_rms": np.resize(np.roll(extremes, n), 30 + n)}, f"B{n}") for n in range(3)]
    rulcore.import_table(write_table(tmp_path / "rig.csv", lives), interval=60, cache=tmp_path)
    rulcore.write_report(tmp_path / "report.html", tmp_path)
    assert (tmp_path / "report.html").read_text().count("<figure") >= 3


@pytest.mark.parametrize("archived", [slice(6), slice(-6, None)], ids=["first", "last"])
def test_spectra_that_were_added_after_files_were_archived(archived, tmp_path):
    write_bearing(tmp_path / "rig" / "B", simulated(18, 2048).snapshots)
    rulcore.extract(tmp_path / "rig", cache=tmp_path / "cache", features=["statistics"], progress=False)
    for file in sorted((tmp_path / "rig" / "B").glob("*.csv"), key=lambda path: int(path.stem))[archived]:
        file.unlink()
    rulcore.extract(tmp_path / "rig", cache=tmp_path / "cache", features=["envelope"], progress=False)
    cache = rulcore.Cache(tmp_path / "cache")
    assert np.isnan(cache["B"]["horizontal_envelope_line"]).sum() == 6
    rulcore.write_report(tmp_path / "report.html", cache)
    assert shown(read(tmp_path / "report.html"), "rig/B") == PARTS
    assert np.isfinite(SpectrumView.of(cache["B"]).spectrum(cache["B"], "envelope")[1]).all()
    assert all(np.isfinite(axes.lines[0].get_ydata()).all() for axes in plot_diagnosis(cache["B"]).axes)


def test_own_tagged_and_joined_groups(tmp_path):
    def spread(x):
        return {"spread": np.ptp(x), "unknown": np.nan}

    features = [spread, Entropy(m=3, tag="m3"), Envelope(band=(2000, 8000), tag="fixed")]
    for seed in (1, 2):
        life = simulated(12 + seed, 512, seed)
        rulcore.extract_arrays(life.snapshots, replace(life.facts, name=f"B{seed}"), cache=tmp_path, features=features)
    rulcore.join_table(pd.DataFrame({"bearing": "B1", "snapshot": [2, 3], HOSTILE: [40.0, 45.0]}), cache=tmp_path)
    cache = rulcore.Cache(tmp_path)
    model = rulcore.train([cache["B2"]], model=rulcore.Regressor(Ridge(), columns=["horizontal_spread"], name=HOSTILE))
    rulcore.write_report(tmp_path / "report.html", cache, model=model)

    page = read(tmp_path / "report.html")
    assert fleet_rows(page, "scores")["simulated/B1"]["Model"] == HOSTILE
    assert shown(page, "simulated/B1")[:3] == PARTS[:3]
    assert "--features envelope" in parts(page, "simulated/B1")[PARTS[3]][1]
    names = ["spread", "unknown", "sample_entropy_m3", HOSTILE]
    assert plot_features(cache["B1"], names)._repr_png_()[0].startswith(b"\x89PNG")
    assert {"horizontal_spread", "vertical_sample_entropy_m3", HOSTILE} < set(cache.to_frame())
