import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import rulcore
from rulcore.evaluation import held_out_prediction
from rulcore.extraction import compute_bearing
from rulcore.reporting import save_diagnosis_plot, save_evaluation_plot, save_health_plot, save_prediction_plot

BROKEN_FORMULA = r"$\frac{$"


@pytest.fixture(scope="module")
def bearings():
    lives = [rulcore.simulate_bearing(snapshots=20 + seed, samples=2048, seed=seed) for seed in range(3)]
    names = {"channels": ("_first", BROKEN_FORMULA), "units": BROKEN_FORMULA}
    return [
        compute_bearing(
            life.snapshots, replace(life.facts, name=f"{BROKEN_FORMULA}{index}", **names), features=["envelope"]
        )
        for index, life in enumerate(lives)
    ]


@pytest.fixture
def drawn(monkeypatch):
    """The figures that are saved as SVG or PDF."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda figure, *a, **k: (figures.append(figure), save(figure, *a, **k)))
    return figures


PLOTS = {
    "health": lambda path, one, all_: save_health_plot(path, one, rulcore.health_index(one)),
    "diagnosis": lambda path, one, all_: save_diagnosis_plot(path, one, rulcore.diagnose(one)),
    "prediction": lambda path, one, all_: save_prediction_plot(path, one, held_out_prediction(one, all_)),
    "fraction": lambda path, one, all_: save_prediction_plot(path, one, held_out_prediction(one, all_, "age")),
    "evaluation": lambda path, one, all_: save_evaluation_plot(path, rulcore.evaluate(all_, models=["age"])),
}


@pytest.mark.parametrize("kind", PLOTS)
def test_names_stay_text_and_axes_have_units(kind, bearings, drawn, tmp_path):
    PLOTS[kind](tmp_path / "plot.svg", bearings[0], bearings)
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
    labels = [label for axes in drawn[0].axes for label in (axes.get_xlabel(), axes.get_ylabel()) if label]
    assert len(labels) >= 3
    assert all("(" in label for label in labels)


def test_the_health_plot_shows_the_index_and_its_onset(bearings, drawn, tmp_path):
    health = rulcore.health_index(bearings[0])
    save_health_plot(tmp_path / "plot.pdf", bearings[0], health)
    level, index = drawn[0].axes
    lines = {line.get_label(): line for line in index.lines}
    np.testing.assert_array_equal(lines["index"].get_ydata(), health.index)
    assert lines[f"onset, snapshot {health.onset}"].get_xdata()[0] == health.onset - 1
    assert level.get_legend().get_texts()[0].get_text().strip() == "_first"


def test_a_png_is_white_with_something_on_it(bearings, tmp_path):
    PLOTS["diagnosis"](tmp_path / "new" / "plot.PNG", bearings[0], bearings)
    pixels = np.asarray(Image.open(tmp_path / "new" / "plot.PNG").convert("L"))
    assert 0.7 < (pixels == 255).mean() < 0.99


def test_an_unknown_format_is_refused(bearings, tmp_path):
    with pytest.raises(rulcore.RulcoreError, match=r"\.png, \.svg, \.pdf"):
        PLOTS["health"](tmp_path / "plot.csv", bearings[0], bearings)
    assert not list(tmp_path.iterdir())


def test_neither_pyplot_nor_keras_is_loaded():
    check = "import sys, rulcore.demo; sys.exit(bool({'matplotlib.pyplot', 'keras'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
