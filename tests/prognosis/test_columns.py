import logging
from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.evaluation import held_out_prediction
from tests.lives import bearing_of, noisy, with_group, worn_bearing
from tests.spy import register_spy


def with_extras(bearing, **extras):
    return with_group(bearing, "statistics", {**bearing.group("statistics").columns, **extras})


def labelled(bearing):
    return with_extras(bearing, x_rul=noisy(len(bearing)), f7=bearing.fraction, temperature=40 * noisy(len(bearing)))


PLAIN = [worn_bearing(f"B{length}", length) for length in (30, 40, 50)]
LABELLED = list(map(labelled, PLAIN))


@pytest.fixture
def notes(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("rulcore"), "propagate", True)
    return lambda: [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.mark.parametrize(
    "run",
    [
        lambda: rulcore.train(LABELLED, model="spy"),
        lambda: rulcore.evaluate(LABELLED, models="spy", shuffled=True),
        lambda: rulcore.evaluate(LABELLED[1:], test=LABELLED[:1], models="spy"),
        lambda: rulcore.evaluate(LABELLED, models="spy", within_bearing=True),
        lambda: held_out_prediction(LABELLED[0], LABELLED, "spy"),
    ],
)
def test_no_model_is_given_a_label(monkeypatch, run):
    fits = register_spy(monkeypatch)
    run()
    seen = {column for lives in fits for life in lives for column in life.bearing.group("statistics").columns}
    assert seen == {"x_rms", "x_kurtosis", "temperature"}


def test_a_label_under_a_statistics_name_is_kept_out_by_the_model_file_too(tmp_path):
    subject, *others = (with_extras(bearing, x_std=bearing.minutes_left) for bearing in PLAIN)
    rulcore.train(others).save(tmp_path / "model.h5")
    expected = rulcore.train(PLAIN[1:]).predict(PLAIN[0]).fraction
    for last in (30, 12):
        predicted = rulcore.load_model(tmp_path / "model.h5").predict(subject.until(last))
        np.testing.assert_allclose(predicted.fraction, expected[:last])


@pytest.mark.parametrize("run", [rulcore.train, lambda bearings: rulcore.evaluate(bearings, seeds=2, shuffled=True)])
def test_unused_columns_are_named_once(notes, run):
    run(LABELLED)
    assert notes() == [
        "These columns give away the end of a life, so no model reads them: x_rul, f7.",
        "The default model ignores these columns: temperature.",
    ]


def test_extracted_features_are_not_named(notes):
    rulcore.train([with_group(bearing, "entropy", {"x_other": noisy(len(bearing))}, version=1) for bearing in PLAIN])
    assert notes() == []


def test_a_network_on_a_table_without_statistics_reads_no_label_and_no_offset():
    bearings = [
        bearing_of({"x_level": b["x_rms"], "x_mean": noisy(len(b)), "x_f7": b.fraction}, b.facts.name) for b in PLAIN
    ]
    model = rulcore.train(bearings[1:], model="gru", settings={"epochs": 1, "epoch_steps": 1, "units": 2, "window": 2})
    assert model.estimator.inputs.columns == ["x_level"]

    model.estimator.inputs.columns[:] = ["x_f7"]
    with pytest.raises(RulcoreError, match="trained on x_f7"):
        replace(model, inputs=replace(model.inputs, labels=None)).predict(bearings[0])
