import re
from functools import partial
from xml.etree import ElementTree

import numpy as np

import rulcore
from rulcore.evaluation import held_out_prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import RED
from rulcore.reporting.pictures import HALF, THIRD
from rulcore.reporting.snapshot_panels import SpectrumView, draw_envelope, draw_modes
from rulcore.reporting.svg import svg_of


def test_a_picture_does_not_depend_on_the_one_before(simulated_cache):
    bearing, *others = rulcore.Cache(simulated_cache)
    modes, diagnosis = np.random.default_rng(0).normal(size=(3, 99)), rulcore.diagnose(bearing)
    drawings = [
        partial(life.draw_health, health=rulcore.health_index(bearing)),
        partial(life.draw_minutes_left, prediction=held_out_prediction(bearing, others)),
        partial(draw_modes, signal=modes.sum(axis=0), modes=modes, selected=[True, False, True]),
        partial(draw_envelope, view=SpectrumView.of(bearing, diagnosis), diagnosis=diagnosis),
        life.draw_level,
    ]
    pictures = {}
    for before in drawings:
        for draw in drawings:
            svg_of(HALF, partial(before, bearing=bearing))
            pictures.setdefault(draw, set()).add(svg_of(THIRD, partial(draw, bearing=bearing)))
    assert [len(seen) for seen in pictures.values()] == [1] * 5


def test_ticks_differ_where_values_lie_on_a_large_offset():
    picture = ElementTree.fromstring(svg_of(THIRD, lambda axes: axes.plot([1e6, 1e6 + 0.5])))
    assert {"1000000", "1000000.2", "1000000.4"} <= set(picture.itertext())


def test_a_long_line_is_small_and_keeps_its_spike_and_its_gap():
    values = np.random.default_rng(0).uniform(0, 10, 100_000)
    values[25_000], values[60_000:70_000] = 100, np.nan
    text = svg_of(THIRD, lambda axes: axes.plot(values, color=RED, label="level"))
    assert len(text) < 8000

    picture = ElementTree.fromstring(text)
    places = {one.text: (float(one.get("x")), float(one.get("y"))) for one in picture.findall(".//{*}text")}
    outline = next(path.get("d") for path in picture.findall(".//{*}path") if path.get("stroke") == RED)
    before, after = (
        np.array(re.findall(r"-?\d+", part), int).reshape(-1, 2).cumsum(0) for part in outline.split("M")[1:]
    )
    x, y = before[before[:, 1].argmin()]
    expected = np.interp([25_000, 60_000, 70_000], [20_000, 80_000], [places["20000"][0], places["80000"][0]])
    np.testing.assert_allclose([x, before[-1, 0], after[0, 0]], expected, atol=1.5)
    assert abs(y - places["100"][1]) < 7  # A label's baseline lies below its tick.
    assert "level" in places
