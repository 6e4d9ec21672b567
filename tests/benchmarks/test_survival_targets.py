"""The default model's targets on real lives."""

from dataclasses import asdict

import pytest

import rulcore
from benchmarks.accuracy_targets import score_targets
from benchmarks.survival_priors import fit_priors, load_rigs
from rulcore.prognosis.estimators.survival.hazard import Priors


@pytest.fixture(scope="module")
def rigs(real_data, tmp_path_factory):
    """With statistics alone, which takes seconds. The accuracy suite scores PRONOSTIA with its other groups."""
    return load_rigs(real_data, tmp_path_factory.mktemp("cache"), groups=[])


@pytest.mark.parametrize("rig", ["XJTU-SY", "PRONOSTIA", "Paderborn"])
def test_leaving_one_bearing_out(rigs, rig):
    default, age = score_targets(rigs[rig]).values()
    assert default["RMSE"] < (0.185 if rig == "XJTU-SY" else age["RMSE"])
    assert default["interval score"] < age["interval score"]
    assert 0.85 <= default["coverage"] <= 0.97
    assert default["least"] >= 0.5
    assert min(default["halved"], default["doubled"]) > 0.8
    assert default["last"] >= 0.8 * default["of"]


def test_the_shipped_priors_are_those_that_the_rigs_give(rigs):
    assert fit_priors(rigs) == pytest.approx(asdict(Priors()), rel=0.25, abs=0.1)


def test_a_model_of_one_rig_gives_another_no_time_before_its_damage(rigs):
    model = rulcore.train(rigs["XJTU-SY"])
    for bearing in rigs["IMS test 1"]:
        assert model.predict(bearing.until(1400)).at().minutes_left is None
