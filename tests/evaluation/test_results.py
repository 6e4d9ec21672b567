import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from tests.lives import copy_of, worn_bearing

ODD = "=1+1 <b>|50%"
BEARINGS = [worn_bearing(name, length) for name, length in (("001", 40), (ODD, 50), ("C", 60))]


class Level(rulcore.Estimator):
    def __init__(self, level=0.4, name="@mine"):
        self.level, self.name = level, name

    def fit(self, lives, seed):
        self.seed = seed

    def predict(self, bearing):
        return np.full(len(bearing), self.level + self.seed / 100)


@pytest.fixture(scope="module")
def evaluation():
    return rulcore.evaluate(BEARINGS, models=[Level(), "default"], seeds=2, seed=3)


def test_the_frame_of_scores(evaluation):
    frame = evaluation.to_frame()
    assert list(frame.columns[:7]) == ["model", "dataset", "bearing", "protocol", "label", "seeds", "rmse"]
    assert frame["bearing"].tolist() == ["001", ODD, "C"] * 4
    means = frame.groupby("model")["rmse"].mean().to_dict()
    assert means == pytest.approx({model: summary["rmse"] for model, summary in evaluation.summary().items()})
    assert frame["minutes_error"].isna().tolist() == [True] * 3 + [False] * 3 + [True] * 3 + [False] * 3


def test_the_frame_of_predictions_has_labels_on_request(evaluation):
    assert not [column for column in evaluation.to_frame(predictions=True) if "true" in column]
    rows = evaluation.to_frame(labels=True).query("model == '@mine' and bearing == 'C' and seed == 4")
    assert rows["fraction"].tolist() == pytest.approx([0.44] * 60)
    assert rows["true_minutes_left"].tolist() == BEARINGS[2].minutes_left.tolist()


def test_a_within_bearing_frame_holds_the_scored_snapshots():
    frame = rulcore.evaluate(BEARINGS[2:], protocol="within-bearing", train_from=30, train_until=50).to_frame(
        labels=True
    )
    assert frame.query("model == 'age'")["age_minutes"].tolist() == list(range(50, 60))


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(evaluation):
    header, _, odd, *_ = csv.reader(io.StringIO(evaluation.to_csv("bearings")))
    assert header == ["dataset", "protocol", "label", "bearing", "'@mine", "default", "constant", "age"]
    assert odd[:4] == ["rig", "leave one bearing out", "linear", f"'{ODD}"]
    assert float(odd[5]) == evaluation.summary()["default"]["bearings"][f"rig/{ODD}"]["rmse"]
    assert ",-0." in evaluation.to_csv("versus-age")


def test_every_format_escapes_names_and_names_protocol_and_label(evaluation):
    for text, name in [
        (evaluation.to_markdown(), r"=1+1 \<b\>\|50%"),
        (evaluation.to_latex(), r"=1+1 \ensuremath{<}b\ensuremath{>}\textbar{}50\%"),
        (evaluation._repr_html_(), "=1+1 &lt;b&gt;|50%"),
    ]:
        assert name in text and "001" in text
        assert text.count("rig, leave one bearing out, linear label") == 4
        assert f"{evaluation.summary()['default']['rmse']:.4f}" in text


def test_the_record(evaluation, tmp_path):
    evaluation.save(tmp_path / "a.json")
    record = json.loads((tmp_path / "a.json").read_text(), parse_constant=pytest.fail)
    assert record["models"]["default"]["rmse"] == evaluation.summary()["default"]["rmse"]
    assert (record["seeds"], record["label"], record["settings"]["@mine"]["settings"]) == (
        [3, 4],
        "linear",
        {"level": 0.4},
    )
    assert record["versions"]["numpy"] == np.__version__ and "rulcore" in record["versions"]
    assert len(record["trials"]) == len(evaluation.trials)

    changed = copy_of(BEARINGS[2], "C", change=lambda values: values + 1e-9)
    rulcore.evaluate([replace(BEARINGS[0], source="elsewhere"), changed], models="age").save(tmp_path / "b.json")
    first, second = record["data"]["test"], json.loads((tmp_path / "b.json").read_text())["data"]["training"]
    assert [first[name]["digest"] == second[name]["digest"] for name in ("rig/001", "rig/C")] == [True, False]
    assert first["rig/C"]["feature_settings"] == {"statistics": {}}


def test_saving_spares_the_source_and_names_the_choices(tmp_path):
    (source := tmp_path / "rig.csv").write_text("data")
    evaluation = rulcore.evaluate([replace(bearing, source=str(source)) for bearing in BEARINGS], models="age")
    for path, table, message in [(source, None, "came from"), ("a.xlsx", None, ".tex"), ("a.md", "cut-offs", "means")]:
        with pytest.raises(RulcoreError, match=message):
            evaluation.save(tmp_path / path, table)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["data"]
