import json
import subprocess
import sys
from dataclasses import astuple, replace
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import rulcore
from rulcore import RulcoreError
from rulcore.cli.main import main
from rulcore.core.operation import Operation
from rulcore.evaluation import held_out_prediction
from rulcore.health import HealthTracker
from rulcore.prognosis import prior_model
from rulcore.prognosis.estimators.survival import lifetimes
from rulcore.prognosis.estimators.survival.damage import Damage
from rulcore.prognosis.estimators.survival.hazard import Priors, TimeLeft
from tests.lives import bearing_of, copy_of, fleet, noisy, wearing_out, with_facts, with_group, write_table
from tests.prognosis.test_similarity import AWKWARD, assert_sound, mean_rmse

FLEET, SUBJECT = fleet(12, speed_rpm=2000, load_newtons=5000), wearing_out(150, seed=99)


@pytest.fixture(scope="module")
def model():
    return rulcore.train(FLEET)


def healthy(name, length, **facts):
    return bearing_of({"x_rms": noisy(length, [length, *name.encode()])}, name, **{"failed": False} | facts)


def pump(**facts):
    return healthy("pump", 100, **{"dataset": "plant", "interval": 3600} | facts)


def test_the_life_is_the_posterior_of_censored_log_normal_lives():
    minutes, failed = np.array([90.0, 200, 310, 400, 50]), np.array([True, True, True, False, False])
    text, unknown = np.full(5, ""), np.full(5, np.nan)
    known = lifetimes.Lifetimes(text, text, text, text, minutes, np.zeros(5), unknown, failed, unknown, unknown)
    random = np.random.default_rng(0)
    centres = random.uniform(0, 11, (100_000, 1))
    spreads = random.lognormal(np.log(lifetimes.USUAL_SPREAD), lifetimes.SPREAD_DOUBT, centres.shape)
    life = stats.norm(centres, spreads)
    weights = np.where(failed, life.pdf(np.log(minutes)), life.sf(np.log(minutes))).prod(axis=1)
    centre = np.average(centres[:, 0], weights=weights)
    variance = np.average((spreads**2 + (centres - centre) ** 2)[:, 0], weights=weights)
    assert known.log_life("") == pytest.approx((centre - lifetimes.CAUTION * variance, variance**0.5), abs=0.02)


@pytest.mark.parametrize(("oldest", "watched"), [(0, 400), (1500, 200)])
def test_a_heavily_censored_fleet_shows_its_true_life_whatever_its_prior_hours(oldest, watched):
    random = np.random.default_rng(0)
    lives, prior = random.lognormal(np.log(1000), 0.75, 1500), random.uniform(0, oldest, 1500)
    lives, prior = lives[lives > prior], prior[lives > prior]
    failed, text, unknown = lives < prior + watched, np.full(len(lives), ""), np.full(len(lives), np.nan)
    minutes = np.minimum(lives, prior + watched)
    centre, spread = lifetimes.Lifetimes(*[text] * 4, minutes, prior, unknown, failed, unknown, unknown).log_life("")
    assert failed.mean() < 0.2
    assert (np.exp(centre + lifetimes.CAUTION * spread**2), spread) == pytest.approx((1000, 0.75), rel=0.15)


def test_prior_hours_are_no_proof_of_a_long_life(tmp_path):
    def aged(bearing, hours):
        return replace(with_facts(bearing, prior_hours=hours), age_minutes=bearing.age_minutes + 60 * hours)

    old = [aged(healthy(f"old{n}", 20, dataset="plant", interval=3600), 15_000 + 500 * n) for n in range(20)]
    rulcore.train(old, settings={"expected_life_hours": 20_000}).save(tmp_path / "model.h5")
    assert rulcore.load_model(tmp_path / "model.h5").predict(pump()).minutes_left[0] < 60 * 25_000
    soon_failed = aged(wearing_out(100, 1, dataset="plant", interval=3600), 40_000)
    assert 4000 < rulcore.train([soon_failed]).predict(pump()).minutes_left[0] / 60 < 40_000


def test_the_chance_to_last_is_that_of_the_interval(model):
    prediction = model.predict(SUBJECT)
    for row in (0, 80, 140):
        chances = [
            model.chance_to_last(SUBJECT, at[row])[row] for at in (prediction.minutes_low, prediction.minutes_high)
        ]
        assert chances == pytest.approx([0.95, 0.05], abs=0.003)
    unknown = np.isnan(prior_model().chance_to_last(SUBJECT, 10))
    assert unknown.tolist() == np.isnan(prior_model().predict(SUBJECT).minutes_left).tolist()
    for own, bearing, minutes, words in [
        (model, FLEET[0], 10, "was trained on"),
        (model, SUBJECT, -1, "minutes"),
        (rulcore.train(FLEET, model="age"), SUBJECT, 10, "no distribution"),
    ]:
        with pytest.raises(RulcoreError, match=words):
            own.chance_to_last(bearing, minutes)


@given(st.floats(1, 1e5), st.floats(0, 4), st.floats(0, 2), st.sampled_from([None, (5.0, 0.8), (9.0, 0.3)]))
def test_the_interval_is_that_of_the_hazard(age, rise, surge, life):
    time_left = TimeLeft(Damage(*np.array([[age], [rise], [surge], [1], [rise > 0.3], [0]])), life, 2.0, Priors())

    def quantile(share):
        return np.exp(optimize.brentq(lambda x: time_left.hazard(np.exp([[x]])).item() + np.log1p(-share), -25, 25))

    low, estimate, high = time_left.summary()[:, 0]
    assert (low, high) == pytest.approx((quantile(0.05), quantile(0.95)), rel=0.06)
    assert low < estimate < high


def test_in_midlife_the_estimate_gives_the_mean_life_fraction():
    time_left = TimeLeft(Damage(*np.array([[300.0], [0], [0], [0], [0], [0]])), (6.0, 0.8), 2.0, Priors())
    mean, _ = integrate.quad(lambda f: np.exp(-time_left.hazard(np.array([[300 * f / (1 - f)]])).item()), 0, 1)
    left = time_left.summary()[1, 0]
    assert left / (left + 300) == pytest.approx(mean, abs=0.01)


def test_it_beats_age_on_unseen_simulated_lives(model):
    unseen = fleet(30, seed=1)
    assert mean_rmse(model, unseen) < 0.8 * mean_rmse(rulcore.train(FLEET, model="age"), unseen)
    assert model.predict(SUBJECT).describe().endswith("), from 12 failed bearings")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bearing", AWKWARD.values(), ids=AWKWARD)
def test_awkward_bearings_can_be_predicted_and_learnt_from(model, bearing):
    assert_sound(model.predict(bearing))
    assert_sound(rulcore.train([bearing, *fleet(4)]).predict(SUBJECT))
    assert_sound(rulcore.train([with_facts(bearing, failed=False), *fleet(1)]).predict(SUBJECT))


@given(st.lists(st.integers(1, 149), max_size=12), st.sampled_from([None, 3]))
def test_rows_fed_in_pieces_give_exactly_the_batch(model, cuts, hours):
    speeds = np.where(np.arange(150) % 40 > 33, 0, np.where(np.arange(150) % 40 > 25, 2600, 2000))
    bearing = replace(SUBJECT, logged=Operation.of(150, speed_rpm=speeds))
    for own in (model, prior_model(hours)):
        whole, follower = own.predict(bearing), own.follow(bearing.facts)
        parts = [follower(bearing.part(slice(*ends))) for ends in pairwise(sorted({0, *cuts, 150}))]
        assert [part.at(row) for part in parts for row in range(len(part.snapshots))] == list(map(whole.at, range(150)))


def test_a_level_that_doubles_within_days_leaves_days_however_old_the_bearing():
    days = np.arange(2400) / 24
    rms = 2 ** (np.maximum(days - 72, 0) / 9) * noisy(len(days), 0, 0.03)  # It ends at the usual level of failure.
    old = bearing_of({"x_rms": rms}, interval=3600, prior_hours=30_000, failed=False)
    prediction = prior_model().predict(replace(old, age_minutes=old.age_minutes + 60 * 30_000))
    for left in (20, 14, 7):
        row = -1 - 24 * left
        assert prediction.minutes_low[row] / 1440 < left < prediction.minutes_left[row] / 1440 < 4 * left


def test_a_knock_hardly_moves_it(model):
    knocked = copy_of(SUBJECT, change=np.array)
    knocked["x_rms"][60] *= 1000
    np.testing.assert_allclose(model.predict(knocked).minutes_left[:100], model.predict(SUBJECT).minutes_left[:100])


def test_an_early_warning_shortens_the_life(model):
    bearing = healthy("early", 100)
    line = noisy(100, 5) * np.where(np.arange(100) < 50, 1, 0.5)
    warned = with_group(bearing, "entropy", {"x_sample_entropy": line, "x_fuzzy_entropy": line})
    assert rulcore.health_index(warned).state == "watch"
    assert model.predict(warned).minutes_left[-1] < 0.95 * model.predict(bearing).minutes_left[-1]
    assert rulcore.train(FLEET, settings={"features": "statistics"}).predict(warned).at() == model.predict(bearing).at()


def test_a_level_counts_by_its_nearness_to_past_failures():
    def left(power):
        lives = [copy_of(life, life.facts.name, change=lambda values: np.abs(values) ** power) for life in FLEET]
        return rulcore.train(lives).predict(SUBJECT).minutes_left[130]

    assert left(0.6) < 0.3 * left(1.6)


def test_running_bearings_lengthen_the_life_by_as_much_as_they_have_shown():
    def new_life(length):
        running = [healthy(f"R{n}", length + n) for n in range(6) if length]
        return rulcore.train([*FLEET[:3], *running]).predict(SUBJECT).minutes_left[0]

    assert new_life(3) == pytest.approx(new_life(0), rel=0.02)
    assert new_life(1500) > 2 * new_life(0)


def test_its_own_survival_and_its_machines_are_left_out():
    own, beside = healthy("own", 3000, machine="fan"), healthy("beside", 3000, machine="fan")
    model = rulcore.train([*FLEET[:4], own, beside])
    assert model.predict(own).at(10) == rulcore.train(FLEET[:4]).predict(own).at(10)
    with pytest.raises(RulcoreError, match="is a copy of that run"):
        model.predict(copy_of(own, "renamed"))
    former = healthy("former", 3000, machine="fan", replaced=True)
    assert rulcore.train([*FLEET[:4], former]).predict(own).at(10).basis.endswith("and 1 running bearing")


def test_a_fold_counts_running_bearings_but_no_copy_of_its_own():
    def first(*running):
        return rulcore.evaluate([*FLEET[:4], *running], test=FLEET[:1]).trials[0].prediction.at(5)

    assert first(copy_of(FLEET[0], rows=slice(90), failed=False)) == first()
    assert first(copy_of(FLEET[1], rows=slice(90), failed=False)) == first()
    fan = with_facts(FLEET[0], machine="fan")
    stopped = rulcore.evaluate([fan, *FLEET[1:4], healthy("R", 2000, machine="fan", replaced=True)], test=fan)
    assert stopped.trials[0].prediction.at(5) == first()
    assert first(healthy("R", len(FLEET[0]))) == first()
    assert first(healthy("R", 2000, dataset="plant")) == first()
    assert first(healthy("R", 2000)).minutes_left > 1.1 * first().minutes_left


def test_conditions_have_lives_of_their_own():
    model = rulcore.train(fleet(6, 1, condition="fast") + fleet(6, 2, typical=2000, condition="slow"))
    fast, unseen, slow = (model.predict(healthy("new", 5, condition=c)).minutes_left[0] for c in ("fast", "", "slow"))
    assert 1.5 * fast < unseen < slow / 1.5


def test_calibration_takes_four_failures_whose_intervals_held():
    claims = [rulcore.train(FLEET[:count]).predict(SUBJECT).calibrated for count in (3, 4)]
    overconfident = rulcore.train(FLEET, settings={"age_weight": 100})
    assert [*claims, overconfident.predict(SUBJECT).calibrated] == [False, True, False]


def test_intervals_that_missed_every_failure_are_not_calibrated():
    survivors = [healthy(f"R{n}", 200, interval=60_000) for n in range(100)]
    assert rulcore.train([*FLEET[:4], *survivors]).predict(SUBJECT).calibrated is False


def test_a_stranger_in_the_rigs_data_set_is_not_calibrated():
    model = rulcore.train(fleet(6, condition="35Hz12kN"))
    assert model.predict(healthy("A", 50, condition="35Hz12kN")).calibrated is True
    assert model.predict(healthy("pump", 50)).describe().endswith("trained on: no stated condition")
    assert model.predict(healthy("pump", 50)).calibrated is False


def test_calibration_is_not_borrowed_from_bearings_of_another_kind(model):
    lone = wearing_out(200, 77, dataset="other")
    assert rulcore.train([*FLEET, lone]).predict(healthy("A", 50, dataset="other")).calibrated is False
    assert model.predict(healthy("A", 50, expected_life_hours=10)).calibrated is False
    assert rulcore.train(FLEET, settings={"expected_life_hours": 3}).predict(SUBJECT).calibrated is True


@pytest.mark.parametrize("name", ["default", "similarity", "age"])
@pytest.mark.parametrize(
    ("bearing", "reason"),
    [
        (healthy("A", 50, dataset="other"), "another data set"),
        (healthy("A", 50, speed_rpm=3000), "another speed"),
        (healthy("A", 50, load_newtons=2000), "another load"),
        (healthy("A", 50, interval=10), "another snapshot interval"),
        (healthy("A", 2000), "an age far past every training life"),
    ],
)
def test_outside_its_training_a_model_says_so(tmp_path, name, bearing, reason):
    rulcore.train(FLEET, model=name).save(tmp_path / "model.h5")
    model = rulcore.load_model(tmp_path / "model.h5")
    prediction = model.predict(bearing)
    assert prediction.calibrated is False
    assert prediction.describe().endswith(f"outside what the model was trained on: {reason}")
    assert model.predict(healthy("A", 50, speed_rpm=2100)).calibrated is True


@pytest.mark.parametrize(
    "bearing",
    [pump(), pump(dataset="rig"), pump(interval=60, speed_rpm=990), pump(interval=60, prior_hours=9000)],
)
def test_lives_of_minutes_give_a_healthy_pump_no_time(model, bearing):
    assert np.isnan(model.predict(bearing).minutes_left).all()
    assert model.predict(bearing).describe().startswith("no estimate: the vibration level shows no growing damage")


def test_each_rig_goes_by_its_own_lives():
    plant = fleet(5, 3, dataset="plant", interval=86_400)
    both = rulcore.train([*FLEET, *plant, pump()])
    assert both.predict(SUBJECT).at() == rulcore.train(FLEET).predict(SUBJECT).at()
    assert both.predict(pump()).at().minutes_left == rulcore.train(plant).predict(pump()).at().minutes_left


def test_with_no_failure_it_goes_by_the_expected_life_or_l10(model):
    rated = {"load_rating_newtons": 12_000, "load_newtons": 1000, "speed_rpm": 1440}
    for own, bearing, words in [
        (prior_model(20_000), pump(), "an expected life"),
        (prior_model(5), pump(expected_life_hours=20_000), "an expected life"),
        (model, pump(expected_life_hours=20_000, interval=60, **rated), "an expected life"),
        (model, pump(expected_life_hours=20_000, interval=60, dataset="rig"), "an expected life"),
        (model, pump(**rated), "the rated life (L10)"),
    ]:
        new = own.predict(bearing).at(0)
        assert new.minutes_low < new.minutes_left == pytest.approx(60 * 20_000, rel=0.2)
        assert new.basis.startswith(f"from {words} of 20,000 hours, with no failure")
        assert new.calibrated is False


def test_a_light_load_promises_no_centuries():
    new = prior_model().predict(pump(load_rating_newtons=50_000, load_newtons=300, speed_rpm=1480)).at(0)
    assert new.minutes_left < 60 * 200_000
    assert "L10), cut to 200,000 hours" in new.basis


def test_it_says_when_the_expected_life_is_past():
    prediction = prior_model(50).predict(pump())
    assert [prediction.describe(row).endswith("outlived its expected life") for row in (50, 51)] == [False, True]


def test_with_nothing_to_go_by_a_time_comes_with_the_damage():
    prediction = held_out_prediction(SUBJECT, [SUBJECT])
    onset = rulcore.health_index(SUBJECT).onset
    assert astuple(prediction.at(100))[:5] == (None, None, None, None, False)
    assert_sound(prediction.since(onset - 1))
    assert prediction.minutes_left[-1] < 0.05 * len(SUBJECT)
    assert prediction.basis.startswith("from the growth of damage alone")


def test_the_commands_serve_a_plant_without_failures(tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    rulcore.import_table(write_table(tmp_path / "t.csv", [healthy("fan", 30), healthy("pump", 40)]), interval=3600)
    assert "--set expected_life_hours=HOURS" in run("train m.h5")
    assert "no estimate: the vibration level shows no growing damage" in run("predict m.h5 pump")
    assert json.loads(run("predict m.h5 pump --json --plot p.png"))["rows"][-1]["minutes_left"] is None
    run("train m.h5 --set expected_life_hours=9000")
    assert "from an expected life of 9,000 hours and 1 running bearing" in run("predict m.h5 pump")
    assert "by the default model: no estimate" in run("predict pump")


def test_a_setting_of_the_former_default_is_answered_with_its_new_name():
    for use in (rulcore.train, rulcore.evaluate):
        with pytest.raises(RulcoreError, match="--model similarity"):
            use(FLEET, settings={"use_all": True})


def test_an_evaluation_reads_a_bearings_health_as_often_with_many_folds_as_with_few(monkeypatch):
    calls, update = [], HealthTracker.update
    monkeypatch.setattr(HealthTracker, "update", lambda self, rows: calls.append(rows) or update(self, rows))
    rulcore.evaluate(fleet(8, seed=4))
    assert len(calls) <= 3 * 8


def test_evaluating_loads_no_reader_of_recordings():
    check = "import sys, rulcore.evaluation.record; sys.exit('rulcore.recordings' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
