import gc
import subprocess
import sys
import weakref
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import rulcore
from rulcore import reporting
from rulcore.core.operation import Operation
from rulcore.evaluation import held_out_prediction
from rulcore.reporting import save_diagnosis_plot, save_evaluation_plot, save_health_plot, save_prediction_plot
from rulcore.reporting.canvas import new_figure
from rulcore.reporting.life_panels import draw_level
from rulcore.reporting.pictures import THIRD
from tests.evaluation.test_challenge import CUT, LEARNING
from tests.in_memory import compute_bearing
from tests.lives import bearing_of, fleet, noisy, with_group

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


FIGURES = {
    "Health index": lambda one, all_, **ax: reporting.plot_health(one, **ax),
    "Depth of modulation": lambda one, all_, **ax: reporting.plot_diagnosis(one, **ax),
    "Remaining life": lambda one, all_, **ax: reporting.plot_prediction(one, held_out_prediction(one, all_), **ax),
    "RMS (": lambda one, all_, **ax: reporting.plot_features(one, **ax),
    "RMSE": lambda one, all_, **ax: reporting.plot_evaluation(rulcore.evaluate(all_, models=["age"]), **ax),
}


@pytest.mark.parametrize("main", FIGURES)
def test_the_main_panel_goes_into_the_given_axes_and_nothing_else_changes(main, bearings):
    figure, settings = Figure(), dict(matplotlib.rcParams.copy())
    figure.suptitle("mine")
    ax, beside = figure.subfigures(1, 2)[0].subplots(2)
    assert FIGURES[main](bearings[0], bearings, ax=ax) is figure
    assert main in ax.get_xlabel() + ax.get_ylabel()
    assert (ax.has_data(), beside.has_data(), len(figure.axes), figure.get_suptitle()) == (True, False, 2, "mine")
    assert dict(matplotlib.rcParams.copy()) == settings
    figure.draw_without_rendering()


@pytest.mark.parametrize("main", FIGURES)
def test_further_axes_get_further_panels(main, bearings):
    panels = Figure().subplots(3, 2)
    FIGURES[main](bearings[0], bearings, ax=panels)
    count = {"Remaining life": 3, "RMS (": 6, "RMSE": 4}.get(main, 2)
    assert [axes.has_data() for axes in panels.flat] == [True] * count + [False] * (6 - count)


def test_a_new_figure_shows_in_a_notebook_and_is_not_kept(bearings):
    figure = reporting.plot_health(bearings[0])
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    kept = weakref.ref(figure)
    del figure
    gc.collect()
    assert kept() is None


def test_features_are_chosen_by_name_or_column_from_any_group(bearings):
    heat = np.linspace(20, 60, len(bearings[0]))
    bearing = with_group(bearings[0], "joined", {"oil heat": heat, "_first_sample_entropy_m3": -heat})
    panels = reporting.plot_features(bearing, ["kurtosis", "_first_rms", "oil heat", "sample_entropy_m3"]).axes
    assert [len(axes.lines) for axes in panels] == [2, 1, 1, 1]
    np.testing.assert_array_equal(panels[2].lines[0].get_xydata().T, [bearing.age_minutes, heat])
    assert panels[3].get_ylabel() == "sample_entropy_m3"

    reporting.plot_features(bearing, ["oil heat", "_first_rms"], ax=(ax := Figure().subplots()))
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["oil heat", "_first_rms"]


def test_lone_values_get_a_marker(bearings):
    bearing = with_group(bearings[0].until(5), "joined", {"oil": np.array([1, np.nan, 2, 3, np.nan])})
    (line,) = reporting.plot_features(bearing, "oil").axes[0].lines
    assert (line.get_marker(), np.flatnonzero(line.get_markevery()).tolist()) == ("o", [0])


def test_mistakes_are_named(bearings):
    short, _, long = bearings
    with pytest.raises(rulcore.RulcoreError, match=r"no scalar feature 'envelope'. It has: rms"):
        reporting.plot_features(short, "envelope")
    with pytest.raises(rulcore.RulcoreError, match="3 features do not fit 2 axes"):
        reporting.plot_features(short, ["rms", "peak", "std"], ax=Figure().subplots(2))
    with pytest.raises(rulcore.RulcoreError, match="ax must be"):
        reporting.plot_health(short, ax=Figure())
    with pytest.raises(rulcore.RulcoreError, match="Give its own bearing"):
        reporting.plot_health(short, rulcore.health_index(long))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "leave one bearing out, linear label"),
        ({"label": "onset"}, "onset label"),
        ({"within_bearing": True}, "nothing"),
    ],
)
def test_an_evaluation_names_its_protocol_and_label(options, words):
    evaluation, ax = rulcore.evaluate(fleet(3, typical=60), models="age", **options), Figure((20, 5)).subplots()
    assert words in reporting.plot_evaluation(evaluation).get_suptitle()
    reporting.plot_evaluation(evaluation, ax=ax)
    assert words in ax.get_title()


@pytest.mark.parametrize(("test", "key"), [(CUT, "challenge_score"), (CUT[:3], "partial_score")])
def test_the_challenge_shows_its_score_and_one_prediction_per_bearing(test, key):
    evaluation = rulcore.evaluate(LEARNING + test, protocol="phm2012", models="age")
    scores, cut_offs = reporting.plot_evaluation(evaluation).axes
    age = evaluation.summary()["age"]
    assert scores.patches[0].get_width() == age[key]
    assert scores.get_xlabel().lower().startswith(key.replace("_", " "))
    assert list(cut_offs.lines[0].get_ydata()) == [own["predicted_seconds"] for own in age["bearings"].values()]
    assert [label.get_text() for label in cut_offs.get_xticklabels()][:2] == ["1_3", "1_4"]


def test_neither_pyplot_nor_keras_is_loaded():
    check = "import sys, rulcore.demo; sys.exit(bool({'matplotlib.pyplot', 'keras'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def life_of(level, days, *, dated=True, **operation):
    bearing = bearing_of({"x_rms": level * noisy(len(level))}, interval=days * 86_400 / (len(level) - 1), failed=False)
    times = np.datetime64("2026-12-19T07:13") + (60 * bearing.age_minutes).astype("timedelta64[s]")
    return replace(bearing, logged=Operation.of(len(level), time=times if dated else None, **operation))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dated", [True, False])
def test_ticks_of_hours_and_of_decades_stay_apart_in_a_narrow_picture(dated):
    for days in np.geomspace(0.1, 9000, 12):
        figure, (axes,) = new_figure(*THIRD)
        draw_level(axes, life_of(np.full(30, 1e4), days, dated=dated))
        figure.draw_without_rendering()
        low, high = axes.get_xlim()
        labels = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
        boxes = [label.get_window_extent() for label in labels]
        assert min(right.x0 - left.x1 for left, right in pairwise(boxes)) > 5
        assert axes.get_xlabel().startswith("Date") == (dated and days >= 2)
        assert not any("," in label.get_text() for label in labels)


def test_lives_of_hours_and_of_months_share_one_scale_in_given_axes():
    axes = Figure().subplots()
    for days in (100, 0.1):
        reporting.plot_features(life_of(np.ones(30), days), "rms", ax=axes)
    assert [line.get_xdata()[-1] for line in axes.lines] == pytest.approx([144_000, 144])
    assert (axes.get_xlabel(), axes.xaxis.get_major_formatter()(144_000)) == ("Age (days)", "100")


def test_states_stops_and_the_want_of_an_estimate_are_shown_where_they_hold():
    level, speed = np.append(np.ones(70), np.geomspace(1, 5, 30)), np.full(100, 1500)
    level[30:40], speed[30:40] = 0.02, 0
    bearing = life_of(level, 99 / 1440, dated=False, speed_rpm=speed)

    def stretches(axes, label):
        (shapes,) = (shapes for shapes in axes.collections if shapes.get_label() == label)
        return [tuple(path.get_extents().intervalx.round()) for path in shapes.get_paths()]

    health, axes = rulcore.health_index(bearing), reporting.plot_health(bearing).axes[1]
    assert (stretches(axes, "stopped"), stretches(axes, "alarm")) == ([(30, 40)], [(health.onset - 1, 99)])
    prediction = held_out_prediction(bearing, [])
    axes = reporting.plot_prediction(bearing, prediction).axes[1]
    assert stretches(axes, "no estimate")[0] == (0, np.isfinite(prediction.minutes_left).argmax())
    assert "uncalibrated 90% interval" in axes.get_legend_handles_labels()[1]
