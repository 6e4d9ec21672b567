from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore import RulcoreError
from rulcore.core.bearing import FeatureTable
from rulcore.health import alarm_onset
from rulcore.models.trend_inputs import TrendInputs
from rulcore.models.trend_networks import CeemdanCnnAbilstm, CnnBilstm
from rulcore.prognosis.estimator import LabelledLife
from tests.lives import with_group


@pytest.fixture(scope="module")
def lives(make_life):
    return [make_life(0, 90, 36), make_life(1, 120, 48)]


def error_after(row, model, bearing):
    return np.abs(model.predict(bearing).fraction - bearing.fraction)[row:].mean()


def with_statistics(bearing, columns):
    return replace(bearing, groups={"statistics": FeatureTable(columns)})


@pytest.mark.parametrize("name", ["ceemdan-cnn-abilstm", "cnn-bilstm", "bilstm", "lstm", "gru"])
def test_it_holds_the_healthy_mean_until_the_alarm_and_then_follows_the_damage(name, lives, make_life):
    unseen = make_life(2, 100, 40, gain=7.0)
    model, start = rulcore.train(lives, model=name), alarm_onset(unseen)
    healthy = np.mean([life.fraction[: alarm_onset(life)].mean() for life in lives])
    fraction = model.predict(unseen).fraction
    assert fraction[: start - 1] == pytest.approx(healthy)
    assert fraction[start - 1] != pytest.approx(healthy)
    assert error_after(start, model, unseen) < 0.05


def test_ceemdan_of_the_trend_needs_only_statistics_and_only_the_past(lives, make_life):
    tables = [with_statistics(life, life.group("statistics").columns) for life in (*lives, make_life(2, 100, 40))]
    model = rulcore.train(tables[:2], model="ceemdan-cnn-abilstm", settings={"decomposition": "trend", "start": 1})
    fraction = model.predict(tables[2]).fraction
    assert error_after(50, model, tables[2]) < 0.08
    for cut in (1, 16, 17, 64, 65):
        np.testing.assert_array_equal(model.predict(tables[2].until(cut)).fraction, fraction[:cut])


def test_the_modes_of_a_trend_add_up_to_it(lives):
    plain, split = (TrendInputs.fit([LabelledLife.of(lives[0])], 5, kind) for kind in ("none", "trend"))
    trends, modes = (inputs(lives[0]) * (inputs.high - inputs.low) + inputs.low for inputs in (plain, split))
    assert (split.high > split.low).all()
    np.testing.assert_allclose(modes.reshape(*trends.shape, -1).sum(axis=2), trends, atol=1e-4)


def test_a_table_of_other_columns_is_used_whole_from_the_first_snapshot(lives, make_life):
    def foreign(life):
        wear = np.linspace(-1, 2, len(life))
        columns = {"x_wear": wear, "x_heat": 40 + wear, "x_load": np.ones(len(life)), "x_lost": wear * np.nan}
        return with_statistics(life, columns)

    model = rulcore.train([foreign(life) for life in lives], model="gru")
    assert error_after(0, model, foreign(make_life(2, 100))) < 0.05
    with pytest.raises(RulcoreError, match="x_wear"):
        model.predict(make_life(2))


def test_rows_before_the_first_row_are_history_only(lives):
    bearing = lives[1].until(100)
    labels = np.r_[np.full(70, np.nan), np.linspace(1, 0.4, 30)]
    estimator = CnnBilstm(CnnBilstm.presets["compact"])
    estimator.fit([LabelledLife(bearing, labels, labels, first_row=70)], 0)
    assert np.abs(estimator.predict(bearing).fraction - labels)[70:].mean() < 0.05
    assert estimator.inputs(bearing)[70:].min() == 0


def test_a_start_after_every_training_life_is_refused(lives):
    with pytest.raises(RulcoreError, match="ends at snapshot 120"):
        rulcore.train(lives, model="gru", settings={"start": 121})


@pytest.mark.parametrize(
    "change",
    [
        {"epochs": 0},
        {"window": 10**9},
        {"units": 1.5},
        {"start": 0},
        {"learning_rate": np.nan},
        {"decomposition": "x"},
        {"window": 512, "units": 512, "batch_size": 128},
    ],
)
def test_settings_out_of_range_are_refused_by_name(change):
    with pytest.raises(RulcoreError, match=next(iter(change))):
        replace(CeemdanCnnAbilstm.presets["compact"], **change)


def test_the_paper_preset_has_the_papers_sizes_and_predicts_a_life_shorter_than_its_window(lives, make_life):
    model = rulcore.train(lives, model="ceemdan-cnn-abilstm", preset="paper", settings={"epochs": 1, "start": 85})
    assert [model.settings[name] for name in ("convolutions", "filters", "units", "window")] == [4, 256, 128, 150]
    fraction = model.predict(make_life(2, 100)).fraction
    assert ((fraction >= 0) & (fraction <= 1)).all()
    assert len(fraction) == 100


def test_an_offset_changes_no_input(make_life):
    clean = make_life(0)
    columns = dict(clean.group("statistics").columns)
    for channel in clean.facts.channels:
        columns |= {f"{channel}_std": clean[f"{channel}_rms"], f"{channel}_rms": np.hypot(clean[f"{channel}_rms"], 50)}
    inputs = TrendInputs.fit([LabelledLife.of(make_life(1))], 5, "none")
    np.testing.assert_allclose(inputs(with_group(clean, "statistics", columns)), inputs(clean))
