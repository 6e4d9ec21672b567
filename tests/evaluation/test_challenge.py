"""The PHM 2012 protocol, on simulated bearings that bear the challenge's names and lengths."""

from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from tests.lives import with_facts, worn_bearing, write_table

LEARNING_LENGTHS = {"1_1": 2803, "1_2": 871, "2_1": 911, "2_2": 797, "3_1": 515, "3_2": 1637}
OFFICIAL = {  # The whole run's snapshots, the cut-off and the true seconds left.
    "1_3": (2375, 1802, 5730),
    "1_4": (1428, 1139, 339),
    "1_5": (2463, 2302, 1610),
    "1_6": (2448, 2302, 1460),
    "1_7": (2259, 1502, 7570),
    "2_3": (1955, 1202, 7530),
    "2_4": (751, 612, 1390),
    "2_5": (2311, 2002, 3090),
    "2_6": (701, 572, 1290),
    "2_7": (230, 172, 580),
    "3_3": (434, 352, 820),
}


def simulated(number, length, **facts):
    return worn_bearing(
        f"Bearing{number}", length, **{"dataset": "sim", "interval": 10, "condition": number[0]} | facts
    )


LEARNING = [simulated(number, length) for number, length in LEARNING_LENGTHS.items()]
FULL = [simulated(number, length) for number, (length, _, _) in OFFICIAL.items()]
CUT = [with_facts(b.until(OFFICIAL[b.facts.name[-3:]][1]), name=f"{b.facts.name}-cut") for b in FULL]


def official_score(seconds):
    errors = [100 * (true - guess) / true for (_, _, true), guess in zip(OFFICIAL.values(), seconds, strict=True)]
    return np.mean([np.exp(-np.log(0.5) * e / 5) if e <= 0 else np.exp(np.log(0.5) * e / 20) for e in errors])


def challenge(bearings, **options):
    return rulcore.evaluate(bearings, **{"protocol": "phm2012", "models": "age"} | options)


def test_the_score_is_the_official_one_for_a_model_of_the_learning_set():
    summary = challenge(LEARNING + CUT, models="default").summary()
    for name in ("default", "age"):
        model = rulcore.train(LEARNING, model=name)
        expected = official_score([60 * model.predict(bearing).minutes_left[-1] for bearing in CUT])
        assert summary[name]["challenge_score"] == pytest.approx(expected)
        assert summary[name]["minutes_from"] == "the model"


def test_either_test_set_or_both_give_one_score():
    scores = [challenge(LEARNING + test, models="exponential").summary() for test in (CUT, FULL, FULL + CUT)]
    scores.append(challenge(LEARNING, test=CUT, models="exponential").summary())
    assert len({own["exponential"]["challenge_score"] for own in scores}) == 1


def test_a_model_is_fitted_once_on_the_six_and_sees_nothing_past_a_cut_off():
    fits, seen = [], {}

    class Watcher(rulcore.Estimator):
        default_pool = "condition"

        def fit(self, lives, seed):
            fits.append([life.bearing for life in lives])

        def predict(self, bearing):
            assert not bearing.facts.failed and bearing.end_minutes is None
            seen[bearing.facts.name] = max(len(bearing), seen.get(bearing.facts.name, 0))
            return np.full(len(bearing), 0.2)

    evaluation = challenge(LEARNING + FULL, models=Watcher())
    assert [list(map(len, bearings)) for bearings in fits] == [list(LEARNING_LENGTHS.values())]
    assert list(seen.values()) == [cut_off for _, cut_off, _ in OFFICIAL.values()]
    summary = evaluation.summary()["Watcher"]
    assert summary["challenge_score"] == pytest.approx(official_score([10 * (n - 1) / 4 for n in seen.values()]))
    assert summary["minutes_from"] == "fraction and age"
    assert "Watcher gives only a life fraction" in evaluation.to_text()


def test_a_fraction_of_one_is_infinitely_late():
    class Ageless(rulcore.Estimator):
        def fit(self, lives, seed): ...

        def predict(self, bearing):
            return np.ones(len(bearing))

    assert challenge(LEARNING + CUT, models=Ageless()).summary()["Ageless"]["challenge_score"] == 0


def test_an_onset_label_is_turned_into_minutes_by_the_learning_set():
    class Quarter(rulcore.Estimator):
        def fit(self, lives, seed):
            self.label = np.mean([np.interp(0.25, life.bearing.fraction[::-1], life.fraction[::-1]) for life in lives])

        def predict(self, bearing):
            return np.full(len(bearing), self.label)

    summary = challenge(LEARNING + CUT, models=Quarter(), label="onset").summary()["Quarter"]
    assert summary["bearings"]["sim/Bearing2_7-cut"]["predicted_seconds"] == pytest.approx(1710 / 3)


def test_it_says_what_the_files_of_1_4_imply(caplog):
    evaluation = challenge(LEARNING + FULL)
    assert evaluation.summary()["age"]["bearings"]["sim/Bearing1_4"]["true_seconds"] == 339
    for text in (caplog.text, evaluation.to_text(), evaluation.to_csv("cut-offs"), str(evaluation.to_dict())):
        assert "2890 s" in text
    assert len(evaluation.data_notes) == 1


@pytest.mark.parametrize(
    ("bearings", "named"),
    [
        (LEARNING + CUT[1:], "Missing: Bearing1_3"),
        (LEARNING[1:] + CUT, "Missing: Bearing1_1"),
        ([*LEARNING, CUT[0].until(1801), *CUT[1:]], "sim/Bearing1_3-cut lacks snapshot 1802"),
    ],
)
def test_a_partial_score_never_passes_for_the_challenges(bearings, named, caplog):
    evaluation = challenge(bearings)
    summary = evaluation.summary()["age"]
    assert np.isnan(summary["challenge_score"])
    assert summary["partial_score"] == pytest.approx(
        np.mean([b["challenge_score"] for b in summary["bearings"].values()])
    )
    assert named in caplog.text
    for text in (repr(evaluation), evaluation.to_csv(), evaluation.to_latex("challenge"), evaluation.to_text()):
        assert "incomplete" in text and "partial score" in text


def test_xjtu_sy_bearings_of_the_same_names_take_no_part():
    namesakes = [simulated(number, 100, dataset="xjtu-sy", interval=60) for number in ("1_1", "1_2", "1_3")]
    summary = challenge(namesakes + LEARNING + CUT).summary()["age"]
    assert summary["challenge_score"] == challenge(LEARNING + CUT).summary()["age"]["challenge_score"]


def test_bearings_from_two_tables(tmp_path):
    running = [with_facts(bearing, name=bearing.facts.name.removesuffix("-cut")) for bearing in CUT]
    for name, bearings in (("learning", LEARNING), ("test", running)):
        rulcore.import_table(write_table(tmp_path / f"{name}.csv", bearings), interval=10, cache=tmp_path / "cache")
    summary = challenge(rulcore.Cache(tmp_path / "cache").bearings(), models="exponential").summary()
    expected = challenge(LEARNING + CUT, models="exponential").summary()
    assert summary["exponential"]["challenge_score"] == pytest.approx(expected["exponential"]["challenge_score"])


@pytest.mark.parametrize(
    ("bearings", "test", "message"),
    [
        (LEARNING, None, "Extract Test_set or Full_Test_Set"),
        (CUT, None, "Extract Learning_set"),
        ([replace(b, age_minutes=6 * b.age_minutes) for b in LEARNING + CUT], None, "10 s between snapshots"),
        ([with_facts(LEARNING[0], failed=False), *LEARNING[1:], *CUT], None, "rulcore mark sim/Bearing1_1 --failed"),
        ([*LEARNING, CUT[0].until(50)], None, "lacks snapshot 1802"),
        ([*LEARNING, *CUT, simulated("1_1", 99, dataset="other")], None, "different runs"),
        (LEARNING, [CUT[0], worn_bearing("Mine", 30)], "not rig/Mine"),
    ],
)
def test_what_is_lacking_is_named(bearings, test, message):
    with pytest.raises(RulcoreError, match=message):
        challenge(bearings, test=test)


def test_no_other_protocol_gives_a_challenge_score():
    evaluation = rulcore.evaluate(LEARNING, models="age")
    assert "challenge_score" not in evaluation.summary()["age"]
    assert "not the challenge's score" in evaluation.to_text("minutes")
    assert "not the challenge's score" in evaluation.to_dict()["notes"][0]
    assert evaluation.to_frame()["phm_over_snapshots"].mean() == pytest.approx(evaluation.summary()["age"]["phm_score"])
